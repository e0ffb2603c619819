//! The times of a graph's nodes, changed at will, and the wall time that follows from them.

use super::graph::{Graph, LinkKind, Subject};

#[derive(Clone)]
pub struct Timings {
    pub duration: Vec<i64>,
    pub lead: Vec<i64>,
    /// The waits that no longer wait.
    is_released: Vec<bool>,
    /// The time of work that left the graph but still has to run, such as hidden copies.
    pub background_ns: i64,
}

/// A time multiplied. A negative one is an overlap, which no change of speed explains.
pub fn scaled(ns: i64, factor: f64) -> i64 {
    /// Sums of such times cannot overflow. It is over a year.
    const LONGEST_NS: f64 = (1u64 << 55) as f64;
    if ns <= 0 { ns } else { (ns as f64 * factor + 0.5).min(LONGEST_NS) as i64 }
}

impl Timings {
    pub fn recorded(graph: &Graph<'_>) -> Self {
        Self {
            duration: graph.nodes.iter().map(|node| node.duration).collect(),
            lead: graph.nodes.iter().map(|node| node.lead).collect(),
            is_released: vec![false; graph.nodes.len()],
            background_ns: 0,
        }
    }

    pub fn scale_work(&mut self, node: usize, factor: f64) {
        self.duration[node] = scaled(self.duration[node], factor);
    }

    /// Removes work, with the usual gap that it leaves on its stream.
    pub fn remove_work(&mut self, graph: &Graph<'_>, node: usize) {
        self.duration[node] = 0;
        self.lead[node] -= self.lead[node].clamp(0, graph.usual.queue_gap);
    }

    /// Scales a call and the host's work before it.
    pub fn scale_host(&mut self, node: usize, factor: f64) {
        self.duration[node] = scaled(self.duration[node], factor);
        self.lead[node] = scaled(self.lead[node], factor);
    }

    /// Removes the wait that returns at `node`, with its call.
    pub fn release(&mut self, graph: &Graph<'_>, node: usize) {
        self.is_released[node] = true;
        self.duration[graph.nodes[node].previous] = 0;
    }

    /// The summed length of the stretches. It never grows when a time shrinks.
    pub fn replay(&self, graph: &Graph<'_>, with_possible_waits: bool) -> i64 {
        let count = graph.nodes.len();
        let mut starts = vec![0i64; count];
        // A thread's own time so far, as changed and as recorded.
        let mut own = vec![[0i64; 2]; count];
        let mut total = 0i64;
        for (at, node) in graph.nodes.iter().enumerate() {
            if node.subject == Subject::Start {
                starts[at] = node.start;
                continue;
            }
            let (previous, links) = (node.previous, graph.links_of(at));
            let after = |node: usize, delay: i64| {
                starts[node].saturating_add(self.duration[node]).saturating_add(delay)
            };
            let mut start = after(previous, self.lead[at]);
            if node.start >= graph.nodes[previous].start {
                start = start.max(starts[previous]);
            }
            for link in links.iter().filter(|_| !self.is_released[at]) {
                start = start.max(match link.kind {
                    LinkKind::Possible if !with_possible_waits => continue,
                    LinkKind::Launch => {
                        // The part of the delay that is spent in the call changes with the call.
                        let change = self.duration[link.from] - graph.nodes[link.from].duration;
                        let least = link.delay.min(graph.usual.launch_delay);
                        starts[link.from].saturating_add(least.max(link.delay + change))
                    }
                    _ => after(link.from, link.delay),
                });
            }
            starts[at] = start;
            if node.is_host() {
                let [changed, recorded] = own[previous];
                own[at] = [
                    changed.saturating_add(self.lead[at].max(0) + self.duration[at]),
                    recorded.saturating_add(node.lead.max(0) + node.duration),
                ];
            } else if node.subject == Subject::End {
                // A host that was ahead when the stretch began must still keep up in the long run.
                let wall = node.start - graph.nodes[previous].start;
                let threads = links.iter().map(|link| own[link.from]);
                let host = threads.map(|[changed, recorded]| changed - (recorded - wall).max(0));
                total = total.saturating_add(host.fold(start - starts[previous], i64::max));
            }
        }
        total
    }
}
