//! The closer look at the kernels that `--kernel` and `--category` select.

use std::cmp::Reverse;

use perfxpert_plugin_api::new;
use perfxpert_plugin_api::report::{DurationBin, KernelCall, KernelSelection, Neighbour};

use crate::digest::{self, Distribution, SelectedCalls, Shard, SlowCall, Tally};
use crate::prose::{dimensions, percent_of};
use crate::run::{Labels, Run};

/// Enough to show a second peak or a tail, and few enough for one screen.
const MAX_BINS: usize = 10;

pub fn section(run: &Run<'_>) -> Option<KernelSelection> {
    if !run.is_selection() {
        return None;
    }
    let kernels = run.shards.iter().flat_map(|shard| &shard.kernels);
    let durations: Vec<_> = kernels.map(|kernel| kernel.spread().durations).collect();
    let merged = Distribution::merged(&durations);
    let selected: Tally = run.shards.iter().map(|shard| shard.kernel_time).sum();
    let all =
        |shard: &&Shard| shard.selection.as_ref().map_or(shard.kernel_time, |it| it.all_kernels);
    let all: Tally = run.shards.iter().map(all).sum();
    let bin = |bin: digest::Bin| {
        new!(DurationBin { from_ns: bin.from_ns, to_ns: bin.to_ns, calls: bin.count })
    };
    Some(new!(KernelSelection {
        calls: selected.count,
        total_ns: selected.ns,
        all_kernels_ns: all.ns,
        pct_of_kernel_time: percent_of(selected.ns, all.ns),
        min_ns: merged.min,
        median_ns: merged.p50,
        p99_ns: merged.p99,
        max_ns: merged.max,
        distribution: Distribution::histogram(&durations, MAX_BINS).into_iter().map(bin).collect(),
        slowest_calls: slowest(run),
    }))
}

fn slowest(run: &Run<'_>) -> Vec<KernelCall> {
    let mut calls: Vec<(&SlowCall, &String)> = Vec::new();
    for (shard, name) in run.shards.iter().zip(&run.shard_names) {
        calls.extend(shard.selection.iter().flat_map(|it| &it.slowest).map(|call| (call, name)));
    }
    calls.sort_by_key(|(call, _)| Reverse(call.duration_ns));
    calls.truncate(SelectedCalls::SLOWEST);
    // Neighbours are not among the report's kernels, so they need labels of their own.
    let neighbours = calls.iter().flat_map(|(call, _)| call.previous.iter().chain(&call.next));
    let names = neighbours.map(|it| it.kernel.as_str()).chain(run.kernels.iter().map(|it| it.name));
    let labels = Labels::new(names);
    let neighbour = |it: &digest::Neighbour| {
        new!(Neighbour { name: it.kernel.clone(), label: labels.of(&it.kernel), gap_ns: it.gap_ns })
    };
    let row = |&(call, process): &(&SlowCall, &String)| {
        new!(KernelCall {
            name: call.kernel.clone(),
            label: run.labels.of(&call.kernel),
            duration_ns: call.duration_ns,
            start_ns: call.start_ns,
            step: call.step,
            operator: call.operator.clone(),
            process: (run.shards.len() > 1).then(|| process.clone()),
            gpu: call.gpu,
            grid: dimensions(call.shape.grid),
            previous: call.previous.as_ref().map(neighbour),
            next: call.next.as_ref().map(neighbour),
        })
    };
    calls.iter().map(row).collect()
}
