//! One sweep over a GPU's kernels and copies, which divides the shard's span among them.

use super::idle::{IdleAttribution, NextWork};
use super::kernels::Kernels;
use super::phase_totals::{BusySlices, PhaseTotals};
use crate::digest::{Activity, GpuSummary, Tally, TimeParts};
use crate::names::Role;
use crate::trace::intervals::Interval;
use crate::trace::steps::{GpuTimeline, Phase, Steps};

/// The parts of the steady steps' time, and what lies outside all steps.
pub struct StepParts {
    pub steady: TimeParts,
    pub outside_copies: Tally,
    pub outside_gaps: Vec<Tally>,
}

pub fn summarize(
    timeline: GpuTimeline<'_>,
    steps: Option<&Steps>,
    span: Interval,
    kernels: &mut Kernels<'_>,
) -> (GpuSummary, StepParts) {
    let mut totals = PhaseTotals::new(steps);
    let mut slices = BusySlices::new(span);
    let mut idle = IdleAttribution::new(timeline, span.0);
    totals.add(span, |parts| &mut parts.span_ns);

    let mut copies = timeline.copies().peekable();
    let mut dispatches = timeline.dispatches.iter().peekable();
    let (mut busy_until, mut kernel_until, mut compute_until) = (span.0, span.0, span.0);
    let mut last = Activity::Edge;
    let mut has_run = kernels.have_run();
    let (mut outside_copies, mut outside_gaps) = (Tally::default(), Vec::new());
    let is_outside = |phase| matches!(phase, Some(Phase::Interlude | Phase::TearDown));
    loop {
        let next_kernel = dispatches.peek().map_or(u64::MAX, |it| it.start);
        let (start, end, next) = if let Some(copy) = copies.next_if(|it| it.start < next_kernel) {
            totals.add((copy.start, copy.end), |parts| &mut parts.copy_sum_ns);
            if is_outside(totals.phase(copy.start)) {
                outside_copies.add(copy.end - copy.start);
            }
            let activity = Activity::Copy(copy.direction);
            (
                copy.start,
                copy.end,
                NextWork { activity, correlation: copy.correlation, is_first: false },
            )
        } else if let Some(it) = dispatches.next() {
            totals.add((it.start, it.end), |parts| &mut parts.kernel_sum_ns);
            totals.add((it.start.max(kernel_until), it.end), |parts| &mut parts.kernel_ns);
            kernel_until = kernel_until.max(it.end);
            if timeline.catalog.role(it) == Role::Compute {
                totals.add((it.start.max(compute_until), it.end), |parts| &mut parts.compute_ns);
                compute_until = compute_until.max(it.end);
            }
            if is_outside(totals.phase(it.start)) {
                outside_gaps.push(it.start.saturating_sub(busy_until));
            }
            let index = kernels.index(it);
            let activity = Activity::Kernel(index);
            let is_first = !std::mem::replace(&mut has_run[index as usize], true);
            (it.start, it.end, NextWork { activity, correlation: it.correlation, is_first })
        } else {
            (span.1, span.1, NextWork::EDGE)
        };
        // A gap in which the phase changes counts as one in each.
        while start > busy_until {
            let phase = totals.phase(busy_until);
            let gap = (busy_until, start.min(totals.phase_end()));
            let in_calls = idle.explain(gap, phase, last, &next, kernels);
            totals.whole.api_ns += in_calls;
            totals.steady.api_ns += if phase == Some(Phase::Steady) { in_calls } else { 0 };
            busy_until = gap.1;
        }
        if end > busy_until {
            // `copy_ns` holds all busy time until the kernels' share is taken out below.
            totals.add((busy_until, end), |parts| &mut parts.copy_ns);
            slices.add(busy_until, end);
            (busy_until, last) = (end, next.activity);
        }
        if next.activity == Activity::Edge {
            break;
        }
    }
    let PhaseTotals { mut whole, mut steady, .. } = totals;
    whole.copy_ns -= whole.kernel_ns;
    steady.copy_ns -= steady.kernel_ns;
    let summary = GpuSummary {
        id: timeline.gpu,
        dispatches: timeline.dispatches.len() as u64,
        kernel_span_ns: timeline.dispatches.first().map_or(0, |first| kernel_until - first.start),
        whole,
        idle: idle.finish(),
        busy_percent: slices.percent(),
        ..GpuSummary::default()
    };
    (summary, StepParts { steady, outside_copies, outside_gaps: Tally::blocks(&outside_gaps) })
}
