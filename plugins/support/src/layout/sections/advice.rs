//! Recommendations and warnings.

use perfxpert_plugin_api::report::{
    self, Finding, Origin, Recommendation, Report, Severity, Verdict,
};

use super::joined;
use crate::layout::{Advice, Block, Command, Fact, Item, Section, Tag};
use perfxpert_plugin_api::units::time;

pub fn recommendations(all: &[Recommendation]) -> Section {
    let mut section = Section::new("recommendations", "Recommendations");
    let with_earlier = all.iter().enumerate().map(|(at, advice)| in_full(advice, &all[..at]));
    section.add(Block::Advice(with_earlier.collect()));
    section.or("None.")
}

pub fn warnings(report: &Report) -> Section {
    let mut section = Section::new("warnings", "Warnings");
    let findings = report.integrity.iter().flat_map(|integrity| &integrity.findings);
    let notes = findings.filter(|finding| is_note(finding)).map(|finding| &finding.message);
    section.add(Block::list(report.warnings.iter().chain(notes)));
    section.or("None.")
}

/// A finding that casts no doubt and asks for nothing. It is kept off the first screen.
pub fn is_note(finding: &Finding) -> bool {
    finding.verdict == Verdict::Sound && finding.remedy.is_none()
}

pub fn in_brief(advice: &Recommendation) -> Item {
    let text = if advice.suggestion.is_empty() { &advice.issue } else { &advice.suggestion };
    Item {
        tag: Some(tag(advice)),
        text: text.clone(),
        aside: joined([Some(title(advice)), saving_in_brief(advice)]),
    }
}

/// The saving without its assumption: `saves at most 12.0% of the run`. A mere note promises none.
fn saving_in_brief(advice: &Recommendation) -> Option<String> {
    advice.max_saving_ns.filter(|_| advice.priority != Severity::Info)?;
    let saving = saving(advice);
    let mut amount = saving.split(", if ").next()?.trim_end_matches('.').chars();
    Some(format!("saves {}{}", amount.next()?.to_lowercase(), amount.as_str()))
}

fn in_full(advice: &Recommendation, earlier: &[Recommendation]) -> Advice {
    // Several passes of counters take half a screen, so they are printed once.
    let twin = earlier.iter().find(|it| {
        it.commands.iter().filter(|it| !it.is_included).count() > 1
            && it.commands == advice.commands
    });
    let pointer = twin.map(|it| {
        let target = it.target.as_ref().map(|target| format!(" for {target}"));
        format!("Run the commands above, under {}{}.", it.category, target.unwrap_or_default())
    });
    // Every change is checked by the same comparison, which needs saying only once.
    let is_said = |command: &report::Command| {
        command.tool == "perfxpert" && earlier.iter().any(|it| it.commands.contains(command))
    };
    let commands =
        advice.commands.iter().filter(|it| twin.is_none() && !it.is_included && !is_said(it));
    let commands = commands.map(|command| Command {
        description: command.description.clone(),
        line: command.full_command.clone(),
    });
    Advice {
        tag: tag(advice),
        title: title(advice),
        target: advice.target.clone(),
        facts: Fact::known([
            ("Evidence", Some(advice.issue.clone())),
            ("Saving", Some(saving(advice))),
            ("Confidence", advice.confidence.map(confidence)),
            ("Change", Some(advice.suggestion.clone())),
        ]),
        actions: advice.actions.iter().cloned().chain(pointer).collect(),
        commands: commands.collect(),
    }
}

/// A word, since the number is a grade and no probability.
fn confidence(grade: f64) -> String {
    match grade {
        0.75.. => "high",
        0.55.. => "medium",
        _ => "low",
    }
    .into()
}

fn saving(advice: &Recommendation) -> String {
    match advice.max_saving_ns {
        Some(ns) if advice.estimated_impact.is_empty() => format!("At most {}.", time(ns)),
        _ => advice.estimated_impact.clone(),
    }
}

fn tag(advice: &Recommendation) -> Tag {
    Tag { word: advice.priority.as_str(), tone: advice.priority.into() }
}

fn title(advice: &Recommendation) -> String {
    let origin = match advice.origin {
        Origin::Source => " (from the source scan)",
        Origin::Model => " (suggested by the language model)",
        _ => "",
    };
    format!("{}{origin}", advice.category)
}
