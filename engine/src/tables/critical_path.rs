//! The rows of the critical path's table.

use perfxpert_plugin_api::Timing;
use perfxpert_plugin_api::report::PathKind;

use crate::replay::sample::MOST_DISPATCHES;
use crate::replay::{self, PathEvent, Segment};
use crate::trace::intervals::{Interval, meeting};
use crate::trace::launches::SHORT_GAP_NS;
use crate::trace::selection::Kept;
use crate::trace::{Trace, search};

/// What the table shows of a [`Segment`].
pub struct Piece {
    pub time: Interval,
    pub kind: PathKind,
    pub event: Option<PathEvent>,
    pub is_inferred: bool,
    /// A short gap just before it. Those are half of the path's segments, and get no rows.
    pub gap_ns: u32,
}

/// The pieces that are `kept` kernels and copies, and with `with_host` all others within `time`.
pub fn pieces(trace: &Trace, kept: &Kept, time: &[Interval], with_host: bool) -> Vec<Piece> {
    if trace.origin.timing != Timing::Traced {
        return Vec::new();
    }
    let is_in_time = |interval: Interval| meeting(time, interval).next().is_some();
    let is_kept = |segment: &Segment| match segment.event {
        Some(PathEvent::Dispatch(at)) => holds(&kept.dispatches, at),
        Some(PathEvent::Copy(at)) => holds(&kept.copies, at),
        _ => with_host && is_in_time(segment.time),
    };
    let mut pieces = Vec::new();
    for part in parts(trace).into_iter().filter(|part| is_in_time(*part)) {
        let segments = replay::critical_path_during(trace, part);
        segments.iter().filter(|it| is_kept(it)).for_each(|it| add(&mut pieces, it));
    }
    pieces
}

fn add(pieces: &mut Vec<Piece>, &Segment { time, kind, event, is_inferred, .. }: &Segment) {
    let mut piece = Piece { time, kind, event, is_inferred, gap_ns: 0 };
    if let Some(last) =
        pieces.last_mut().filter(|it| it.kind == PathKind::Gap && it.time.1 == time.0)
        && let gap_ns @ ..=SHORT_GAP_NS = time.0 - last.time.0 + u64::from(last.gap_ns)
    {
        piece.gap_ns = gap_ns as u32;
        *last = piece;
    } else {
        pieces.push(piece);
    }
}

fn holds(positions: &[u32], position: usize) -> bool {
    let position = position as u32;
    // With no filter, each is in its own place.
    positions.get(position as usize) == Some(&position)
        || search::position(positions, position, |it| *it).is_some()
}

/// A replay holds some hundred bytes for each event, so a long run is replayed in parts. They are
/// cut where steps begin if they can be. No filter moves the cuts.
fn parts(trace: &Trace) -> Vec<Interval> {
    let Some((start, end)) = trace.events.span() else { return Vec::new() };
    let mut starts: Vec<u64> = trace.events.dispatches.iter().map(|it| it.start).collect();
    starts.sort_unstable();
    let steps = trace.steps();
    let mut cuts = vec![start];
    for &time in starts.iter().step_by(MOST_DISPATCHES).skip(1) {
        let step_start = steps.and_then(|steps| Some(steps.get(steps.at(time)?)?.time.0));
        cuts.push(step_start.filter(|it| Some(it) > cuts.last()).unwrap_or(time));
    }
    cuts.push(end);
    cuts.dedup();
    cuts.windows(2).map(|pair| (pair[0], pair[1])).collect()
}
