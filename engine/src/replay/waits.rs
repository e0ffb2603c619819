//! What the host's waiting calls waited for, and what its events order.

use perfxpert_plugin_api::event::Direction;

use super::dependencies::{Builder, USUAL_WAKE_UP_NS, WAKE_UP_NS};
use super::graph::{LinkKind, Subject};
use super::stretch::{HostCall, Work};
use crate::names::{CallKind, CallTraits};
use crate::trace::events::ApiCallKey;

/// By this much the GPU's clock may put the end of work after the end of the wait for it.
const CLOCK_SKEW_NS: i64 = 10_000;
/// An asynchronous copy call that lasts through this much GPU work was blocked, as it is when the
/// host's memory is pageable.
const BLOCKED_COPY_NS: i64 = 50_000;
/// A launch is waiting for room in a full queue if it takes this many usual launches...
const BLOCKED_LAUNCH_RATIO: i64 = 4;
/// ...while this much work is unfinished. Queues hold a thousand packets or more.
const FULL_QUEUE: usize = 128;
/// After a shorter silence, the host may resume with the end of the GPU's work by mere chance.
const SHORTEST_UNTRACED_WAIT_NS: i64 = 1_000_000;

impl Builder<'_, '_> {
    fn key_of(&self, call: &HostCall) -> ApiCallKey {
        *self.graph.catalog.call_key(&self.graph.events.calls[call.index])
    }

    /// A host that is silent for long, and resumes just as a stream runs out of work, has waited
    /// for it in a way that was not traced. `call` is the newest node.
    pub fn infer_untraced_wait(&mut self, call: usize) {
        let (start, lead) = (self.graph.nodes[call].start, self.graph.nodes[call].lead);
        if lead < SHORTEST_UNTRACED_WAIT_NS {
            return;
        }
        let lasts = self.recent.iter().filter_map(|it| self.streams[*it].work.last().copied());
        let latest = lasts.max_by_key(|work| self.end_of(*work));
        if let Some(work) = latest.filter(|it| (self.end_of(*it) - start).abs() <= WAKE_UP_NS) {
            self.decide(work, LinkKind::Inferred, USUAL_WAKE_UP_NS);
        }
    }

    /// Follows the events with which one stream waits for another.
    pub fn note_event(&mut self, call: &HostCall) {
        let traits = self.graph.catalog.traits(&self.graph.events.calls[call.index]);
        if !traits.is_about_events {
            return;
        }
        let key = self.key_of(call);
        let stream = key.stream.and_then(|handle| self.stream_handles.get(&handle).copied());
        if let Some(event) = key.event.filter(|_| traits.records_event) {
            match stream.and_then(|it| self.streams[it].work.last()) {
                Some(work) => self.event_handles.insert(event, *work),
                None => self.event_handles.remove(&event),
            };
        } else if traits.makes_stream_wait {
            match stream.zip(key.event.and_then(|event| self.event_handles.get(&event))) {
                Some((stream, work)) => self.streams[stream].awaited.push(*work),
                None => self.unknown_orderings += 1,
            }
        }
    }

    /// If the call waits for the GPU, adds the node at which it returns.
    pub fn add_wait(&mut self, call: &HostCall, node: usize, own: Option<&Work>) -> Option<usize> {
        let event = &self.graph.events.calls[call.index];
        let (kind, traits) = (self.graph.catalog.kind(event), self.graph.catalog.traits(event));
        let mut longest = call.end - call.start;
        let awaited = match (kind, own) {
            (CallKind::BlockingCopy | CallKind::AsyncCopy, Some(own))
                if self.is_blocked_by(call, kind, own) =>
            {
                vec![(*self.streams[own.stream].work.last()?, LinkKind::Recorded)]
            }
            (_, Some(own)) => {
                longest = longest.min(self.graph.usual.launch_call);
                vec![(self.made_room(call, own.stream)?, LinkKind::Inferred)]
            }
            (CallKind::Synchronize | CallKind::BlockingCopy, _) => self.awaited(call, traits),
            _ if call.is_polling || traits.frees_at_once => self.awaited(call, traits),
            _ => return None,
        };
        let latest = awaited.iter().map(|it| it.0).max_by_key(|work| self.end_of(*work));
        let deciding = latest.filter(|work| self.end_of(*work) > call.start);
        if let Some(work) = deciding {
            self.graph.nodes[node].duration = (call.end - self.end_of(work)).clamp(0, longest);
        }
        let returned = self.push(Subject::Return(call.index), call.end, 0, node);
        for (work, kind) in awaited {
            match deciding == Some(work) {
                true if kind == LinkKind::Possible => self.decide(work, LinkKind::Inferred, 0),
                true => self.decide(work, kind, 0),
                false => self.link(work, kind, USUAL_WAKE_UP_NS),
            }
        }
        Some(returned)
    }

    /// Whether a copy call waited for its copy. One from pageable memory returns a little early.
    fn is_blocked_by(&self, call: &HostCall, kind: CallKind, own: &Work) -> bool {
        let saw_most = call.end + CLOCK_SKEW_NS >= own.start.midpoint(own.end);
        let earlier = self.last_ended_by(own.stream, own.start);
        let queued_for = earlier.map_or(0, |work| (self.end_of(work) - call.start).max(0));
        let is_on_device = matches!(own.subject, Subject::Copy(copy)
            if self.graph.events.copies[copy].direction == Direction::DeviceToDevice);
        let lasted = !is_on_device && queued_for + own.end - own.start >= BLOCKED_COPY_NS;
        saw_most && (kind == CallKind::BlockingCopy || lasted)
    }

    /// The work whose end let a launch into a full queue.
    fn made_room(&self, call: &HostCall, stream: usize) -> Option<usize> {
        let is_slow = call.end - call.start > BLOCKED_LAUNCH_RATIO * self.graph.usual.launch_call;
        let unfinished = || self.streams[stream].work.len() - self.ended_by(stream, call.start);
        (is_slow && unfinished() >= FULL_QUEUE).then_some(())?;
        self.last_ended_by(stream, call.end).filter(|work| self.end_of(*work) > call.start)
    }

    /// The work that a wait for the device, a stream or an event may be for.
    fn awaited(&self, call: &HostCall, traits: CallTraits) -> Vec<(usize, LinkKind)> {
        let (key, until) = (self.key_of(call), call.end + CLOCK_SKEW_NS);
        let stream = || self.streams[*self.stream_handles.get(&key.stream?)?].work.last();
        let named = key.event.and_then(|event| self.event_handles.get(&event)).or_else(stream);
        if let Some(work) = named.filter(|work| self.end_of(**work) <= until) {
            return vec![(*work, LinkKind::Recorded)];
        }
        let is_for_all =
            traits.is_about_the_device || (self.streams.len() == 1 && !traits.is_about_events);
        let on_stream = |stream: &usize| {
            let work = self.last_ended_by(*stream, until)?;
            match self.streams[*stream].work.last() == Some(&work) {
                true if is_for_all => Some((work, LinkKind::Recorded)),
                true => Some((work, LinkKind::Possible)),
                // The stream went on, so this can only have been a wait for an earlier event.
                false => {
                    let ended = self.end_of(work);
                    let woke_it = ended > call.start && call.end - ended <= WAKE_UP_NS;
                    woke_it.then_some((work, LinkKind::Inferred))
                }
            }
        };
        self.recent.iter().filter_map(on_stream).collect()
    }
}
