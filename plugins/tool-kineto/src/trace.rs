//! Streaming a trace. Its header may come before or after its events.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use perfxpert_plugin_api::event::{
    Api, ApiCall, Copy, Direction, Frame, Name, Operator, Process, Range,
};
use perfxpert_plugin_api::{Result, Sink, new};
use perfxpert_support::input::json::Json;
use perfxpert_support::input::{intern, spelling};
use rustc_hash::FxHashMap;

use crate::broken::BrokenEvents;
use crate::copies::{Copies, Stream};
use crate::devices::Devices;
use crate::event::{self, Category, Event, UsualEvents};
use crate::inputs::Inputs;
use crate::kernels::Kernels;

#[derive(Default)]
struct Trace {
    /// What the header says of the process.
    process: Process,
    devices: Devices,
    /// Whether rocprofiler-sdk recorded it, and not roctracer.
    from_sdk: bool,
    /// By rank in a merged file; any other has the one shard 0.
    shards: BTreeMap<u64, Shard>,
    kernels: Kernels,
    inputs: Inputs,
    names: Names,
    copies: Copies,
    /// Whether a copy has rocprofiler-sdk's name, which shows that backend where the header does not.
    has_sdk_copies: bool,
    streams: BTreeSet<Stream>,
    broken: BrokenEvents,
    /// Added to each correlation id, to keep it apart from those of earlier cycles.
    correlation_base: u64,
    extent: Extent,
}

/// What a trace covers.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub start_ns: Option<u64>,
    pub end_ns: Option<u64>,
    pub last_correlation: u64,
}

#[derive(Default)]
struct Shard {
    rank: Option<u64>,
    pid: Option<u64>,
}

/// The names that repeat, under a quicker hash than the sink's.
#[derive(Default)]
struct Names(FxHashMap<Box<str>, Name>);

impl Names {
    fn intern(&mut self, text: &str, sink: &mut Sink<'_>) -> Result<Name> {
        match self.0.get(text) {
            Some(name) => Ok(*name),
            None => Ok(*self.0.entry(text.into()).or_insert(intern(sink, text)?)),
        }
    }
}

pub fn read(path: &Path, correlation_base: u64, sink: &mut Sink<'_>) -> Result<Extent> {
    let mut json = Json::open(path)?.with_previews::<UsualEvents>();
    let mut trace = Trace { correlation_base, ..Trace::default() };
    let outcome = match json.peek()? {
        b'[' => trace.read_events(&mut json, sink),
        _ => json.object(|json, key| trace.read_member(json, key, sink)),
    };
    let (first_shard, extent) = (trace.shards.keys().next().copied().unwrap_or(0), trace.extent);
    json.finish(outcome, first_shard, sink)?;
    trace.broken.anomalies(path).try_for_each(|anomaly| sink.fact(first_shard, anomaly))?;
    trace.finish(sink)?;
    Ok(extent)
}

impl Trace {
    fn read_member(&mut self, json: &mut Json, key: &[u8], sink: &mut Sink<'_>) -> Result<()> {
        match key {
            b"traceEvents" => self.read_events(json, sink)?,
            b"deviceProperties" => json.array(|json| self.devices.add(json))?,
            b"rocprofiler-sdk_version" => self.from_sdk = true,
            b"host_name" => self.process.host = Some(json.text()?.into()),
            b"distributedInfo" => json.object(|json, key| {
                match key {
                    b"rank" => self.process.rank = json.integer()?,
                    b"world_size" => self.process.world_size = json.integer()?,
                    _ => {}
                }
                Ok(())
            })?,
            _ => {}
        }
        Ok(())
    }

    fn read_events(&mut self, json: &mut Json, sink: &mut Sink<'_>) -> Result<()> {
        let mut broken = std::mem::take(&mut self.broken);
        let outcome = event::each_span(json, &mut broken, |event| {
            self.place(event);
            self.add(event, sink)
        });
        self.broken = broken;
        outcome
    }

    /// Places an event after those of earlier cycles, and extends the trace over it.
    fn place(&mut self, event: &mut Event) {
        let extent = &mut self.extent;
        if let Some(id) = &mut event.arguments.correlation {
            *id = id.saturating_add(self.correlation_base);
            extent.last_correlation = extent.last_correlation.max(*id);
        }
        // A frame that was already open can be written as starting long before the trace.
        if event.category != Category::Frame {
            extent.start_ns = extent.start_ns.into_iter().chain(event.start_ns).min();
            extent.end_ns = extent.end_ns.max(event.end_ns());
        }
    }

    fn add(&mut self, event: &Event, sink: &mut Sink<'_>) -> Result<()> {
        let arguments = &event.arguments;
        let shard = arguments.rank.or(event.rank_label.map(|label| label.shard)).unwrap_or(0);
        let (start_ns, end_ns, thread) = (event.start_ns, event.end_ns(), event.tid);
        let (correlation, bytes) = (arguments.correlation, arguments.bytes);
        let gpu = arguments.device.or(event.pid).unwrap_or(0);
        match event.category {
            Category::Unstated | Category::Other => return Ok(()),
            Category::Operator => {
                self.kernels.add_operator(shard, event);
                let (name, end_ns) =
                    (self.names.intern(&event.name, sink)?, event.written_end_ns());
                let (inputs, sequence) =
                    (self.inputs.intern(&event.inputs, sink)?, arguments.sequence);
                return sink.record(new!(Operator {
                    shard,
                    name,
                    thread,
                    start_ns,
                    end_ns,
                    inputs,
                    sequence
                }));
            }
            Category::Frame => {
                let (name, end_ns) =
                    (self.names.intern(&event.name, sink)?, event.written_end_ns());
                return sink.record(new!(Frame { shard, name, thread, start_ns, end_ns }));
            }
            Category::Kernel => {
                self.streams.insert(Stream { shard, gpu, id: arguments.stream.or(thread) });
                let name = self.names.intern(&event.name, sink)?;
                self.kernels.add_kernel(shard, gpu, name, event, sink)?;
            }
            Category::Copy => {
                let direction = spelling::direction(&event.name);
                self.has_sdk_copies |= event.is_named_by_sdk();
                self.copies.all.push(new!(Copy {
                    shard,
                    direction,
                    gpu: Some(gpu),
                    start_ns,
                    end_ns,
                    bytes,
                    correlation,
                    queue: arguments.stream.or(thread)
                }));
            }
            Category::Call => {
                self.kernels.add_call(shard, event);
                let (name, api) = (self.names.intern(&event.name, sink)?, Api::Runtime);
                let copies = event.name.contains("Memcpy") || event.name.contains("Memset");
                let bytes = bytes.filter(|_| copies);
                let direction = match arguments.memcpy_kind {
                    _ if !copies => Direction::Unknown,
                    Some(kind) if event.name.contains("Memcpy") => spelling::memcpy_kind(kind),
                    _ => spelling::direction(&event.name),
                };
                self.copies.sizes.extend(correlation.map(|id| (shard, id)).zip(bytes));
                let kernel = match event.kernel.as_str() {
                    "" => Name::default(),
                    kernel => self.names.intern(kernel, sink)?,
                };
                sink.record(new!(ApiCall {
                    kernel,
                    shard,
                    name,
                    api,
                    thread,
                    start_ns,
                    end_ns,
                    correlation,
                    bytes,
                    direction
                }))?;
            }
            Category::Annotation => {
                let name = intern(sink, &event.name)?;
                // The profiler's own steps hold every thread's work, autograd's above all.
                let thread = thread.filter(|_| !event.name.starts_with("ProfilerStep#"));
                sink.record(new!(Range { shard, name, thread, start_ns, end_ns }))?;
            }
        }
        let known = self.shards.entry(shard).or_default();
        known.rank = known.rank.or(arguments.rank).or(event.rank_label.map(|label| label.rank));
        if !matches!(event.category, Category::Kernel | Category::Copy) {
            known.pid = known.pid.or(arguments.original_pid).or(event.pid);
        }
        Ok(())
    }

    fn finish(mut self, sink: &mut Sink<'_>) -> Result<()> {
        let is_merged = self.shards.len() > 1;
        let ranks: BTreeSet<_> = self.shards.values().map(|shard| shard.rank).collect();
        for (&id, shard) in &self.shards {
            let mut process = self.process.clone();
            // With several kinds of parallelism, a label's first number is no rank.
            let rank = shard.rank.or(process.rank).filter(|_| ranks.len() == self.shards.len());
            (process.pid, process.rank) = (shard.pid, rank);
            // A merged file keeps the header of one rank, whose machine need not be the others'.
            process.host.take_if(|_| is_merged);
            sink.fact(id, process)?;
        }
        if self.from_sdk || self.has_sdk_copies {
            self.copies.relabel_those_to_the_host(&self.streams);
        }
        let copied = self.copies.all.iter().filter_map(|copy| Some((copy.shard, copy.gpu?)));
        let used: BTreeSet<_> =
            self.streams.iter().map(|it| (it.shard, it.gpu)).chain(copied).collect();
        for (shard, gpu) in used {
            if let Some(agent) = self.devices.describe(gpu, !self.from_sdk) {
                sink.fact(shard, agent)?;
            }
        }
        self.copies.send(sink)?;
        self.kernels.send(self.from_sdk, sink)
    }
}
