//! Finding the track of a row.

use perfxpert_plugin_api::Result;
use rustc_hash::FxHashMap;

use crate::lanes::Lanes;

/// A row's values in the columns that choose its track.
pub type Key = [Option<i64>; 2];

#[derive(Clone, Copy)]
pub struct Process {
    pub track: u64,
    /// Where its time 0 lies on the axis that all processes share.
    pub axis_ns: i64,
}

/// One stream or thread of a layer.
pub struct Track {
    identity: (i64, Key),
    pub owner: Process,
    pub lanes: Lanes,
    /// The Perfetto track of each lane.
    pub ids: Vec<u64>,
}

/// One layer's tracks.
#[derive(Default)]
pub struct Tracks {
    all: Vec<Track>,
    places: FxHashMap<(i64, Key), usize>,
    /// Most rows are on the track of the row before.
    last: usize,
}

impl Tracks {
    #[inline]
    pub fn find(
        &mut self,
        process: i64,
        key: Key,
        processes: &FxHashMap<i64, Process>,
    ) -> Result<&mut Track> {
        let identity = (process, key);
        if self.all.get(self.last).is_none_or(|track| track.identity != identity) {
            let owner = *processes.get(&process).ok_or("a row belongs to no process")?;
            self.last = *self.places.entry(identity).or_insert_with(|| {
                self.all.push(Track { identity, owner, lanes: Lanes::default(), ids: Vec::new() });
                self.all.len() - 1
            });
        }
        Ok(&mut self.all[self.last])
    }
}
