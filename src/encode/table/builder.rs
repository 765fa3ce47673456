//! Makes a chunk, cell by cell.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Cell;
use super::chunk::{Chunk, Texts};
use crate::encode::spelling::{plain, words};
use crate::encode::{Cells, Mark};

/// A text's length, and its first and last eight bytes, which for a short one is all there is to compare.
type Key = (usize, u64, u64);

const UNIQUE_TEXTS: u32 = 256;
const MANY_TEXTS: u32 = 300;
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
    /// Whether the first texts were all different, as names and timestamps are. Repeats are then not looked for.
    are_unique: bool,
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

    #[inline(always)]
    pub fn text(&mut self, row: usize, text: &str) {
        if !text.is_empty() {
            let code = self.find(text).unwrap_or_else(|| self.add(text));
            put_at(&mut self.codes, row, code, 0, self.capacity);
        }
    }

    /// Gives a row the text of an `earlier` one, if that has one.
    #[inline(always)]
    pub fn repeat_text(&mut self, row: usize, earlier: usize) -> bool {
        let code = self.codes.get(earlier).copied().filter(|&code| code > 0);
        code.map(|code| put_at(&mut self.codes, row, code, 0, self.capacity)).is_some()
    }

    #[inline(always)]
    fn find(&self, text: &str) -> Option<u32> {
        if self.are_unique {
            return None;
        }
        let key = key(text);
        let hash = Self::hash(&self.hasher, key, || text);
        // Apart, the search for a short text is small enough to be inlined.
        let found = if key.0 <= SHORT_TEXT {
            self.known.find(hash, |&(other, _)| other == key)
        } else {
            self.known.find(hash, |&(other, code)| other == key && self.texts.get(code) == text)
        };
        found.map(|&(_, code)| code)
    }

    #[inline(always)]
    fn hash<'a>(hasher: &RandomState, key: Key, text: impl FnOnce() -> &'a str) -> u64 {
        if key.0 <= SHORT_TEXT { hasher.hash_one((key.1, key.2)) } else { hasher.hash_one(text()) }
    }

    #[inline(never)]
    fn add(&mut self, text: &str) -> u32 {
        let Self { texts, known, hasher, capacity, codes, are_unique, .. } = self;
        let code = texts.push(text);
        *are_unique |= code == UNIQUE_TEXTS && codes.len() < code as usize;
        if *are_unique {
            if code == UNIQUE_TEXTS {
                texts.reserve(*capacity);
            }
            return code;
        }
        let rehash = |&(key, code): &(Key, u32)| Self::hash(hasher, key, || texts.get(code));
        // This many texts are usually the first of far more, and growing by steps costs as much as filling.
        if code == MANY_TEXTS {
            known.reserve(*capacity, rehash);
        }
        known.insert_unique(Self::hash(hasher, key(text), || text), (key(text), code), rehash);
        code
    }

    pub fn finish(self, rows: usize) -> Chunk {
        Chunk::new(rows, Cells::compact(self.numbers), self.texts, self.codes)
    }
}

impl Chunk {
    pub fn of_cells<'a>(cells: impl Iterator<Item = Cell<'a>>) -> Self {
        let mut builder = ChunkBuilder::new(cells.size_hint().0);
        let mut rows = 0;
        for cell in cells {
            builder.put(rows, &cell);
            rows += 1;
        }
        builder.finish(rows)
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
