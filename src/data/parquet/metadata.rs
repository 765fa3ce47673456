//! What writers say of a column beside Parquet's own types, which know neither durations nor the names of classes.

use arrow_ipc::TimeUnit;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

/// What a column's integers stand for.
#[derive(Clone)]
pub enum Annotation {
    /// So many to the second.
    Duration(f64),
    /// Places among these names. Any other has no label.
    Classes(Vec<String>),
}

/// Each under its column's name.
pub fn annotations(file: &FileMetaData) -> HashMap<String, Annotation> {
    let entry = |key: &str| file.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref();
    let durations = entry("ARROW:schema").and_then(durations);
    let classes = entry("huggingface").and_then(classes);
    durations.into_iter().chain(classes).flatten().collect()
}

fn durations(schema: &str) -> Option<Vec<(String, Annotation)>> {
    let bytes = BASE64_STANDARD.decode(schema).ok()?;
    // The message follows a marker and its length.
    let message = arrow_ipc::root_as_message(bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?).ok()?;
    let duration = |field: arrow_ipc::Field| {
        let per_second = match field.type_as_duration()?.unit() {
            TimeUnit::SECOND => 1.0,
            TimeUnit::MILLISECOND => 1e3,
            TimeUnit::MICROSECOND => 1e6,
            _ => 1e9,
        };
        Some((field.name()?.into(), Annotation::Duration(per_second)))
    };
    Some(message.header_as_schema()?.fields()?.iter().filter_map(duration).collect())
}

fn classes(info: &str) -> Option<Vec<(String, Annotation)>> {
    let info: Value = serde_json::from_str(info).ok()?;
    let names = |(column, feature): (&String, &Value)| {
        Some((column.clone(), Annotation::Classes(serde_json::from_value(feature.get("names")?.clone()).ok()?)))
    };
    Some(info["info"]["features"].as_object()?.iter().filter_map(names).collect())
}
