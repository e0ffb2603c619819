//! The critical path: from each stretch's end, back along whatever decided each start.

use perfxpert_plugin_api::report::PathKind;

use super::graph::{Graph, LONGEST_LAUNCH_DELAY_NS, LinkKind, Subject};
use crate::names::{CallKind, Role};
use crate::trace::intervals::Interval;

/// A piece of the path. A stretch's segments cover it with no gap and no overlap.
#[derive(Debug, Clone, PartialEq)]
pub struct Segment {
    pub time: Interval,
    pub kind: PathKind,
    /// `None` for the host's own work and for gaps.
    pub event: Option<PathEvent>,
    /// The host thread, for host work and calls.
    pub thread: Option<u64>,
    /// Whether what follows it was only inferred to have waited for it.
    pub is_inferred: bool,
}

/// An index into the trace's events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PathEvent {
    Dispatch(usize),
    Copy(usize),
    Call(usize),
}

impl Graph<'_> {
    /// The segments in order of time.
    pub fn critical_path(&self) -> Vec<Segment> {
        let mut path = Vec::with_capacity(2 * self.nodes.len());
        for end in (0..self.nodes.len()).rev().filter(|it| self.nodes[*it].subject == Subject::End)
        {
            self.walk_back(end, &mut path);
        }
        path.reverse();
        path
    }

    fn walk_back(&self, end: usize, path: &mut Vec<Segment>) {
        let first = self.nodes[end].previous;
        let (floor, mut reached) = (self.nodes[first].start, self.nodes[end].start);
        let (mut at, mut is_inferred) = (end, false);
        while at != first {
            let node = &self.nodes[at];
            let link = node.decided_by.map(|link| &self.links[link]);
            let before = link.map_or(node.previous, |link| link.from);
            let mut cover = |from: i64, kind, event, thread, is_inferred| {
                let from = from.clamp(floor, reached);
                let time = (from as u64, std::mem::replace(&mut reached, from) as u64);
                if time.0 < time.1 {
                    path.push(Segment { time, kind, event, thread, is_inferred });
                }
            };
            let (kind, event) = self.describe(at);
            cover(node.start, kind, event, self.thread(at), is_inferred);
            let ended = self.nodes[before].end();
            match link.map(|link| link.kind) {
                Some(LinkKind::Launch) => {
                    let (_, call) = self.describe(before);
                    let called = self.nodes[before].start;
                    let returned = self.call(before).map_or(ended, |call| call.end as i64);
                    if node.start - returned > LONGEST_LAUNCH_DELAY_NS {
                        cover(returned, PathKind::Gap, None, None, false);
                    }
                    cover(called, PathKind::Launch, call, self.thread(before), false)
                }
                Some(_) if node.is_host() => {
                    let (kind, call) = self.describe(at);
                    cover(ended, kind, call, self.thread(at), false)
                }
                None if node.is_host() => {
                    cover(ended, PathKind::Host, None, self.thread(at), false)
                }
                _ => cover(ended, PathKind::Gap, None, None, false),
            }
            is_inferred = link.is_some_and(|link| link.kind == LinkKind::Inferred);
            at = before;
        }
    }

    fn describe(&self, node: usize) -> (PathKind, Option<PathEvent>) {
        match self.nodes[node].subject {
            Subject::Dispatch(index) => {
                let kind = match self.role(node) {
                    Some(Role::Copy) => PathKind::Copy,
                    Some(Role::Collective) => PathKind::Collective,
                    _ => PathKind::Kernel,
                };
                (kind, Some(PathEvent::Dispatch(index)))
            }
            Subject::Copy(index) => (PathKind::Copy, Some(PathEvent::Copy(index))),
            Subject::Call(index) | Subject::Return(index) => {
                let kind = match self.catalog.kind(&self.events.calls[index]) {
                    CallKind::Launch | CallKind::AsyncCopy => PathKind::Launch,
                    CallKind::Synchronize | CallKind::BlockingCopy => PathKind::Wait,
                    _ => PathKind::Runtime,
                };
                (kind, Some(PathEvent::Call(index)))
            }
            Subject::Tail(_) => (PathKind::Host, None),
            Subject::Start | Subject::End => (PathKind::Gap, None),
        }
    }
}
