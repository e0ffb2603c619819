//! The events of one stretch of the run, in the order in which the graph takes them.

use std::collections::BTreeSet;

use perfxpert_plugin_api::event::{Api, Direction};
use rustc_hash::FxHashMap;

use super::graph::Subject;
use crate::names::{CallKind, CallTraits};
use crate::trace::intervals::Interval;
use crate::trace::{View, search};

/// How far back to look for work that is still running when a stretch begins.
const LOOK_BACK: usize = 64;
/// Shorter calls that neither start nor order work count as the host's own time.
const NOTABLE_CALL_NS: u64 = 20_000;
/// This many queries in a row are a wait, not a look.
const POLLS: usize = 4;
/// Threads take turns if under one call in this many overlaps another thread's.
const CALLS_TO_AN_OVERLAP: usize = 100;

pub struct Stretch {
    pub time: Interval,
    pub calls: Vec<HostCall>,
    /// In order of `after_calls`, then of start.
    pub work: Vec<Work>,
    pub streams: usize,
    pub lanes: usize,
    /// When the host launched the first work after the stretch.
    pub next_launch: Option<u64>,
    /// When the first call after `calls` began.
    pub next_call: Option<u64>,
}

pub struct HostCall {
    pub index: usize,
    pub start: i64,
    pub end: i64,
    /// Threads that take turns share one, as PyTorch's main and autograd threads do.
    pub lane: usize,
    /// Whether it stands for a run of queries.
    pub is_polling: bool,
}

pub struct Work {
    pub subject: Subject,
    pub start: i64,
    pub end: i64,
    pub stream: usize,
    pub gpu: Option<u64>,
    /// Whether it is a copy whose order among the kernels was not recorded.
    pub is_unordered: bool,
    /// Its launch's position in the stretch's calls.
    pub launch: Option<usize>,
    /// How many of the calls come before it in the graph.
    pub after_calls: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stream {
    Queue(Option<u64>, Option<u64>),
    CopyEngine(Option<u64>, Direction),
}

impl Stretch {
    pub fn of(view: &View<'_>, gpus: &BTreeSet<u64>, time: Interval) -> Self {
        let mut stretch = Self {
            time,
            calls: Vec::new(),
            work: Vec::new(),
            streams: 0,
            lanes: 0,
            next_launch: None,
            next_call: None,
        };
        stretch.gather_work(view, gpus);
        stretch.gather_calls(view);
        stretch.share_lanes();
        stretch.order_work();
        stretch
    }

    /// Leaves `launch` as an index into the view's calls.
    fn gather_work(&mut self, view: &View<'_>, gpus: &BTreeSet<u64>) {
        let (catalog, (from, to)) = (&*view.trace.catalog, self.time);
        let (mut streams, mut previous) = (FxHashMap::default(), None);
        let mut add = |subject, (start, end): Interval, correlation, stream: Stream| {
            let launch = view.launches().of(&view.events.calls, correlation);
            if start >= to {
                let launched = launch.map(|call| view.events.calls[call].start);
                self.next_launch = self.next_launch.into_iter().chain(launched).min();
            } else if end > from || start >= from {
                let (Stream::Queue(gpu, _) | Stream::CopyEngine(gpu, _)) = stream;
                let is_unordered = matches!(stream, Stream::CopyEngine(..));
                // Most work is on the stream of the work before it.
                let stream = match previous {
                    Some((same, number)) if same == stream => number,
                    _ => {
                        let count = streams.len();
                        previous.insert((stream, *streams.entry(stream).or_insert(count))).1
                    }
                };
                let (start, end) = (start as i64, end as i64);
                let after_calls = 0;
                let work =
                    Work { subject, start, end, stream, gpu, is_unordered, launch, after_calls };
                self.work.push(work);
            }
        };
        let (dispatches, copies) = (&view.events.dispatches, &view.events.copies);
        for &gpu in gpus {
            let before =
                |time| dispatches.partition_point(|it| (catalog.gpu(it), it.start) < (gpu, time));
            let first = before(from).saturating_sub(LOOK_BACK).max(before(0));
            let last = (before(to) + 1).min(before(u64::MAX));
            for (index, it) in (first..).zip(&dispatches[first..last]) {
                let stream = Stream::Queue(Some(gpu), catalog.config(it).queue);
                add(Subject::Dispatch(index), (it.start, it.end), it.correlation, stream);
            }
        }
        let before = |time| copies.partition_point(|it| it.start < time);
        let (first, last) = (before(from).saturating_sub(LOOK_BACK), before(to) + 1);
        for (index, it) in (first..).zip(&copies[first..last.min(copies.len())]) {
            let stream = match it.queue {
                Some(_) => Stream::Queue(it.gpu, it.queue),
                None => Stream::CopyEngine(it.gpu, it.direction),
            };
            add(Subject::Copy(index), (it.start, it.end), it.correlation, stream);
        }
        self.streams = streams.len();
        self.work.sort_by_key(|work| work.start);
    }

    /// The calls of the threads that launch the work, up to the launch of the next stretch's.
    fn gather_calls(&mut self, view: &View<'_>) {
        let (catalog, calls) = (&*view.trace.catalog, &view.events.calls);
        let mut launches: Vec<_> = self.work.iter().filter_map(|work| work.launch).collect();
        launches.sort_unstable();
        let mut lanes = FxHashMap::default();
        for launch in &launches {
            let count = lanes.len();
            lanes.entry(catalog.call_key(&calls[*launch]).thread).or_insert(count);
        }
        let before = |time| calls.partition_point(|call| call.start < time);
        let until = self.next_launch.map_or(self.time.1, |next| self.time.1.min(next + 1));
        let first = launches.first().map_or(usize::MAX, |it| *it).min(before(self.time.0));
        let last = launches.last().map_or(0, |it| it + 1).max(before(until)).max(first);
        self.next_call = calls.get(last).map(|call| call.start);
        // Each lane's run of queries so far: how many, and when it began.
        let mut polls = vec![(0, 0); lanes.len()];
        let mut latest = vec![0; lanes.len()];
        let mut launches = launches.into_iter().peekable();
        self.lanes = lanes.len();
        self.calls.reserve(self.work.len());
        for (index, call) in (first..).zip(&calls[first..last]) {
            let key = catalog.call_key(call);
            let Some(&lane) = lanes.get(&key.thread) else { continue };
            let (mut start, end) = (call.start as i64, call.end as i64);
            let CallTraits { is_query: is_polling, is_about_events, .. } = catalog.traits(call);
            while launches.next_if(|launch| *launch < index).is_some() {}
            let is_launch = launches.peek() == Some(&index);
            let is_notable = catalog.kind(call) != CallKind::Other
                || is_about_events
                || call.duration() >= NOTABLE_CALL_NS;
            if is_polling {
                let (count, since) = polls[lane];
                polls[lane] = (count + 1, if count == 0 { start } else { since });
                if count >= POLLS {
                    self.calls[latest[lane]].end = end;
                }
                if count + 1 != POLLS {
                    continue;
                }
                start = since;
            } else if is_launch || (is_notable && key.api != Api::Collective) {
                polls[lane].0 = 0;
            } else {
                continue;
            }
            if !is_launch && call.end > self.time.1 {
                self.next_call = Some(self.next_call.map_or(call.start, |it| it.min(call.start)));
                polls[lane].0 = 0;
                continue;
            }
            latest[lane] = self.calls.len();
            self.calls.push(HostCall { index, start, end, lane, is_polling });
        }
        for work in &mut self.work {
            let position = |index| search::position(&self.calls, index, |it| it.index);
            work.launch = work.launch.and_then(position);
        }
    }

    /// Puts the threads whose calls hardly ever overlap another's into one lane.
    fn share_lanes(&mut self) {
        #[derive(Clone, Default)]
        struct Thread {
            calls: usize,
            overlaps: usize,
        }
        let mut threads = vec![Thread::default(); self.lanes];
        let mut open: Option<&HostCall> = None;
        for call in &self.calls {
            threads[call.lane].calls += 1;
            if let Some(other) = open.filter(|it| it.lane != call.lane && it.end > call.start) {
                for lane in [call.lane, other.lane] {
                    threads[lane].overlaps += 1;
                }
            }
            open = open.filter(|it| it.end > call.end).or(Some(call));
        }
        let busiest = (0..self.lanes).max_by_key(|lane| threads[*lane].calls);
        for call in &mut self.calls {
            let thread = &threads[call.lane];
            if thread.overlaps * CALLS_TO_AN_OVERLAP <= thread.calls {
                call.lane = busiest.unwrap_or(call.lane);
            }
        }
    }

    /// Work enters the graph right after its launch, but never after later work of its stream.
    fn order_work(&mut self) {
        let mut latest = vec![self.calls.len(); self.streams];
        for work in self.work.iter_mut().rev() {
            let by_time = || self.calls.partition_point(|call| call.start <= work.start);
            let own = work.launch.map_or_else(by_time, |launch| launch + 1);
            work.after_calls = own.min(latest[work.stream]);
            latest[work.stream] = work.after_calls;
            work.launch = work.launch.filter(|launch| *launch < work.after_calls);
        }
        self.work.sort_by_key(|work| work.after_calls);
    }
}
