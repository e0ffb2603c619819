//! The file: SQLite's own pages, then every table's leaves, then the pages above those.
//!
//! A leaf holds no page numbers, so it can wait in a temporary file until its place is known.

use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;

use rustix::fs::{FallocateFlags, fallocate};

use crate::page::{Child, PAGE_SIZE, Page};

/// SQLite locks the file through the page at 1 GiB, which must stay unused.
const LOCK_PAGE: u32 = (1 << 30) / PAGE_SIZE as u32 + 1;
const SPOOL_BUFFER_BYTES: usize = 256 << 10;
const FREED_AT_ONCE: u64 = 4 << 20;

pub struct File {
    spool: BufWriter<std::fs::File>,
    tables: Vec<Leaves>,
}

/// One table's rows.
struct Leaves {
    root: u32,
    /// The last row id of each leaf in the spool.
    spooled: Vec<u64>,
    /// The root of a small table, which has no other page.
    only: Option<Page>,
}

/// A table that is being written.
pub struct Tree<'a> {
    file: &'a mut File,
    leaves: Leaves,
    leaf: Page,
    rows: u64,
}

impl File {
    pub fn new() -> io::Result<Self> {
        let spool = BufWriter::with_capacity(SPOOL_BUFFER_BYTES, tempfile::tempfile()?);
        Ok(Self { spool, tables: Vec::new() })
    }

    pub fn tree(&mut self, root: u32) -> Tree<'_> {
        let leaves = Leaves { root, spooled: Vec::new(), only: None };
        Tree { file: self, leaves, leaf: Page::leaf(), rows: 0 }
    }

    /// `head` is the database with its tables still empty.
    pub fn finish(self, mut head: Vec<u8>, out: &mut dyn Write) -> io::Result<()> {
        let head_pages = (head.len() / PAGE_SIZE) as u32;
        let mut numbers = (head_pages + 1..).filter(|number| *number != LOCK_PAGE);
        let mut page_count = head_pages;
        let mut place = |last_row| {
            page_count = numbers.next().unwrap_or_default();
            Child { page: page_count, last_row }
        };
        let levels: Vec<Vec<_>> = (self.tables.iter())
            .map(|table| table.spooled.iter().map(|row| place(*row)).collect())
            .collect();
        let mut interior = Vec::new();
        for (table, mut level) in self.tables.into_iter().zip(levels) {
            while level.len() > Page::MOST_CHILDREN {
                // Shared evenly, so that the last parent is not left with one child.
                let parents = level.len().div_ceil(Page::MOST_CHILDREN);
                let parent = |at: usize| {
                    let children =
                        &level[at * level.len() / parents..(at + 1) * level.len() / parents];
                    interior.extend_from_slice(Page::interior(children).finish());
                    place(children[children.len() - 1].last_row)
                };
                level = (0..parents).map(parent).collect();
            }
            let mut root = table.only.unwrap_or_else(|| Page::interior(&level));
            head[(table.root as usize - 1) * PAGE_SIZE..][..PAGE_SIZE]
                .copy_from_slice(root.finish());
        }
        head[28..32].copy_from_slice(&page_count.to_be_bytes());

        let spool = Drain { file: self.spool.into_inner()?, offset: 0 };
        out.write_all(&head)?;
        let mut added =
            io::BufReader::with_capacity(SPOOL_BUFFER_BYTES, spool.chain(&interior[..]));
        if (head_pages + 1..page_count).contains(&LOCK_PAGE) {
            let before = u64::from(LOCK_PAGE - 1 - head_pages) * PAGE_SIZE as u64;
            io::copy(&mut added.by_ref().take(before), out)?;
            out.write_all(&[0; PAGE_SIZE])?;
        }
        io::copy(&mut added, out).map(drop)
    }
}

/// Reads a file once, and frees what it has read, so that the leaves never take their room twice.
struct Drain {
    file: std::fs::File,
    offset: u64,
}

impl Read for Drain {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        if self.offset % FREED_AT_ONCE < count as u64 {
            // Not every file system can.
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&self.file, hole, 0, self.offset);
        }
        Ok(count)
    }
}

impl Tree<'_> {
    #[inline]
    pub fn push(&mut self, record: &[u8]) -> io::Result<()> {
        if !self.leaf.has_room_for(record) {
            self.spool()?;
        }
        self.rows += 1;
        self.leaf.add_row(self.rows, record);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.leaves.spooled.is_empty() {
            self.leaves.only = Some(self.leaf);
        } else {
            self.spool()?;
        }
        self.file.tables.push(self.leaves);
        Ok(())
    }

    fn spool(&mut self) -> io::Result<()> {
        self.leaves.spooled.push(self.rows);
        self.file.spool.write_all(self.leaf.finish())?;
        self.leaf = Page::leaf();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;
    use rusqlite::types::Value;

    use super::*;
    use crate::page::Record;

    /// Both signs of every size, and the values on each side of each limit.
    fn value(row: u64) -> i64 {
        let limit = (1i64 << (row % 64)).wrapping_sub((row / 64 % 2) as i64);
        if (row / 128).is_multiple_of(2) { limit } else { !limit }
    }

    #[test]
    fn sqlite_finds_trees_of_each_depth_sound_and_reads_every_value_back() {
        let counts = [0, 1, 300, 60_000];
        let mut database = Connection::open_in_memory().unwrap();
        let (mut file, mut record) = (File::new().unwrap(), Record::new(3));
        for (root, count) in (2..).zip(counts) {
            database.execute_batch(&format!("CREATE TABLE t{count} (a, b, c)")).unwrap();
            let mut tree = file.tree(root);
            for row in 0..count {
                record.clear();
                record.integer(0, value(row));
                record.null(1);
                record.real(2, row as f64 + 0.5);
                tree.push(record.bytes()).unwrap();
            }
            tree.finish().unwrap();
        }
        assert!(file.tables[3].spooled.len() > Page::MOST_CHILDREN);
        let mut saved = tempfile::NamedTempFile::new().unwrap();
        file.finish(database.serialize("main").unwrap().to_vec(), &mut saved).unwrap();

        let database = Connection::open(saved.path()).unwrap();
        let verdict =
            database.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0));
        assert_eq!(verdict.unwrap(), "ok");
        for count in counts {
            let mut all = database.prepare(&format!("SELECT * FROM t{count}")).unwrap();
            let rows = all.query_map([], |row| <(i64, Value, f64)>::try_from(row)).unwrap();
            let expected = (0..count).map(|row| (value(row), Value::Null, row as f64 + 0.5));
            assert!(rows.map(Result::unwrap).eq(expected));
        }
    }
}
