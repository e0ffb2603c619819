//! A bounded, sliding view of a stream, which the parsers borrow from.

use std::io::{self, ErrorKind, Read};

use perfxpert_plugin_api::Result;

use super::read_ahead::{NewPreview, ReadAhead};

const FIRST_SIZE: usize = 128 << 10;
/// The longest CSV row or single JSON value.
const LIMIT: usize = 16 << 20;

pub(super) struct Window {
    reader: Box<dyn Read + Send>,
    /// It has the reader, once it is started.
    pub ahead: Option<ReadAhead>,
    buffer: Vec<u8>,
    /// Where the unread bytes start in the buffer.
    start: usize,
    /// Where the buffer ends in the stream.
    end: u64,
    /// Whether the stream has no more to give.
    pub ended: bool,
    /// Why the stream ended early, if its compression is damaged.
    pub damage: Option<String>,
}

impl Window {
    pub fn new(reader: Box<dyn Read + Send>, offset: u64) -> Self {
        let (buffer, ahead) = (Vec::new(), None);
        Self { reader, ahead, buffer, start: 0, end: offset, ended: false, damage: None }
    }

    /// Leaves the reading of the rest to other threads.
    pub fn read_ahead(&mut self, new_preview: Option<NewPreview>) -> io::Result<()> {
        if self.ahead.is_none() && !self.ended {
            let reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
            self.ahead = Some(ReadAhead::start(reader, self.end, new_preview)?);
        }
        Ok(())
    }

    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Moves past `count` bytes, and returns them.
    #[inline]
    pub fn take(&mut self, count: usize) -> &[u8] {
        self.start += count;
        &self.buffer[self.start - count..self.start]
    }

    /// Where the unread bytes start in the stream.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.end - (self.buffer.len() - self.start) as u64
    }

    /// Adds to the unread bytes; false at the end. `what` is the thing that did not fit.
    #[cold]
    pub fn extend(&mut self, what: &str) -> Result<bool> {
        let kept = self.unread().len();
        if self.ended {
            return Ok(false);
        } else if kept >= LIMIT {
            return Err(format!("{what} is longer than the limit of {} MiB", LIMIT >> 20).into());
        }
        let wanted = FIRST_SIZE.max(kept).min(LIMIT - kept);
        let outcome = match &mut self.ahead {
            Some(ahead) => ahead.extend(&mut self.buffer, &mut self.start, wanted),
            None => {
                self.buffer.drain(..std::mem::take(&mut self.start));
                self.buffer.reserve(wanted);
                self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)
            }
        };
        let added = self.unread().len() - kept;
        self.end += added as u64;
        match outcome {
            Ok(count) => self.ended = count < wanted,
            Err(error) => match error.kind() {
                ErrorKind::UnexpectedEof => self.end_early("its compressed stream is cut off"),
                ErrorKind::InvalidInput | ErrorKind::InvalidData => {
                    self.end_early("its compressed stream is damaged");
                }
                _ => return Err(error.into()),
            },
        }
        Ok(added > 0)
    }

    fn end_early(&mut self, cause: &str) {
        self.ended = true;
        self.damage = Some(cause.into());
    }
}
