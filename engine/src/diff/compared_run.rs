//! One run of one side, seen as a comparison needs it.

use perfxpert_plugin_api::Report;
use rustc_hash::FxHashMap;

use super::Input;
use super::noise::Samples;
use crate::digest::{CopySource, Kernel, Shard, Steps, Tally, cut, median};
use crate::run::{KernelView, Run, ShardGpu};
use crate::sections;

/// Detection can leave part of a step at each end of a loop.
const UNFINISHED_STEPS: f64 = 2.0;

pub struct ComparedRun<'a> {
    pub path: &'a str,
    pub run: Run<'a>,
    pub report: Report,
    /// What brings its loop to the length of the first baseline run's.
    pub scale: f64,
    /// Each kernel's position in the run's.
    positions: FxHashMap<&'a str, usize>,
    /// Where each kernel's calls lie, by that position.
    places: Vec<Place>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// Its calls in one regular step of every GPU.
    per_step: f64,
    /// The calls that the warm-up steps account for.
    warming: f64,
    /// Its calls after start-up that are in no step of the main loop.
    outside: Tally,
}

/// A number of calls and their time, which scaling makes fractional.
#[derive(Debug, Clone, Copy, Default)]
pub struct Load {
    pub calls: f64,
    pub ns: f64,
}

/// One kernel in one run.
#[derive(Clone, Copy)]
pub struct KernelUse<'a> {
    pub view: &'a KernelView<'a>,
    place: Place,
}

impl<'a> ComparedRun<'a> {
    pub fn of(input: &'a Input<'a>) -> Self {
        let run = Run::of(input.digest);
        let positions: FxHashMap<_, _> = run.kernels.iter().map(|it| it.name).zip(0..).collect();
        let places = places(&run, &positions);
        let report = sections::of_run(&run);
        Self { path: &input.path, run, report, scale: 1.0, positions, places }
    }

    /// Whether it looked inside kernels, and timed none.
    pub fn is_only_examined(&self) -> bool {
        let is_examined = super::inside::examined(&self.run).next().is_some();
        is_examined && self.run.kernels.is_empty() && !self.run.digest.is_partial()
    }

    pub fn kernel(&self, name: &str) -> Option<KernelUse<'_>> {
        let position = *self.positions.get(name)?;
        Some(KernelUse { view: &self.run.kernels[position], place: self.places[position] })
    }

    /// The loop that sets the job's pace, on its slowest GPU, if the steps hold most kernel time.
    pub fn main_loop(&self) -> Option<(ShardGpu<'_>, &Steps)> {
        self.report.steps.as_ref().filter(|steps| steps.percent_of_kernel_time > 50.0)?;
        let timed = self.run.main_loop_gpus().map(|it| (median(&mut it.1.series.clone()), it));
        timed.filter(|(ns, _)| *ns > 0).max_by_key(|(ns, _)| *ns).map(|(_, slowest)| slowest)
    }

    /// That loop's kernels in order of first appearance, and their calls in a step.
    pub fn pattern(&self) -> Vec<(&str, f64)> {
        self.main_loop().map(|(gpu, steps)| pattern(gpu, steps).collect()).unwrap_or_default()
    }

    pub fn step_count(&self) -> Option<u64> {
        self.main_loop().map(|(_, steps)| steps.count.max(1))
    }

    /// The steady steps of all GPUs together; at least one.
    pub fn steady_steps(&self) -> f64 {
        self.run.main_loop_gpus().map(|(_, steps)| steps.steady_count as f64).sum::<f64>().max(1.0)
    }

    pub fn copy_time(&self) -> Tally {
        self.run.shards.iter().flat_map(|it| it.copies.values()).map(|it| it.time).sum()
    }

    pub fn has_copy_records(&self) -> bool {
        self.run.has_copies_from(CopySource::Records)
    }

    /// How many GPUs ran kernels, where there is a timeline to tell.
    pub fn gpu_count(&self) -> Option<usize> {
        self.has_timeline().then(|| self.run.gpus().filter(|it| it.gpu.dispatches > 0).count())
    }

    pub fn has_timeline(&self) -> bool {
        self.run.shards.iter().all(|shard| !shard.gpus.is_empty())
    }
}

fn places(run: &Run<'_>, positions: &FxHashMap<&str, usize>) -> Vec<Place> {
    let mut places = vec![Place::default(); run.kernels.len()];
    for (gpu, steps) in run.main_loop_gpus() {
        let warming = steps.durations.exact.tally.count.saturating_sub(steps.steady_count);
        for (name, calls) in pattern(gpu, steps) {
            let Some(&position) = positions.get(name) else { continue };
            places[position].per_step += calls;
            places[position].warming += calls * warming as f64;
        }
    }
    // For each process, how many of its GPUs run the main loop, and how many work at all.
    let mut gpus: FxHashMap<*const Shard, [usize; 2]> = FxHashMap::default();
    run.main_loop_gpus().for_each(|(gpu, _)| gpus.entry(gpu.shard).or_default()[0] += 1);
    run.working_gpus().for_each(|gpu| gpus.entry(gpu.shard).or_default()[1] += 1);
    for (place, view) in places.iter_mut().zip(&run.kernels) {
        let outside = |&(shard, kernel): &(&Shard, &Kernel)| {
            let [in_loop, working] =
                gpus.get(&std::ptr::from_ref(shard)).copied().unwrap_or_default();
            let is_in_steps =
                place.per_step > 0.0 || (kernel.steady.count > 0 && in_loop == working);
            if in_loop > 0 && is_in_steps {
                kernel.outside
            } else {
                less(kernel.time(), kernel.start_up)
            }
        };
        place.outside = view.parts.iter().map(outside).sum();
    }
    places
}

fn less(all: Tally, part: Tally) -> Tally {
    Tally { count: all.count.saturating_sub(part.count), ns: all.ns.saturating_sub(part.ns) }
}

fn pattern<'a>(gpu: ShardGpu<'a>, steps: &'a Steps) -> impl Iterator<Item = (&'a str, f64)> {
    steps.pattern.iter().filter_map(move |&(kernel, calls)| {
        Some((gpu.shard.kernels.get(kernel as usize)?.name.as_str(), f64::from(calls)))
    })
}

impl KernelUse<'_> {
    pub fn is_regular(&self) -> bool {
        self.place.per_step > 0.0
    }

    /// Its mean call, with the same stretch of every process taken together.
    pub fn samples(&self) -> Samples {
        let parts: Vec<_> = self.view.spreads().map(|it| it.blocks).collect();
        let mut blocks = vec![Tally::default(); parts.iter().map(Vec::len).min().unwrap_or(0)];
        for own in &parts {
            let stretches = cut(own, blocks.len()).map(|it| it.iter().copied().sum());
            blocks.iter_mut().zip(stretches).for_each(|(sum, more)| *sum += more);
        }
        Samples::mean(self.view.time, blocks)
    }

    /// All its calls, had the loop run `scale` times as long.
    pub fn load(&self, scale: f64) -> Load {
        let all = self.view.time;
        let later = less(all, self.view.sum(|it| it.start_up));
        let warming = self.place.warming.min((all.count - later.count) as f64);
        let more = (scale - 1.0) * (later.count as f64 + warming);
        Load { calls: all.count as f64 + more, ns: (all.ns as f64 + more * later.mean()).max(0.0) }
    }

    /// The scale at which it would have this many calls.
    pub fn scale_to(&self, calls: u64) -> f64 {
        let (now, doubled) = (self.load(1.0).calls, self.load(2.0).calls);
        if doubled > now { 1.0 + (calls as f64 - now) / (doubled - now) } else { 1.0 }
    }

    /// Its time after start-up in no step of the main loop: between runs of steps, after the last,
    /// or on a GPU that runs something else.
    pub fn outside_ns(&self) -> f64 {
        self.place.outside.ns as f64
    }

    /// Whether it recurs there: more than once a GPU, and more than in the unfinished steps that
    /// the ends of a loop can leave.
    pub fn recurs_outside(&self) -> bool {
        let gpus: usize = self.view.parts.iter().map(|(shard, _)| shard.gpus.len().max(1)).sum();
        self.place.outside.count as f64 > (gpus as f64).max(UNFINISHED_STEPS * self.place.per_step)
    }
}
