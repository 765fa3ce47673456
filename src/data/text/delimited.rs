//! CSV and its kin.

use std::sync::Arc;

use super::pieces::{FEWEST_LINES, Piece, Pieces, line_bytes};
use super::records::{Fault, Records, first_rows, last_record_end};
use super::separator;
use crate::Result;
use crate::data::grid::{Block, BlockBuilder, Layout, Medium};
use crate::data::options::Request;
use crate::data::{Batches, Separator};
use crate::encode::table::CHUNK_ROWS;

/// The sizes between which a piece lies, unless that leaves it too few lines.
const PIECE_BYTES: [usize; 2] = [1 << 14, 2 << 20];

/// `head` is the text of the first lines, from line number `line` on.
pub fn read<'a>(pieces: Pieces, head: &str, line: u64, request: Request) -> Result<Batches<'a>> {
    let separator = request.options.separator.unwrap_or_else(|| separator::find(head, request.hints));
    let (rows, fault) = first_rows(head, line, separator);
    // The head may end inside a quoted cell.
    if let Some((line, fault)) = fault.filter(|(_, fault)| rows.len() < 2 || *fault == Fault::TooWide) {
        return Err(fault.explain(&pieces.path, line));
    }
    let encoding = pieces.encoding().map_or_default(|name| format!(" in {name}"));
    let format = format!("text{encoding}, separator {separator}");
    let layout = Arc::new(Layout::new(&pieces.path, &format, Medium::Text(separator), &rows, request)?);

    let line_bytes = line_bytes(head);
    let size = (line_bytes * CHUNK_ROWS).clamp(PIECE_BYTES[0], PIECE_BYTES[1]).max(line_bytes * FEWEST_LINES);
    let shared = layout.clone();
    let cut = move |bytes: &[u8]| last_record_end(bytes, separator);
    let batches = pieces.batches(size, cut, move |piece| parse(&shared, piece, separator));
    Ok(Box::new(batches.enumerate().map(move |(number, batch)| {
        let (blocks, is_last) = batch?;
        layout.data(blocks, number == 0, is_last)
    })))
}

fn parse(layout: &Layout, piece: &Piece, separator: Separator) -> Result<Block> {
    let text = piece.text(layout.path())?;
    let rows = (piece.lines as usize + 1).min(text.len() / layout.width() + 1);
    let mut records = Records::new(&text, piece.line, separator);
    let mut block = BlockBuilder::new(layout, &text, rows);
    while !records.is_done() {
        let line = records.line;
        records.read(&mut block.tile).map_err(|fault| fault.explain(layout.path(), records.line))?;
        block.end_row(line)?;
    }
    Ok(block.finish())
}
