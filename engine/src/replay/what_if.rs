//! The user's changes, applied to the timings.

use rustc_hash::FxHashMap;

use super::fixes::copies::Transfers;
use super::fixes::graphs::Capture;
use super::fixes::input::Gaps;
use super::fixes::waits::Waits;
use super::predictor::{Outlook, Saving};
use super::scene::{Piece, Scene, overlap};
use super::timings::{Timings, scaled};
use crate::names::Role;
use crate::trace::intervals::Interval;
use crate::trace::{Change, ChangeKind, Selector};

/// Kernels that run side by side slow each other by about this share of their time.
const CONTENTION: f64 = 0.1;

/// A change with what it applies to in one graph.
pub enum Edit<'s, 'a> {
    Work {
        nodes: Vec<usize>,
        factor: f64,
    },
    Host {
        during: Vec<Interval>,
        factor: f64,
    },
    Graph(Capture),
    NoSync(Waits),
    HideCopies(Transfers<'s, 'a>),
    /// Only all ranks together can tell what this saves.
    NoStraggler,
}

impl<'s, 'a> Edit<'s, 'a> {
    pub fn new(scene: &'s Scene<'a>, change: &Change) -> Self {
        match &change.kind {
            ChangeKind::Work { selector, speed } => {
                let names = scene.graph.catalog.kernels.iter().map(String::as_str);
                let matches = match selector {
                    Selector::Kernel(pattern) => pattern.kernels(names),
                    _ => Vec::new(),
                };
                let mut verdicts = FxHashMap::default();
                let is_selected = |piece: &&'s Piece<'a>| match selector {
                    Selector::Category(category) => piece.category == *category,
                    Selector::Kernel(_) => {
                        scene.graph.kernel(piece.node).is_some_and(|it| matches[it])
                    }
                    Selector::Operator(regex) => piece.site.operators().any(|op| {
                        *verdicts.entry(op.name()).or_insert_with(|| regex.is_match(op.name()))
                    }),
                };
                let nodes = scene.work.iter().filter(is_selected).map(|it| it.node).collect();
                Self::Work { nodes, factor: speed.recip() }
            }
            ChangeKind::Host { range, speed } => {
                Self::Host { during: scene.ranges(|it| range.is_match(it)), factor: speed.recip() }
            }
            ChangeKind::Graph => Self::Graph(Capture::of(scene, &Gaps::of(scene))),
            ChangeKind::NoSync => Self::NoSync(Waits::of(scene)),
            ChangeKind::HideCopies => Self::HideCopies(Transfers::of(scene)),
            ChangeKind::NoStraggler => Self::NoStraggler,
        }
    }

    /// Whether the graph has anything for it to change.
    pub fn applies(&self, scene: &Scene<'_>) -> bool {
        match self {
            Self::Work { nodes, .. } => !nodes.is_empty(),
            Self::Host { during, .. } => {
                scene.graph.host().any(|node| inside(scene, during, node) != [0, 0])
            }
            Self::Graph(capture) => !capture.is_empty(),
            Self::NoSync(waits) => !waits.is_empty(),
            Self::HideCopies(transfers) => !transfers.is_empty(),
            Self::NoStraggler => true,
        }
    }

    fn apply(&self, scene: &Scene<'_>, timings: &mut Timings, outlook: Outlook) {
        match self {
            Self::Work { nodes, factor } if *factor == 0.0 => {
                nodes.iter().for_each(|node| timings.remove_work(scene.graph, *node))
            }
            Self::Work { nodes, factor } => {
                nodes.iter().for_each(|node| timings.scale_work(*node, *factor))
            }
            Self::Host { during, factor } => {
                for node in scene.graph.host() {
                    let times = [&mut timings.lead[node], &mut timings.duration[node]];
                    for (time, inside) in times.into_iter().zip(inside(scene, during, node)) {
                        let inside = inside.min(*time).max(0);
                        *time += scaled(inside, *factor) - inside;
                    }
                }
            }
            Self::Graph(capture) => capture.apply(scene, timings, outlook),
            Self::NoSync(waits) => waits.apply(scene, timings, outlook),
            Self::HideCopies(transfers) => transfers.apply(scene, timings, outlook),
            Self::NoStraggler => {}
        }
    }
}

/// How much of a host node's lead, and of its call, lies in a set.
fn inside(scene: &Scene<'_>, during: &[Interval], node: usize) -> [i64; 2] {
    let call = (scene.graph.nodes[node].start as u64, scene.graph.nodes[node].end() as u64);
    [scene.lead_of(node), call].map(|time| overlap(during, time))
}

/// The saving of all the edits together, with `cut` of each collective's time gone as well.
pub fn saving(scene: &Scene<'_>, edits: &[Edit<'_, '_>], cut: f64) -> Saving {
    let graph = scene.graph;
    let is_collective = |node: &usize| graph.role(*node) == Some(Role::Collective);
    let collectives: Vec<_> = graph.work().filter(is_collective).collect();
    let change = |timings: &mut Timings, outlook| {
        edits.iter().for_each(|edit| edit.apply(scene, timings, outlook));
        collectives.iter().for_each(|node| timings.scale_work(*node, 1.0 - cut));
    };
    let saving = scene.predictor.saving(change);
    let mut timings = scene.predictor.recorded.clone();
    change(&mut timings, Outlook::Hopeful);
    let relief = contention(scene, |piece| piece.ns - timings.duration[piece.node]);
    Saving { high: (saving.high + relief).min(1.0), ..saving }
}

/// The share of the wall time that other kernels may gain when `removed` goes from each piece.
pub fn contention(scene: &Scene<'_>, removed: impl Fn(&Piece<'_>) -> i64) -> f64 {
    let graph = scene.graph;
    let mut kernels: Vec<_> = scene.kernels().collect();
    let gpu = |piece: &Piece<'_>| graph.dispatch(piece.node).map(|it| graph.catalog.gpu(it));
    kernels.sort_by_key(|piece| (gpu(piece), graph.nodes[piece.node].start));
    let (mut relieved, mut latest) = (0.0, None::<&Piece<'_>>);
    for piece in kernels {
        let (node, running) = (&graph.nodes[piece.node], latest.filter(|it| gpu(it) == gpu(piece)));
        let until = running.map_or(i64::MIN, |other| graph.nodes[other.node].end());
        if let Some(other) = running.filter(|_| until > node.start) {
            let share = |it: &Piece<'_>| removed(it).max(0) as f64 / it.ns.max(1) as f64;
            relieved +=
                (until.min(node.end()) - node.start) as f64 * share(piece).max(share(other));
        }
        if node.end() > until {
            latest = Some(piece);
        }
    }
    CONTENTION * relieved / graph.wall().max(1) as f64
}
