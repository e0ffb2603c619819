//! The array of events, parsed on one thread while another takes in those before.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use perfxpert_plugin_api::Result;
use perfxpert_support::input::json::Json;

use super::{Category, Event};
use crate::broken::BrokenEvents;

/// A batch ends at either limit, so that it stays in the processor's cache.
const BATCH_EVENTS: usize = 256;
const BATCH_BYTES: usize = 256 << 10;
const BATCHES_AHEAD: usize = 8;

/// Its events beyond `count` are cleared, and only kept for their buffers.
#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    count: usize,
    bytes: usize,
}

/// Visits the spans of known categories, in order, up to any error in the text.
pub fn each_span(
    json: &mut Json,
    broken: &mut BrokenEvents,
    mut visit: impl FnMut(&mut Event) -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let ((filled, to_visit), (visited, to_fill)) =
            (mpsc::sync_channel(BATCHES_AHEAD), mpsc::channel());
        let parser = move || parse(json, broken, &filled, &to_fill);
        let parser = thread::Builder::new().spawn_scoped(scope, parser)?;
        for mut batch in to_visit {
            // This thread has less to do, so it is the one to clear them.
            for event in &mut batch.events[..batch.count] {
                visit(event)?;
                event.clear();
            }
            // One with unusually long texts would hold on to their memory.
            if batch.bytes < 2 * BATCH_BYTES {
                let _ = visited.send(Batch { count: 0, bytes: 0, ..batch });
            }
        }
        parser.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

fn parse(
    json: &mut Json,
    broken: &mut BrokenEvents,
    filled: &SyncSender<Batch>,
    to_fill: &Receiver<Batch>,
) -> Result<()> {
    let mut batch = Batch::default();
    let outcome = json.array(|json| {
        if batch.count == batch.events.len() {
            batch.events.push(Event::default());
        }
        let event = &mut batch.events[batch.count];
        if let Some(bytes) = json.element_or_skip(|json| event.read(json))? {
            broken.add(event.category, bytes);
            event.clear();
        } else if event.is_span && !matches!(event.category, Category::Unstated | Category::Other) {
            batch.bytes += event.text_bytes();
            batch.count += 1;
        } else {
            event.clear();
        }
        if batch.count == BATCH_EVENTS || batch.bytes >= BATCH_BYTES {
            let full = std::mem::replace(&mut batch, to_fill.try_recv().unwrap_or_default());
            filled.send(full).map_err(|_| "the events are no longer wanted")?;
        }
        Ok(())
    });
    let _ = filled.send(batch);
    outcome
}
