//! Brings the metadata of earlier model files up to the present format.

use serde_json::{Value, json};

use crate::encode::levels_of;

pub fn upgrade(metadata: &mut Value) {
    if metadata["format"] == 1 && metadata["encoder"].is_object() {
        from_format_1(metadata);
    }
}

/// Format 1 knew only pictures with one label each.
fn from_format_1(metadata: &mut Value) {
    let mut pictures = metadata["encoder"].take();
    let range = serde_json::from_value(pictures["range"].clone()).unwrap_or_default();
    pictures["levels"] = json!(levels_of(range));
    pictures["transposed"] = json!(false);
    pictures["columns"] = json!([]);
    let missing = json!({ "codes": [], "words": [], "literal": true });
    metadata["encoder"] = json!({
        "header": { "names": ["label"], "named": true, "targets": [0] },
        "inputs": { "pictures": pictures },
        "outputs": { "classes": { "names": metadata["classes"], "missing": missing } },
    });
}
