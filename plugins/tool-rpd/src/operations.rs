//! `rocpd_op`: kernels and copies, each tied to its call through `rocpd_api_ops`.

use perfxpert_plugin_api::event::{Copy, Direction, Dispatch};
use perfxpert_plugin_api::{Result, Sink, new};
use perfxpert_support::input::launch::{self, GridUnit};
use perfxpert_support::input::spelling;
use perfxpert_support::input::sqlite::Database;

use crate::calls::Calls;
use crate::links::{Launch, Links};
use crate::strings::{SHARED, Strings};

#[derive(Clone, Copy)]
enum Kind {
    Kernel,
    Copy(Direction),
    /// A barrier, or a type from a later release. With a description, it is taken for a kernel.
    Other,
}

fn kind(text: &str) -> Kind {
    let lower = text.to_ascii_lowercase();
    if ["copy", "memcpy", "memset", "fill"].iter().any(|word| lower.contains(word)) {
        Kind::Copy(spelling::direction(text))
    } else if lower.contains("kernel") || lower == "task" {
        Kind::Kernel
    } else {
        Kind::Other
    }
}

pub fn send(database: &Database, calls: &mut Calls<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let mut links = Links::read(database, calls)?;
    // roctracer records a call's arguments, and rocprofiler-sdk the packet's work-items.
    let from_arguments = links.shapes.iter().any(|shape| shape.must_count_blocks());
    let (mut kinds, mut strings) = (Strings::new(database, SHARED), Strings::new(database, SHARED));
    let mut copies = Vec::new();
    let columns = ["id", "gpuId", "queueId", "start", "end", "description_id", "opType_id"];
    database.scan_numbers("rocpd_op", columns, |row| {
        let [id, gpu, queue, start_ns, end_ns, description, kind_id] = row;
        let Launch { call: correlation, starter: call, shape } = links.launch_of(id);
        let shard = call.map_or(calls.first_shard(), |call| call.shard);
        let name = match kinds.get(kind_id, |text| Ok(kind(text)))? {
            Kind::Copy(mut direction) => {
                if direction == Direction::Unknown {
                    direction = call.map(|call| call.direction).unwrap_or_default();
                }
                // Under rocprofiler-sdk every copy is put down to GPU 0.
                let gpu = gpu.filter(|_| !calls.from_sdk);
                copies.push(new!(Copy { shard, direction, gpu, start_ns, end_ns, correlation }));
                None
            }
            Kind::Kernel => match strings.name(description, sink)? {
                None => strings.name(kind_id, sink)?,
                name => name,
            },
            Kind::Other => strings.name(description, sink)?,
        };
        let Some(name) = name else { return Ok(()) };
        let mut dispatch = new!(Dispatch {
            shard,
            name,
            gpu: gpu.unwrap_or(0),
            start_ns,
            end_ns,
            queue,
            correlation
        });
        if let Some((unit, shape)) = call.and_then(|call| call.unit).zip(shape) {
            let unit = match unit {
                _ if calls.from_sdk => Some(GridUnit::WorkItems),
                GridUnit::Blocks if !from_arguments => None,
                unit => Some(unit),
            };
            shape.apply(unit, &mut dispatch);
        }
        sink.record(dispatch)
    })?;
    launch::send_copies(copies, &links.sizes, sink)
}
