//! Reading profilers' files, however they were saved and whatever happened to them since.
//!
//! Errors give the cause and leave the path to the host. Anomalies name their file.

pub mod csv;
mod faults;
pub mod file;
pub mod json;
pub mod launch;
mod number;
mod read_ahead;
pub mod spelling;
#[cfg(feature = "sqlite")]
pub mod sqlite;
pub mod statistics;
pub mod temporary;
pub mod unsupported;
mod window;
mod zstd;

pub use faults::damaged_file;
use perfxpert_plugin_api::event::Name;
use perfxpert_plugin_api::{Result, Sink};

/// The longest kernel, function or range name. Real ones reach tens of kilobytes.
const NAME_LIMIT: usize = 1 << 20;

/// Interns a name from a file, unless it is past the limit.
#[inline]
pub fn intern(sink: &mut Sink<'_>, name: &str) -> Result<Name> {
    check_name(name)?;
    sink.name(name)
}

#[inline]
fn check_name(name: &str) -> Result<()> {
    if name.len() > NAME_LIMIT {
        return Err(format!("a name is longer than the limit of {} MiB", NAME_LIMIT >> 20).into());
    }
    Ok(())
}
