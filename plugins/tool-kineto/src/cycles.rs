//! A profiler with a schedule writes a file for each cycle. One process's files are one capture,
//! and the time between them was not recorded.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use perfxpert_plugin_api::event::{Anomaly, Api, ApiCall};
use perfxpert_plugin_api::report::Verdict;
use perfxpert_plugin_api::{Result, Sink, new};
use perfxpert_support::input::json::Json;
use perfxpert_support::input::{file, intern};

use crate::event::{Category, Event};
use crate::trace;

/// A trace's first events are the host's. This many is plenty to find one.
const EVENTS_SNIFFED: usize = 1000;

/// A trace's file, with its gzipped copy if there is one.
type Files = Vec<PathBuf>;

/// Groups the traces by process, each process's in order of time.
pub fn group(traces: impl Iterator<Item = Files>) -> Vec<Vec<Files>> {
    let (mut processes, mut workers) = (Vec::new(), BTreeMap::<_, BTreeMap<_, _>>::new());
    for files in traces {
        match worker_and_time(&files[0]) {
            Some((worker, time)) => {
                drop(workers.entry(worker).or_default().insert((time, files[0].clone()), files))
            }
            None => processes.push(vec![files]),
        }
    }
    for traces in workers.into_values() {
        // A worker's name can be the same in every run, so the files must agree on the process.
        let (is_alone, mut by_process) = (traces.len() == 1, BTreeMap::<_, Vec<_>>::new());
        for files in traces.into_values() {
            match if is_alone { None } else { Identity::of(&files[0]) } {
                Some(identity) => by_process.entry(identity).or_default().push(files),
                None => processes.push(vec![files]),
            }
        }
        processes.extend(by_process.into_values());
    }
    processes
}

/// PyTorch's handler names a file `WORKER.TIME.pt.trace.json`.
fn worker_and_time(path: &Path) -> Option<(PathBuf, u64)> {
    let name = file::name(path);
    let (worker, time) = name.strip_suffix(".pt.trace.json")?.rsplit_once('.')?;
    Some((path.with_file_name(worker), time.parse().ok()?))
}

/// What one process's traces have in common.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    pid: Option<u64>,
    rank: Option<u64>,
    host: String,
    /// What its times are counted from.
    base_time: Option<u64>,
}

impl Identity {
    fn of(path: &Path) -> Option<Self> {
        let mut identity = Self::default();
        // An error is the only way to stop early, and reading reports the real ones.
        let _ = Json::open(path).ok()?.object(|json, key| identity.read_member(json, key));
        identity.pid.is_some().then_some(identity)
    }

    fn read_member(&mut self, json: &mut Json, key: &[u8]) -> Result<()> {
        let (mut event, mut seen) = (Event::default(), 0);
        match key {
            b"host_name" => self.host = json.text()?.into(),
            b"baseTimeNanoseconds" => self.base_time = json.integer()?,
            b"distributedInfo" => json.object(|json, key| match key {
                b"rank" => json.integer().map(|rank| self.rank = rank),
                _ => Ok(()),
            })?,
            b"traceEvents" => json.array(|json| {
                json.element_or_skip(|json| event.read(json))?;
                let of_host =
                    [Category::Call, Category::Annotation, Category::Operator, Category::Frame];
                self.pid = event.pid.filter(|_| of_host.contains(&event.category));
                seen += 1;
                if self.pid.is_some() || seen == EVENTS_SNIFFED {
                    Err("answered".into())
                } else {
                    Ok(())
                }
            })?,
            _ => {}
        }
        Ok(())
    }
}

/// Reads one process's traces, and marks the time between them as a pause.
pub fn read(first: &Path, later: &[PathBuf], sink: &mut Sink<'_>) -> Result<()> {
    let mut so_far = trace::read(first, 0, sink)?;
    for path in later {
        let cycle = trace::read(path, so_far.last_correlation, sink)
            .map_err(|error| format!("{}: {error}", file::name(path)))?;
        if let Some((paused, resumed)) =
            so_far.end_ns.zip(cycle.start_ns).filter(|(end, start)| end < start)
        {
            for (call, time) in [("roctxProfilerPause", paused), ("roctxProfilerResume", resumed)] {
                let (name, start_ns, end_ns) = (intern(sink, call)?, Some(time), Some(time));
                sink.record(new!(ApiCall { name, api: Api::Runtime, start_ns, end_ns }))?;
            }
        }
        so_far.end_ns = so_far.end_ns.max(cycle.end_ns);
        so_far.last_correlation = so_far.last_correlation.max(cycle.last_correlation);
    }
    if later.is_empty() {
        return Ok(());
    }
    let (file, count) = (file::name(first), later.len() as u64 + 1);
    let message = format!(
        "{file} is the first of {count} profiling cycles of one process, which are read together. The \
         time between them was not recorded."
    );
    sink.fact(
        0,
        new!(Anomaly { id: "profiling_cycles".into(), verdict: Verdict::Sound, count, message }),
    )
}
