//! What each of the GPU's operations takes from the call that started it.
//!
//! `rocpd_api_ops` has no index, so it is sorted here: by call while the calls' tables are read,
//! and then by operation.

use std::collections::HashMap;
use std::ops::Range;

use indexmap::IndexSet;
use perfxpert_plugin_api::Result;
use perfxpert_support::input::launch::Shape;
use perfxpert_support::input::sqlite::Database;
use rustc_hash::FxBuildHasher;

use crate::calls::{Calls, Starter};

#[derive(Default)]
pub struct Links {
    links: Vec<Link>,
    /// Where the last search ended. The tables are mostly in the same order.
    next: usize,
    starters: IndexSet<Starter, FxBuildHasher>,
    pub shapes: IndexSet<Shape, FxBuildHasher>,
    /// Copy calls' sizes, by shard and id.
    pub sizes: HashMap<(u64, u64), u64>,
}

struct Link {
    operation: u64,
    call: u64,
    /// Indices, past the end where there is none.
    starter: u32,
    shape: u32,
}

#[derive(Default)]
pub struct Launch {
    pub call: Option<u64>,
    pub starter: Option<Starter>,
    pub shape: Option<Shape>,
}

impl Links {
    pub fn read(database: &Database, calls: &mut Calls<'_>) -> Result<Self> {
        let mut all = Self::default();
        database.scan_numbers("rocpd_api_ops", ["op_id", "api_id"], |[operation, call]| {
            let link = |(operation, call)| Link { operation, call, starter: !0, shape: !0 };
            all.links.extend(operation.zip(call).map(link));
            Ok(())
        })?;
        all.links.sort_unstable_by_key(|link| link.call);
        all.add_starters(calls)?;
        all.add_shapes(database)?;
        all.links.sort_unstable_by_key(|link| (link.operation, link.call));
        Ok(all)
    }

    pub fn launch_of(&mut self, operation: Option<u64>) -> Launch {
        let found = self.find(operation, |link| link.operation);
        self.links[found].first().map_or_else(Launch::default, |link| Launch {
            call: Some(link.call),
            starter: self.starters.get_index(link.starter as usize).copied(),
            shape: self.shapes.get_index(link.shape as usize).copied(),
        })
    }

    fn add_starters(&mut self, calls: &mut Calls<'_>) -> Result<()> {
        calls.each_starter(|id, starter, bytes| {
            let found = self.find(id, |link| link.call);
            for link in &mut self.links[found] {
                link.starter = self.starters.insert_full(starter).0 as u32;
                self.sizes.extend(bytes.map(|bytes| ((starter.shard, link.call), bytes)));
            }
        })
    }

    fn add_shapes(&mut self, database: &Database) -> Result<()> {
        let columns =
            ["api_ptr_id", "gridX", "gridY", "gridZ", "workgroupX", "workgroupY", "workgroupZ"];
        database.scan_numbers("rocpd_kernelapi", columns, |[call, axes @ ..]| {
            let [x, y, z, block @ ..] =
                axes.map(|size| size.filter(|size| *size <= u32::MAX.into()).unwrap_or(0));
            let shape = self.shapes.insert_full(Shape { grid: [x, y, z], block }).0 as u32;
            let found = self.find(call, |link| link.call);
            self.links[found].iter_mut().for_each(|link| link.shape = shape);
            Ok(())
        })
    }

    /// The links with this id under the key that they are sorted by.
    #[inline]
    fn find(&mut self, id: Option<u64>, key: impl Fn(&Link) -> u64) -> Range<usize> {
        let Some(id) = id else { return 0..0 };
        let (before, after) = self.links.split_at(self.next);
        let is_next = before.last().is_none_or(|link| key(link) < id)
            && after.first().is_none_or(|link| key(link) >= id);
        let first = if is_next { self.next } else { self.links.partition_point(|it| key(it) < id) };
        self.next = first + self.links[first..].iter().take_while(|link| key(link) == id).count();
        first..self.next
    }
}
