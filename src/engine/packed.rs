//! Floats as serde's bytes, which a checkpoint writes far sooner than a list of numbers.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<S: Serializer>(floats: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
    const { assert!(cfg!(target_endian = "little"), "the bytes are stored as they lie in memory") };
    serializer.serialize_bytes(bytemuck::cast_slice(floats))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
    <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
}

/// The same for each of several lists.
pub mod each {
    use super::*;

    #[derive(Serialize)]
    struct Borrowed<'a>(#[serde(with = "super")] &'a [f32]);

    #[derive(Deserialize)]
    struct Owned(#[serde(with = "super")] Vec<f32>);

    pub fn serialize<S: Serializer>(lists: &[Vec<f32>], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(lists.iter().map(|floats| Borrowed(floats)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec<f32>>, D::Error> {
        Ok(Vec::<Owned>::deserialize(deserializer)?.into_iter().map(|floats| floats.0).collect())
    }
}
