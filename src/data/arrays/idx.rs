//! The header of the IDX format of MNIST.
//!
//! A file is two zero bytes, a byte for the element type and one for the number of axes, each axis's size, and then
//! the elements. All numbers are big-endian.

use super::header::{Element, Header, Sort};
use crate::data::format::FETCH_AGAIN;
use crate::data::input::read_up_to;
use crate::{Error, Result};

/// `start` is the first four bytes.
pub fn header(path: &std::path::Path, stream: &mut dyn std::io::Read, start: &[u8]) -> Result<Header> {
    let (sort, bytes) = match start[2] {
        0x08 => (Sort::Unsigned, 1),
        0x09 => (Sort::Signed, 1),
        0x0b => (Sort::Signed, 2),
        0x0c => (Sort::Signed, 4),
        0x0d => (Sort::Float, 4),
        _ => (Sort::Float, 8),
    };
    let length = 4 + 4 * usize::from(start[3]);
    let header = read_up_to(path, stream, length as u64)?;
    if header.len() < length {
        return Err(Error::file(path, "is cut short inside its header", FETCH_AGAIN));
    }
    let sizes = header[4..].as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    Ok(Header { sizes, element: Element { sort, bytes, big_endian: true }, column_major: false })
}
