//! The times of a graph's nodes, changed at will.

use super::graph::Graph;

#[derive(Clone)]
pub struct Timings {
    pub duration: Vec<i64>,
    pub lead: Vec<i64>,
    /// The waits that no longer wait.
    pub is_released: Vec<bool>,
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
}
