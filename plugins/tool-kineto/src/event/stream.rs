//! The array of events.

use perfxpert_plugin_api::Result;
use perfxpert_support::input::json::Json;

use super::Event;
use super::preview::UsualEvents;
use crate::broken::BrokenEvents;

/// Visits the spans of known categories, in order, up to any error in the text.
pub fn each_span(
    json: &mut Json,
    broken: &mut BrokenEvents,
    mut visit: impl FnMut(&mut Event) -> Result<()>,
) -> Result<()> {
    let mut event = Event::default();
    json.array(|json| {
        if json.previewed(|usual: &mut UsualEvents, at| usual.visit(at, &mut visit))? {
            return Ok(());
        }
        if let Some(bytes) = json.element_or_skip(|json| event.read(json))? {
            broken.add(event.category, bytes);
        } else if event.is_known_span() {
            visit(&mut event)?;
        }
        Ok(())
    })
}
