//! One trace event's fields. Times are decimal microseconds, and are never held as floats.

mod preview;
mod quick;
mod stream;

use perfxpert_plugin_api::Result;
use perfxpert_plugin_api::event::Collective;
use perfxpert_plugin_api::new;
use perfxpert_support::input::json::Json;
use perfxpert_support::input::launch::Shape;

pub use self::preview::UsualEvents;
pub use self::stream::each_span;
use crate::inputs::{self, Lists};

const MICROSECONDS: i32 = 3;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Category {
    #[default]
    Unstated,
    Kernel,
    Copy,
    Call,
    Annotation,
    Operator,
    Frame,
    /// Flow arrows and the tracer's own overhead.
    Other,
}

#[derive(Default)]
pub struct Event {
    pub category: Category,
    /// Whether it is a span, and not an arrow, an instant or a label.
    pub is_span: bool,
    pub name: String,
    pub pid: Option<u64>,
    /// Which rank it is of, in a file that SGLang merged.
    pub rank_label: Option<RankLabel>,
    pub tid: Option<u64>,
    pub start_ns: Option<u64>,
    duration_ns: Option<u64>,
    pub arguments: Arguments,
    pub inputs: Lists,
    /// The kernel that a launch names.
    pub kernel: String,
}

/// The label that SGLang puts before each `pid`, such as `[TP01-PP00]`.
#[derive(Clone, Copy)]
pub struct RankLabel {
    /// Distinct for each label.
    pub shard: u64,
    /// Its first number, which is the rank if no other label begins with the same.
    pub rank: u64,
}

#[derive(Default)]
pub struct Arguments {
    /// Added by tools that merge ranks into one file, which also renumber `pid`.
    pub rank: Option<u64>,
    pub original_pid: Option<u64>,
    pub device: Option<u64>,
    pub stream: Option<u64>,
    pub correlation: Option<u64>,
    /// The operator that it ran under.
    pub operator: Option<u64>,
    pub sequence: Option<u64>,
    pub bytes: Option<u64>,
    pub memcpy_kind: Option<u64>,
    pub shape: Shape,
    unfinished: bool,
    operation: Option<String>,
    elements: Option<u64>,
    element_bytes: Option<u64>,
    group_size: Option<u64>,
    group: Option<String>,
}

impl Event {
    /// Reads the next event over this one, whose buffers it keeps.
    pub fn read(&mut self, json: &mut Json) -> Result<()> {
        self.clear();
        if !json.plainly(|text| quick::read(self, text)) {
            self.clear();
            self.read_members(json)?;
        }
        self.mend_category();
        Ok(())
    }

    /// Before March 2026, Kineto filed rocprofiler-sdk's copies among the kernels.
    fn mend_category(&mut self) {
        if self.category == Category::Kernel && self.is_named_by_sdk() {
            self.category = Category::Copy;
        }
    }

    fn read_members(&mut self, json: &mut Json) -> Result<()> {
        json.object(|json, key| {
            match key {
                _ if self.category == Category::Other => {}
                b"ph" => self.is_span = json.text()? == "X",
                b"cat" => self.category = category(&json.text()?),
                b"name" => self.name.push_str(&json.text()?),
                b"pid" if json.peek()? == b'"' => {
                    (self.rank_label, self.pid) = labelled(&json.text()?)
                }
                b"pid" => self.pid = json.integer()?,
                b"tid" => self.tid = id(&json.text()?),
                b"ts" => self.start_ns = json.scaled(MICROSECONDS)?,
                b"dur" => self.duration_ns = json.scaled(MICROSECONDS)?,
                b"args" => json.object(|json, key| self.read_argument(json, key))?,
                _ => {}
            }
            Ok(())
        })
    }

    fn is_known_span(&self) -> bool {
        self.is_span && !matches!(self.category, Category::Unstated | Category::Other)
    }

    /// Whether it has the name that rocprofiler-sdk gives a copy.
    pub fn is_named_by_sdk(&self) -> bool {
        self.name.starts_with("MEMORY_COPY_")
    }

    /// `None` if it never ended, which Kineto also writes as a negative duration.
    pub fn end_ns(&self) -> Option<u64> {
        self.written_end_ns().filter(|_| !self.arguments.unfinished)
    }

    /// A call that was still open is written as ending with the trace, which serves for nesting.
    pub fn written_end_ns(&self) -> Option<u64> {
        self.start_ns?.checked_add(self.duration_ns?)
    }

    #[inline]
    fn clear(&mut self) {
        let Self {
            category,
            is_span,
            name,
            pid,
            rank_label,
            tid,
            start_ns,
            duration_ns,
            arguments,
            inputs,
            kernel,
        } = self;
        (*category, *is_span, *rank_label, *arguments) = Default::default();
        [*pid, *tid, *start_ns, *duration_ns] = [None; 4];
        name.clear();
        kernel.clear();
        inputs.iter_mut().for_each(Vec::clear);
    }

    fn read_argument(&mut self, json: &mut Json, key: &[u8]) -> Result<()> {
        match inputs::KEYS.iter().position(|list| *list == key) {
            Some(list) => self.inputs[list].extend_from_slice(json.raw()?),
            None if key == b"kernel" => self.kernel.push_str(&json.text()?),
            None => self.arguments.read(json, key)?,
        }
        Ok(())
    }
}

impl Arguments {
    /// [`quick`] must read each of these keys too, or give up at it.
    fn read(&mut self, json: &mut Json, key: &[u8]) -> Result<()> {
        match key {
            b"rank" => self.rank = json.integer()?,
            b"pid_raw" => self.original_pid = json.integer()?,
            b"device" => self.device = json.integer()?,
            b"stream" => self.stream = json.integer()?,
            b"correlation" => self.correlation = json.integer()?.filter(|id| *id != 0),
            b"External id" => self.operator = json.integer()?,
            b"Sequence number" => self.sequence = json.integer()?,
            b"bytes" | b"size" => self.bytes = json.integer()?,
            b"kind" => self.memcpy_kind = json.integer()?,
            b"grid" => self.shape.grid = axes(json)?,
            b"block" => self.shape.block = axes(json)?,
            b"finished" => self.unfinished = json.peek()? == b'f',
            b"Collective name" => self.operation = Some(json.text()?.into()),
            // The larger side is the whole buffer, whichever way the data goes.
            b"In msg nelems" | b"Out msg nelems" => {
                self.elements = self.elements.max(json.integer()?)
            }
            b"dtype" => self.element_bytes = element_bytes(&json.text()?),
            b"Group size" => self.group_size = json.integer()?,
            b"Process Group Name" => self.group = Some(json.text()?.into()),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub fn collective(&self) -> Option<Collective> {
        Some(new!(Collective {
            operation: self.operation.clone()?,
            bytes: self
                .elements
                .zip(self.element_bytes)
                .and_then(|(count, size)| count.checked_mul(size)),
            group_size: self.group_size,
            group: self.group.clone(),
        }))
    }
}

/// The capitalised names are those of PyTorch 1.
fn category(text: &str) -> Category {
    match text {
        "kernel" | "Kernel" => Category::Kernel,
        "gpu_memcpy" | "gpu_memset" | "Memcpy" | "Memset" => Category::Copy,
        "cuda_runtime" | "cuda_driver" | "Runtime" => Category::Call,
        "user_annotation" => Category::Annotation,
        "cpu_op" | "Operator" => Category::Operator,
        "python_function" => Category::Frame,
        _ => Category::Other,
    }
}

/// A `pid` that is written as text: `"400"` or `"[TP01] 400"`.
fn labelled(text: &str) -> (Option<RankLabel>, Option<u64>) {
    let Some((label, pid)) = text.strip_prefix('[').and_then(|rest| rest.split_once("] ")) else {
        return (None, text.parse().ok());
    };
    let number = |part: &str| part.trim_start_matches(char::is_alphabetic).parse::<u16>().ok();
    let mut numbers = label.split('-').filter_map(number).map(u64::from);
    let label = numbers.next().map(|rank| RankLabel {
        rank,
        shard: numbers.fold(rank, |shard, number| shard << u16::BITS | number),
    });
    (label, pid.parse().ok())
}

/// A thread or stream, written as `7`, `-7` or `"stream 7"`.
fn id(text: &str) -> Option<u64> {
    text.rsplit(' ').next()?.parse::<i64>().ok().map(i64::unsigned_abs)
}

fn axes(json: &mut Json) -> Result<[u64; 3]> {
    let mut axes = [0; 3];
    let mut unread = axes.iter_mut();
    json.array(|json| {
        if let Some(axis) = unread.next() {
            *axis = json.integer()?.unwrap_or(0);
        }
        Ok(())
    })?;
    Ok(axes)
}

fn element_bytes(dtype: &str) -> Option<u64> {
    Some(match dtype {
        "Bool" | "Byte" | "Char" => 1,
        _ if dtype.starts_with("Float8") => 1,
        "Half" | "BFloat16" | "Short" | "UInt16" => 2,
        "Float" | "Int" | "UInt32" | "ComplexHalf" => 4,
        "Double" | "Long" | "UInt64" | "ComplexFloat" => 8,
        "ComplexDouble" => 16,
        _ => return None,
    })
}
