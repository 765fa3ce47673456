//! Numbers as serde's bytes, which are written far sooner than a list of them.

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub fn serialize<T: Pod, S: Serializer>(numbers: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    const { assert!(cfg!(target_endian = "little"), "the bytes are stored as they lie in memory") };
    serializer.serialize_bytes(bytemuck::cast_slice(numbers))
}

pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    <&[u8]>::deserialize(deserializer).map(bytemuck::pod_collect_to_vec)
}

#[derive(Serialize)]
struct Borrowed<'a, T: Pod>(#[serde(with = "self")] &'a [T]);

/// The same for each of several lists.
pub mod each {
    use super::*;

    pub fn serialize<S: Serializer>(lists: &[Vec<f32>], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(lists.iter().map(|floats| Borrowed(floats)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<std::sync::Arc<[Vec<f32>]>, D::Error> {
        Ok(Vec::<&[u8]>::deserialize(deserializer)?.into_iter().map(bytemuck::pod_collect_to_vec).collect())
    }
}

/// The same for a list that may exceed the 4 GiB that MessagePack allows one run of bytes.
pub mod long {
    use super::*;

    const PIECE: usize = 1 << 16;

    pub fn serialize<T: Pod, S: Serializer>(numbers: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(numbers.chunks(PIECE).map(Borrowed))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        let pieces = Vec::<&[u8]>::deserialize(deserializer)?;
        let mut numbers = Vec::with_capacity(pieces.iter().map(|piece| piece.len() / size_of::<T>()).sum());
        pieces.into_iter().for_each(|piece| numbers.extend(bytemuck::pod_collect_to_vec::<u8, T>(piece)));
        Ok(numbers)
    }
}
