//! What the rules look at: the run, and the stretch of it that represents it.

use std::cmp::Reverse;

use perfxpert_plugin_api::report::{Cause, Fix, Origin, Recommendation};
use perfxpert_plugin_api::{Report, Timing, new};

use super::pricing;
use crate::digest::{CopySource, Phased, Steps, Tally, TimeParts};
use crate::hardware::Gpu;
use crate::names::Role;
use crate::prose::percent_of;
use crate::run::{KernelView, Replays, Run, ShardGpu};
use perfxpert_plugin_api::units::{percent, time};

/// With fewer dispatches and no steps, idle time may be nothing but start-up.
const FEW_DISPATCHES: u64 = 20;
/// The same where one gap is nearly all of the idle time.
const FEW_WITH_ONE_GAP: u64 = 100;
const ONE_GAP_PERCENT: f64 = 80.0;
/// A script that times kernels has at most this many, beside PyTorch's that make and check its data.
const FEW_KERNELS: usize = 4;
/// From this percentage of the window, step time beyond it makes the two differ for a reader.
const BEYOND_PERCENT: f64 = 10.0;

pub struct Evidence<'a> {
    pub run: &'a Run<'a>,
    /// Every section but the advice and the prose.
    pub report: &'a Report,
    pub gpu: Option<Gpu>,
    pub advanced: bool,
    /// The denominator of every share, in words.
    pub window: &'static str,
    /// The window's parts. Without a timeline, summed kernel time is all there is.
    pub parts: TimeParts,
    /// The kernels with their calls inside the window, largest first.
    pub kernels: Vec<(&'a KernelView<'a>, Tally)>,
    /// The GPUs that the window is of.
    pub gpus: Vec<ShardGpu<'a>>,
    /// `None` without a timeline that is whole enough to predict from.
    pub replays: Option<Replays<'a>>,
}

impl<'a> Evidence<'a> {
    pub fn new(run: &'a Run<'a>, report: &'a Report, advanced: bool) -> Self {
        let is_steady = run.is_steady;
        let gpus: Vec<_> =
            run.working_gpus().filter(|lane| !is_steady || lane.gpu.steps.is_some()).collect();
        let summed = run.kernel_time().ns;
        let own = run.kernels.iter().filter(|kernel| kernel.role == Role::Compute);
        let own: Tally = own.map(|kernel| kernel.time).sum();
        let (window, parts) = match () {
            () if is_steady => (run.basis(), run.gpus_with_steps().map(|it| it.1.steady).sum()),
            () if report.time_breakdown.is_some() => {
                (run.basis(), gpus.iter().map(|lane| lane.gpu.whole).sum())
            }
            () => (
                match (run.is_selection(), run.timing() == Timing::Replayed) {
                    (true, _) => "the selected kernels' time",
                    (false, true) => "replayed kernel time",
                    (false, false) => "kernel time",
                },
                TimeParts {
                    span_ns: summed,
                    kernel_ns: summed,
                    compute_ns: own.ns,
                    kernel_sum_ns: summed,
                    ..TimeParts::default()
                },
            ),
        };
        let inside = |kernel: &'a KernelView<'a>| {
            (kernel, if is_steady { kernel.sum(|it| it.steady) } else { kernel.time })
        };
        let mut kernels: Vec<_> =
            run.kernels.iter().map(inside).filter(|(_, time)| time.count > 0).collect();
        kernels.sort_by_key(|(_, time)| Reverse(time.ns));
        let is_whole = !run.idle_is_doubtful() && !run.has_copies_from(CopySource::Totals);
        let replays = Replays::of(run).filter(|_| is_whole);
        Self { run, report, gpu: run.hardware(), advanced, window, parts, kernels, gpus, replays }
    }

    /// Whether the program only tries a few kernels, with pauses between them that its owner does
    /// not care about.
    pub fn is_benchmark(&self) -> bool {
        let gaps = self.report.idle_causes.iter().flat_map(|row| &row.longest);
        let pauses: Tally = gaps.map(|gap| &gap.duration_ns).sum();
        let idle = self.parts.inactive();
        let has_few_pauses = !self.run.is_steady && percent_of(pauses.ns, idle) >= ONE_GAP_PERCENT;
        let unexplained = self.idle(Cause::Unknown).map_or(0, |it| it.ns);
        let is_candidate = |(kernel, _): &&(&KernelView<'_>, Tally)| {
            kernel.role == Role::Compute && !kernel.name.contains("at::native")
        };
        let has_few_kernels =
            || self.kernels.iter().filter(is_candidate).nth(FEW_KERNELS).is_none();
        // A capture of collectives alone has left out the work between them.
        let computes = self.kernel_parts()[0] > 0;
        let mostly_pauses =
            idle > self.parts.kernel_ns && (has_few_pauses || unexplained > self.parts.kernel_ns);
        self.is_brief() || (mostly_pauses && computes && has_few_kernels())
    }

    /// Whether it is a benchmark whose pauses outlast its kernels, so that its length says nothing.
    pub fn is_mostly_pauses(&self) -> bool {
        self.is_benchmark() && self.parts.inactive() > self.parts.kernel_ns
    }

    /// The percentage by which a kernel matters: of the window, or in a benchmark of kernel time.
    pub fn kernel_share(&self, ns: u64) -> f64 {
        if self.is_benchmark() { percent_of(ns, self.parts.kernel_ns) } else { self.share(ns) }
    }

    /// The host's own work that the replay says this fix removes; `None` without evidence for it.
    pub fn explained_by(&self, fix: Fix) -> Option<u64> {
        let estimate = self.replays.as_ref()?.main.fix(fix)?;
        Some(estimate.observed.host_ns.saturating_mul(self.gpus.len() as u64))
    }

    /// Whether the run is too short to tell start-up from what recurs.
    pub fn is_brief(&self) -> bool {
        let gaps = self.report.idle_causes.iter().flat_map(|row| &row.longest);
        let longest = gaps.map(|gap| gap.duration_ns).max().unwrap_or(0);
        let is_one_gap = percent_of(longest, self.parts.inactive()) >= ONE_GAP_PERCENT;
        let dispatches = self.run.kernel_time().count;
        self.report.steps.is_none()
            && dispatches < if is_one_gap { FEW_WITH_ONE_GAP } else { FEW_DISPATCHES }
    }

    /// The percentage of the window.
    pub fn share(&self, ns: u64) -> f64 {
        percent_of(ns, self.parts.span_ns)
    }

    /// `24.0% of the steady state`.
    pub fn of_window(&self, ns: u64) -> String {
        format!("{} of {}", percent(self.share(ns)), self.window)
    }

    /// The steps, if a notable part of their time comes before the first GPU activity or after the
    /// last, and so is not in the window.
    pub fn steps_beyond_span(&self) -> Option<&'a Steps> {
        let steps = self.run.main_steps().map(|(_, steps)| steps);
        steps.filter(|it| percent_of(it.beyond_span_ns, it.steady.span_ns) >= BEYOND_PERCENT)
    }

    /// The same, if that is most of their time and no GPU work is missing.
    pub fn steps_mostly_beyond_span(&self) -> Option<&'a Steps> {
        let is_known = self.run.is_steady && !self.run.idle_is_doubtful();
        self.steps_beyond_span().filter(|it| is_known && it.beyond_span_ns > it.steady.span_ns)
    }

    /// One GPU's part of an amount summed over all, which is what the wall clock would gain.
    pub fn per_gpu(&self, ns: u64) -> u64 {
        ns / self.gpus.len().max(1) as u64
    }

    /// That part in words.
    pub fn time(&self, ns: u64) -> String {
        format!("{}{}", time(self.per_gpu(ns)), if self.gpus.len() > 1 { " a GPU" } else { "" })
    }

    /// `26.0 ms (24% of the steady state)`.
    pub fn amount(&self, ns: u64) -> String {
        match ns > self.parts.span_ns {
            true => format!("{} (more than {}, as calls overlap)", self.time(ns), self.window),
            false => format!("{} ({})", self.time(ns), self.of_window(ns)),
        }
    }

    pub fn label(&self, kernel: &KernelView<'_>) -> String {
        self.run.labels.of(kernel.name)
    }

    /// The program's own kernel with this label, and its calls inside the window.
    pub fn labelled(&self, label: &str) -> Option<(&'a KernelView<'a>, Tally)> {
        let mut own = self.kernels.iter().copied().filter(|it| it.0.role == Role::Compute);
        own.find(|(kernel, _)| self.label(kernel) == label)
    }

    pub fn inside(&self, time: Phased) -> Tally {
        if self.run.is_steady { time.steady } else { time.whole }
    }

    /// The program's own kernels that matter by at least `percent`.
    pub fn hot_kernels(&self, percent: f64) -> impl Iterator<Item = (&'a KernelView<'a>, Tally)> {
        let hot = self.kernels.iter().copied();
        let hot = hot.take_while(move |(_, time)| self.kernel_share(time.ns) >= percent);
        hot.filter(|(kernel, _)| kernel.role == Role::Compute)
    }

    /// The summed time of the kernels with one role.
    pub fn role_time(&self, role: Role) -> Tally {
        self.kernels.iter().filter(|(kernel, _)| kernel.role == role).map(|(_, time)| *time).sum()
    }

    /// Kernel time divided among own work, copies and collectives. Overlap is booked to own work.
    pub fn kernel_parts(&self) -> [u64; 3] {
        let own = self.parts.compute_ns.min(self.parts.kernel_ns);
        let (copies, collectives) =
            (self.role_time(Role::Copy).ns, self.role_time(Role::Collective).ns);
        let rest = (self.parts.kernel_ns - own).min(copies.saturating_add(collectives));
        let copies = (rest as f64 * copies as f64 / (copies as f64 + collectives as f64).max(1.0))
            .round() as u64;
        [self.parts.kernel_ns - rest, copies.min(rest), rest.saturating_sub(copies)]
    }

    /// Idle time with one cause; `None` where the capture cannot support advice on idle time.
    pub fn idle(&self, cause: Cause) -> Option<Tally> {
        let gpus = self.gpus.iter().filter_map(|lane| lane.gpu.idle.get(&cause));
        self.knows_idle_time().then(|| gpus.map(|idle| self.inside(idle.time)).sum())
    }

    pub fn knows_idle_time(&self) -> bool {
        !self.run.idle_is_doubtful() && !self.run.has_copies_from(CopySource::Totals)
    }

    /// The window's likely part of the copies that are known only as totals.
    pub fn untraced_copy_ns(&self) -> u64 {
        let shards = self.run.shards.iter().filter(|shard| shard.copy_source == CopySource::Totals);
        let total: Tally =
            shards.flat_map(|shard| shard.copies.values()).map(|copies| copies.time).sum();
        self.scaled(total.ns).min(self.parts.inactive())
    }

    /// The window's proportional part of an amount that is known only for the whole run.
    pub fn scaled(&self, ns: u64) -> u64 {
        match self.run.is_steady {
            true => {
                (ns as f64 * self.parts.kernel_sum_ns as f64
                    / self.run.whole().kernel_sum_ns.max(1) as f64) as u64
            }
            false => ns,
        }
    }

    /// A bound in words. A time for many steps would be read as one step's, so those get the share.
    pub fn bound(&self, ns: u64) -> String {
        let steps = self.report.steps.as_ref().filter(|_| self.run.is_steady);
        match steps.is_some_and(|steps| steps.count > 1) {
            true => format!("At most {}", self.of_window(ns)),
            false => format!("At most {}", self.amount(ns)),
        }
    }

    /// The start of a recommendation that could save `ns`, "if" the assumption held.
    pub fn recommendation_saving(
        &self,
        category: &str,
        ns: u64,
        assumption: &str,
    ) -> Recommendation {
        let ns = ns.min(self.parts.span_ns);
        new!(Recommendation {
            priority: pricing::priority_of_bound(self.share(ns)),
            category: category.into(),
            max_saving_ns: Some(self.per_gpu(ns)),
            estimated_impact: format!("{}, if {assumption}.", self.bound(ns)),
            origin: Origin::Capture,
        })
    }
}
