//! The kernels that took most time: their statistics, resources and first calls.

use std::collections::BTreeMap;

use perfxpert_plugin_api::report::{
    CallGroup, Hotspot, KernelResource, KernelResources, KernelTotals, WarmupIssue,
};
use perfxpert_plugin_api::{Timing, new};

use crate::digest::{Distribution, Shape, Tally};
use crate::hardware::Gpu;
use crate::prose::{dimensions, percent_of};
use crate::run::{KernelCounters, KernelView, Run, WARM_UP_RATIO};
use crate::tensile;

pub fn totals(run: &Run<'_>) -> Option<KernelTotals> {
    let recorded: Tally = run.shards.iter().map(|shard| shard.kernel_time).sum();
    let names =
        run.shards.iter().flat_map(|shard| &shard.kernels).map(|kernel| kernel.name.as_str());
    (recorded.count > 0).then(|| {
        new!(KernelTotals {
            timing: run.timing(),
            dispatches: recorded.count,
            distinct: names.collect::<rustc_hash::FxHashSet<_>>().len() as u64,
            total_ns: recorded.ns,
        })
    })
}

pub fn section(run: &Run<'_>, kernels: &[KernelView<'_>]) -> Vec<Hotspot> {
    let all = run.kernel_time().ns;
    let hotspot = |kernel: &KernelView<'_>| {
        let durations: Vec<_> = kernel.spreads().map(|it| it.durations).collect();
        let recorded = Distribution::merged(&durations);
        let largest = kernel.parts.iter().map(|(_, part)| part).max_by_key(|part| part.time().ns);
        let workgroups = kernel.main_shape().and_then(|(shape, _)| shape.workgroups());
        let compute_units = kernel.hardware().and_then(|gpu| gpu.compute_units());
        new!(Hotspot {
            name: kernel.name.into(),
            label: run.labels.of(kernel.name),
            mangled_name: kernel.parts.iter().find_map(|(_, part)| part.symbol.as_deref().cloned()),
            calls: recorded.tally.count,
            total_duration: recorded.tally.ns,
            clipped_duration: Some(kernel.time.ns).filter(|ns| *ns != recorded.tally.ns),
            avg_duration: recorded.tally.mean(),
            min_duration: recorded.min,
            max_duration: recorded.max,
            median_duration: recorded.p50,
            p99_duration: recorded.p99,
            percent_of_total: percent_of(kernel.time.ns, all),
            groups: groups(kernel),
            category: largest.map(|part| part.category()).unwrap_or_default(),
            operator: largest.and_then(|part| part.operator.as_deref().cloned()),
            tiling: tensile::tiling(kernel.name, workgroups, compute_units),
        })
    };
    kernels.iter().map(hotspot).collect()
}

/// The groups of the shards that split the kernel as its largest does; the rest are other calls.
fn groups(kernel: &KernelView<'_>) -> Vec<CallGroup> {
    const OTHER: &str = "other calls";
    let Some((_, largest)) = kernel.parts.iter().max_by_key(|(_, part)| part.time().ns) else {
        return Vec::new();
    };
    let mut sums: BTreeMap<String, Tally> = BTreeMap::new();
    for (label, time) in kernel.details().flat_map(|it| it.groups) {
        *sums.entry(label).or_default() += time;
    }
    let own = largest.details().groups;
    let labels = own.iter().map(|(label, _)| label.as_str()).filter(|label| *label != OTHER);
    let mut groups: Vec<_> = labels.map(|label| (label, sums[label])).collect();
    let known: Tally = groups.iter().map(|(_, time)| *time).sum();
    let rest = Tally {
        count: kernel.time.count.saturating_sub(known.count),
        ns: kernel.time.ns.saturating_sub(known.ns),
    };
    if rest.count > known.count {
        return Vec::new();
    }
    groups.extend(Some((OTHER, rest)).filter(|_| rest.count > 0));
    let group = |(label, time): (&str, Tally)| {
        new!(CallGroup {
            label: label.into(),
            calls: time.count,
            total_duration: time.ns,
            avg_duration: time.mean()
        })
    };
    groups.into_iter().map(group).collect()
}

pub fn resources(
    run: &Run<'_>,
    kernels: &[KernelView<'_>],
    counted: &[KernelCounters],
) -> KernelResources {
    let timed = kernels.iter().filter_map(|it| Some((it.name, it.main_shape()?.0, it.hardware())));
    let untimed =
        counted.iter().filter(|it| it.timed.is_none() && run.timing() == Timing::Replayed);
    let untimed = untimed.map(|it| (it.totals.name.as_str(), it.totals.shape, it.gpu.clone()));
    let row = |(name, shape, gpu): (&str, Shape, Option<Gpu>)| {
        (shape != Shape::default()).then(|| {
            new!(KernelResource {
                name: name.into(),
                label: run.labels.of(name),
                vgpr: shape.vgprs,
                accum_vgpr: shape.accum_vgprs,
                sgpr: shape.sgprs,
                lds_bytes: shape.lds_bytes,
                scratch_bytes: shape.scratch_bytes,
                block: dimensions(shape.block),
                grid: dimensions(shape.grid),
                occupancy: gpu.and_then(|gpu| gpu.occupancy(&shape)),
            })
        })
    };
    new!(KernelResources {
        arch: run.agent().and_then(|agent| agent.arch.clone()),
        arch_specs: run.hardware().map(|gpu| gpu.arch_specs()),
        kernels: timed.chain(untimed).filter_map(row).collect(),
    })
}

pub fn warm_up(run: &Run<'_>, kernels: &[KernelView<'_>]) -> Vec<WarmupIssue> {
    let issue = |kernel: &KernelView<'_>| {
        let ratio = |(first, later): &(u64, Tally)| *first as f64 / later.mean().max(1.0);
        // A first call no longer than many later ones is merely one of the kernel's long calls.
        let stands_out = kernel.parts.iter().filter_map(|(_, part)| {
            let is_rare = |first| part.spread().durations.exact.p99.is_some_and(|p99| first >= p99);
            part.details().warm_up.filter(|it| ratio(it) > WARM_UP_RATIO && is_rare(it.0))
        });
        let worst = stands_out.max_by(|a, b| ratio(a).total_cmp(&ratio(b)))?;
        Some(new!(WarmupIssue {
            name: kernel.name.into(),
            label: run.labels.of(kernel.name),
            first_duration: worst.0,
            avg_duration: worst.1.mean(),
            ratio: ratio(&worst),
        }))
    };
    kernels.iter().filter_map(issue).collect()
}
