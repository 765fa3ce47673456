//! The IDX format of MNIST, gzipped or not.
//!
//! A file is two zero bytes, a byte for the element type and one for the number of axes, each axis's size, and then
//! the elements. All numbers are big-endian. Memory follows what a file holds, never what its header claims.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::encode::{Cells, Labels, Pictures, Preview, describe_shape};
use crate::network::MAX_WIDTH;
use crate::{Error, Result};

const FETCH_AGAIN: &str = "Download or copy it again.";

pub fn read_pictures(path: &Path) -> Result<Pictures> {
    let file = IdxFile::open(path)?;
    let shape = file.sizes[1..].to_vec();
    if shape.is_empty() {
        let remedy = "Give the file of pictures, which usually has \"images\" in its name. Were the two swapped?";
        return Err(Error::file(path, "holds one number a row, as a file of labels does", remedy));
    }
    if file.row_cells() > MAX_WIDTH as u64 {
        let problem =
            format!("its header claims pictures of {}, and the limit is {MAX_WIDTH} values", describe_shape(&shape));
        return Err(Error::file(
            path,
            problem,
            "Scale the pictures down, or download the file again if it is damaged.",
        ));
    }
    Ok(Pictures { source: path.into(), shape, pixels: file.cells()? })
}

pub fn read_labels(path: &Path) -> Result<Labels> {
    let file = IdxFile::open(path)?;
    if file.row_cells() != 1 {
        let problem = format!("holds {} values a row, where a label is one", describe_shape(&file.sizes[1..]));
        return Err(Error::file(path, problem, "Save one label for each picture. Were the two files swapped?"));
    }
    Ok(Labels::from_numbers(path, file.cells()?))
}

pub fn preview(pictures: &Path, labels: &Path) -> Result<Preview> {
    let file = IdxFile::open(pictures)?;
    Ok(Preview { width: file.row_cells() as usize, bytes: file.element_bytes == 1, labels: read_labels(labels)? })
}

/// Turns an element type's bytes into numbers.
type Decoder = fn(Vec<u8>) -> Cells;

/// The size and the decoder of the element type with this code.
fn element(code: u8) -> Option<(u64, Decoder)> {
    fn decode<const SIZE: usize, T: Into<f64>>(bytes: &[u8], number: fn([u8; SIZE]) -> T) -> Cells {
        Cells::compact(bytes.as_chunks().0.iter().map(|&element| number(element).into()))
    }
    Some(match code {
        0x08 => (1, Cells::Bytes),
        0x09 => (1, |bytes| decode(&bytes, i8::from_be_bytes)),
        0x0b => (2, |bytes| decode(&bytes, i16::from_be_bytes)),
        0x0c => (4, |bytes| decode(&bytes, i32::from_be_bytes)),
        0x0d => (4, |bytes| decode(&bytes, f32::from_be_bytes)),
        0x0e => (8, |bytes| decode(&bytes, f64::from_be_bytes)),
        _ => return None,
    })
}

/// A file whose header has been read.
struct IdxFile<'a> {
    path: &'a Path,
    body: Box<dyn Read>,
    /// The size of each axis, the rows first. None is zero.
    sizes: Vec<usize>,
    element_bytes: u64,
    decoder: Decoder,
}

impl<'a> IdxFile<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(Error::io("open it", path))?);
        // The contents decide, since browsers unpack files and keep their names.
        let packed = file.fill_buf().map_err(Error::io("read it", path))?.starts_with(&[0x1f, 0x8b]);
        let mut body: Box<dyn Read> = if packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };

        let mut start = read_up_to(path, &mut body, 4)?;
        let known = match start[..] {
            [0, 0, code, axes @ 1..=u8::MAX] => element(code).map(|element| (element, u64::from(axes))),
            _ => None,
        };
        let Some(((element_bytes, decoder), axes)) = known else {
            start.extend(read_up_to(path, &mut body, 512).unwrap_or_default());
            let (what, remedy) = identify(&start);
            return Err(Error::file(path, format!("is {what}, not an IDX file"), remedy));
        };
        let header = read_up_to(path, &mut body, 4 * axes)?;
        if (header.len() as u64) < 4 * axes {
            return Err(Error::file(path, "is cut short inside its header", FETCH_AGAIN));
        }
        let sizes: Vec<usize> = header.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
        if sizes.contains(&0) {
            let problem = format!("holds nothing: its header gives the size {}", describe_shape(&sizes));
            return Err(Error::file(path, problem, "Check how the file was made."));
        }
        Ok(Self { path, body, sizes, element_bytes, decoder })
    }

    fn row_cells(&self) -> u64 {
        self.sizes[1..].iter().fold(1, |cells: u64, &size| cells.saturating_mul(size as u64))
    }

    fn cells(mut self) -> Result<Cells> {
        let (rows, row_cells) = (self.sizes[0] as u64, self.row_cells());
        let row_bytes = row_cells * self.element_bytes;
        // Asking for a byte more finds a file that is too long, and makes gzip check its checksum.
        let bytes = read_up_to(self.path, &mut self.body, rows * row_bytes + 1)?;
        let held = bytes.len() as u64;
        if held < rows * row_bytes {
            let problem = format!("is cut short: its header claims {rows} rows, but it holds {}", held / row_bytes);
            return Err(Error::file(self.path, problem, FETCH_AGAIN));
        }
        if held > rows * row_bytes {
            let problem = format!("goes on after the {} values that its header claims", describe_shape(&self.sizes));
            return Err(Error::file(
                self.path,
                problem,
                "Correct the header's sizes and element type, or download it again.",
            ));
        }
        let cells = (self.decoder)(bytes);
        if let Cells::Numbers(numbers) = &cells
            && let Some(index) = numbers.iter().position(|number| !number.is_finite())
        {
            let problem = format!("row {} holds {}", index as u64 / row_cells + 1, numbers[index]);
            return Err(Error::file(self.path, problem, "Replace it with a number, or leave the row out."));
        }
        Ok(cells)
    }
}

fn read_up_to(path: &Path, body: &mut dyn Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    body.take(limit).read_to_end(&mut bytes).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => Error::file(path, "is cut short: its gzip stream ends early", FETCH_AGAIN),
        io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
            Error::file(path, format!("is damaged: {cause}"), FETCH_AGAIN)
        }
        _ => Error::io("read it", path)(cause),
    })?;
    Ok(bytes)
}

/// What a file with this start really is, and what to do about it.
pub(super) fn identify(start: &[u8]) -> (&'static str, &'static str) {
    let text = String::from_utf8_lossy(start);
    match start {
        [] => ("empty", FETCH_AGAIN),
        [0] | [0, 0] | [0, 0, _] => ("a few bytes", FETCH_AGAIN),
        [b'P', b'K', 3, 4, ..] => ("a zip archive", "Unpack it, and give the folder."),
        [0x1f, 0x8b, ..] => ("a gzip file inside a gzip file", "Unpack it once with gunzip."),
        [1..=4, 8..=14, 0, 0, ..] => ("little-endian", "Write its header and values big-endian, as IDX requires."),
        _ if text.trim_start_matches('\u{feff}').trim_start().starts_with('<') => {
            ("a web page", "The download failed and the site's answer was saved. Fetch the file from a direct link.")
        }
        _ if text.starts_with("version https://git-lfs") => {
            ("a Git LFS pointer", "Run `git lfs pull` to get the file.")
        }
        _ if !start.contains(&0) => ("text", "perc reads IDX files, the format of MNIST."),
        _ => ("of another format", "perc reads IDX files, the format of MNIST."),
    }
}
