//! The trace as a timeline for Perfetto: a process for each rank, with a track for each stream and thread.

mod lanes;
mod layers;
mod messages;
mod slice;
mod tracks;
mod writer;

use std::io::Write;

use perfxpert_plugin_api::export::{Rows, Table, Text, Trace};
use perfxpert_plugin_api::{Export, Manifest, Result};
use rustc_hash::FxHashMap;

use layers::{Flows, LAYERS, Layer};
use messages::{ProcessDescriptor, TrackDescriptor};
use tracks::{Key, Process, Tracks};
use writer::{TextKind, Writer};

#[derive(Default)]
pub struct Perfetto;

impl Export for Perfetto {
    fn manifest(&self) -> Manifest {
        Manifest::export("perfetto", env!("CARGO_PKG_VERSION"), "pftrace")
            .described("A timeline for ui.perfetto.dev")
    }

    fn export(&self, trace: &Trace, out: &mut dyn Write) -> Result<()> {
        let mut writer = Writer::new(out)?;
        let processes = declare_processes(trace.table("gpus")?, &mut writer)?;
        let mut timeline = Timeline { writer, processes, flows: Vec::new(), next_flow: 0 };
        LAYERS.iter().try_for_each(|layer| timeline.draw(layer, trace.table(layer.table)?))?;
        Ok(timeline.writer.flush()?)
    }
}

struct Timeline<'a> {
    writer: Writer<'a>,
    processes: FxHashMap<i64, Process>,
    flows: Vec<Flow>,
    /// The first that has no start yet. Calls come in order of id.
    next_flow: usize,
}

/// An arrow whose end is written, and whose start is not yet.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Flow {
    call: i64,
    id: u64,
}

fn declare_processes(gpus: &Table, writer: &mut Writer<'_>) -> Result<FxHashMap<i64, Process>> {
    let [process, rank, pid, host, source, axis] =
        ["process", "rank", "pid", "host", "source", "axis_ns"].map(|name| gpus.column(name));
    let [process, rank, pid, host, source, axis] = [process?, rank?, pid?, host?, source?, axis?];
    let (mut rows, mut processes) = (gpus.rows()?, FxHashMap::default());
    while rows.advance()? {
        let Some(number) = rows.integer(process).filter(|it| !processes.contains_key(it)) else {
            continue;
        };
        let text = |column| rows.text(column).map(|it| it.text);
        let file = text(source).and_then(|path| path.rsplit('/').next()).map(String::from);
        let name = [
            rows.integer(rank).map(|rank| format!("rank {rank}")).or(file),
            text(host).map(String::from),
            rows.integer(pid).map(|pid| format!("pid {pid}")),
        ];
        // Real ids repeat between hosts, and Perfetto would take them for one process.
        let process = Some(ProcessDescriptor {
            pid: number as i32,
            process_name: name.into_iter().flatten().collect::<Vec<_>>().join(", "),
        });
        let track = writer.track(TrackDescriptor { process, ..TrackDescriptor::default() })?;
        processes.insert(number, Process { track, axis_ns: rows.integer(axis).unwrap_or(0) });
    }
    Ok(processes)
}

impl Timeline<'_> {
    fn draw(&mut self, layer: &Layer, table: &Table) -> Result<()> {
        let [process, start, end] = ["process", "start_ns", "end_ns"].map(|it| table.column(it));
        let (process, start, end) = (process?, start?, end?);
        let keys = layer.track.iter().map(|key| table.column(key.column));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut describer = Describer::new(layer, table, &mut self.writer)?;
        let call = match layer.flows {
            Flows::None => None,
            Flows::End => Some(table.column("call_id")?),
            Flows::Start => {
                self.flows.sort_unstable();
                Some(table.column("id")?)
            }
        };
        let mut tracks = Tracks::default();
        let mut rows = table.rows()?;
        while rows.advance()? {
            let part = |at: usize| rows.integer(*keys.get(at)?);
            let key = [part(0), part(1)];
            let owner = rows.integer(process).unwrap_or_default();
            let track = tracks.find(owner, key, &self.processes)?;
            let owner = track.owner;
            let time = |column| Some(rows.integer(column)?.saturating_add(owner.axis_ns).max(0));
            let Some((start, end)) = time(start).zip(time(end)) else { continue };
            let (start, end) = (start as u64, end as u64);

            let lane = track.lanes.place(start, end, layer.nests);
            if lane == track.ids.len() {
                let (name, parent_uuid) = (track_name(layer, key), owner.track);
                let lane = TrackDescriptor { name, parent_uuid, ..TrackDescriptor::default() };
                track.ids.push(self.writer.track(lane)?);
            }
            self.writer.slices.begin(start, track.ids[lane], describer.category_iid);
            describer.describe(&rows, &mut self.writer);
            if let Some(call) = call.and_then(|column| rows.integer(column)) {
                self.link(layer.flows, call);
            }
            self.writer.slices.end(end, track.ids[lane]);
            self.writer.flush_if_full()?;
        }
        Ok(())
    }

    /// Each piece of work has an arrow of its own, since a graph launch starts many.
    fn link(&mut self, part: Flows, call: i64) {
        if part == Flows::End {
            let id = self.flows.len() as u64 + 1;
            self.flows.push(Flow { call, id });
            return self.writer.slices.end_flow(id);
        }
        while let Some(flow) = self.flows.get(self.next_flow).filter(|flow| flow.call <= call) {
            if flow.call == call {
                self.writer.slices.start_flow(flow.id);
            }
            self.next_flow += 1;
        }
    }
}

fn track_name(layer: &Layer, key: Key) -> String {
    let known = layer.track.iter().zip(key);
    let known = known.filter_map(|(key, value)| Some(format!("{} {} ", key.word, value?)));
    known.chain([layer.title.into()]).collect()
}

/// Gives the rows of one table their name, category and details.
struct Describer {
    category: &'static str,
    category_iid: u64,
    name: usize,
    details: Vec<Detail>,
    names: Interned,
    values: Interned,
}

struct Detail {
    column: usize,
    name_iid: u64,
}

/// Perfetto's id for each of a table's texts, by the text's number; 0 until it has one.
struct Interned {
    kind: TextKind,
    iids: Vec<u64>,
}

impl Describer {
    fn new(layer: &Layer, table: &Table, writer: &mut Writer<'_>) -> Result<Self> {
        let category_iid = writer.intern(TextKind::Category, layer.category);
        let detail = |name: &&str| {
            let name_iid = writer.intern(TextKind::DetailName, name);
            Ok(Detail { column: table.column(name)?, name_iid })
        };
        Ok(Self {
            category: layer.category,
            category_iid,
            name: table.column(layer.name)?,
            details: layer.details.iter().map(detail).collect::<Result<_>>()?,
            names: Interned { kind: TextKind::Name, iids: Vec::new() },
            values: Interned { kind: TextKind::DetailValue, iids: Vec::new() },
        })
    }

    fn describe(&mut self, row: &Rows, writer: &mut Writer<'_>) {
        if let Some(name) = row.text(self.name) {
            let iid = self.names.iid(name, writer);
            writer.slices.name_iid(iid);
        } else if let Some(number) = row.integer(self.name) {
            writer.slices.name(format_args!("{} {number}", self.category));
        }
        for &Detail { column, name_iid } in &self.details {
            if let Some(value) = row.integer(column) {
                writer.slices.integer_detail(name_iid, value);
            } else if let Some(text) = row.text(column) {
                let iid = self.values.iid(text, writer);
                writer.slices.text_detail(name_iid, iid);
            }
        }
    }
}

impl Interned {
    #[inline]
    fn iid(&mut self, text: Text<'_>, writer: &mut Writer<'_>) -> u64 {
        if self.iids.len() <= text.number {
            self.iids.resize(text.number + 1, 0);
        }
        if self.iids[text.number] == 0 {
            self.iids[text.number] = writer.intern(self.kind, text.text);
        }
        self.iids[text.number]
    }
}
