//! Finding where each value ends, and reading on where it is not yet at hand.

use perfxpert_plugin_api::{Error, Result};

use super::strings::{quote_or_backslash, string_end};
use super::{Json, KEY_BYTES, Malformed};

const DEPTH_LIMIT: usize = 128;
/// A reader that has come this far is no mere look at the start, and is worth more threads.
const READ_AHEAD_FROM: u64 = 1 << 20;

impl Json {
    #[inline]
    pub(super) fn items(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.peek()? != open {
            return self.skip();
        }
        if self.depth >= DEPTH_LIMIT {
            return Err(too_deep());
        }
        self.window.take(1);
        self.depth += 1;
        while self.peek()? != close {
            item(self)?;
            match self.peek()? {
                b',' => drop(self.window.take(1)),
                byte if byte == close => {}
                _ => return Err(self.malformed()),
            }
        }
        self.window.take(1);
        self.depth -= 1;
        Ok(())
    }

    /// Moves past a key and its colon. Gives the length of its copy in `buffer`.
    #[inline(always)]
    pub(super) fn key(&mut self, buffer: &mut [u8; KEY_BYTES]) -> Result<usize> {
        // Most keys have nothing to escape and their colon right behind.
        if let [b'"', rest @ ..] = self.window.unread()
            && let Some(near) = rest.first_chunk::<KEY_BYTES>()
            && let Some(length) = quote_or_backslash(near)
            && near[length..].starts_with(b"\":")
        {
            *buffer = *near;
            self.window.take(length + 3);
            return Ok(length);
        }
        self.any_key(buffer)
    }

    fn any_key(&mut self, buffer: &mut [u8; KEY_BYTES]) -> Result<usize> {
        if self.peek()? != b'"' {
            return Err(self.malformed());
        }
        let length = self.string_length()?;
        let key = &self.window.take(length)[1..length - 1];
        let kept = if key.len() <= KEY_BYTES { key.len() } else { 0 };
        buffer[..kept].copy_from_slice(&key[..kept]);
        if self.peek()? != b':' {
            return Err(self.malformed());
        }
        self.window.take(1);
        Ok(kept)
    }

    #[inline]
    pub(super) fn visit_or_skip(
        &mut self,
        visit: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.peek()?;
        let before = self.window.offset();
        visit(self)?;
        if self.window.offset() == before { self.skip() } else { Ok(()) }
    }

    /// Consumes any value. Returns a string's or number's bytes, and none for anything else.
    #[inline]
    pub(super) fn scalar(&mut self) -> Result<&[u8]> {
        let first = self.peek()?;
        let length = match first {
            b'{' | b'[' => self.container_length(false)?,
            _ => self.scalar_length()?,
        };
        let bytes = self.window.take(length);
        Ok(match first {
            b'"' => &bytes[1..length - 1],
            b'0'..=b'9' | b'-' => bytes,
            _ => &[],
        })
    }

    #[inline]
    pub(super) fn scalar_length(&mut self) -> Result<usize> {
        if self.window.unread()[0] == b'"' {
            return self.string_length();
        }
        loop {
            let in_word =
                |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
            match self.window.unread().iter().position(|byte| !in_word(byte)) {
                Some(0) => return Err(self.malformed()),
                Some(length) => return Ok(length),
                None => self.extend()?,
            }
        }
    }

    #[inline]
    fn string_length(&mut self) -> Result<usize> {
        loop {
            match string_end(self.window.unread(), 0) {
                Some(length) => return Ok(length),
                None => self.extend()?,
            }
        }
    }

    /// The length of an object or array. Unless `keep`, its start is dropped as the window moves.
    pub(super) fn container_length(&mut self, keep: bool) -> Result<usize> {
        let (mut at, mut depth) = (0, 0);
        loop {
            let bytes = self.window.unread();
            while let Some(byte) = bytes.get(at) {
                match byte {
                    b'"' => match string_end(bytes, at) {
                        Some(end) => at = end - 1,
                        None => break,
                    },
                    b'{' | b'[' if self.depth + depth >= DEPTH_LIMIT => return Err(too_deep()),
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' if depth == 1 => return Ok(at + 1),
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                at += 1;
            }
            if !keep {
                self.window.take(std::mem::take(&mut at));
            }
            self.extend()?;
        }
    }

    /// Moves to the next comma that lies between a `}` and a `{`.
    #[cold]
    pub(super) fn find_next_object(&mut self) -> Result<()> {
        const LOOK_AHEAD: usize = 256;
        loop {
            let is_after_object = self.peek()? == b'}';
            self.window.take(1);
            if is_after_object && self.peek()? == b',' {
                if self.window.unread().len() < LOOK_AHEAD && !self.window.ended {
                    self.extend()?;
                }
                if self.window.unread()[1..].trim_ascii_start().starts_with(b"{") {
                    return Ok(());
                }
            }
        }
    }

    pub(super) fn peek_past_space(&mut self) -> Result<u8> {
        loop {
            let spaces = self.window.unread().iter().take_while(|byte| byte.is_ascii_whitespace());
            self.window.take(spaces.count());
            match self.window.unread().first() {
                Some(&byte) => return Ok(byte),
                None => self.extend()?,
            }
        }
    }

    /// Reads on, and counts the invalid text that came in. The end of the file is an error.
    #[cold]
    fn extend(&mut self) -> Result<()> {
        if self.window.offset() >= READ_AHEAD_FROM {
            self.window.read_ahead(self.new_preview)?;
        }
        if !self.window.extend("a JSON value")? {
            let cause = self.window.damage.as_deref().unwrap_or("its JSON is cut off");
            return Err(Malformed(cause.into()).into());
        }
        self.checked = self.checked.max(self.window.offset());
        let mut fresh = &self.window.unread()[(self.checked - self.window.offset()) as usize..];
        let is_ascii = self.window.ahead.as_ref().is_some_and(|it| it.ascii_since <= self.checked);
        while !is_ascii && let Err(error) = str::from_utf8(fresh) {
            self.checked += error.valid_up_to() as u64;
            let Some(length) = error.error_len() else { return Ok(()) };
            let (count, first) = self.invalid;
            self.invalid = (count + 1, if count == 0 { self.checked } else { first });
            self.checked += length as u64;
            fresh = &fresh[error.valid_up_to() + length..];
        }
        self.checked += fresh.len() as u64;
        Ok(())
    }

    #[cold]
    pub(super) fn malformed(&self) -> Error {
        let here = || format!("it stops being JSON at byte {}", self.window.offset());
        Malformed(self.window.damage.clone().unwrap_or_else(here)).into()
    }
}

#[cold]
fn too_deep() -> Error {
    format!("its JSON nests deeper than the limit of {DEPTH_LIMIT}").into()
}
