//! `rocpd_api`: runtime calls and ROCTX ranges, mixed with the tracer's own work.

use std::collections::BTreeSet;

use perfxpert_plugin_api::event::{Api, ApiCall, Direction, Range};
use perfxpert_plugin_api::{Result, Sink, new};
use perfxpert_support::input::launch::GridUnit;
use perfxpert_support::input::spelling;
use perfxpert_support::input::sqlite::Database;
use rustc_hash::FxHashMap;

use crate::strings::{self, Strings};

pub struct Calls<'a> {
    database: &'a Database,
    /// Whether rocprofiler-sdk is known to have recorded them. Only its names for copies show it.
    pub from_sdk: bool,
    /// The size and direction that each copy call asked for, by its id.
    copies: FxHashMap<Option<u64>, (Option<u64>, Direction)>,
    /// The processes that were seen so far. A shard's id is its pid.
    pub pids: BTreeSet<u64>,
}

/// What a call gives the GPU work that it starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Starter {
    pub shard: u64,
    /// `None` unless it launches exactly one kernel.
    pub unit: Option<GridUnit>,
    pub direction: Direction,
}

#[derive(Clone, Copy)]
enum Function {
    Library(Api, Option<GridUnit>),
    Marker,
    /// The tracer's own, such as `OpTable::writeRows`, or a framework's.
    Other,
}

fn function(name: &str) -> Function {
    let launches_one =
        name.contains("Launch") && name.contains("Kernel") && !name.contains("MultiDevice");
    match spelling::api(name) {
        _ if name == "UserMarker" => Function::Marker,
        Api::Unknown => Function::Other,
        api => Function::Library(api, launches_one.then(|| GridUnit::of(name))),
    }
}

impl<'a> Calls<'a> {
    pub fn new(database: &'a Database) -> Result<Self> {
        let sql = "SELECT 1 FROM rocpd_string WHERE string GLOB 'MEMORY_COPY_*'";
        let from_sdk = database.first(sql, [], |_| ())?.is_some();
        let mut copies = FxHashMap::default();
        database.scan_numbers(
            "rocpd_copyapi",
            ["api_ptr_id", "size", "kind"],
            |[id, size, kind]| {
                // A copy of rows and columns leaves `size` at 0.
                let bytes = size.filter(|bytes| *bytes > 0);
                // So does a call with no `kind` argument, where 0 would mean host to host. Under
                // rocprofiler-sdk the column holds a string's id.
                let direction =
                    kind.filter(|kind| *kind > 0 && !from_sdk).map(spelling::memcpy_kind);
                copies.insert(id, (bytes, direction.unwrap_or_default()));
                Ok(())
            },
        )?;
        Ok(Self { database, from_sdk, copies, pids: BTreeSet::new() })
    }

    pub fn first_shard(&self) -> u64 {
        self.pids.first().copied().unwrap_or(0)
    }

    /// Visits each call's id, what its work takes from it, and its size if it is a copy.
    pub fn each_starter(
        &mut self,
        mut visit: impl FnMut(Option<u64>, Starter, Option<u64>),
    ) -> Result<()> {
        let mut functions = Strings::new(self.database, strings::SHARED);
        let mut marking = None;
        self.database.scan_numbers(
            "rocpd_api",
            ["id", "pid", "apiName_id"],
            |[id, pid, name]| {
                match functions.get(name, |name| Ok(function(name)))? {
                    Function::Library(_, unit) => {
                        let (bytes, direction) = self.copy(id, unit);
                        visit(id, Starter { shard: self.shard(pid), unit, direction }, bytes);
                    }
                    Function::Marker => marking = marking.or(pid),
                    Function::Other => {}
                }
                Ok(())
            },
        )?;
        // Where no calls were traced, the work is that of the process with the ranges.
        if self.pids.is_empty() {
            self.pids.extend(marking);
        }
        Ok(())
    }

    /// Sends the program's calls and ranges.
    pub fn send(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        // Schema 3 moved the arguments to a table of their own.
        let has_own_table = !self.database.columns("rocpd_ustring")?.is_empty();
        let table = if has_own_table { "rocpd_ustring" } else { strings::SHARED };
        let mut texts = Strings::new(self.database, table);
        let mut functions = Strings::new(self.database, strings::SHARED);
        let mut names = Strings::new(self.database, strings::SHARED);
        let columns = ["id", "pid", "tid", "start", "end", "apiName_id", "args_id"];
        self.database.scan_numbers("rocpd_api", columns, |row| {
            let [correlation, pid, thread, start_ns, end_ns, name, text] = row;
            match functions.get(name, |name| Ok(function(name)))? {
                Function::Other => Ok(()),
                // A mark, which covers no time.
                Function::Marker if start_ns == end_ns => Ok(()),
                Function::Marker => {
                    let name = texts.name(text, sink)?.map_or_else(|| sink.name(""), Ok)?;
                    let (shard, end_ns) = (self.shard(pid), end_ns.filter(|end| *end > 0));
                    sink.record(new!(Range { shard, name, thread, start_ns, end_ns }))
                }
                Function::Library(api, unit) => {
                    let (shard, name) =
                        (self.shard(pid), names.name(name, sink)?.unwrap_or_default());
                    let (bytes, direction) = self.copy(correlation, unit);
                    sink.record(new!(ApiCall {
                        shard,
                        name,
                        api,
                        thread,
                        start_ns,
                        end_ns,
                        correlation,
                        bytes,
                        direction
                    }))
                }
            }
        })
    }

    #[inline]
    fn shard(&mut self, pid: Option<u64>) -> u64 {
        let shard = pid.unwrap_or(0);
        if !self.pids.contains(&shard) {
            self.pids.insert(shard);
        }
        shard
    }

    /// A call's size and direction. One that launches a kernel is not looked up.
    #[inline]
    fn copy(&self, id: Option<u64>, unit: Option<GridUnit>) -> (Option<u64>, Direction) {
        unit.is_none().then(|| self.copies.get(&id).copied()).flatten().unwrap_or_default()
    }
}
