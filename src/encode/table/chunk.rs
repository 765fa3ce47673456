//! A few thousand cells of one column. Chunks are made and read independently, so all cores can work on a table.

use std::borrow::Cow;
use std::hash::BuildHasher;

use fearless_simd::{Level, dispatch};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::encode::spelling::{number, plain, words};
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

/// Different texts, numbered from 1. Each is stored, and so interpreted, once.
#[derive(Clone, Debug, Default)]
struct Texts {
    letters: String,
    ends: Vec<u32>,
}

impl Texts {
    fn get(&self, number: u32) -> &str {
        let start = number.checked_sub(2).map_or(0, |before| self.ends[before as usize]);
        &self.letters[start as usize..self.ends[number as usize - 1] as usize]
    }
}

/// The number of each cell's text, or 0. They end with the last cell that has one.
#[derive(Clone, Debug)]
enum Codes {
    Few(Vec<u8>),
    Many(Vec<u32>),
}

/// Each cell's number, which is finite, or NaN. They end with the last cell that has one.
#[derive(Clone, Debug)]
enum Numbers {
    Plain(Cells),
    /// Numbers of few digits take half the memory as whole numbers over a power of ten. [`NO_DECIMAL`] is NaN.
    Decimals(Vec<i32>, f64),
}

const DIVISORS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
const NO_DECIMAL: i32 = i32::MIN;

impl Numbers {
    fn new(cells: Cells) -> Self {
        let Cells::Numbers(mut numbers) = cells else { return Self::Plain(cells) };
        // The low bits of this sum are the nearest integer, which unlike a cast runs in SIMD.
        let units = |number: f64, divisor: f64| {
            if number.is_finite() { (number * divisor + (3_u64 << 51) as f64).to_bits() as i32 } else { NO_DECIMAL }
        };
        let fit = |numbers: &[f64], divisor: f64| {
            numbers.iter().fold(true, |all, &number| {
                all & ((decimal(units(number, divisor), divisor) == number) | !number.is_finite())
            })
        };
        let decimals = dispatch!(Level::new(), _ => {
            let divisor = DIVISORS.into_iter().find(|&divisor| numbers.chunks(64).all(|run| fit(run, divisor)));
            divisor.map(|divisor| Self::Decimals(numbers.iter().map(|&number| units(number, divisor)).collect(), divisor))
        });
        if let Some(decimals) = decimals {
            return decimals;
        }
        numbers.iter_mut().for_each(|number| *number = if number.is_finite() { *number } else { f64::NAN });
        Self::Plain(Cells::Numbers(numbers))
    }

    fn get(&self, row: usize) -> Option<f64> {
        match self {
            Self::Plain(cells) => cells.get(row),
            Self::Decimals(units, divisor) => Some(decimal(*units.get(row)?, *divisor)),
        }
    }
}

#[inline(always)]
fn decimal(units: i32, divisor: f64) -> f64 {
    (if units == NO_DECIMAL { f64::NAN } else { units.into() }) / divisor
}

#[derive(Clone, Debug)]
pub struct Chunk {
    rows: usize,
    numbers: Numbers,
    texts: Option<Box<(Texts, Codes)>>,
}

impl Chunk {
    /// An infinity is as good as a blank.
    pub fn of_numbers(numbers: Cells) -> Self {
        Self { rows: numbers.count(), numbers: Numbers::new(numbers), texts: None }
    }

    pub fn of_cells<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let (mut builder, mut rows) = (ChunkBuilder::new(cells.size_hint().0), 0);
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
        if let Numbers::Plain(Cells::Bytes(bytes)) = &self.numbers {
            (bytes.len() == self.rows).then_some(bytes)
        } else {
            None
        }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        let text = || {
            let (texts, code) = match self.texts.as_deref()? {
                (texts, Codes::Few(codes)) => (texts, u32::from(*codes.get(row)?)),
                (texts, Codes::Many(codes)) => (texts, *codes.get(row)?),
            };
            (code > 0).then(|| Cell::Text(texts.get(code).into()))
        };
        self.numbers.get(row).filter(|number| !number.is_nan()).map(Cell::Number).or_else(text).unwrap_or(Cell::Blank)
    }

    /// Each different text once.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().flat_map(|texts| (1..texts.0.ends.len() as u32 + 1).map(|number| texts.0.get(number)))
    }

    /// Appends a value for each cell, NaN for a blank. `number` must keep a NaN.
    pub fn read<'a>(
        &'a self,
        mut number: impl FnMut(f64) -> f64,
        text: impl FnMut(&'a str) -> f64,
        into: &mut Vec<f64>,
    ) {
        fn scatter(codes: &[impl Copy + Into<u32>], values: &[f64], into: &mut [f64]) {
            let coded = into.iter_mut().zip(codes).filter_map(|(to, &code)| Some((to, code.into().checked_sub(1)?)));
            coded.for_each(|(to, place)| *to = values[place as usize]);
        }
        let start = into.len();
        match &self.numbers {
            Numbers::Decimals(units, divisor) => {
                into.extend(units.iter().map(|&units| number(decimal(units, *divisor))))
            }
            Numbers::Plain(Cells::Bytes(bytes)) => into.extend(bytes.iter().map(|&byte| number(byte.into()))),
            Numbers::Plain(Cells::Numbers(numbers)) => into.extend(numbers.iter().map(|&value| number(value))),
        }
        into.resize(start + self.rows, f64::NAN);
        let values: Vec<f64> = self.texts().map(text).collect();
        match self.texts.as_deref() {
            Some((_, Codes::Few(codes))) => scatter(codes, &values, &mut into[start..]),
            Some((_, Codes::Many(codes))) => scatter(codes, &values, &mut into[start..]),
            None => {}
        }
    }

    pub fn retain(&mut self, keep: &[bool]) {
        let kept = (0..self.rows).filter(|&row| keep[row]);
        *self = Self::of_cells(kept.map(|row| self.cell(row)));
    }
}

/// A text's length, and its first and last eight bytes, which for a short one is all there is to compare.
type Key = (usize, u64, u64);
const SHORT_TEXT: usize = 16;

#[inline(always)]
fn key(text: &str) -> Key {
    let last = text.as_bytes().last_chunk().map_or(0, |last| u64::from_le_bytes(*last));
    (text.len(), plain::first_word(text.as_bytes()).unwrap_or(0), last)
}

/// Takes a chunk's cells in order of row. Rows that it is not given are blank.
#[derive(Default)]
pub struct ChunkBuilder {
    /// About how many rows will come.
    capacity: usize,
    numbers: Vec<f64>,
    codes: Vec<u32>,
    texts: Texts,
    known: HashTable<(Key, u32)>,
    hasher: RandomState,
}

impl ChunkBuilder {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, ..Self::default() }
    }

    #[inline]
    pub fn put(&mut self, row: usize, cell: &Cell) {
        match cell {
            Cell::Blank => {}
            Cell::Number(number) => self.number(row, *number),
            Cell::Text(text) => self.text(row, text),
        }
    }

    #[inline(always)]
    pub fn number(&mut self, row: usize, number: f64) {
        put_at(&mut self.numbers, row, number, f64::NAN, self.capacity);
    }

    /// Takes the numbers of the rows from `first` on. A row whose number is NaN may yet be given.
    #[inline]
    pub fn numbers(&mut self, first: usize, numbers: &[f64]) {
        pad(&mut self.numbers, first, f64::NAN, self.capacity);
        self.numbers.extend_from_slice(numbers);
    }

    #[inline(always)]
    pub fn has_only_texts(&self) -> bool {
        self.numbers.is_empty() && !self.codes.is_empty()
    }

    /// Takes a text without the spaces around it, and as a number if it is a plain one.
    #[inline(always)]
    pub fn spelt(&mut self, row: usize, text: &str, mark: Option<Mark>) {
        if self.has_only_texts()
            && let Some(code) = self.find(text)
        {
            return put_at(&mut self.codes, row, code, 0, self.capacity);
        }
        let text = words::trim(text);
        match plain::plain(text, mark) {
            Some(number) => self.number(row, number),
            None => self.text(row, text),
        }
    }

    pub fn text(&mut self, row: usize, text: &str) {
        if !text.is_empty() {
            let code = self.find(text).unwrap_or_else(|| self.add(text));
            put_at(&mut self.codes, row, code, 0, self.capacity);
        }
    }

    #[inline(always)]
    fn find(&self, text: &str) -> Option<u32> {
        let key = key(text);
        let is_it = |&(other, code): &(Key, u32)| other == key && (key.0 <= SHORT_TEXT || self.texts.get(code) == text);
        self.known.find(Self::hash(&self.hasher, key, || text), is_it).map(|&(_, code)| code)
    }

    #[inline(always)]
    fn hash<'a>(hasher: &RandomState, key: Key, text: impl FnOnce() -> &'a str) -> u64 {
        if key.0 <= SHORT_TEXT { hasher.hash_one((key.1, key.2)) } else { hasher.hash_one(text()) }
    }

    #[inline(never)]
    fn add(&mut self, text: &str) -> u32 {
        let Self { texts, known, hasher, capacity, .. } = self;
        texts.letters.push_str(text);
        texts.ends.push(texts.letters.len() as u32);
        let (code, rehash) =
            (texts.ends.len() as u32, |&(key, code): &(Key, u32)| Self::hash(hasher, key, || texts.get(code)));
        // Where there are this many texts there are usually far more, and growing step by step costs as much as filling.
        if code == 100 {
            known.reserve(*capacity, rehash);
        }
        known.insert_unique(Self::hash(hasher, key(text), || text), (key(text), code), rehash);
        code
    }

    pub fn finish(self, rows: usize) -> Chunk {
        let Self { numbers, codes, mut texts, .. } = self;
        let is_few = u8::try_from(texts.ends.len()).is_ok();
        texts.letters.shrink_to_fit();
        texts.ends.shrink_to_fit();
        let codes =
            if is_few { Codes::Few(codes.iter().map(|&code| code as u8).collect()) } else { Codes::Many(codes) };
        let texts = (!texts.ends.is_empty()).then(|| Box::new((texts, codes)));
        Chunk { rows, texts, ..Chunk::of_numbers(Cells::compact(numbers)) }
    }
}

fn pad<T: Copy>(values: &mut Vec<T>, length: usize, gap: T, capacity: usize) {
    values.reserve(capacity.saturating_sub(values.len()));
    values.resize(length, gap);
}

/// Puts a value in its place, with `gap` between that and the end.
#[inline(always)]
fn put_at<T: Copy>(values: &mut Vec<T>, place: usize, value: T, gap: T, capacity: usize) {
    if let Some(earlier) = values.get_mut(place) {
        return *earlier = value;
    }
    if values.len() != place || values.len() == values.capacity() {
        pad(values, place, gap, capacity);
    }
    values.push(value);
}
