//! A digest's shards seen as one run.

mod aliases;
pub mod counters;
mod details;
mod jobs;
mod replays;
pub mod stalls;
mod waiting;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use perfxpert_plugin_api::Timing;
use perfxpert_plugin_api::event::Agent;
use rustc_hash::FxHashMap;

use self::aliases::Aliases;
pub use self::counters::{ArithmeticRate, ArithmeticUnit, KernelCounters, KernelLimit};
pub use self::jobs::JobRelation;
use self::jobs::Jobs;
pub use self::replays::{Gain, Rank, Replays};
pub use self::waiting::Waiting;
use crate::digest::pc_samples::KernelSamples;
use crate::digest::stalls::StalledKernel;
use crate::digest::{
    CopySource, Details, Digest, GpuSummary, Kernel, Shape, Shard, Spread, Steps, Tally, TimeParts,
};
use crate::hardware;
pub use crate::labels::Labels;
use crate::names::{Meanings, Role};
use crate::profilers::Profilers;

/// A first call is an outlier past this many times the later ones.
pub const WARM_UP_RATIO: f64 = 2.0;

/// The steady state stands for the run if it and the steps around it hold one part in this many of
/// the kernel time, and at most one part in `OUTSIDE_STEPS` lies between or after them.
const IN_STEPS: u64 = 2;
const OUTSIDE_STEPS: u64 = 4;
/// A GPU with under one part in this many of the busiest one's kernel time was only set up.
const BARELY_USED: u64 = 100;
/// Ranks run the same loop if their steps differ by at most one dispatch in this many.
const SAME_LOOP: u64 = 10;
/// The filters that keep only some of the run's time.
const TIME_FILTERS: [&str; 3] = ["--window", "--range", "--step"];
/// Shards are named by at most this many parts of their paths, and numbered past that.
const MAX_PATH_PARTS: usize = 5;

pub struct Run<'a> {
    pub digest: &'a Digest,
    /// The shards whose times count.
    pub shards: Vec<&'a Shard>,
    /// A short, distinct name for each of them.
    pub shard_names: Vec<String>,
    /// Every kernel, largest total first.
    pub kernels: Vec<KernelView<'a>>,
    /// The kernels that have counters, in the same order.
    pub profiles: Vec<KernelCounters>,
    /// The kernels that have a thread trace, most stalled first.
    pub stalled: Vec<StalledKernel>,
    /// The kernels that have PC samples, most samples first.
    pub sampled: Vec<KernelSamples>,
    pub aliases: Aliases<'a>,
    pub labels: Labels,
    pub meanings: Meanings,
    /// Who writes the next commands. Without them a report has none.
    pub profilers: Option<&'a dyn Profilers>,
    pub jobs: Jobs,
    /// Dispatches in the step of the GPUs that hold most kernel time.
    step_length: Option<u64>,
    /// The kernel time of the busiest GPU.
    busiest_ns: u64,
    /// Whether the steady state stands for the run.
    pub is_steady: bool,
    pub waiting: Waiting,
}

/// One kernel across shards.
pub struct KernelView<'a> {
    pub name: &'a str,
    pub role: Role,
    /// With impossible records clipped.
    pub time: Tally,
    pub parts: Vec<(&'a Shard, &'a Kernel)>,
}

/// One shard's use of one GPU.
#[derive(Clone, Copy)]
pub struct ShardGpu<'a> {
    pub name: &'a str,
    pub shard: &'a Shard,
    pub gpu: &'a GpuSummary,
}

impl<'a> Run<'a> {
    pub fn of(digest: &'a Digest) -> Self {
        let shards = digest.timed();
        let mut by_name: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for &shard in &shards {
            for kernel in shard.kernels.iter().filter(|kernel| kernel.time().count > 0) {
                by_name.entry(&kernel.name).or_default().push((shard, kernel));
            }
        }
        let meanings = Meanings::new(digest.shards.iter().flat_map(|it| &it.meanings).cloned());
        let view = |(name, parts): (_, Vec<(_, &'a Kernel)>)| KernelView {
            name,
            role: meanings.role(name),
            time: parts.iter().map(|it| it.1.time()).sum(),
            parts,
        };
        let mut kernels: Vec<_> = by_name.into_iter().map(view).collect();
        kernels.sort_unstable_by_key(|kernel| (Reverse(kernel.time.ns), kernel.name));
        let mut by_length: HashMap<u64, Tally> = HashMap::new();
        for steps in
            shards.iter().flat_map(|shard| &shard.gpus).filter_map(|gpu| gpu.steps.as_ref())
        {
            by_length.entry(steps.dispatches_per_step).or_default().add(steps.kernel_ns);
        }
        let shard_names = shard_names(&shards);
        let aliases = Aliases::new(&digest.shards, &kernels);
        let names = digest.shards.iter().flat_map(Shard::kernel_names);
        let gpus = shards.iter().flat_map(|shard| &shard.gpus);
        let mut run = Self {
            digest,
            busiest_ns: gpus.map(|gpu| gpu.whole.kernel_ns).max().unwrap_or(0),
            is_steady: false,
            waiting: Waiting::default(),
            labels: Labels::new(names.map(|name| aliases.of(name))),
            profiles: counters::profiles(&digest.shards, &kernels, &aliases),
            stalled: stalls::kernels(&digest.shards, &aliases),
            sampled: stalls::sampled(&digest.shards, &aliases),
            aliases,
            meanings,
            profilers: None,
            jobs: Jobs::of(&shards),
            step_length: by_length
                .into_iter()
                .max_by_key(|(length, time)| (time.ns, *length))
                .map(|it| it.0),
            shards,
            shard_names,
            kernels,
        };
        run.is_steady = run.is_mostly_steps();
        run.waiting = Waiting::of(&run);
        run
    }

    /// Whether little of the program's own work lies outside the steps.
    fn is_mostly_steps(&self) -> bool {
        let work = self.kernels.iter().filter(|kernel| kernel.role != Role::Copy);
        let outside: Tally = work.clone().map(|kernel| kernel.sum(|it| it.outside)).sum();
        // Collectives wait for the other ranks to start, which says nothing of where the work is.
        let compute = work.clone().filter(|kernel| kernel.role == Role::Compute);
        let early: Tally = compute.clone().map(|kernel| kernel.sum(|it| it.start_up)).sum();
        let compute: Tally = compute.map(|kernel| kernel.time).sum();
        let work: Tally = work.map(|kernel| kernel.time).sum();
        let stepped: Tally = self.gpus_with_steps().map(|(_, steps)| &steps.kernel_ns).sum();
        stepped.count > 0
            && early.ns <= compute.ns / IN_STEPS
            && stepped.ns >= work.ns / IN_STEPS
            && outside.ns <= work.ns / OUTSIDE_STEPS
    }

    /// Whether its shards are ranks that can be set against each other.
    pub fn is_one_job(&self) -> bool {
        let are_cut_alike = self.shards.windows(2).all(|pair| pair[0].filters == pair[1].filters);
        self.jobs.relation == JobRelation::OneJob && are_cut_alike
    }

    pub fn role(&self, kernel: &str) -> Role {
        self.meanings.role(kernel)
    }

    pub fn timing(&self) -> Timing {
        self.shards.first().map_or(Timing::Replayed, |shard| shard.timing)
    }

    pub fn gpus(&self) -> impl Iterator<Item = ShardGpu<'_>> {
        let shards = self.shards.iter().zip(&self.shard_names);
        shards.flat_map(|(shard, name)| {
            shard.gpus.iter().map(move |gpu| ShardGpu { name, shard, gpu })
        })
    }

    /// The GPUs but those that were barely used, such as a launcher's, or a GPU that was only set up.
    pub fn working_gpus(&self) -> impl Iterator<Item = ShardGpu<'_>> {
        self.gpus().filter(|ShardGpu { gpu, .. }| {
            let is_busy =
                gpu.dispatches > 0 && gpu.whole.kernel_ns >= self.busiest_ns / BARELY_USED;
            is_busy || !gpu.collectives.rows.is_empty()
        })
    }

    /// The working GPUs that have steps, and so a part in the steady state.
    pub fn gpus_with_steps(&self) -> impl Iterator<Item = (ShardGpu<'_>, &Steps)> {
        self.working_gpus().filter_map(|used| Some((used, used.gpu.steps.as_ref()?)))
    }

    /// The GPUs that run the main loop. Ranks may differ by a few dispatches.
    pub fn main_loop_gpus(&self) -> impl Iterator<Item = (ShardGpu<'_>, &Steps)> {
        self.gpus_with_steps().filter(|(_, steps)| {
            self.step_length
                .is_some_and(|it| it.abs_diff(steps.dispatches_per_step) <= it / SAME_LOOP)
        })
    }

    /// The GPU whose steps are reported: of those in the main loop, the one with most, and most work.
    pub fn main_steps(&self) -> Option<(ShardGpu<'_>, &Steps)> {
        self.main_loop_gpus().max_by_key(|(_, it)| (it.count, it.kernel_ns, it.dispatches_per_step))
    }

    /// The time that the answer and the advice are about, in words.
    pub fn basis(&self) -> &'static str {
        let steady: TimeParts = self.gpus_with_steps().map(|(_, steps)| steps.steady).sum();
        let is_part = self.is_steady && steady.span_ns < self.whole().span_ns;
        match self.main_steps().filter(|_| is_part).map(|(_, steps)| steps.count) {
            Some(1) => "the step",
            Some(2) => "the two steps",
            Some(_) => "the steady state",
            None if self.working_gpus().count() < self.gpus().count() => "the working GPUs' time",
            None if TIME_FILTERS.iter().any(|flag| self.has_filter(flag)) => "the filtered run",
            None => "the run",
        }
    }

    /// The parts of all GPUs' whole spans.
    pub fn whole(&self) -> TimeParts {
        self.gpus().map(|used| used.gpu.whole).sum()
    }

    /// All timed dispatches, with impossible records clipped.
    pub fn kernel_time(&self) -> Tally {
        let clipped = |shard: &&Shard| {
            // Not the defects' figure, which includes the dispatches that a filter left out.
            let excess: Tally = shard.kernels.iter().map(|kernel| &kernel.clipped_ns).sum();
            Tally { ns: shard.kernel_time.ns.saturating_sub(excess.ns), ..shard.kernel_time }
        };
        self.shards.iter().map(clipped).sum()
    }

    /// Whether a shard was read with this flag, such as `--rank`.
    pub fn has_filter(&self, flag: &str) -> bool {
        self.shards.iter().flat_map(|shard| &shard.filters).any(|it| it.starts_with(flag))
    }

    /// Whether it holds only the kernels of `--kernel` or `--category`.
    pub fn is_selection(&self) -> bool {
        self.digest.shards.iter().all(|shard| shard.selection.is_some())
            && !self.digest.shards.is_empty()
    }

    pub fn profile(&self, kernel: &str) -> Option<&KernelCounters> {
        self.profiles.iter().find(|profile| profile.totals.name == kernel)
    }

    /// The counters of the runs that counted this kernel.
    pub fn counters_of(&self, kernel: &str) -> HashSet<&'a str> {
        let runs = self.digest.shards.iter().map(|shard| &shard.counters);
        let runs =
            runs.filter(|run| run.kernels.iter().any(|it| self.aliases.of(&it.name) == kernel));
        runs.flat_map(|run| run.counters.keys()).map(String::as_str).collect()
    }

    pub fn has_api_trace(&self) -> bool {
        self.shards.iter().any(|shard| shard.has_call_records)
    }

    pub fn has_copies_from(&self, source: CopySource) -> bool {
        self.shards.iter().any(|shard| shard.copy_source == source)
    }

    /// Whether so much GPU work is unrecorded that idle time means nothing.
    pub fn idle_is_doubtful(&self) -> bool {
        self.shards.iter().any(|shard| shard.idle_is_doubtful())
    }

    /// The GPU that most of the kernel time was spent on.
    pub fn agent(&self) -> Option<&Agent> {
        let busiest = self.gpus().max_by_key(|used| used.gpu.whole.kernel_ns);
        let described = || {
            self.shards.iter().copied().chain(&self.digest.shards).find_map(|it| it.agents.first())
        };
        busiest.and_then(|used| used.shard.agent(used.gpu.id)).or_else(described)
    }

    pub fn hardware(&self) -> Option<hardware::Gpu> {
        hardware::Gpu::identify(self.agent()?)
    }
}

impl KernelView<'_> {
    pub fn sum(&self, part: impl Fn(&Kernel) -> Tally) -> Tally {
        self.parts.iter().map(|(_, kernel)| part(kernel)).sum()
    }

    /// Each part's details. They are unpacked for each call.
    pub fn details(&self) -> impl Iterator<Item = Details> {
        self.parts.iter().map(|(_, kernel)| kernel.details())
    }

    pub fn spreads(&self) -> impl Iterator<Item = Spread> {
        self.parts.iter().map(|(_, kernel)| kernel.spread())
    }

    /// The launch shape that took most time, and that time.
    pub fn main_shape(&self) -> Option<(Shape, Tally)> {
        let mut shapes: HashMap<Shape, Tally> = HashMap::new();
        for (shape, time) in self.details().flat_map(|it| it.shapes) {
            *shapes.entry(shape).or_default() += time;
        }
        shapes.into_iter().max_by_key(|(shape, time)| (time.ns, *shape))
    }

    /// The GPU that it ran on, unless it may have run on several models.
    pub fn hardware(&self) -> Option<hardware::Gpu> {
        let mut agents = self.parts.iter().flat_map(|(shard, _)| &shard.agents);
        let first = agents.next()?;
        agents.all(|agent| agent.arch == first.arch).then(|| hardware::Gpu::identify(first))?
    }
}

impl ShardGpu<'_> {
    pub fn label(&self) -> String {
        match self.shard.gpus.len() {
            1 => self.name.into(),
            _ => format!("{} GPU {}", self.name, self.gpu.id),
        }
    }
}

/// Ranks where they are known and distinct, else the shortest ends of the paths that differ.
fn shard_names(shards: &[&Shard]) -> Vec<String> {
    let named = |depth: usize| -> Vec<String> {
        let name = |shard: &&Shard| {
            if let (0, Some(rank)) = (depth, shard.process.rank) {
                return format!("rank {rank}");
            }
            let cut =
                shard.source.rmatch_indices('/').nth(depth.max(1) - 1).map_or(0, |(at, _)| at + 1);
            let process =
                shard.id.map(|id| format!(" (process {})", shard.process.pid.unwrap_or(id)));
            format!("{}{}", &shard.source[cut..], process.unwrap_or_default())
        };
        shards.iter().map(name).collect()
    };
    let are_distinct =
        |names: &Vec<String>| names.iter().collect::<HashSet<_>>().len() == names.len();
    let numbered =
        || (1..).zip(named(1)).map(|(number, name)| format!("{name} #{number}")).collect();
    (0..=MAX_PATH_PARTS).map(named).find(are_distinct).unwrap_or_else(numbered)
}
