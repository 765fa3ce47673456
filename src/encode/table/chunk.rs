//! A few thousand cells of one column. Chunks are made and read independently, so all cores can work on a table.

use super::Cell;
use super::numbers::Numbers;
use crate::encode::Cells;

/// Texts, numbered from 1. One that is common is stored, and so interpreted, once.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    letters: String,
    ends: Vec<u32>,
}

impl Texts {
    /// Makes room for so many in all, of the length of those so far.
    pub fn reserve(&mut self, count: usize) {
        let more = count.saturating_sub(self.ends.len());
        self.letters.reserve_exact(more * (self.letters.len() / self.ends.len().max(1) + 1));
        self.ends.reserve_exact(more);
    }

    #[inline]
    pub fn push(&mut self, text: &str) -> u32 {
        self.letters.push_str(text);
        self.ends.push(self.letters.len() as u32);
        self.ends.len() as u32
    }

    #[inline]
    pub fn get(&self, number: u32) -> &str {
        let start = number.checked_sub(2).map_or(0, |before| self.ends[before as usize]);
        &self.letters[start as usize..self.ends[number as usize - 1] as usize]
    }
}

/// The number of each cell's text, or 0. They end with the last cell that has one.
#[derive(Clone, Debug)]
enum Codes {
    Few(Vec<u8>),
    Many(Vec<u32>),
    /// Each cell has the next text.
    Each,
}

#[derive(Clone, Debug)]
pub struct Chunk {
    rows: usize,
    numbers: Numbers,
    texts: Option<Box<(Texts, Codes)>>,
}

impl Chunk {
    pub(super) fn new(rows: usize, numbers: Cells, mut texts: Texts, codes: Vec<u32>) -> Self {
        let codes = match texts.ends.len() {
            ..256 => Codes::Few(codes.iter().map(|&code| code as u8).collect()),
            count if count == codes.len() => Codes::Each,
            _ => Codes::Many(codes),
        };
        texts.letters.shrink_to_fit();
        texts.ends.shrink_to_fit();
        Self { rows, numbers: Numbers::new(numbers), texts: (!texts.ends.is_empty()).then(|| Box::new((texts, codes))) }
    }

    /// An infinity is as good as a blank.
    pub fn of_numbers(numbers: Cells) -> Self {
        Self { rows: numbers.count(), numbers: Numbers::new(numbers), texts: None }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn has_numbers(&self) -> bool {
        self.numbers.get(0).is_some()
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
                (texts, Codes::Each) => (texts, if row < texts.ends.len() { row as u32 + 1 } else { 0 }),
                (texts, Codes::Many(codes)) => (texts, *codes.get(row)?),
            };
            (code > 0).then(|| Cell::Text(texts.get(code).into()))
        };
        self.numbers.get(row).filter(|number| !number.is_nan()).map(Cell::Number).or_else(text).unwrap_or(Cell::Blank)
    }

    /// Every text that it has, though not as often.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().flat_map(|texts| (1..texts.0.ends.len() as u32 + 1).map(|number| texts.0.get(number)))
    }

    /// Appends a value for each cell, NaN for a blank. `number` must keep a NaN.
    pub fn read<'a>(&'a self, number: impl FnMut(f64) -> f64, text: impl FnMut(&'a str) -> f64, into: &mut Vec<f64>) {
        fn scatter(codes: &[impl Copy + Into<u32>], values: &[f64], into: &mut [f64]) {
            let coded = into.iter_mut().zip(codes).filter_map(|(to, &code)| Some((to, code.into().checked_sub(1)?)));
            coded.for_each(|(to, place)| *to = values[place as usize]);
        }
        let start = into.len();
        self.numbers.read(number, into);
        into.resize(start + self.rows, f64::NAN);
        let values: Vec<f64> = self.texts().map(text).collect();
        match self.texts.as_deref() {
            Some((_, Codes::Few(codes))) => scatter(codes, &values, &mut into[start..]),
            Some((_, Codes::Many(codes))) => scatter(codes, &values, &mut into[start..]),
            Some((_, Codes::Each)) => into[start..][..values.len()].copy_from_slice(&values),
            None => {}
        }
    }

    pub fn retain(&mut self, keep: &[bool]) {
        let kept = (0..self.rows).filter(|&row| keep[row]);
        *self = Self::of_cells(kept.map(|row| self.cell(row)));
    }
}
