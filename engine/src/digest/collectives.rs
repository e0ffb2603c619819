//! One GPU's collectives.

use std::collections::BTreeMap;

use super::Tally;

stored! {
    pub struct Collectives {
        pub rows: Vec<CollectiveRow>,
        /// By group, those that no rank leaves before all have arrived.
        pub timings: BTreeMap<String, Timings>,
        /// How many ran before the `--window`.
        pub earlier: u64,
    }

    pub struct CollectiveRow {
        pub kind: CollectiveKind,
        pub time: Tally,
        /// The part of that time when another kernel ran.
        pub hidden_ns: u64,
    }

    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct CollectiveKind {
        pub operation: String,
        pub bytes: Option<u64>,
        pub bytes_per_rank: Option<u64>,
        pub group_size: Option<u64>,
        pub group: Option<String>,
    }

    pub struct Timings {
        pub count: u64,
        /// Every one's duration, or an even sample that depends on `count` alone.
        pub sample: Vec<u64>,
        /// For each entry of the sample, its place in [`Collectives::rows`]. Early digests lack it.
        pub rows: Vec<usize>,
        /// From the first one's end to the last one's, which is alike on all ranks of a group.
        pub span_ns: u64,
        /// How many ran before the steady state began, and before it ended.
        pub steady: Option<(u64, u64)>,
    }
}

impl CollectiveKind {
    /// The operation of a collective that nothing describes.
    pub const UNKNOWN: &str = "Unknown";

    /// Whether no rank leaves it before all have arrived, unlike a rooted or point-to-point one.
    pub fn is_barrier(&self) -> bool {
        ["AllReduce", "AllGather", "ReduceScatter", "AllToAll", Self::UNKNOWN]
            .contains(&self.operation.as_str())
    }
}

impl Timings {
    pub const MAX_SAMPLE: usize = 2048;

    /// Which collective an entry of the sample is.
    pub fn number(&self, entry: usize) -> u64 {
        // Golden-ratio positions fall evenly on every place in a step; a fixed stride would not.
        match self.count <= Self::MAX_SAMPLE as u64 {
            true => entry as u64,
            false => ((entry as f64 * 0.618_033_988_749_895).fract() * self.count as f64) as u64,
        }
    }
}
