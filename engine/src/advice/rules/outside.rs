//! Copies and stalls that the steady state leaves out, where they are most of the run.

use perfxpert_plugin_api::report::{Cause, Severity};

use crate::advice::{Advice, Confidence, Evidence, commands};
use crate::digest::TimeParts;
use crate::prose::percent_of;
use perfxpert_plugin_api::units::percent;

/// From this share of the whole run, the steady state is no longer most of what its owner waits for.
const MIN_PERCENT: f64 = 50.0;

pub fn advise(evidence: &Evidence<'_>) -> Vec<Advice> {
    if !evidence.run.is_steady {
        return Vec::new();
    }
    let whole: TimeParts = evidence.gpus.iter().map(|lane| lane.gpu.whole).sum();
    let idle = evidence.gpus.iter().flat_map(|lane| &lane.gpu.idle);
    let is_known = evidence.knows_idle_time();
    let between =
        idle.filter(|(cause, _)| !matches!(cause, Cause::StartUp | Cause::TearDown) && is_known);
    let stalls = between.map(|(_, idle)| idle.time.whole.ns.saturating_sub(idle.time.steady.ns));
    let stalls = stalls.fold(0, u64::saturating_add);
    let copies = whole.copy_ns.saturating_sub(evidence.parts.copy_ns);
    let (ns, what, action) = match copies > stalls {
        true => (
            copies,
            "Copies before, between and after the steps take",
            "Move only what the steps need, or do more work for each transfer.",
        ),
        false => (
            stalls,
            "Pauses outside the regular steps leave the GPU idle for",
            "See what the host does in the longest gaps, such as writing a checkpoint or restarting a loader.",
        ),
    };
    let part = percent_of(ns, whole.span_ns);
    if part < MIN_PERCENT {
        return Vec::new();
    }
    let amount = format!("{} ({} of the run)", evidence.time(ns), percent(part));
    let mut advice = evidence.recommendation_saving("Outside the Steps", ns, "");
    advice.priority = Severity::Info;
    advice.max_saving_ns = Some(evidence.per_gpu(ns));
    advice.estimated_impact =
        format!("At most {amount}, if it took no time. More steps may not add to it.");
    advice.issue =
        format!("{what} {amount}. The bottleneck is that of {}, without this.", evidence.window);
    advice.suggestion =
        "If real runs are as short as this one, cut the time outside the steps first.".into();
    advice.actions = super::sentences(&[action]);
    advice.commands = commands::next_trace(evidence);
    advice.confidence = Confidence::Low.value();
    vec![advice.into()]
}
