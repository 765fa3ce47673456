//! A few thousand cells of one column. Chunks are made and read independently, so all cores can work on a table.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::encode::spelling::number;
use crate::encode::{Cells, Mark};

/// A cell, as far as its format tells.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Blank,
    Number(f64),
    Text(Cow<'a, str>),
}

impl Cell<'_> {
    pub(crate) fn to_static(&self) -> Cell<'static> {
        match self {
            Self::Blank => Cell::Blank,
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text.to_string().into()),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Blank => Ok(()),
            Self::Number(number) => formatter.write_str(&number::written(*number)),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}

/// The cells that hold text. Each different text is stored, and so interpreted, once.
#[derive(Clone, Debug, Default)]
struct Texts {
    letters: String,
    ends: Vec<u32>,
    /// A row and the number of its text, in order of row.
    cells: Vec<(u32, u32)>,
}

impl Texts {
    fn get(&self, number: u32) -> &str {
        let start = number.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.letters[start as usize..self.ends[number as usize] as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Chunk {
    rows: usize,
    /// Finite, or NaN where a cell is no number. They end with the last cell that is one.
    numbers: Cells,
    texts: Option<Box<Texts>>,
}

impl Chunk {
    /// An infinity is as good as a blank.
    pub fn of_numbers(mut numbers: Cells) -> Self {
        if let Cells::Numbers(numbers) = &mut numbers {
            numbers.iter_mut().for_each(|number| *number = if number.is_finite() { *number } else { f64::NAN });
        }
        Self { rows: numbers.count(), numbers, texts: None }
    }

    pub fn of_cells<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let (mut builder, mut rows) = (ChunkBuilder::default(), 0);
        for cell in cells {
            builder.put(rows, &cell);
            rows += 1;
        }
        builder.finish(rows)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Its cells, if each is a whole number from 0 to 255.
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Cells::Bytes(bytes) = &self.numbers { (bytes.len() == self.rows).then_some(bytes) } else { None }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        let text = || {
            let texts = self.texts.as_ref()?;
            let place = texts.cells.binary_search_by_key(&(row as u32), |&(row, _)| row).ok()?;
            Some(Cell::Text(texts.get(texts.cells[place].1).into()))
        };
        self.numbers.get(row).filter(|number| !number.is_nan()).map(Cell::Number).or_else(text).unwrap_or(Cell::Blank)
    }

    /// Each different text once.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().flat_map(|texts| (0..texts.ends.len() as u32).map(|number| texts.get(number)))
    }

    /// Appends a value for each cell, NaN for a blank. `number` must keep a NaN.
    pub fn read<'a>(
        &'a self,
        mut number: impl FnMut(f64) -> f64,
        text: impl FnMut(&'a str) -> f64,
        into: &mut Vec<f64>,
    ) {
        let start = into.len();
        match &self.numbers {
            Cells::Bytes(bytes) => into.extend(bytes.iter().map(|&byte| number(byte.into()))),
            Cells::Numbers(numbers) => into.extend(numbers.iter().map(|&value| number(value))),
        }
        into.resize(start + self.rows, f64::NAN);
        if let Some(texts) = &self.texts {
            let values: Vec<f64> = self.texts().map(text).collect();
            texts.cells.iter().for_each(|&(row, text)| into[start + row as usize] = values[text as usize]);
        }
    }

    pub fn retain(&mut self, keep: &[bool]) {
        let kept = (0..self.rows).filter(|&row| keep[row]);
        *self = Self::of_cells(kept.map(|row| self.cell(row)));
    }
}

/// Takes a chunk's cells in order of row. Rows that it is not given are blank.
#[derive(Default)]
pub struct ChunkBuilder {
    numbers: Vec<f64>,
    texts: Texts,
    known: HashTable<u32>,
    hasher: RandomState,
}

impl ChunkBuilder {
    #[inline]
    pub fn put(&mut self, row: usize, cell: &Cell) {
        match cell {
            Cell::Blank => {}
            Cell::Number(number) => self.number(row, *number),
            Cell::Text(text) => self.text(row, text),
        }
    }

    #[inline]
    pub fn number(&mut self, row: usize, number: f64) {
        if self.numbers.len() < row {
            self.numbers.resize(row, f64::NAN);
        }
        self.numbers.push(number);
    }

    /// Takes a text as a number, if it is a plain one.
    #[inline]
    pub fn spelt(&mut self, row: usize, text: &str, mark: Option<Mark>) {
        match number::plain(text, mark) {
            Some(number) => self.number(row, number),
            None => self.text(row, text),
        }
    }

    pub fn text(&mut self, row: usize, text: &str) {
        if text.is_empty() {
            return;
        }
        let Self { texts, known, hasher, .. } = self;
        let hash = hasher.hash_one(text);
        let number = known.find(hash, |&number| texts.get(number) == text).copied().unwrap_or_else(|| {
            texts.letters.push_str(text);
            texts.ends.push(texts.letters.len() as u32);
            *known.insert_unique(hash, texts.ends.len() as u32 - 1, |&number| hasher.hash_one(texts.get(number))).get()
        });
        texts.cells.push((row as u32, number));
    }

    /// Makes the chunk, of just the size it needs. The builder starts afresh, and keeps its memory.
    pub fn finish(&mut self, rows: usize) -> Chunk {
        let texts = (!self.texts.cells.is_empty()).then(|| Box::new(self.texts.clone()));
        let chunk = Chunk { rows, texts, ..Chunk::of_numbers(Cells::compact(self.numbers.iter().copied())) };
        self.numbers.clear();
        self.texts.letters.clear();
        self.texts.ends.clear();
        self.texts.cells.clear();
        self.known.clear();
        chunk
    }
}
