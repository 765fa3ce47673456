//! The small data set inside the binary. `data/README.md` has its credit and licence.

use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;

use crate::Result;
use crate::encode::{Array, Cell, Cells, Data, Images, Table};

pub const NAME: &str = "digits";
const SIDE: usize = 8;

/// Each line of the file is an image's pixels and then its label.
pub fn read() -> Result<Data> {
    let mut text = String::new();
    let packed = include_bytes!("../../data/digits.csv.gz");
    GzDecoder::new(&packed[..]).read_to_string(&mut text).expect("the embedded file is gzipped text");
    let mut pixels = Vec::new();
    let mut labels = Vec::<u8>::new();
    for line in text.lines() {
        pixels.extend(line.split(',').map(|cell| cell.parse::<u8>().expect("the embedded file holds bytes")));
        labels.extend(pixels.pop());
    }
    let mut table = Table::without_columns(Path::new(NAME), "built in", labels.len());
    table.add_target("label", |row| Cell::Number(labels[row].into()));
    Ok(Data::new(table, Some(Images::Array(Array::new(NAME.into(), vec![SIDE, SIDE], Cells::Bytes(pixels))?))))
}
