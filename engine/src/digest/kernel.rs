//! One kernel's calls in one process.

use perfxpert_plugin_api::report::Category;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Distribution, Shape, SharedName, Tally};
use crate::categories;

stored! {
    /// All that is known of a kernel, as it is worked out and as a digest file holds it.
    pub struct FullKernel {
        pub name: String,
        pub symbol: Option<String>,
        /// As recorded.
        pub durations: Distribution,
        /// What clipping impossible records takes off the total.
        pub clipped_ns: u64,
        /// Its calls in time order, as a bounded number of equal blocks, for estimates of noise.
        pub blocks: Vec<Tally>,
        /// The launch shapes that took most time, largest first.
        pub shapes: Vec<(Shape, Tally)>,
        /// Its calls in groups of clearly different duration; empty if there is one.
        pub groups: Vec<(String, Tally)>,
        /// The first call, and the later ones of the same shape.
        pub warm_up: Option<(u64, Tally)>,
        /// Calls before the steady state. This and the next two are empty without steps.
        pub start_up: Tally,
        pub steady: Tally,
        /// Calls between runs of steps, or after the last.
        pub outside: Tally,
        /// Idle time spent waiting for its launch.
        pub launch_gaps: Phased,
        /// What most of its time does, where operators were there to say.
        pub category: Option<Category>,
        /// The operator that launched most of its time.
        pub operator: Option<String>,
    }

    /// A quantity over the whole run, and over the steady state alone.
    #[derive(Copy)]
    pub struct Phased {
        pub whole: Tally,
        pub steady: Tally,
    }
}

/// A [`FullKernel`] in memory, where a job of thousands of ranks has millions. Its names are shared
/// between ranks, and all but its totals is packed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "FullKernel", into = "FullKernel")]
pub struct Kernel {
    pub name: SharedName,
    pub symbol: Option<SharedName>,
    pub operator: Option<SharedName>,
    category: Option<Category>,
    recorded: Tally,
    pub clipped_ns: u64,
    pub start_up: Tally,
    pub steady: Tally,
    pub outside: Tally,
    details: Box<[u8]>,
}

/// The short fields of a [`FullKernel`] that are packed. They come first, and unpack alone.
#[derive(Serialize, Deserialize)]
pub struct Details {
    pub shapes: Vec<(Shape, Tally)>,
    pub groups: Vec<(String, Tally)>,
    pub warm_up: Option<(u64, Tally)>,
    pub launch_gaps: Phased,
}

/// The long ones.
#[derive(Serialize, Deserialize)]
pub struct Spread {
    pub durations: Distribution,
    pub blocks: Vec<Tally>,
}

impl Kernel {
    pub fn category(&self) -> Category {
        self.category.unwrap_or_else(|| categories::of_kernel(&self.name))
    }

    /// Its calls, with impossible records clipped.
    pub fn time(&self) -> Tally {
        Tally { ns: self.recorded.ns.saturating_sub(self.clipped_ns), ..self.recorded }
    }

    pub fn details(&self) -> Details {
        self.unpack()
    }

    pub fn spread(&self) -> Spread {
        self.unpack::<(Details, Spread)>().1
    }

    fn unpack<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.details).expect("what was packed unpacks")
    }
}

impl FullKernel {
    /// Its calls' time, with impossible records clipped.
    pub fn ns(&self) -> u64 {
        self.durations.exact.tally.ns.saturating_sub(self.clipped_ns)
    }
}

impl From<FullKernel> for Kernel {
    fn from(full: FullKernel) -> Self {
        #[rustfmt::skip]
        let FullKernel {
            name, symbol, durations, clipped_ns, blocks, shapes, groups, warm_up, start_up, steady,
            outside, launch_gaps, category, operator,
        } = full;
        let recorded = durations.exact.tally;
        let details =
            (Details { shapes, groups, warm_up, launch_gaps }, Spread { durations, blocks });
        let details = postcard::to_allocvec(&details).expect("plain data packs");
        Self {
            name: name.into(),
            symbol: symbol.map(SharedName::from),
            operator: operator.map(SharedName::from),
            category,
            recorded,
            clipped_ns,
            start_up,
            steady,
            outside,
            details: details[..].into(),
        }
    }
}

impl From<Kernel> for FullKernel {
    fn from(kernel: Kernel) -> Self {
        let (Details { shapes, groups, warm_up, launch_gaps }, Spread { durations, blocks }) =
            kernel.unpack();
        let Kernel { category, clipped_ns, start_up, steady, outside, .. } = kernel;
        Self {
            name: kernel.name.to_string(),
            symbol: kernel.symbol.as_deref().cloned(),
            operator: kernel.operator.as_deref().cloned(),
            durations,
            clipped_ns,
            blocks,
            shapes,
            groups,
            warm_up,
            start_up,
            steady,
            outside,
            launch_gaps,
            category,
        }
    }
}

impl Phased {
    pub fn add(&mut self, amount: Tally, is_steady: bool) {
        self.whole += amount;
        if is_steady {
            self.steady += amount;
        }
    }
}
