//! Collects rows of cells into a chunk for each column.

use std::borrow::Cow;

use super::Layout;
use crate::Result;
use crate::encode::Cell;
use crate::encode::table::{Chunk, ChunkBuilder, Lines};

/// A cell as a reader has it.
pub trait Content {
    /// Its text, which is empty for a blank, or its number.
    fn content(&self) -> std::result::Result<&str, f64>;
}

impl Content for Cow<'_, str> {
    #[inline]
    fn content(&self) -> std::result::Result<&str, f64> {
        Ok(self)
    }
}

impl Content for Cell<'_> {
    fn content(&self) -> std::result::Result<&str, f64> {
        if let Self::Number(number) = self { Err(*number) } else { Ok(self.text().unwrap_or_default()) }
    }
}

/// Some rows of a table.
#[derive(Default)]
pub struct Block {
    pub(super) chunks: Vec<Chunk>,
    pub(super) lines: Lines,
    /// The line and the width of the first row that has too few cells. It may yet turn out to be a footer.
    pub(super) short: Option<(u64, usize)>,
    /// The lines that are comments, or repeat the header.
    pub(super) skipped: Vec<u64>,
}

pub struct BlockBuilder<'a> {
    layout: &'a Layout,
    columns: Vec<ChunkBuilder>,
    block: Block,
}

impl<'a> BlockBuilder<'a> {
    pub(super) fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            columns: layout.spellings.iter().map(|_| ChunkBuilder::default()).collect(),
            block: Block::default(),
        }
    }

    pub fn rows(&self) -> usize {
        self.block.lines.rows()
    }

    pub fn push(&mut self, line: u64, cells: &[impl Content]) -> Result<()> {
        let (layout, row, width) = (self.layout, self.rows(), self.columns.len());
        let is_blank = |cell: &_| Content::content(cell) == Ok("");
        if line < layout.first_line || cells.iter().all(is_blank) {
            return Ok(());
        }
        let is_comment = cells.len() != width && !layout.pads && cells[0].content().is_ok_and(super::starts_comment);
        if is_comment
            || (!layout.header.is_empty()
                && cells.iter().map(Content::content).eq(layout.header.iter().map(Content::content)))
        {
            self.block.skipped.push(line);
            return Ok(());
        }
        if cells.len() < width && !layout.pads {
            self.block.short.get_or_insert((line, cells.len()));
        } else if !cells.iter().skip(width).all(is_blank) {
            return Err(layout.ragged(line, cells.len()));
        }
        for ((cell, column), spelling) in cells.iter().zip(&mut self.columns).zip(&layout.spellings) {
            match cell.content() {
                Ok(text) if spelling.verbatim => column.text(row, text),
                Ok(text) => column.spelt(row, text, spelling.mark),
                Err(number) => column.number(row, number),
            }
        }
        self.block.lines.push(line);
        Ok(())
    }

    /// The rows so far. It then starts afresh.
    pub fn finish(&mut self) -> Block {
        let rows = self.rows();
        Block {
            chunks: self.columns.iter_mut().map(|column| column.finish(rows)).collect(),
            ..std::mem::take(&mut self.block)
        }
    }
}
