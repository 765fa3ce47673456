//! Cells that wait to be read, as places in their file's text.

use super::Spelling;
use crate::encode::Cell;
use crate::encode::spelling::bulk::{Bulk, RUN};
use crate::encode::spelling::{number, words};
use crate::encode::table::ChunkBuilder;

/// A part of the text; or, if it ends at [`ELSEWHERE`], the number of a cell that is not in the text.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

const ELSEWHERE: u32 = u32::MAX;

pub struct Tile<'a> {
    text: &'a str,
    spans: Vec<Span>,
    others: Vec<Cell<'static>>,
}

impl<'a> Tile<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, spans: Vec::new(), others: Vec::new() }
    }

    /// Adds a part of the text, which may have spaces around it.
    #[inline(always)]
    pub fn push_span(&mut self, start: usize, end: usize) {
        self.spans.push(Span { start: start as u32, end: end as u32 });
    }

    pub fn push(&mut self, cell: Cell<'static>) {
        self.spans.push(Span { start: self.others.len() as u32, end: ELSEWHERE });
        self.others.push(cell);
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Drops the cells beyond a length, or adds blanks up to it.
    #[inline]
    pub fn resize(&mut self, length: usize) {
        if length != self.len() {
            self.spans.resize(length, Span::default());
            self.others.truncate(if length == 0 { 0 } else { usize::MAX });
        }
    }

    #[inline(always)]
    pub fn cell(&self, place: usize) -> Cell<'a> {
        match self.spans[place] {
            Span { start, end: ELSEWHERE } => self.others[start as usize].clone(),
            Span { start, end } => match words::trim(&self.text[start as usize..end as usize]) {
                "" => Cell::Blank,
                text => Cell::Text(text.into()),
            },
        }
    }

    pub fn cells(&self, from: usize) -> impl Iterator<Item = Cell<'a>> {
        (from..self.len()).map(|place| self.cell(place))
    }

    /// Reads one column of rows that are `width` cells each, the first of which is row number `first`.
    pub(super) fn read_column(
        &self,
        column: usize,
        width: usize,
        spelling: Spelling,
        first: usize,
        into: &mut ChunkBuilder,
        bulk: &mut Bulk,
    ) {
        let rows = self.len() / width;
        let mut numbers = [0.0; RUN];
        let stays_text = |text: &str| spelling.verbatim || (spelling.has_versions && number::may_be_version(text));
        for start in (0..rows).step_by(RUN) {
            let count = RUN.min(rows - start);
            let span = |row: usize| self.spans[(start + row) * width + column];
            let mut tried = &mut [][..];
            if !spelling.verbatim && !into.has_only_texts() {
                tried = &mut numbers[..count];
                let place = |row: usize| span(row).start as usize..span(row).end as usize;
                let mut others = bulk.read(self.text.as_bytes(), place, spelling.mark, tried);
                if spelling.has_versions {
                    for (row, number) in tried.iter_mut().enumerate() {
                        if !number.is_nan() && self.text.get(place(row)).is_some_and(stays_text) {
                            (*number, others) = (f64::NAN, others + 1);
                        }
                    }
                }
                if others < count {
                    into.numbers(first + start, tried);
                }
                if others == 0 {
                    continue;
                }
            }
            for row in (0..count).filter(|&row| tried.get(row).is_none_or(|number| number.is_nan())) {
                match self.text.get(span(row).start as usize..span(row).end as usize) {
                    Some(text) if stays_text(text) => into.text(first + start + row, words::trim(text)),
                    Some(text) => into.spelt(first + start + row, text, spelling.mark),
                    _ => match self.cell((start + row) * width + column) {
                        Cell::Text(text) if !stays_text(&text) => into.spelt(first + start + row, &text, spelling.mark),
                        cell => into.put(first + start + row, &cell),
                    },
                }
            }
        }
    }
}
