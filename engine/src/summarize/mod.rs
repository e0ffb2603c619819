//! From a trace to its shard of the digest: everything that needs the timeline is worked out here.

mod call_groups;
mod collectives;
mod counters;
mod host_side;
mod idle;
mod instructions;
mod kernels;
mod operators;
mod pace;
mod phase_totals;
mod registers;
mod replay;
mod selection;
mod statistics_files;
mod steps;
mod timeline;
mod warm_up;

use std::borrow::Borrow;
use std::collections::BTreeSet;

use perfxpert_plugin_api::event::{Anomaly, Fact};
use perfxpert_plugin_api::report::Verdict;
use perfxpert_plugin_api::{Timing, new};
use rayon::prelude::*;

use self::collectives::Collected;
use self::kernels::Kernels;
use self::steps::StepSummary;
use self::timeline::StepParts;
use crate::digest::{self, GpuSummary, Shard, Tally};
use crate::trace::intervals::Interval;
use crate::trace::steps::{GpuTimeline, Steps};
use crate::trace::{Filters, Trace, View};

/// The shards of one capture's traces. A trace that is passed by value is dropped once summarised.
pub fn capture(
    traces: impl ParallelIterator<Item = impl Borrow<Trace>>,
    filters: &Filters,
) -> Vec<Shard> {
    to_depth(traces, filters, Depth::Full)
}

/// How much of a shard to work out.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Depth {
    #[default]
    Full,
    /// Enough to tell runs apart and to check their integrity, which is all that the tables need.
    /// No report can be made of it.
    Outline,
}

pub fn to_depth(
    traces: impl ParallelIterator<Item = impl Borrow<Trace>>,
    filters: &Filters,
    depth: Depth,
) -> Vec<Shard> {
    let summary = |trace: &Trace| (shard(trace.view(filters), depth), trace.unknown_events);
    let (mut shards, unknown): (Vec<_>, Vec<_>) =
        traces.map(|trace| summary(trace.borrow())).unzip();
    // What a reader says of the whole file must not vanish with a shard that holds nothing else.
    let orphans = shards.iter().filter(|shard| !shard.is_measured());
    let mut anomalies: Vec<_> = orphans.flat_map(|shard| shard.anomalies.clone()).collect();
    // That one is about the process alone, which a filter may have left out.
    anomalies.retain(|anomaly| anomaly.id != Shard::CLOCKS_DISAGREE);
    anomalies.extend(unknown.into_iter().find(|count| *count > 0).map(unknown_events));
    if let Some(shard) = shards.iter_mut().find(|shard| shard.is_measured()) {
        shard.anomalies.extend(anomalies);
    }
    shards
}

fn shard(view: View<'_>, depth: Depth) -> Shard {
    let View { trace, filters, .. } = view;
    let (origin, catalog) = (trace.origin(), &*trace.catalog);
    let mut shard = Shard {
        source: origin.source.clone(),
        id: origin.id,
        form: origin.form.clone(),
        timing: origin.timing,
        filters: filters.describe(),
        meanings: catalog.meanings.additions.clone(),
        defects: trace.defects.clone(),
        fingerprint: trace.fingerprint,
        lifetime: trace.lifetime,
        ..Shard::default()
    };
    let facts = view.facts();
    let mut used = view.gpus();
    used.extend(view.passes().iter().map(|dispatch| catalog.config_at(dispatch.key).gpu));
    shard.selection = selection::summarize(&view);
    counters::summarize(&view, &mut shard);
    let (dispatches, mut kernel_time) = (&view.events.dispatches, Tally::default());
    let (mut kernels, ()) = rayon::join(
        || Kernels::measure(dispatches, &trace.clipped, catalog, filters, &mut kernel_time),
        || host_side::digest(&view.events, view.launches(), catalog, &mut shard),
    );
    shard.kernel_time = kernel_time;
    kernels.mark_warm(&view.cut.warm_kernels);
    let has_timelines = origin.timing == Timing::Traced && !filters.pick_kernels();
    let places = kernels.places();
    let totals = || {
        if depth == Depth::Full {
            operators::digest(&view, &mut kernels, &mut shard);
        }
        if has_timelines {
            timelines(&view, depth, &places, &mut kernels, &mut shard);
        } else if filters.pick_kernels() {
            kernels.place(dispatches, None, &[]);
        }
    };
    let replays = || match has_timelines && depth == Depth::Full {
        true => replay::replays(&view, |kernel| places[kernel]),
        false => Vec::new(),
    };
    shard.replays = rayon::join(totals, replays).1;
    shard.kernels = kernels.finish();
    if !filters.need_records() {
        statistics_files::fill_in(&facts, &mut shard);
        selection::add_totals(trace, &mut shard);
    }
    keep_facts(&facts, &used, &mut shard);
    instructions::summarize(&facts, &mut shard);
    shard.is_filtered_out =
        filters.cut_the_timeline() && !shard.is_measured() && trace.has_kernels();
    registers::mend(&mut shard, &catalog.configs);
    shard
}

/// Adds each GPU's timeline to the shard.
fn timelines(
    view: &View<'_>,
    depth: Depth,
    places: &[u32],
    kernels: &mut Kernels<'_>,
    shard: &mut Shard,
) {
    let (trace, gpus) = (view.trace, view.gpus());
    let catalog = &*trace.catalog;
    let gather =
        |gpu: &u64| Collected::gather(view.dispatches_on(*gpu), &trace.collectives, catalog);
    let collectives: Vec<_> = gpus.iter().map(gather).collect();
    shard.paused_ns = view.paused_ns();
    let view = view.without_gaps();
    shard.span = view.events.span().filter(|_| !gpus.is_empty());
    for (gpu, collectives) in gpus.into_iter().zip(collectives) {
        let (timeline, steps) = (view.timeline(gpu), view.steps_on(gpu));
        let summary = match depth {
            Depth::Full => {
                gpu_summary(timeline, steps, shard.span.unwrap_or_default(), places, kernels)
            }
            Depth::Outline => GpuSummary { id: gpu, ..GpuSummary::default() },
        };
        let steady = steps.and_then(|steps| steps.steady_part(timeline.dispatches));
        let earlier = view.cut.earlier_collectives.get(&gpu).copied().unwrap_or(0);
        shard.gpus.push(GpuSummary { collectives: collectives.digest(steady, earlier), ..summary });
    }
}

fn gpu_summary(
    timeline: GpuTimeline<'_>,
    steps: Option<&Steps>,
    span: Interval,
    places: &[u32],
    kernels: &mut Kernels<'_>,
) -> GpuSummary {
    let example = steps.map_or(&[][..], |steps| steps.example(timeline.dispatches));
    let kernel_count = kernels.count();
    let of_steps =
        |steps| StepSummary { steps, timeline, example, places, kernel_count }.digest(span);
    let sweep = || {
        let summary = timeline::summarize(timeline, steps, span, kernels);
        kernels.place(timeline.dispatches, steps, example);
        warm_up::confirm(timeline, steps, kernels);
        summary
    };
    let ((summary, parts), steps) = rayon::join(sweep, || steps.map(of_steps));
    let StepParts { steady, outside_copies, outside_gaps } = parts;
    let steps = steps.map(|steps| digest::Steps { steady, outside_copies, outside_gaps, ..steps });
    GpuSummary { steps, ..summary }
}

fn keep_facts(facts: &[Fact], used: &BTreeSet<u64>, shard: &mut Shard) {
    let is_used = |gpu| used.is_empty() || used.contains(&gpu);
    for fact in facts.iter().cloned() {
        match fact {
            Fact::Process(more) => {
                let process = &mut shard.process;
                process.host = process.host.take().or(more.host);
                process.pid = process.pid.or(more.pid);
                process.rank = process.rank.or(more.rank);
                process.world_size = process.world_size.or(more.world_size);
            }
            Fact::Agent(agent) if is_used(agent.id) && shard.agent(agent.id).is_none() => {
                shard.agents.push(agent)
            }
            Fact::Ceilings(ceilings) => shard.ceilings.push(ceilings),
            Fact::Metric(metric) => shard.saved_metrics.push(metric),
            Fact::Anomaly(anomaly) => shard.anomalies.push(anomaly),
            _ => {}
        }
    }
}

fn unknown_events(count: u64) -> Anomaly {
    new!(Anomaly {
        id: "unknown_events".into(),
        verdict: Verdict::Sound,
        count,
        message:
            "The tool sent events of kinds that this PerfXpert does not know; they were skipped."
                .into(),
    })
}
