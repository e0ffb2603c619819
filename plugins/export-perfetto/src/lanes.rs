//! Keeping slices that overlap off each other's track.
//!
//! In Perfetto an end closes the latest open slice, so [0, 100] and [90, 150] on one track come
//! back as 150 and 10 long. A slice that does not fit goes to a sibling track of the same name,
//! which the viewer draws as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The sibling tracks of one stream or thread. Slices must come in order of start.
#[derive(Default)]
pub struct Lanes {
    /// The ends of the slices that are open in lane 0, outermost first.
    open: Vec<u64>,
    /// When each further lane falls free, and its number.
    spare: BinaryHeap<Reverse<(u64, usize)>>,
}

/// Perfetto stops following slices that are nested much deeper.
const MAX_DEPTH: usize = 200;

impl Lanes {
    /// The lane for a slice. With `nests`, one that lies wholly inside another is drawn under it.
    #[inline]
    pub fn place(&mut self, start: u64, end: u64, nests: bool) -> usize {
        while self.open.pop_if(|open_until| *open_until <= start).is_some() {}
        let may_nest = nests && self.open.len() < MAX_DEPTH;
        if self.open.last().is_none_or(|open_until| may_nest && end <= *open_until) {
            self.open.push(end);
            return 0;
        }
        let lane = match self.spare.peek() {
            Some(&Reverse((free_from, lane))) if free_from <= start => {
                self.spare.pop();
                lane
            }
            _ => self.spare.len() + 1,
        };
        self.spare.push(Reverse((end, lane)));
        lane
    }
}
