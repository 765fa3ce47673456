//! The safetensors file around a model: one entry of metadata, the tensors, and a checksum of both.
//!
//! A file is untrusted. No more of it is read than its header has earned, and nothing is allocated that it does not back.

use std::io::Read;
use std::path::Path;

use safetensors::SafeTensors;
use safetensors::tensor::{Metadata, TensorView};
use serde_json::{Value, json};

use crate::{Error, Result};

const FORMAT: u64 = 5;
const FIRST_SUMMED_FORMAT: u64 = 4;
/// The only metadata entry. Several would be written in an order that changes from run to run.
const KEY: &str = "perc";
/// What stands in the checksum's place while it is worked out.
const BLANK: &str = "00000000";
/// The limit of safetensors.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// A file of these tensors, whose entry has the `fields` of an object.
pub fn write(fields: Value, tensors: Vec<(String, TensorView<'_>)>) -> Vec<u8> {
    let mut entry = json!({ "format": FORMAT, "checksum": BLANK });
    if let (Value::Object(entry), Value::Object(fields)) = (&mut entry, fields) {
        entry.extend(fields);
    }
    let text = entry.to_string();
    let entry = (KEY.into(), text.replacen(BLANK, &checksum(&text, &tensors), 1));
    safetensors::serialize(tensors, Some([entry].into())).expect("a network's limits keep the header small")
}

/// Gives a `file`'s entry and tensors to `assemble`, whose error says how they are damaged.
pub fn read<T>(
    path: &Path,
    mut file: impl Read,
    assemble: impl FnOnce(Value, &SafeTensors<'_>) -> std::result::Result<T, String>,
) -> Result<T> {
    let foreign =
        |why: &str| Error::file(path, format!("is not a perc model: {why}"), "Give a file that `perc train` wrote.");
    let damaged = |why: String| Error::file(path, format!("is damaged: {why}"), "Copy it again, or train it again.");
    let mut bytes = Vec::new();
    let mut read = |count: u64, bytes: &mut Vec<u8>| {
        file.by_ref().take(count).read_to_end(bytes).map_err(Error::io("read it", path))
    };

    read(8, &mut bytes)?;
    let length = bytes.first_chunk().map(|&length| u64::from_le_bytes(length));
    read(length.filter(|&length| length <= MAX_HEADER_BYTES).unwrap_or(0), &mut bytes)?;
    let header: Metadata = serde_json::from_slice(bytes.get(8..).unwrap_or_default())
        .map_err(|_| foreign("it is not a safetensors file, or not a whole one"))?;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(KEY));
    let text = text.ok_or_else(|| foreign("another program wrote it"))?;
    let entry: Value = serde_json::from_str(text).map_err(|cause| damaged(cause.to_string()))?;
    let format =
        entry["format"].as_u64().filter(|&format| format > 0).ok_or_else(|| damaged("it has no format".into()))?;
    if format > FORMAT {
        let problem = format!("has format {format}, and this perc reads formats up to {FORMAT}");
        return Err(Error::file(path, problem, "Update perc."));
    }

    let wanted = header.data_len();
    let found = read((header.data_len() as u64).saturating_add(1), &mut bytes)?;
    let tensors = SafeTensors::deserialize(&bytes).map_err(|_| match found < wanted {
        true => damaged(format!("it is cut short, and has {found} of its {wanted} bytes of tensors")),
        false => damaged("it goes on past its tensors".into()),
    })?;
    let is_intact = match entry["checksum"].as_str() {
        Some(stored) => checksum(&text.replacen(stored, BLANK, 1), &tensors.tensors()) == stored,
        None => format < FIRST_SUMMED_FORMAT,
    };
    if !is_intact {
        return Err(damaged("it has been altered, as its checksum shows".into()));
    }
    assemble(entry, &tensors).map_err(damaged)
}

/// The CRC-32 of the entry, and then of each tensor's name and bytes in order of name.
fn checksum(entry: &str, tensors: &[(String, TensorView<'_>)]) -> String {
    let mut sum = crc32fast::Hasher::new();
    let mut tensors = Vec::from_iter(tensors);
    tensors.sort_unstable_by_key(|(name, _)| name);
    sum.update(entry.as_bytes());
    tensors.iter().flat_map(|(name, view)| [name.as_bytes(), view.data()]).for_each(|bytes| sum.update(bytes));
    format!("{:08x}", sum.finalize())
}
