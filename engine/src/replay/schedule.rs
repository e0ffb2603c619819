//! The wall time that follows from a graph's timings.

use super::graph::{Graph, LinkKind, Subject};
use super::timings::Timings;

/// A report takes dozens of replays, and each is as quick as the memory that it reads. So this holds
/// what they need of each node, in a fifth of its size.
pub struct Schedule<'a> {
    graph: &'a Graph<'a>,
    entries: Vec<Entry>,
    recorded_durations: Vec<i64>,
    /// Each thread's own time as recorded. A thread counts anew in each stretch.
    recorded_own: Vec<i64>,
}

struct Entry {
    previous: u32,
    /// Its links start where those of the node before it end.
    links_end: u32,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Start,
    /// `is_in_order` if it did not start before `previous`, which a replay keeps.
    Work {
        is_in_order: bool,
    },
    Host {
        is_in_order: bool,
        thread: u32,
    },
    End,
}

impl<'a> Schedule<'a> {
    pub fn of(graph: &'a Graph<'a>) -> Self {
        let mut entries: Vec<Entry> = Vec::with_capacity(graph.nodes.len());
        let mut recorded_own: Vec<i64> = Vec::new();
        for node in &graph.nodes {
            let is_in_order = node.start >= graph.nodes[node.previous].start;
            let kind = match node.subject {
                Subject::Start => Kind::Start,
                Subject::End => Kind::End,
                Subject::Dispatch(_) | Subject::Copy(_) => Kind::Work { is_in_order },
                Subject::Call(_) | Subject::Return(_) | Subject::Tail(_) => {
                    let thread = entries[node.previous].thread().unwrap_or_else(|| {
                        recorded_own.push(0);
                        recorded_own.len() - 1
                    });
                    let own = &mut recorded_own[thread];
                    *own = own.saturating_add(node.lead.max(0) + node.duration);
                    Kind::Host { is_in_order, thread: thread as u32 }
                }
            };
            let (previous, links_end) = (node.previous as u32, node.links.end as u32);
            entries.push(Entry { previous, links_end, kind });
        }
        let recorded_durations = graph.nodes.iter().map(|node| node.duration).collect();
        Self { graph, entries, recorded_durations, recorded_own }
    }

    /// The summed length of the stretches. It never grows when a time shrinks.
    pub fn replay(&self, timings: &Timings, with_possible_waits: bool) -> i64 {
        let (graph, Timings { duration, lead, is_released, .. }) = (self.graph, timings);
        let mut starts: Vec<i64> = Vec::with_capacity(self.entries.len());
        let mut own = vec![0i64; self.recorded_own.len()];
        let (mut total, mut links_start) = (0i64, 0);
        for (at, entry) in self.entries.iter().enumerate() {
            let (previous, links_end) = (entry.previous as usize, entry.links_end as usize);
            let links = &graph.links[std::mem::replace(&mut links_start, links_end)..links_end];
            let is_in_order = match entry.kind {
                Kind::Start => {
                    starts.push(graph.nodes[at].start);
                    continue;
                }
                Kind::Work { is_in_order } | Kind::Host { is_in_order, .. } => is_in_order,
                Kind::End => true,
            };
            let after = |node: usize, delay: i64| {
                starts[node].saturating_add(duration[node]).saturating_add(delay)
            };
            let mut start = after(previous, lead[at]);
            if is_in_order {
                start = start.max(starts[previous]);
            }
            for link in links.iter().filter(|_| !is_released[at]) {
                start = start.max(match link.kind {
                    LinkKind::Possible if !with_possible_waits => continue,
                    LinkKind::Launch => {
                        // The part of the delay that is spent in the call changes with the call.
                        let change = duration[link.from] - self.recorded_durations[link.from];
                        let least = link.delay.min(graph.usual.launch_delay);
                        starts[link.from].saturating_add(least.max(link.delay + change))
                    }
                    _ => after(link.from, link.delay),
                });
            }
            starts.push(start);
            if let Some(thread) = entry.thread() {
                own[thread] = own[thread].saturating_add(lead[at].max(0) + duration[at]);
            } else if let Kind::End = entry.kind {
                // A host that was ahead when the stretch began must still keep up in the long run.
                let wall = graph.nodes[at].start - graph.nodes[previous].start;
                let threads = links.iter().filter_map(|link| self.entries[link.from].thread());
                let host = threads.map(|it| own[it] - (self.recorded_own[it] - wall).max(0));
                total = total.saturating_add(host.fold(start - starts[previous], i64::max));
            }
        }
        total
    }
}

impl Entry {
    fn thread(&self) -> Option<usize> {
        let Kind::Host { thread, .. } = self.kind else { return None };
        Some(thread as usize)
    }
}
