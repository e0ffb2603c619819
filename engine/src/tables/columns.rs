//! The tables and their columns. `docs/query.md` says what each means.
//!
//! Users' queries and exports depend on these names: add columns, but never rename or remove one.

use perfxpert_plugin_api::export::{ColumnType, Value};

use super::process::Process;
use super::{Column, Columns, Table};
use crate::replay::PathEvent;
use crate::trace::steps::Phase;

pub static TABLES: [Table; 9] =
    [KERNELS, COPIES, CALLS, RANGES, OPERATORS, STEPS, COUNTERS, GPUS, CRITICAL_PATH];

/// `name: Type = value,` for each column. The value is an expression of the two named arguments.
macro_rules! columns {
    (|$process:ident, $row:ident| $($name:ident: $type:ident = $value:expr,)*) => {
        Columns {
            each: &[$(Column {
                name: stringify!($name),
                holds: ColumnType::$type,
                value: |$process: &Process, $row: usize| {
                    let _ = $row;
                    IntoValue::into_value($value)
                },
            },)*],
            write_row: |$process, $row, writer| {
                $(writer.put(IntoValue::into_value($value));)*
                writer.end_row()
            },
        }
    };
}

const KERNELS: Table = Table::new(
    "kernels",
    |p| p.kept.dispatches.len(),
    columns!(|p, row|
        id: Integer = p.kernel_id(p.kept.dispatches[row] as usize),
        name: Text = p.kernel(p.dispatch(row).key),
        label: Text = p.label(p.dispatch(row).key),
        category: Text = p.trace.category(p.dispatch(row)).as_str(),
        operator: Text = p.launcher(row).map(|op| op.name()),
        input_dims: Text = p.launcher(row).and_then(|op| p.input_dims(op)),
        step: Integer = p.trace.step_of_dispatch(p.dispatch(row)),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        gpu: Integer = p.trace.catalog.gpu(p.dispatch(row)),
        stream: Integer = p.trace.catalog.config(p.dispatch(row)).queue,
        start_ns: Integer = p.time(p.dispatch(row).start),
        end_ns: Integer = p.time(p.dispatch(row).start + p.recorded_duration(row)),
        duration_ns: Integer = p.recorded_duration(row),
        clipped_ns: Integer = p.recorded_duration(row) - p.dispatch(row).duration(),
        grid_size: Integer = p.trace.catalog.config(p.dispatch(row)).shape.grid_size(),
        block_size: Integer = p.trace.catalog.config(p.dispatch(row)).shape.block_size(),
        call_id: Integer = p.call_id(p.dispatch(row).correlation),
        operator_id: Integer = p.launcher(row).and_then(|op| p.operator_id(op)),
    ),
);

const COPIES: Table = Table::new(
    "copies",
    |p| p.kept.copies.len(),
    columns!(|p, row|
        direction: Text = p.copy(row).direction.as_str(),
        bytes: Integer = p.copy(row).bytes,
        operator: Text = p.trace.site_of_copy(p.copy(row)).operator().map(|op| op.name()),
        step: Integer = p.trace.step_of_copy(p.copy(row)),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        gpu: Integer = p.copy(row).gpu,
        start_ns: Integer = p.time(p.copy(row).start),
        end_ns: Integer = p.time(p.copy(row).end),
        duration_ns: Integer = p.copy(row).end - p.copy(row).start,
        call_id: Integer = p.call_id(p.copy(row).correlation),
    ),
);

const CALLS: Table = Table::new(
    "calls",
    |p| p.kept.calls.len(),
    columns!(|p, row|
        id: Integer = p.earlier.calls + u64::from(p.kept.calls[row]) + 1,
        name: Text = p.trace.catalog.function(p.call(row)),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        thread: Integer = p.trace.catalog.call_key(p.call(row)).thread,
        start_ns: Integer = p.time(p.call(row).start),
        end_ns: Integer = p.time(p.call(row).end),
        duration_ns: Integer = p.call(row).duration(),
    ),
);

const RANGES: Table = Table::new(
    "ranges",
    |p| p.kept.ranges.len(),
    columns!(|p, row|
        name: Text = p.name(p.range(row).name),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        thread: Integer = p.range(row).thread,
        start_ns: Integer = p.time(p.range(row).start),
        end_ns: Integer = p.time(p.range(row).end),
        duration_ns: Integer = p.range(row).end - p.range(row).start,
    ),
);

const OPERATORS: Table = Table::new(
    "operators",
    |p| p.operators.rows.len(),
    columns!(|p, row|
        id: Integer = p.operator_id(p.operator(row)),
        name: Text = p.operator(row).name(),
        input_dims: Text = p.input_dims(p.operator(row)),
        dtype: Text = p.operator(row).dtype(),
        parent_id: Integer = p.operator(row).parent().and_then(|op| p.operator_id(op)),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        thread: Integer = p.operator(row).thread(),
        start_ns: Integer = p.operator(row).interval().map(|(start, _)| p.time(start)),
        end_ns: Integer = p.operator(row).interval().map(|(_, end)| p.time(end)),
        duration_ns: Integer = p.operator(row).interval().map(|(start, end)| end - start),
        gpu_ns: Integer = p.operators.gpu_ns(&p.trace, &p.kept, p.operator(row)),
    ),
);

const STEPS: Table = Table::new(
    "steps",
    |p| p.steps.len(),
    columns!(|p, row|
        step: Integer = p.step(row).map(|it| it.number),
        name: Text = p.step(row).and_then(|it| it.name),
        source: Text = p.trace.steps_on(p.steps[row].gpu).map(|it| it.source.as_str()),
        is_warm_up: Integer = p.step(row).map(|it| u64::from(it.phase == Phase::WarmUp)),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        gpu: Integer = p.steps[row].gpu,
        start_ns: Integer = p.step(row).map(|it| p.time(it.time.0)),
        end_ns: Integer = p.step(row).map(|it| p.time(it.time.1)),
        duration_ns: Integer =
            p.step(row).filter(|it| it.phase != Phase::LastStep).map(|it| it.duration()),
    ),
);

const COUNTERS: Table = Table::new(
    "counters",
    |p| p.counters.len(),
    columns!(|p, row|
        name: Text = p.name(p.sample(row).counter),
        value: Real = p.sample(row).value,
        kernel: Text = p.kernel(p.counted(row).key),
        label: Text = p.label(p.counted(row).key),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        gpu: Integer = p.trace.catalog.config_at(p.counted(row).key).gpu,
        pass: Integer = p.counted(row).pass,
        dispatch: Integer = p.counted(row).id,
        duration_ns: Integer = p.counted(row).time.map(|(start, end)| end - start),
    ),
);

const GPUS: Table = Table::new(
    "gpus",
    |p| p.gpus.len(),
    columns!(|p, row|
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        gpu: Integer = p.gpus[row],
        product: Text = p.agent(row).and_then(|it| it.product.as_deref()),
        arch: Text = p.agent(row).and_then(|it| it.arch.as_deref()),
        compute_units: Integer = p.agent(row).and_then(|it| it.compute_units),
        host: Text = p.identity.host.as_deref(),
        pid: Integer = p.identity.pid,
        source: Text = p.trace.origin.source.as_str(),
        timing: Text = p.trace.origin.timing.as_str(),
        origin_ns: Integer = p.origin,
        axis_ns: Integer = p.axis,
    ),
);

const CRITICAL_PATH: Table = Table::new(
    "critical_path",
    |p| p.critical_path().len(),
    columns!(|p, row|
        kind: Text = p.critical_path()[row].kind.as_str(),
        label: Text = p.critical_path()[row].event.map(|event| p.label_of(event)),
        is_inferred: Integer = u64::from(p.critical_path()[row].is_inferred),
        process: Integer = p.number,
        rank: Integer = p.identity.rank,
        start_ns: Integer = p.time(p.critical_path()[row].time.0),
        end_ns: Integer = p.time(p.critical_path()[row].time.1),
        duration_ns: Integer = p.critical_path()[row].time.1 - p.critical_path()[row].time.0,
        gap_ns: Integer = u64::from(p.critical_path()[row].gap_ns),
        kernel_id: Integer = match p.critical_path()[row].event {
            Some(PathEvent::Dispatch(position)) => Some(p.kernel_id(position)),
            _ => None,
        },
    ),
);

trait IntoValue<'a> {
    fn into_value(self) -> Value<'a>;
}

impl<'a> IntoValue<'a> for i64 {
    fn into_value(self) -> Value<'a> {
        Value::Integer(self)
    }
}

/// Only an id can be too large, and it stays distinct as a negative number.
impl<'a> IntoValue<'a> for u64 {
    fn into_value(self) -> Value<'a> {
        Value::Integer(self.cast_signed())
    }
}

impl<'a> IntoValue<'a> for f64 {
    fn into_value(self) -> Value<'a> {
        Value::Real(self)
    }
}

impl<'a> IntoValue<'a> for &'a str {
    fn into_value(self) -> Value<'a> {
        Value::Text(self)
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Option<T> {
    fn into_value(self) -> Value<'a> {
        self.map_or(Value::Null, T::into_value)
    }
}
