//! The usual events in one block of a trace, parsed on another thread before their turn.
//!
//! That thread cannot know where an event begins, so it tries each opening brace. A wrong guess, as
//! inside a string, does no harm: a result is used only if the reader finds an event at that offset.

use std::collections::VecDeque;
use std::ops::Range;

use memchr::memchr;
use perfxpert_plugin_api::Result;
use perfxpert_support::input::json::{Plain, Preview};

use super::{Category, Event, quick};

#[derive(Default)]
pub struct UsualEvents {
    runs: VecDeque<Run>,
    spans: Vec<Span>,
    /// The texts of the scopes, one after another.
    names: String,
    inputs: Vec<u8>,
    /// The other spans. Those beyond `launch_count` are only kept for their buffers.
    launches: Vec<Event>,
    launch_count: usize,
    /// The event that is being parsed or visited.
    current: Event,
}

/// Events with only commas between them.
struct Run {
    offsets: Range<u64>,
    spans: Range<usize>,
}

enum Span {
    Scope(Scope),
    /// A call or a kernel.
    Launch(usize),
}

/// An operator or a frame. They are most of a trace, and memory that changes cores is slow, so they
/// cross without the fields that they lack.
struct Scope {
    category: Category,
    name: Range<u32>,
    /// Where each list starts, and the last one ends.
    inputs: [u32; 5],
    pid: Option<u64>,
    tid: Option<u64>,
    start_ns: Option<u64>,
    duration_ns: Option<u64>,
    rank: Option<u64>,
    sequence: Option<u64>,
}

impl Preview for UsualEvents {
    fn fill(&mut self, offset: u64, block: &[u8]) {
        self.runs.clear();
        self.spans.clear();
        self.names.clear();
        self.inputs.clear();
        self.launch_count = 0;
        let offset_of = |rest: &[u8]| offset + (block.len() - rest.len()) as u64;
        let mut rest = block;
        while let Some(brace) = memchr(b'{', rest) {
            let (start, first) = (offset_of(&rest[brace..]), self.spans.len());
            let (mut text, mut end) = (Plain::new(&rest[brace..]), None);
            rest = &rest[brace + 1..];
            while let Some(after) = self.add(&mut text) {
                (rest, end) = (after, Some(offset_of(after)));
            }
            self.runs
                .extend(end.map(|end| Run { offsets: start..end, spans: first..self.spans.len() }));
        }
    }
}

impl UsualEvents {
    /// If a run starts at this offset, visits its spans and says where it ends.
    pub fn visit(
        &mut self,
        offset: u64,
        mut visit: impl FnMut(&mut Event) -> Result<()>,
    ) -> Result<Option<u64>> {
        while self.runs.pop_front_if(|run| run.offsets.start < offset).is_some() {}
        let Some(run) = self.runs.pop_front_if(|run| run.offsets.start == offset) else {
            return Ok(None);
        };
        self.current.clear();
        for span in &self.spans[run.spans] {
            visit(match span {
                Span::Scope(scope) => scope.unpack(&self.names, &self.inputs, &mut self.current),
                Span::Launch(at) => &mut self.launches[*at],
            })?;
        }
        Ok(Some(run.offsets.end))
    }

    /// Takes an event and the comma after it, and gives the text from the event's end on.
    #[inline]
    fn add<'a>(&mut self, text: &mut Plain<'a>) -> Option<&'a [u8]> {
        let event = &mut self.current;
        event.clear();
        quick::read(event, text)?;
        let after = text.rest();
        text.mark(b',')?;
        match event.category {
            _ if !event.is_known_span() => {}
            Category::Frame | Category::Operator => {
                self.spans.push(Span::Scope(Scope::pack(event, &mut self.names, &mut self.inputs)));
            }
            _ => {
                if self.launch_count == self.launches.len() {
                    self.launches.push(Event::default());
                }
                event.mend_category();
                std::mem::swap(event, &mut self.launches[self.launch_count]);
                self.spans.push(Span::Launch(self.launch_count));
                self.launch_count += 1;
            }
        }
        Some(after)
    }
}

impl Scope {
    #[inline]
    fn pack(event: &Event, names: &mut String, lists: &mut Vec<u8>) -> Self {
        let &Event { category, pid, tid, start_ns, duration_ns, .. } = event;
        let (rank, sequence) = (event.arguments.rank, event.arguments.sequence);
        let name = names.len() as u32..(names.len() + event.name.len()) as u32;
        names.push_str(&event.name);
        let mut inputs = [lists.len() as u32; 5];
        if category == Category::Operator {
            for (list, end) in event.inputs.iter().zip(&mut inputs[1..]) {
                lists.extend_from_slice(list);
                *end = lists.len() as u32;
            }
        }
        Self { category, name, inputs, pid, tid, start_ns, duration_ns, rank, sequence }
    }

    /// The event must be cleared, or hold another scope.
    #[inline]
    fn unpack<'a>(&self, names: &str, lists: &[u8], event: &'a mut Event) -> &'a mut Event {
        (event.category, event.is_span) = (self.category, true);
        (event.pid, event.tid) = (self.pid, self.tid);
        (event.start_ns, event.duration_ns) = (self.start_ns, self.duration_ns);
        (event.arguments.rank, event.arguments.sequence) = (self.rank, self.sequence);
        event.name.clear();
        event.name.push_str(&names[self.name.start as usize..self.name.end as usize]);
        if self.category == Category::Operator {
            for (list, bounds) in event.inputs.iter_mut().zip(self.inputs.windows(2)) {
                list.clear();
                list.extend_from_slice(&lists[bounds[0] as usize..bounds[1] as usize]);
            }
        }
        event
    }
}

#[cfg(test)]
mod tests {
    use perfxpert_support::input::json::Json;

    use super::*;
    use crate::broken::BrokenEvents;
    use crate::event::each_span;

    const USUAL: [(&str, &str); 6] = [
        ("python_function", r#""Python id": 1"#),
        ("python_function", r#""rank": 3"#),
        ("cpu_op", r#""Sequence number": 8, "Input Dims": [[2, 3]], "Input type": ["float"]"#),
        ("cpu_op", r#""External id": 1"#),
        ("cuda_runtime", r#""correlation": 5, "kernel": "k""#),
        ("kernel", r#""device": 1, "stream": 7, "correlation": 5, "grid": [4, 1, 1]"#),
    ];

    fn span(category: &str, name: &str, ts: u64, arguments: &str) -> String {
        format!(
            r#"{{"ph": "X", "cat": "{category}", "name": "{name}", "pid": 2, "tid": 5, "ts": {ts}, "dur": 1.5, "args": {{{arguments}}}}}"#
        )
    }

    /// Mostly a usual event. Others hold what looks like one, or are broken.
    fn event(ts: u64) -> String {
        let decoy = span("kernel", "decoy", ts, r#""device": 0"#);
        let (category, arguments) = USUAL[ts as usize % USUAL.len()];
        match ts % 47 {
            0 => {
                span("user_annotation", "outer", ts, &format!(r#""inner": [{decoy}, {decoy}, 1]"#))
            }
            1 => span("kernel", "MEMORY_COPY_HOST_TO_DEVICE", ts, r#""device": 0"#),
            2 => span("cpu_op", r#"broken": ?"#, ts, ""),
            3 => r#"{"ph": "f", "id": 5, "pid": 0, "tid": 7}"#.into(),
            4 => span("python_function", &"é".repeat(ts as usize % 9_000), ts, arguments),
            _ => span(category, &format!("name {}", ts % 13), ts, arguments),
        }
    }

    fn describe(event: &Event) -> String {
        let Event { name, pid, tid, start_ns, duration_ns, kernel, arguments: it, .. } = event;
        let inputs = (event.category == Category::Operator).then_some(&event.inputs);
        let ids = [it.rank, it.sequence, it.device, it.stream, it.correlation, *pid, *tid];
        let (category, grid) = (event.category as u8, it.shape.grid);
        format!(
            "{category} {name} {start_ns:?} {duration_ns:?} {kernel} {inputs:?} {ids:?} {grid:?}"
        )
    }

    #[test]
    fn a_large_trace_reads_the_same_with_previews_as_without() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let events: Vec<_> = (0..47 * 300).map(event).collect();
        std::fs::write(&file, format!("[{}]", events.join(",\n"))).unwrap();
        let read = |mut json: Json| {
            let (mut spans, mut broken) = (Vec::new(), BrokenEvents::default());
            each_span(&mut json, &mut broken, |event| {
                spans.push(describe(event));
                Ok(())
            })
            .unwrap();
            (spans, broken.anomalies(file.path()).map(|it| it.count).sum::<u64>())
        };
        let open = || Json::open(file.path()).unwrap();
        let (plain, previewed) = (read(open()), read(open().with_previews::<UsualEvents>()));
        assert_eq!((previewed.0.len(), previewed.1), (45 * 300, 300));
        assert!(previewed == plain);
    }

    #[test]
    fn a_block_that_starts_and_ends_inside_events_gives_those_between() {
        let events: Vec<_> = (5..9).map(event).collect();
        let text = events.join(",");
        let mut usual = UsualEvents::default();
        usual.fill(10, &text.as_bytes()[10..text.len() - 10]);
        let mut starts = Vec::new();
        let second = events[0].len() as u64 + 1;
        let end = usual
            .visit(second, |event| {
                starts.extend(event.start_ns);
                Ok(())
            })
            .unwrap();
        assert_eq!(starts, [6_000, 7_000]);
        assert_eq!(end, Some((text.len() - events[3].len() - 1) as u64));
    }
}
