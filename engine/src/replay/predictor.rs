//! From changed timings to a saving, with a range for what the capture leaves open.

use super::graph::{Graph, LinkKind};
use super::schedule::Schedule;
use super::timings::{Timings, scaled};
use crate::names::CallKind;

/// The share of host time that is the profiler's own. PyTorch's profiler about doubles the cost of
/// an operator, and tracing a runtime call adds a microsecond or two to it.
const PROFILER_SHARE_WITH_OPERATORS: f64 = 0.5;
const PROFILER_SHARE_OF_CALLS: f64 = 0.2;
/// What a profiler adds between two calls at most. A longer gap is the program's own.
const MOST_PROFILER_NS: i64 = 500_000;

/// Which end of its range a change's effect has.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    Cautious,
    Hopeful,
}

impl Outlook {
    pub fn pick<T>(self, cautious: T, hopeful: T) -> T {
        if self == Self::Cautious { cautious } else { hopeful }
    }
}

/// Shares of the wall time. A loss is negative.
#[derive(Clone, Copy)]
pub struct Saving {
    pub low: f64,
    /// For the run as it was recorded, midway between the outlooks.
    pub likely: f64,
    pub high: f64,
}

pub struct Predictor<'a> {
    schedule: Schedule<'a>,
    pub recorded: Timings,
    host: Vec<usize>,
    /// The nodes whose calls the profiler slows. An allocation's time is the driver's.
    slowed_calls: Vec<usize>,
    profiler_share: f64,
    has_possible_waits: bool,
    wall: i64,
    /// The wall time without the profiler, for the cautious and the hopeful outlook.
    unprofiled: [i64; 2],
}

impl<'a> Predictor<'a> {
    pub fn new(graph: &'a Graph<'a>, has_operators: bool) -> Self {
        let is_slowed = |node: &usize| {
            !matches!(graph.call_kind(*node), Some(CallKind::Allocate | CallKind::BlockingCopy))
        };
        let mut predictor = Self {
            schedule: Schedule::of(graph),
            host: graph.host().collect(),
            recorded: Timings::recorded(graph),
            slowed_calls: graph.host().filter(is_slowed).collect(),
            profiler_share: match has_operators {
                true => PROFILER_SHARE_WITH_OPERATORS,
                false => PROFILER_SHARE_OF_CALLS,
            },
            has_possible_waits: graph.links.iter().any(|link| link.kind == LinkKind::Possible),
            wall: graph.wall(),
            unprofiled: [0; 2],
        };
        let unprofiled = predictor.without_profiler(predictor.recorded.clone());
        predictor.unprofiled =
            [true, false].map(|possible| predictor.schedule.replay(&unprofiled, possible));
        predictor
    }

    /// The share of the wall time that the profiler itself may have added.
    pub fn profiler_effect(&self) -> f64 {
        share_saved(self.unprofiled[0], self.wall)
    }

    /// The saving of a change whose effect is uncertain.
    pub fn saving(&self, change: impl Fn(&mut Timings, Outlook)) -> Saving {
        let [cautious, hopeful] = [Outlook::Cautious, Outlook::Hopeful].map(|outlook| {
            let mut timings = self.recorded.clone();
            change(&mut timings, outlook);
            self.savings(timings, outlook)
        });
        let all = cautious.into_iter().chain(hopeful);
        Saving {
            low: all.clone().fold(f64::INFINITY, f64::min),
            likely: cautious[0].midpoint(hopeful[0]),
            high: all.fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// The same for a change whose effect is known, which takes half the replays.
    pub fn exact_saving(&self, change: impl Fn(&mut Timings)) -> Saving {
        if self.has_possible_waits {
            return self.saving(|timings, _| change(timings));
        }
        let mut timings = self.recorded.clone();
        change(&mut timings);
        let [likely, unprofiled] = self.savings(timings, Outlook::Cautious);
        Saving { low: likely.min(unprofiled), likely, high: likely.max(unprofiled) }
    }

    /// With the profiler and without.
    fn savings(&self, timings: Timings, outlook: Outlook) -> [f64; 2] {
        let saving = |timings: &Timings, before: i64| {
            let after = self.schedule.replay(timings, outlook == Outlook::Cautious);
            share_saved(after.max(timings.background_ns.min(before)), before)
        };
        let profiled = saving(&timings, self.wall);
        if self.slowed_calls.is_empty() {
            return [profiled; 2];
        }
        let before = outlook.pick(self.unprofiled[0], self.unprofiled[1]);
        [profiled, saving(&self.without_profiler(timings), before)]
    }

    fn without_profiler(&self, mut timings: Timings) -> Timings {
        let added = |ns: i64| scaled(ns, self.profiler_share).clamp(0, MOST_PROFILER_NS);
        for &node in &self.host {
            timings.lead[node] -= added(timings.lead[node]);
        }
        for &node in &self.slowed_calls {
            timings.duration[node] -= added(timings.duration[node]);
        }
        timings
    }
}

fn share_saved(after: i64, before: i64) -> f64 {
    if before > 0 { 1.0 - after as f64 / before as f64 } else { 0.0 }
}
