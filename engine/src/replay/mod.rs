//! Replaying a trace: what waited for what, the critical path, and the time that a change would give.
//!
//! ```text
//! view ─► sample ─► stretch ─► dependencies, waits ─► graph ─► path
//!                                                       └────► timings, schedule ─► predictor ─► fixes, what_if
//! ```

mod check;
mod dependencies;
pub(crate) mod fixes;
mod graph;
mod host_work;
mod path;
mod predictor;
pub(crate) mod sample;
pub(crate) mod scene;
mod schedule;
mod stretch;
mod timings;
mod waits;
pub(crate) mod what_if;

pub use self::check::check;
pub(crate) use self::graph::Graph;
pub use self::path::{PathEvent, Segment};
pub(crate) use self::predictor::Saving;
use crate::trace::intervals::Interval;
use crate::trace::{Filters, Trace};

/// The critical path of a whole trace, from its first GPU activity to its last.
pub fn critical_path(trace: &Trace) -> Vec<Segment> {
    let filters = Filters::default();
    let view = trace.view(&filters);
    Graph::of(&view, &sample::whole(&view)).critical_path()
}

/// The critical path through one stretch of a trace, such as a step.
pub fn critical_path_during(trace: &Trace, time: Interval) -> Vec<Segment> {
    let filters = Filters::default();
    let view = trace.view(&filters);
    Graph::of(&view, &sample::within(&view, &[time])).critical_path()
}
