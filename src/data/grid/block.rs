//! Collects rows of cells into a chunk for each column.

use super::row::starts_comment;
use super::{Layout, Medium, Tile, footer};
use crate::Result;
use crate::encode::Cell;
use crate::encode::spelling::bulk::Bulk;
use crate::encode::table::{Chunk, ChunkBuilder, Lines};

/// Cells wait until there are about this many, and are then taken column by column. A column's cells are alike, so
/// the processor foresees its branches.
const TILE_CELLS: usize = 4096;
const TILE_ROWS: usize = 64;

/// Some rows of a table.
#[derive(Default)]
pub struct Block {
    pub(super) chunks: Vec<Chunk>,
    pub(super) lines: Lines,
    /// The line and the width of each row that has too few cells. They may yet turn out to be a footer.
    pub(super) short: Vec<(u64, usize)>,
    /// The lines that are comments, or repeat the header.
    pub(super) skipped: Vec<u64>,
    /// The last line whose first cell is not empty.
    pub(super) last_written: u64,
}

pub struct BlockBuilder<'a> {
    layout: &'a Layout,
    columns: Vec<ChunkBuilder>,
    /// Whole rows that wait, and then the cells of the row in progress. A reader appends to it.
    pub tile: Tile<'a>,
    waiting: usize,
    block: Block,
}

impl<'a> BlockBuilder<'a> {
    /// About `rows` rows will come, whose cells are parts of `text` or are given whole.
    pub fn new(layout: &'a Layout, text: &'a str, rows: usize) -> Self {
        let columns = layout.spellings.iter().map(|_| ChunkBuilder::new(rows)).collect();
        Self { layout, columns, tile: Tile::new(text), waiting: 0, block: Block::default() }
    }

    pub fn rows(&self) -> usize {
        self.block.lines.rows()
    }

    /// Takes the cells that were appended since the last call as a row, or drops them.
    #[inline]
    pub fn end_row(&mut self, line: u64) -> Result<()> {
        let layout = self.layout;
        let width = self.columns.len();
        let start = self.waiting * width;
        let tile = &self.tile;
        let count = tile.len() - start;
        let is_text = layout.medium != Medium::Sheet;
        let is_blank = |from: usize| tile.cells(from).all(|cell| cell == Cell::Blank);
        let first = if count > 0 { tile.cell(start) } else { Cell::Blank };
        // An empty line of text is a row only where that is all that a row of empty cells can be.
        let is_row =
            || first != Cell::Blank || !is_blank(start) || (layout.is_answered && (count >= width || !is_text));
        if line >= layout.first_line && is_row() {
            let is_comment = is_text && count != width && first.text().is_some_and(starts_comment);
            let repeats_header =
                layout.header.first() == Some(&first) && tile.cells(start).eq(layout.header.iter().cloned());
            if is_comment || repeats_header {
                self.block.skipped.push(line);
            } else if count > width && !is_blank(start + width) {
                return Err(layout.ragged((line, count)));
            } else {
                self.block.short.extend((is_text && count < width).then_some((line, count)));
                self.block.lines.push(line);
                if first != Cell::Blank {
                    self.block.last_written = line;
                }
                self.waiting += 1;
            }
        }
        if self.block.short.len() > footer::MOST_ROWS {
            return Err(layout.ragged(self.block.short[0]));
        }
        self.tile.resize(self.waiting * width);
        if self.tile.len() >= TILE_CELLS && self.waiting >= TILE_ROWS {
            self.flush();
        }
        Ok(())
    }

    fn flush(&mut self) {
        let first = self.rows() - self.waiting;
        let width = self.columns.len();
        let mut bulk = Bulk::new();
        for (place, (column, spelling)) in self.columns.iter_mut().zip(&self.layout.spellings).enumerate() {
            self.tile.read_column(place, width, *spelling, first, column, &mut bulk);
        }
        self.tile.resize(0);
        self.waiting = 0;
    }

    pub fn finish(mut self) -> Block {
        self.flush();
        let rows = self.rows();
        Block { chunks: self.columns.into_iter().map(|column| column.finish(rows)).collect(), ..self.block }
    }
}
