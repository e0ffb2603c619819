//! JSON as a stream, in bounded memory.
//!
//! serde_json cannot do this job: it stops at the invalid UTF-8, bare quotes and `nan` that
//! profilers write, and reads a stream a byte at a time. It still parses the small values.

mod plain;
mod scan;
mod strings;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::path::{Path, PathBuf};

use perfxpert_plugin_api::{Result, Sink};
use serde::de::DeserializeOwned;

pub use self::plain::Plain;
use super::faults::Fault;
use super::read_ahead::NewPreview;
pub use super::read_ahead::Preview;
use super::window::Window;
use super::{file, number};

/// Longer keys are nobody's field names, and are passed on as empty.
const KEY_BYTES: usize = 48;

/// The text stops being JSON.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Malformed(String);

/// A reader placed before a value. Each method consumes that value; one of another type is
/// skipped, and reads as not recorded.
pub struct Json {
    path: PathBuf,
    window: Window,
    new_preview: Option<NewPreview>,
    depth: usize,
    /// The offset up to which the text was checked for invalid UTF-8.
    checked: u64,
    /// How many invalid sequences there were, and the first one's offset.
    invalid: (u64, u64),
}

impl Json {
    pub fn open(path: &Path) -> Result<Self> {
        let window = Window::new(file::open_text(path)?, 0);
        Ok(Self {
            path: path.into(),
            window,
            new_preview: None,
            depth: 0,
            checked: 0,
            invalid: (0, 0),
        })
    }

    /// Has other threads fill a `P` from each block of a large file.
    pub fn with_previews<P: Preview + Default>(self) -> Self {
        Self { new_preview: Some(|| Box::<P>::default()), ..self }
    }

    /// Offers the newest block's preview, and the offset of the next value. If `take` knows the
    /// values from there on, it gives the offset of their end, and the reader moves to that.
    #[inline]
    pub fn previewed<P: Preview>(
        &mut self,
        take: impl FnOnce(&mut P, u64) -> Result<Option<u64>>,
    ) -> Result<bool> {
        let offset = self.window.offset();
        let preview = self.window.ahead.as_mut().and_then(|ahead| ahead.preview.as_deref_mut());
        let Some(preview) = preview.and_then(|it| (it as &mut dyn Any).downcast_mut()) else {
            return Ok(false);
        };
        Ok(take(preview, offset)?.map(|end| self.window.take((end - offset) as usize)).is_some())
    }

    /// The first byte of the next value, which tells its type.
    #[inline]
    pub fn peek(&mut self) -> Result<u8> {
        match self.window.unread().first() {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.peek_past_space(),
        }
    }

    /// Visits an object's members, with each key's bytes. A value that `visit` leaves is skipped.
    #[inline]
    pub fn object(&mut self, mut visit: impl FnMut(&mut Self, &[u8]) -> Result<()>) -> Result<()> {
        let mut buffer = [0; KEY_BYTES];
        self.items(b'{', b'}', |json| {
            let kept = json.key(&mut buffer)?;
            json.visit_or_skip(|json| visit(json, &buffer[..kept]))
        })
    }

    /// Visits an array's elements. One that `visit` leaves is skipped.
    #[inline]
    pub fn array(&mut self, mut visit: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.items(b'[', b']', |json| json.visit_or_skip(&mut visit))
    }

    /// Reads one object of an array with `read`. If its text is not JSON, this moves on to where the
    /// next object begins, and returns how many bytes were passed over. With no next one it fails.
    #[inline]
    pub fn element_or_skip(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Option<u64>> {
        let (start, depth) = (self.window.offset(), self.depth);
        // A stray brace can end the object early, which shows in what follows it.
        let outcome = read(self).and_then(|()| match self.peek() {
            Ok(b',' | b']') | Err(_) => Ok(()),
            Ok(_) => Err(self.malformed()),
        });
        match outcome {
            Ok(()) => Ok(None),
            Err(error) if error.is::<Malformed>() && self.find_next_object().is_ok() => {
                self.depth = depth;
                Ok(Some(self.window.offset() - start))
            }
            Err(error) => Err(error),
        }
    }

    /// A whole number that is not negative, quoted or not.
    #[inline]
    pub fn integer(&mut self) -> Result<Option<u64>> {
        let mut value = None;
        let is_plain = self.plainly(|text| {
            value = text.integer();
            value.and(text.rest().first().filter(|byte| b",}]".contains(byte))).map(drop)
        });
        if is_plain {
            return Ok(value);
        }
        let text = self.scalar()?;
        Ok(number::digits(text).or_else(|| Some(number::scaled(text, 0)?.value)))
    }

    /// A decimal times ten to the `power`, exactly: 3 turns microseconds into nanoseconds.
    pub fn scaled(&mut self, power: i32) -> Result<Option<u64>> {
        Ok(number::scaled(self.scalar()?, power).map(|number| number.value))
    }

    /// A finite number.
    pub fn float(&mut self) -> Result<Option<f64>> {
        let value = str::from_utf8(self.scalar()?).ok().and_then(|text| text.parse::<f64>().ok());
        Ok(value.filter(|value| value.is_finite()))
    }

    /// A string's text, or a number's as written. It is empty for anything else.
    pub fn text(&mut self) -> Result<std::borrow::Cow<'_, str>> {
        let bytes = self.scalar()?;
        // The lossy conversion is several times as slow, even for valid text.
        let text =
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
        if !text.contains('\\') {
            return Ok(text);
        }
        // A backslash that starts no escape, as in a Windows path, stays as it is.
        Ok(serde_json::from_str::<String>(&format!("\"{text}\"")).map_or(text, Into::into))
    }

    /// A small value, through serde.
    pub fn parse<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_str(&String::from_utf8_lossy(self.raw()?))?)
    }

    /// Offers the next value to a quicker reader. If that gives up, the value is still next.
    #[inline]
    pub fn plainly(&mut self, read: impl FnOnce(&mut Plain<'_>) -> Option<()>) -> bool {
        let unread = self.window.unread();
        let mut text = Plain::new(unread);
        let length = read(&mut text).map(|()| unread.len() - text.rest().len());
        length.map(|length| self.window.take(length)).is_some()
    }

    /// A small value as it is written.
    pub fn raw(&mut self) -> Result<&[u8]> {
        let length = match self.peek()? {
            b'{' | b'[' => self.container_length(true)?,
            _ => self.scalar_length()?,
        };
        Ok(self.window.take(length))
    }

    #[inline]
    pub fn skip(&mut self) -> Result<()> {
        self.scalar().map(drop)
    }

    /// Ends a read whose result was `outcome`, and reports the file's faults for `shard`.
    ///
    /// Text that is cut off or stops being JSON becomes an anomaly, so the events before it count.
    /// A reader that has nothing without the rest should return the error itself instead.
    pub fn finish(mut self, outcome: Result<()>, shard: u64, sink: &mut Sink<'_>) -> Result<()> {
        // Looking past the end also checks a gzip stream's sum.
        let outcome =
            outcome.and_then(|()| match self.peek().is_ok() || self.window.damage.is_some() {
                true => Err(self.malformed()),
                false => Ok(()),
            });
        if let (count @ 1.., offset) = self.invalid {
            let place = format!("first at byte {offset}");
            sink.fact(shard, Fault::InvalidText.anomaly(&self.path, count, &place))?;
        }
        match outcome {
            Err(error) if error.is::<Malformed>() => {
                sink.fact(shard, Fault::DamagedFile.anomaly(&self.path, 1, &error.to_string()))
            }
            outcome => outcome,
        }
    }
}
