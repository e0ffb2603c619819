//! A table's rows on their way from the host to an export.
//!
//! The stream is a run of blocks of whole rows, and one with no rows ends it. A block has two 32-bit
//! counts, that many new texts, each after its 32-bit length, and that many cells. A cell is a tag and
//! eight bytes, so a reader finds a column without decoding the others. A text crosses once, and is
//! known by its number from then on. Numbers are little-endian.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use crate::Result;

const NULL: u8 = 0;
const INTEGER: u8 = 1;
const REAL: u8 = 2;
const TEXT: u8 = 3;

type Cell = [u8; 9];

/// About what a pipe holds, so that host and export work side by side.
const BLOCK_CELLS: usize = (60 << 10) / size_of::<Cell>();

/// One value of a row.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// Not recorded.
    Null,
    /// An integer.
    Integer(i64),
    /// A float.
    Real(f64),
    /// A text.
    Text(&'a str),
}

/// A text, with a number that saves hashing it.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Text<'a> {
    /// The text itself.
    pub text: &'a str,
    /// Counts from 0 within one table. Equal numbers mean equal texts.
    pub number: usize,
}

/// A cursor over a table: `while rows.advance()? { rows.integer(column); }`.
pub struct Rows {
    stream: BufReader<File>,
    columns: usize,
    block: Vec<Cell>,
    /// Where the current row starts in the block.
    row: usize,
    is_finished: bool,
    texts: Vec<Box<str>>,
}

impl Rows {
    pub(super) fn open(stream: &Path, columns: usize) -> Result<Self> {
        let stream = File::open(stream).map_err(|error| format!("cannot read a table: {error}"))?;
        let (stream, block, texts) = (BufReader::new(stream), Vec::new(), Vec::new());
        Ok(Self { stream, columns, block, row: 0, is_finished: false, texts })
    }

    /// Moves to the next row, or to the first. False once there is none.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.row += self.columns;
        if self.row >= self.block.len() && !self.is_finished {
            self.next_block().map_err(|_| "a table ended early, or was read twice")?;
        }
        Ok(!self.is_finished)
    }

    /// The current row's value in a column.
    #[inline]
    pub fn value(&self, column: usize) -> Value<'_> {
        match self.cell(column) {
            (INTEGER, word) => Value::Integer(word.cast_signed()),
            (REAL, word) => Value::Real(f64::from_bits(word)),
            _ => self.text(column).map_or(Value::Null, |it| Value::Text(it.text)),
        }
    }

    /// The same, if it is an integer.
    #[inline]
    pub fn integer(&self, column: usize) -> Option<i64> {
        let (INTEGER, word) = self.cell(column) else { return None };
        Some(word.cast_signed())
    }

    /// The same, if it is a text.
    #[inline]
    pub fn text(&self, column: usize) -> Option<Text<'_>> {
        let (TEXT, number) = self.cell(column) else { return None };
        Some(Text { text: self.texts.get(number as usize)?, number: number as usize })
    }

    #[inline]
    fn cell(&self, column: usize) -> (u8, u64) {
        assert!(column < self.columns, "the table has no such column");
        let [tag, word @ ..] = self.block.get(self.row + column).unwrap_or(&[NULL; _]);
        (*tag, u64::from_le_bytes(*word))
    }

    #[cold]
    fn next_block(&mut self) -> io::Result<()> {
        let (texts, cells) = (self.count()?, self.count()?);
        for _ in 0..texts {
            let mut text = vec![0; self.count()?];
            self.stream.read_exact(&mut text)?;
            self.texts.push(String::from_utf8(text).map_err(io::Error::other)?.into());
        }
        self.block.resize(cells, [NULL; _]);
        (self.row, self.is_finished) = (0, cells == 0);
        self.stream.read_exact(self.block.as_flattened_mut())
    }

    fn count(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.stream.read_exact(&mut bytes)?;
        Ok(u32::from_le_bytes(bytes) as usize)
    }
}

/// The other end of [`Rows`], for hosts and tests. `S` hashes the texts' addresses.
pub struct RowWriter<'a, W, S = std::hash::RandomState> {
    stream: W,
    block: Vec<Cell>,
    new_texts: Vec<&'a str>,
    /// By address and length: a host has its names interned, and they can be very long.
    numbers: HashMap<(usize, usize), u32, S>,
}

impl<'a, W: Write, S: std::hash::BuildHasher + Default> RowWriter<'a, W, S> {
    /// Starts a table.
    pub fn new(stream: W) -> Self {
        Self { stream, block: Vec::new(), new_texts: Vec::new(), numbers: HashMap::default() }
    }

    /// Adds the next value of a row, which has one for each column.
    #[inline(always)]
    pub fn put(&mut self, value: Value<'a>) {
        let (tag, word) = match value {
            Value::Null => (NULL, 0),
            Value::Integer(value) => (INTEGER, value.cast_unsigned()),
            Value::Real(value) => (REAL, value.to_bits()),
            Value::Text(text) => (TEXT, self.number_of(text).into()),
        };
        let mut cell = [tag; size_of::<Cell>()];
        cell[1..].copy_from_slice(&word.to_le_bytes());
        self.block.push(cell);
    }

    /// Ends a row.
    #[inline]
    pub fn end_row(&mut self) -> io::Result<()> {
        if self.block.len() >= BLOCK_CELLS { self.send_block() } else { Ok(()) }
    }

    /// Ends the table. Without this, the reader takes it for cut off.
    pub fn finish(mut self) -> io::Result<()> {
        if !self.block.is_empty() {
            self.send_block()?;
        }
        self.send_block()
    }

    fn number_of(&mut self, text: &'a str) -> u32 {
        let address = (text.as_ptr().addr(), text.len());
        self.numbers.get(&address).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(address, number);
            self.new_texts.push(text);
            number
        })
    }

    #[cold]
    fn send_block(&mut self) -> io::Result<()> {
        let count = |count: usize| (count as u32).to_le_bytes();
        self.stream
            .write_all([count(self.new_texts.len()), count(self.block.len())].as_flattened())?;
        for text in self.new_texts.drain(..) {
            self.stream.write_all(&count(text.len()))?;
            self.stream.write_all(text.as_bytes())?;
        }
        self.stream.write_all(self.block.as_flattened())?;
        self.block.clear();
        Ok(())
    }
}
