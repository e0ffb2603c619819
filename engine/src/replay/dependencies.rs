//! Builds the graph: order on threads and streams, launches, and waits between streams.

use rustc_hash::FxHashMap;

use super::graph::{Graph, LONGEST_LAUNCH_DELAY_NS, Link, LinkKind, Node, Subject, Usual};
use super::stretch::{HostCall, Stretch, Work};
use crate::names::CallKind;
use crate::trace::View;
use crate::trace::intervals::Interval;

/// Whatever follows a piece of work within this time is taken to have waited for it.
pub const WAKE_UP_NS: i64 = 30_000;
/// What a wait that did not decide anything would take to wake up.
pub const USUAL_WAKE_UP_NS: i64 = 5_000;
/// The delays to assume where the capture shows none.
const DEFAULTS: Usual = Usual { launch_delay: 10_000, launch_call: 5_000, queue_gap: 1_000 };
/// A launch call that usually takes longer than this is waiting for the GPU, as a graph's does.
const LONGEST_LAUNCH_CALL_NS: i64 = 20_000;
/// Only the streams that were used last are searched for what a wait waited for.
const RECENT_STREAMS: usize = 32;

pub struct Builder<'g, 'a> {
    pub graph: &'g mut Graph<'a>,
    start: usize,
    pub streams: Vec<Stream>,
    /// Most recently used first.
    pub recent: Vec<usize>,
    /// The last node of each lane of threads, or else `start`.
    lanes: Vec<usize>,
    /// The node of each call so far.
    calls: Vec<usize>,
    /// The stream behind each stream handle.
    pub stream_handles: FxHashMap<u64, usize>,
    /// The work after which each event handle was last recorded.
    pub event_handles: FxHashMap<u64, usize>,
    /// How often streams were ordered in a way that the capture does not spell out.
    pub unknown_orderings: u64,
    /// Only kept for its memory.
    waits: Vec<Wait>,
}

/// A node that work may have waited for, and when that let it start.
type Wait = (usize, LinkKind, i64);

#[derive(Default)]
pub struct Stream {
    /// Its nodes so far.
    pub work: Vec<usize>,
    gpu: Option<u64>,
    /// The work that its next piece was told to wait for.
    pub awaited: Vec<usize>,
    /// `unknown_orderings` when its last piece was launched.
    orderings_seen: u64,
}

impl<'a> Graph<'a> {
    pub fn of(view: &'a View<'_>, stretches: &[Interval]) -> Self {
        // Finding the GPUs reads every copy, and a range may have thousands of stretches.
        let gpus = view.gpus();
        let stretches: Vec<_> =
            stretches.iter().map(|time| Stretch::of(view, &gpus, *time)).collect();
        // A call may have a second node, at which it returns.
        let nodes = stretches.iter().map(|it| 2 + it.work.len() + 2 * it.calls.len()).sum();
        let mut graph = Self {
            events: &view.events,
            catalog: &view.trace.catalog,
            nodes: Vec::with_capacity(nodes),
            links: Vec::new(),
            usual: usual(&stretches),
        };
        for stretch in &stretches {
            Builder::new(&mut graph, stretch).add(stretch);
        }
        graph
    }
}

fn usual(stretches: &[Stretch]) -> Usual {
    let (mut delays, mut calls, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    for stretch in stretches {
        let mut ends = vec![None; stretch.streams];
        for work in &stretch.work {
            let free = ends[work.stream].replace(work.end);
            let launch = work.launch.map(|launch| &stretch.calls[launch]);
            calls.extend(launch.map(|call| call.end - call.start));
            match (launch, free) {
                (Some(call), Some(free)) if free < call.start => {
                    delays.push(work.start - call.start)
                }
                (Some(call), Some(free)) if call.end + WAKE_UP_NS < free => {
                    gaps.push(work.start - free)
                }
                _ => {}
            }
        }
    }
    // A long delay or gap is a wait for something else, which must not pass for the usual one.
    gaps.retain(|gap| *gap <= WAKE_UP_NS);
    let quantile = |mut values: Vec<i64>, parts: usize| {
        let at = values.len() / parts;
        (!values.is_empty()).then(|| (*values.select_nth_unstable(at).1).max(0))
    };
    Usual {
        launch_delay: quantile(delays, 4).unwrap_or(DEFAULTS.launch_delay),
        launch_call: quantile(calls, 2).unwrap_or(DEFAULTS.launch_call).min(LONGEST_LAUNCH_CALL_NS),
        queue_gap: quantile(gaps, 2).unwrap_or(DEFAULTS.queue_gap),
    }
}

impl<'g, 'a> Builder<'g, 'a> {
    fn new(graph: &'g mut Graph<'a>, stretch: &Stretch) -> Self {
        let handle = |work: &Work| {
            let call = &graph.events.calls[stretch.calls[work.launch?].index];
            Some((graph.catalog.call_key(call).stream?, work.stream))
        };
        let stream_handles = stretch.work.iter().filter_map(handle).collect();
        let start = graph.nodes.len();
        Self {
            start,
            graph,
            streams: (0..stretch.streams).map(|_| Stream::default()).collect(),
            recent: Vec::new(),
            lanes: vec![start; stretch.lanes],
            calls: Vec::with_capacity(stretch.calls.len()),
            stream_handles,
            event_handles: FxHashMap::default(),
            unknown_orderings: 0,
            waits: Vec::new(),
        }
    }

    fn add(mut self, stretch: &Stretch) {
        self.push(Subject::Start, stretch.time.0 as i64, 0, self.start);
        let mut work = stretch.work.iter().peekable();
        for position in 0..=stretch.calls.len() {
            let call = position.checked_sub(1).map(|it| &stretch.calls[it]);
            if let Some(call) = call {
                self.add_call(call);
            }
            let mut own = None;
            while let Some(next) = work.next_if(|it| it.after_calls == position) {
                self.add_work(next, stretch);
                own = next.launch.filter(|it| it + 1 == position).map(|_| next).or(own);
            }
            if let Some(call) = call
                && let Some(returned) = self.add_wait(call, self.calls[position - 1], own)
            {
                self.lanes[call.lane] = returned;
            }
        }
        self.add_end(stretch);
    }

    /// Adds a node that only follows `previous`.
    pub fn push(&mut self, subject: Subject, start: i64, duration: i64, previous: usize) -> usize {
        let (nodes, links) = (&mut self.graph.nodes, self.graph.links.len());
        let lead = nodes.get(previous).map_or(0, |it| start - it.end());
        let links = links..links;
        nodes.push(Node { subject, start, duration, previous, lead, links, decided_by: None });
        nodes.len() - 1
    }

    /// Links the newest node to `from`. The delay is the recorded one, but at most `usual`.
    pub fn link(&mut self, from: usize, kind: LinkKind, usual: i64) {
        let Graph { nodes, links, .. } = &mut *self.graph;
        let since = if kind == LinkKind::Launch { nodes[from].start } else { nodes[from].end() };
        let Some(node) = nodes.last_mut() else { return };
        links.push(Link { from, delay: usual.min(node.start - since), kind });
        node.links.end = links.len();
    }

    /// The same for the link that decided the newest node's start. Its lead becomes at most `lead`.
    pub fn decide(&mut self, from: usize, kind: LinkKind, lead: i64) {
        self.link(from, kind, i64::MAX);
        let Some(node) = self.graph.nodes.last_mut() else { return };
        (node.decided_by, node.lead) = (Some(node.links.end - 1), node.lead.min(lead));
    }

    pub fn end_of(&self, node: usize) -> i64 {
        self.graph.nodes[node].end()
    }

    /// How many pieces of a stream's work had ended by a time.
    pub fn ended_by(&self, stream: usize, time: i64) -> usize {
        let (work, has_ended) =
            (&self.streams[stream].work, |node: &usize| self.end_of(*node) <= time);
        // It is nearly always all of them.
        if work.last().is_none_or(has_ended) { work.len() } else { work.partition_point(has_ended) }
    }

    /// The last of those.
    pub fn last_ended_by(&self, stream: usize, time: i64) -> Option<usize> {
        Some(self.streams[stream].work[self.ended_by(stream, time).checked_sub(1)?])
    }

    fn add_call(&mut self, call: &HostCall) {
        let previous = self.lanes[call.lane];
        let node =
            self.push(Subject::Call(call.index), call.start, call.end - call.start, previous);
        self.lanes[call.lane] = node;
        self.calls.push(node);
        self.infer_untraced_wait(node);
        self.note_event(call);
    }

    fn add_work(&mut self, work: &Work, stretch: &Stretch) {
        let usual = self.graph.usual;
        let previous = self.streams[work.stream].work.last().copied().unwrap_or(self.start);
        let mut waits = self.waits_of(work, stretch);
        let launch = work.launch.map(|position| {
            let call = &stretch.calls[position];
            // A call that goes on says nothing of a graph's later kernels, nor of a copy that it
            // waits for.
            let kind = self.graph.call_kind(self.calls[position]);
            let is_copy = matches!(kind, Some(CallKind::BlockingCopy | CallKind::AsyncCopy));
            let is_later = self.graph.launch_of(previous) == Some(self.calls[position]);
            let returned = if is_later || is_copy { call.start } else { call.end };
            let ready = returned.max(call.start + usual.launch_delay).min(work.start);
            (self.calls[position], LinkKind::Launch, ready)
        });
        waits.extend(launch);

        let free = self.end_of(previous);
        let was_queued = previous != self.start && work.start - free <= 2 * usual.queue_gap;
        let latest = (0..waits.len()).max_by_key(|at| waits[*at].2);
        let deciding = latest.filter(|at| !was_queued && waits[*at].2 >= free);
        let node = self.push(work.subject, work.start, work.end - work.start, previous);
        for (at, (from, kind, _)) in waits.drain(..).enumerate() {
            match kind {
                LinkKind::Possible if deciding == Some(at) => {
                    self.decide(from, LinkKind::Inferred, usual.queue_gap)
                }
                _ if deciding == Some(at) => self.decide(from, kind, usual.queue_gap),
                LinkKind::Launch => self.link(from, kind, usual.launch_delay),
                LinkKind::Inferred => {}
                _ => self.link(from, kind, usual.queue_gap),
            }
        }
        self.waits = waits;

        self.unknown_orderings += u64::from(work.is_unordered);
        let stream = &mut self.streams[work.stream];
        stream.work.push(node);
        (stream.gpu, stream.orderings_seen) = (work.gpu, self.unknown_orderings);
        if self.recent.first() != Some(&work.stream) {
            self.recent.retain(|stream| *stream != work.stream);
            self.recent.insert(0, work.stream);
            self.recent.truncate(RECENT_STREAMS);
        }
    }

    /// The work of other streams that this may have waited for, and when each piece ended.
    fn waits_of(&mut self, work: &Work, stretch: &Stretch) -> Vec<Wait> {
        let awaited = std::mem::take(&mut self.streams[work.stream].awaited);
        let mut waits = std::mem::take(&mut self.waits);
        let mut add = |node, kind| waits.push((node, kind, self.end_of(node)));
        awaited.into_iter().for_each(|node| add(node, LinkKind::Recorded));
        let was_ordered =
            work.is_unordered || self.streams[work.stream].orderings_seen < self.unknown_orderings;
        // A long gap that no launch explains was probably a wait for the GPU's last work.
        let free = self.streams[work.stream].work.last().map_or(0, |last| self.end_of(*last));
        let is_long_ago =
            |at: usize| work.start - stretch.calls[at].start > LONGEST_LAUNCH_DELAY_NS;
        let is_unexplained = work.launch.is_none_or(is_long_ago) && work.start - free > WAKE_UP_NS;
        for &other in self.recent.iter().filter(|other| **other != work.stream) {
            let Some(ended) = self.last_ended_by(other, work.start) else { continue };
            let stream = &self.streams[other];
            if was_ordered && stream.work.last() == Some(&ended) {
                add(ended, LinkKind::Possible);
            } else if (was_ordered || stream.gpu == work.gpu)
                && (is_unexplained || work.start - self.end_of(ended) <= WAKE_UP_NS)
            {
                add(ended, LinkKind::Inferred);
            }
        }
        // Among equal ends the last is chosen, which should be a recorded wait.
        waits.reverse();
        waits
    }

    /// The stretch ends when its streams and its threads have all got as far as they did.
    fn add_end(&mut self, stretch: &Stretch) {
        let (end, usual) = (stretch.time.1 as i64, self.graph.usual);
        let mut last: Vec<_> =
            self.streams.iter().filter_map(|it| it.work.last().copied()).collect();
        let ended = (0..self.streams.len()).filter_map(|it| self.last_ended_by(it, end));
        let ended = ended.max_by_key(|node| self.end_of(*node));
        let running = last.iter().copied().find(|node| self.end_of(*node) > end);
        let just_ended = ended.filter(|node| end - self.end_of(*node) <= 2 * usual.queue_gap);
        let drained = ended.map_or(i64::MIN, |node| self.end_of(node));
        let is_next_queued =
            stretch.next_launch.is_some_and(|it| it as i64 + usual.launch_delay < drained);
        let mut lanes: Vec<_> =
            self.lanes.iter().copied().filter(|node| *node != self.start).collect();
        lanes.sort_unstable();
        let latest_lane = lanes.iter().copied().max_by_key(|node| self.end_of(*node));
        let mut deciding = just_ended.or(running);
        let deciding_lane = latest_lane.filter(|_| deciding.is_none() && !is_next_queued);
        deciding = deciding.or(ended);
        for node in lanes {
            let (Subject::Call(call) | Subject::Return(call)) = self.graph.nodes[node].subject
            else {
                continue;
            };
            let next_call = stretch.next_call.filter(|_| latest_lane == Some(node));
            let until = match deciding_lane == Some(node) {
                true => end,
                false => next_call.map_or(i64::MIN, |it| end.min(it as i64)).max(self.end_of(node)),
            };
            let tail = self.push(Subject::Tail(call), until, 0, node);
            last.push(tail);
            deciding = deciding_lane.filter(|lane| *lane == node).map(|_| tail).or(deciding);
        }
        self.push(Subject::End, end, 0, self.start);
        for node in last.into_iter().filter(|node| Some(*node) != deciding) {
            self.link(node, LinkKind::Recorded, 0);
        }
        if let Some(node) = deciding {
            self.decide(node, LinkKind::Recorded, 0);
        }
    }
}
