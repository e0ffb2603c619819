//! Which stretches of a run to replay.

use crate::trace::View;
use crate::trace::intervals::{Interval, meeting, union, without};
use crate::trace::steps::{Step, Steps};

/// Replaying more dispatches than this takes longer, and predicts no better.
pub const MOST_DISPATCHES: usize = 24_000;
/// A longer run is sampled at this many places.
const PLACES: usize = 8;

/// The time that a view's breakdown covers.
pub fn whole(view: &View<'_>) -> Vec<Interval> {
    let Some(span) = view.events.span() else { return Vec::new() };
    within(view, &[span])
}

/// The time of the steady steps.
pub fn steady(view: &View<'_>, steps: &Steps) -> Vec<Interval> {
    let mut runs: Vec<Interval> = Vec::new();
    for step in steps.steady() {
        match runs.last_mut() {
            Some(run) if run.1 == step.time.0 => run.1 = step.time.1,
            _ => runs.push(step.time),
        }
    }
    within(view, &runs)
}

/// Leaves out the profiler's pauses, and the time between the instances of a `--range`.
pub fn within(view: &View<'_>, time: &[Interval]) -> Vec<Interval> {
    let recorded = without(time, &view.trace.pauses);
    match &view.cut.windows {
        Some(windows) => common(&recorded, windows),
        None => recorded,
    }
}

fn common(a: &[Interval], b: &[Interval]) -> Vec<Interval> {
    let shared = |a: &Interval| {
        let a = *a;
        meeting(b, a).map(move |b| (a.0.max(b.0), a.1.min(b.1)))
    };
    a.iter().flat_map(shared).filter(|(start, end)| start < end).collect()
}

/// All of `time`, or for a long run evenly spaced parts of it, in whole steps where those are short.
pub fn of(view: &View<'_>, gpu: u64, time: &[Interval]) -> Vec<Interval> {
    let (Some(first), Some(last)) = (time.first(), time.last()) else { return Vec::new() };
    let (on_gpu, steps) = (view.dispatches_on(gpu), view.steps_on(gpu));
    let position = |time| on_gpu.partition_point(|it| it.start < time);
    let inside = &on_gpu[position(first.0)..position(last.1)];
    let most = (MOST_DISPATCHES * on_gpu.len() / view.events.dispatches.len().max(1)).max(PLACES);
    if inside.len() <= most {
        return time.to_vec();
    }
    let step_at = |time| steps.and_then(|steps| steps.get(steps.at(time)?));
    let step_length = step_at(inside[inside.len() / 2].start).map(|it| it.dispatches(on_gpu).len());
    let step_length = step_length.filter(|length| (1..=most).contains(length));
    let places = step_length.map_or(PLACES, |length| (most / length).min(PLACES));
    let part = |place: usize| {
        let middle = (2 * place + 1) * inside.len() / (2 * places);
        let first = middle - most / places / 2;
        let [from, to] =
            [first, first + most / places].map(|at| inside[at.min(inside.len() - 1)].start);
        let is_short = |step: &Step| step.dispatches(on_gpu).len() <= most;
        let [first, last] = [from, to].map(|time| step_at(time).filter(is_short));
        let from = first.map_or(from, |step| step.time.0);
        (from, last.map_or(to, |step| if step.time.0 > from { step.time.0 } else { step.time.1 }))
    };
    common(&union((0..places).map(part)), time)
}
