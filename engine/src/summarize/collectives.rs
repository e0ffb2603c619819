//! Collectives: timed by their kernels, described by whatever recorded their arguments.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::digest::{CollectiveKind, CollectiveRow, Collectives, Timings};
use crate::names;
use crate::names::Role;
use crate::trace::catalog::Catalog;
use crate::trace::collectives::Arguments;
use crate::trace::events::Event;
use crate::trace::intervals::{meeting, union};

const MAX_ROWS: usize = 256;

/// One GPU's collectives, taken before a filter moves their times.
#[derive(Default)]
pub struct Collected {
    rows: Vec<CollectiveRow>,
    /// By group, those that can be matched across ranks.
    barriers: BTreeMap<String, Vec<Barrier>>,
}

struct Barrier {
    /// Its place among the GPU's dispatches.
    place: usize,
    row: usize,
    end: u64,
    duration_ns: u64,
}

impl Collected {
    pub fn gather(dispatches: &[Event], arguments: &Arguments, catalog: &Catalog) -> Self {
        let mut collected = Self::default();
        let is_collective = |it: &Event| catalog.role(it) == Role::Collective;
        if !catalog.roles.contains(&Role::Collective) || !dispatches.iter().any(is_collective) {
            return collected;
        }
        let others = dispatches.iter().filter(|it| catalog.role(it) == Role::Compute);
        let others = union(others.map(|it| (it.start, it.end)));
        let (mut row_of_call, mut row_of_kind) = (FxHashMap::default(), BTreeMap::new());
        for (place, kernel) in dispatches.iter().enumerate().filter(|(_, it)| is_collective(it)) {
            let (name, recorded) = (catalog.kernel(kernel), arguments.get(&kernel.id()));
            let index = *row_of_call.entry((name, recorded)).or_insert_with(|| {
                let kind = kind_of(&catalog.kernels[name], recorded, catalog);
                *row_of_kind.entry(kind).or_insert_with_key(|kind: &CollectiveKind| {
                    collected.rows.push(CollectiveRow { kind: kind.clone(), ..Default::default() });
                    collected.rows.len() - 1
                })
            });
            let (row, duration_ns) = (&mut collected.rows[index], kernel.duration());
            row.time.add(duration_ns);
            for beside in meeting(&others, (kernel.start, kernel.end)) {
                row.hidden_ns += beside.1.min(kernel.end) - beside.0.max(kernel.start);
            }
            if row.kind.is_barrier() {
                let group = collected.barriers.entry(row.kind.group.clone().unwrap_or_default());
                group.or_default().push(Barrier {
                    place,
                    row: index,
                    end: kernel.end,
                    duration_ns,
                });
            }
        }
        collected
    }

    /// `steady` are the GPU's dispatches from the first steady step to the last.
    pub fn digest(self, steady: Option<Range<usize>>, earlier: u64) -> Collectives {
        let (rows, new_places) = bounded(self.rows);
        let timings = |(group, all): (String, Vec<Barrier>)| {
            let before = |place| all.partition_point(|it| it.place < place) as u64;
            let ends = || all.iter().map(|it| it.end);
            let mut timings = Timings {
                count: all.len() as u64,
                span_ns: ends().max().zip(ends().min()).map_or(0, |(last, first)| last - first),
                steady: steady.as_ref().map(|part| (before(part.start), before(part.end))),
                ..Timings::default()
            };
            for entry in 0..all.len().min(Timings::MAX_SAMPLE) {
                let sampled = &all[timings.number(entry) as usize];
                timings.sample.push(sampled.duration_ns);
                timings.rows.push(new_places[sampled.row]);
            }
            (group, timings)
        };
        let timings = self.barriers.into_iter().map(timings).collect();
        Collectives { rows, timings, earlier }
    }
}

/// What was recorded of a collective, and for the rest what its kernel's name says.
fn kind_of(kernel: &str, recorded: Option<&CollectiveKind>, catalog: &Catalog) -> CollectiveKind {
    let mut kind = recorded.cloned().unwrap_or_default();
    if recorded.is_none() || kind.operation == CollectiveKind::UNKNOWN {
        kind.operation =
            catalog.meanings.operation(kernel).unwrap_or(CollectiveKind::UNKNOWN).into();
    }
    kind.group_size = kind.group_size.or(names::group_size(kernel));
    kind
}

/// Keeps the largest rows, and folds the rest into one for each operation, with no size. It also
/// returns where each of the given rows went.
fn bounded(rows: Vec<CollectiveRow>) -> (Vec<CollectiveRow>, Vec<usize>) {
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by_key(|index| (Reverse(rows[*index].time.ns), &rows[*index].kind));
    let (mut kept, mut new_places) = (Vec::<CollectiveRow>::new(), vec![0; rows.len()]);
    let mut folded = HashMap::new();
    for index in order {
        let (row, next) = (&rows[index], kept.len());
        let place =
            if next < MAX_ROWS { next } else { *folded.entry(&row.kind.operation).or_insert(next) };
        if place == next {
            let sizeless =
                CollectiveKind { operation: row.kind.operation.clone(), ..Default::default() };
            let kind = if next < MAX_ROWS { row.kind.clone() } else { sizeless };
            kept.push(CollectiveRow { kind, ..Default::default() });
        }
        kept[place].time += row.time;
        kept[place].hidden_ns += row.hidden_ns;
        new_places[index] = place;
    }
    (kept, new_places)
}
