//! Brings the metadata of earlier model files up to the present format.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::encode::{Bins, levels_of};
use crate::network::Table;

pub fn upgrade(metadata: &mut Value) {
    if metadata["format"] == 1 && metadata["encoder"].is_object() {
        from_format_1(metadata);
    }
    if metadata["format"].as_u64() < Some(5) && metadata["encoder"].is_object() {
        from_format_4(&mut metadata["encoder"]);
        embed_ramps(metadata);
    }
}

/// Its cells are read as they were in training, so that it gives the answers that it gave.
fn from_format_4(encoder: &mut Value) {
    encoder["legacy"] = true.into();
    for list in ["/inputs/table", "/outputs/numbers"] {
        let readings = encoder.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        readings.filter_map(Value::as_object_mut).for_each(|reading| _ = reading.insert("legacy".into(), true.into()));
    }
}

/// Each bin was an input of the network. The same values now come from a fixed table for each number.
fn embed_ramps(metadata: &mut Value) -> Option<()> {
    let Bins(knots) = Bins::deserialize(&metadata["encoder"]["bins"]).ok()?;
    let ramps: usize = knots.iter().map(|own| own.edges.len().saturating_sub(1)).sum();
    let plain_width = usize::deserialize(&metadata["network"]["inputs"]).ok()?.checked_sub(ramps)?;
    let tables =
        knots.iter().enumerate().map(|(place, own)| Table::ramps(plain_width.saturating_add(place), own.edges.len()));
    metadata["network"]["tables"] = json!(Vec::from_iter(tables));
    metadata["network"]["inputs"] = plain_width.saturating_add(knots.len()).into();
    Some(())
}

/// Format 1 knew only images with one label each.
fn from_format_1(metadata: &mut Value) {
    let mut images = metadata["encoder"].take();
    let range = serde_json::from_value(images["range"].clone()).unwrap_or_default();
    images["levels"] = json!(levels_of(range));
    images["transposed"] = json!(false);
    images["columns"] = json!([]);
    let missing = json!({ "codes": [], "words": [], "literal": true });
    metadata["encoder"] = json!({
        "header": { "names": ["label"], "named": true, "targets": [0] },
        "inputs": { "pictures": images },
        "outputs": { "classes": { "names": metadata["classes"], "missing": missing } },
    });
}
