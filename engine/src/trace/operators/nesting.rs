//! Calls that lie inside each other in time.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Vocabulary;
use crate::trace::intervals::Interval;
use crate::trace::search;

const NONE: u32 = u32::MAX;
/// Deeper calls count as siblings, which bounds every walk. Real stacks reach about a hundred.
const MAX_DEPTH: usize = 512;

/// Where calls nest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Thread(Option<u64>),
    /// For operators that a profiler ties straight to GPU work, by that work's start.
    Gpu(u64),
}

/// One call of an operator or of a Python function: 32 bytes.
#[derive(Clone, Copy)]
pub struct Scope {
    pub start: u64,
    pub end: u64,
    /// An operator's key, or a frame's name.
    pub key: u32,
    /// An index into the capture's lanes.
    pub lane: u32,
    parent: u32,
    sequence: u32,
}

impl Scope {
    pub fn new((start, end): Interval, key: u32, lane: u32, sequence: Option<u64>) -> Self {
        let sequence = sequence.map_or(NONE, |number| number as u32);
        Self { start, end, key, lane, parent: NONE, sequence }
    }

    pub fn placed(self, (start, end): Interval, lane: u32) -> Self {
        Self { start, end, lane, ..self }
    }

    pub(super) fn parent(&self) -> Option<u32> {
        (self.parent != NONE).then_some(self.parent)
    }

    pub(super) fn sequence(&self) -> Option<u32> {
        (self.sequence != NONE).then_some(self.sequence)
    }

    pub(super) fn autograd_order(&self) -> (u32, u64) {
        (self.sequence, self.start)
    }
}

/// Scopes by lane and start, each linked to the one around it.
#[derive(Default)]
pub struct Nesting {
    scopes: Vec<Scope>,
    lanes: FxHashMap<Lane, Range<usize>>,
}

impl Nesting {
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.scopes[..])
    }

    pub fn new(scopes: Vec<Scope>, vocabulary: &Vocabulary) -> Self {
        let mut scopes = by_lane(scopes, vocabulary);
        let mut lanes = FxHashMap::default();
        let mut first = 0;
        for lane in scopes.chunk_by_mut(|a, b| a.lane == b.lane) {
            let order = |it: &Scope| (it.start, Reverse(it.end));
            if !lane.is_sorted_by_key(order) {
                // Stable: of two calls with the same times, the outer one is written first.
                lane.par_sort_by_key(order);
            }
            let mut open: Vec<usize> = Vec::new();
            for at in 0..lane.len() {
                while open.pop_if(|outer| lane[*outer].end <= lane[at].start).is_some() {}
                lane[at].parent = open.last().map_or(NONE, |outer| (first + outer) as u32);
                if open.len() < MAX_DEPTH {
                    open.push(at);
                }
            }
            lanes.insert(vocabulary.lane(lane[0].lane), first..first + lane.len());
            first += lane.len();
        }
        Self { scopes, lanes }
    }

    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    pub fn get(&self, index: u32) -> &Scope {
        &self.scopes[index as usize]
    }

    /// The innermost scope that is open at a moment.
    pub fn at(&self, lane: Lane, time: u64) -> Option<u32> {
        let lane = self.lanes.get(&lane)?;
        let begun = search::partition_point(&self.scopes[lane.clone()], |it| it.start <= time);
        let last = (lane.start + begun.checked_sub(1)?) as u32;
        self.outwards(Some(last)).find(|index| time < self.get(*index).end)
    }

    /// A scope and those around it.
    pub fn outwards(&self, innermost: Option<u32>) -> impl Iterator<Item = u32> {
        std::iter::successors(innermost, |index| self.get(*index).parent())
    }

    /// The outermost scopes that reach into an interval, in order.
    pub fn outermost(&self, lane: Lane, (start, end): Interval) -> impl Iterator<Item = u32> {
        let places = self.lanes.get(&lane).cloned().unwrap_or_default();
        let scopes = &self.scopes[places.clone()];
        let first_from = move |from: usize, time: u64| {
            let begun = search::partition_point(scopes, |it| it.start < time);
            let at = from.max(places.start + begun);
            (at < places.end).then_some(at as u32)
        };
        let first = self.outwards(self.at(lane, start)).last();
        let first = first.or_else(|| first_from(places.start, start));
        let next = move |index: &u32| first_from(*index as usize + 1, self.get(*index).end);
        std::iter::successors(first, next).take_while(move |index| self.get(*index).start < end)
    }
}

/// It keeps the order within each lane, which is mostly that of time already.
fn by_lane(scopes: Vec<Scope>, vocabulary: &Vocabulary) -> Vec<Scope> {
    let mut runs: Vec<_> = scopes.chunk_by(|a, b| a.lane == b.lane).collect();
    if runs.len() <= 1 {
        return scopes;
    }
    runs.sort_by_key(|run| vocabulary.lane(run[0].lane));
    runs.concat()
}
