//! Brings the metadata of earlier model files up to the present format.

use serde_json::{Value, json};

use crate::encode::levels_of;

pub fn upgrade(metadata: &mut Value) {
    if metadata["format"] == 1 && metadata["encoder"].is_object() {
        from_format_1(metadata);
    }
    if metadata["format"].as_u64() < Some(5) && metadata["encoder"].is_object() {
        from_format_4(&mut metadata["encoder"]);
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
