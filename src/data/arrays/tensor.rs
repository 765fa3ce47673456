//! An array of any shape and element type, as IDX and NumPy files hold one.

use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::header::{Element, Header, Sort};
use super::{idx, npy};
use crate::data::format::{FETCH_AGAIN, Format};
use crate::data::input::read_up_to;
use crate::encode::spelling::words;
use crate::encode::{Cell, Cells};
use crate::network::MAX_WIDTH;
use crate::wording::shape;
use crate::{Error, Result};

impl Header {
    /// Reads it from a `stream` that has this `start`. No size is zero, and a row is within the limit.
    pub fn read(path: &Path, stream: &mut dyn Read, start: &[u8]) -> Result<Self> {
        let header = match Format::of(start) {
            Format::Idx => idx::header(path, stream, start)?,
            Format::Npy => npy::header(path, stream, start)?,
            other => {
                return Err(Error::file(
                    path,
                    format!("is {}, not an IDX or NumPy file", other.describe().0),
                    other.describe().1,
                ));
            }
        };
        if header.sizes.is_empty() || header.sizes.contains(&0) {
            let problem = format!("holds nothing: its header gives the size [{}]", shape(&header.sizes));
            return Err(Error::file(path, problem, "Check how the file was made."));
        }
        if header.width() > MAX_WIDTH {
            let problem =
                format!("its header claims rows of {}, and the limit is {MAX_WIDTH} values", shape(&header.sizes[1..]));
            return Err(Error::file(
                path,
                problem,
                "Scale the images down, or download the file again if it is damaged.",
            ));
        }
        Ok(header)
    }

    /// The values in a row.
    pub fn width(&self) -> usize {
        self.sizes[1..].iter().fold(1, |width, &size| size.saturating_mul(width))
    }
}

pub enum Values {
    Numbers(Cells),
    Texts(Vec<String>),
}

pub struct Tensor {
    pub path: PathBuf,
    pub format: Format,
    pub rows: usize,
    /// The size of a row along each axis.
    pub shape: Vec<usize>,
    /// Row after row.
    pub values: Values,
}

impl Tensor {
    pub fn read(path: &Path, stream: &mut dyn Read, start: &[u8]) -> Result<Self> {
        let header = Header::read(path, stream, start)?;
        let rows = header.sizes[0];
        let row_bytes = header.width().saturating_mul(header.element.bytes);
        let claimed = rows.saturating_mul(row_bytes);
        // Asking for a byte more finds a file that is too long, and makes gzip check its checksum.
        let bytes = read_up_to(path, stream, (claimed as u64).saturating_add(1))?;
        if bytes.len() < claimed {
            let problem =
                format!("is cut short: its header claims {rows} rows, but it holds {}", bytes.len() / row_bytes);
            return Err(Error::file(path, problem, FETCH_AGAIN));
        }
        if bytes.len() > claimed {
            let problem = format!("goes on after the {} values that its header claims", shape(&header.sizes));
            return Err(Error::file(
                path,
                problem,
                "Correct the header's sizes and element type, or download it again.",
            ));
        }
        let format = Format::of(start);
        let values = header.element.decode(bytes);
        let mut tensor = Self { path: path.into(), format, rows, shape: header.sizes[1..].into(), values };
        if header.column_major {
            let strides = header.sizes.iter().scan(1, |stride, size| Some(std::mem::replace(stride, *stride * size)));
            tensor.rearrange(1, &strides.skip(1).collect::<Vec<_>>());
        }
        Ok(tensor)
    }

    pub fn width(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn cell(&self, place: usize) -> Cell<'_> {
        match &self.values {
            Values::Numbers(numbers) => numbers.get(place).map_or(Cell::Blank, Cell::Number),
            Values::Texts(texts) => Cell::Text(texts[place].as_str().into()),
        }
    }

    /// Puts an image's channels last, where PyTorch has them first.
    pub fn move_channels_last(&mut self) {
        if let [channels @ 3, height, width] = self.shape[..]
            && ![1, 3].contains(&width)
        {
            self.shape = vec![height, width, channels];
            self.rearrange(self.width(), &[width, 1, height * width]);
        }
    }

    /// Brings values that lie with these strides into the order of rows.
    fn rearrange(&mut self, row_stride: usize, strides: &[usize]) {
        let mut offsets = vec![0];
        for (&size, stride) in self.shape.iter().zip(strides) {
            offsets = offsets.iter().flat_map(|offset| (0..size).map(move |step| offset + step * stride)).collect();
        }
        let places = (0..self.rows).flat_map(|row| offsets.iter().map(move |offset| row * row_stride + offset));
        self.values = match &self.values {
            Values::Numbers(numbers) => Values::Numbers(numbers.pick(places)),
            Values::Texts(texts) => Values::Texts(places.map(|place| texts[place].clone()).collect()),
        };
    }
}

impl Element {
    fn decode(self, mut bytes: Vec<u8>) -> Values {
        fn numbers<const SIZE: usize>(bytes: &[u8], number: impl Fn([u8; SIZE]) -> f64 + Sync) -> Values {
            let numbers = bytes.as_chunks().0.par_iter().map(|&element| number(element));
            // `Cells::compact` would first hold eight bytes for each.
            Values::Numbers(if numbers.clone().all(|number| f64::from(number as u8) == number) {
                Cells::Bytes(numbers.map(|number| number as u8).collect())
            } else {
                Cells::Numbers(numbers.collect())
            })
        }
        let texts = |bytes: &[u8], text: fn(&[u8]) -> String| {
            Values::Texts(bytes.chunks(self.bytes).map(|element| words::trim(&text(element)).into()).collect())
        };
        if self.big_endian && self.bytes > 1 && self.sort != Sort::Utf8 {
            bytes.chunks_mut(if self.sort == Sort::Utf32 { 4 } else { self.bytes }).for_each(<[u8]>::reverse);
        }
        match (self.sort, self.bytes) {
            (Sort::Unsigned, 1) => Values::Numbers(Cells::Bytes(bytes)),
            (Sort::Unsigned, 2) => numbers(&bytes, |element| u16::from_le_bytes(element).into()),
            (Sort::Unsigned, 4) => numbers(&bytes, |element| u32::from_le_bytes(element).into()),
            (Sort::Unsigned, _) => numbers(&bytes, |element| u64::from_le_bytes(element) as f64),
            (Sort::Signed, 1) => numbers(&bytes, |element| i8::from_le_bytes(element).into()),
            (Sort::Signed, 2) => numbers(&bytes, |element| i16::from_le_bytes(element).into()),
            (Sort::Signed, 4) => numbers(&bytes, |element| i32::from_le_bytes(element).into()),
            (Sort::Signed, _) => numbers(&bytes, |element| i64::from_le_bytes(element) as f64),
            (Sort::Float, 2) => numbers(&bytes, |element| half::f16::from_le_bytes(element).into()),
            (Sort::Float, 4) => numbers(&bytes, |element| f32::from_le_bytes(element).into()),
            (Sort::Float, _) => numbers(&bytes, f64::from_le_bytes),
            (Sort::Utf8, _) => texts(&bytes, |element| String::from_utf8_lossy(element).into()),
            (Sort::Utf32, _) => texts(&bytes, |element| {
                element.as_chunks().0.iter().filter_map(|&unit| char::from_u32(u32::from_le_bytes(unit))).collect()
            }),
        }
    }
}
