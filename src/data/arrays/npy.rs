//! The header of NumPy's `.npy` format.

use std::io::Read;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::header::{Element, Header, Sort};
use crate::data::input::{damaged, failure};
use crate::{Error, Result};

/// `start` is the first bytes, which hold any header of a plain array.
pub fn header(path: &Path, stream: &mut dyn Read, start: &[u8]) -> Result<Header> {
    let unsupported = |what: &str| {
        Error::file(
            path,
            format!("holds {what}"),
            "Save an array of numbers or strings, as with `astype(float)`, or a table as CSV or Parquet.",
        )
    };
    // The library trusts a header's length and depth, so they are checked first.
    let (length, text) = match *start {
        [_, _, _, _, _, _, 1, _, low, high, ..] => (u32::from_le_bytes([low, high, 0, 0]), &start[10..]),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => (u32::from_le_bytes([a, b, c, d]), &start[12..]),
        _ => (u32::MAX, start),
    };
    if text.iter().take(length as usize).take_while(|&&byte| byte != b'\n').any(|&byte| byte == b'[') {
        return Err(unsupported("records with named fields"));
    }
    let is_plain = |text: &[u8]| text.iter().filter(|byte| b"({[".contains(byte)).count() == 2;
    if !text.get(..length as usize).is_some_and(is_plain) {
        return Err(damaged(path, "its header is not that of an array"));
    }
    let header = super::super::guarded(path, || NpyHeader::from_reader(stream).map_err(failure(path)))?;
    let DType::Plain(code) = header.dtype() else { return Err(unsupported("records")) };
    let (sort, bytes) = match (code.type_char(), code.num_bytes()) {
        (TypeChar::Bool | TypeChar::Uint, Some(bytes @ ..=8)) => (Sort::Unsigned, bytes),
        (TypeChar::Int, Some(bytes @ ..=8)) => (Sort::Signed, bytes),
        (TypeChar::Float, Some(bytes @ ..=8)) => (Sort::Float, bytes),
        (TypeChar::UnicodeStr, Some(bytes @ 1..)) => (Sort::Utf32, bytes),
        (TypeChar::ByteStr, Some(bytes @ 1..)) => (Sort::Utf8, bytes),
        (TypeChar::Object, _) => return Err(unsupported("pickled Python objects, which could run any code")),
        _ => return Err(unsupported(&format!("values of the type {code}"))),
    };
    Ok(Header {
        sizes: header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect(),
        element: Element { sort, bytes, big_endian: code.endianness() == Endianness::Big },
        column_major: header.order() == Order::Fortran,
    })
}
