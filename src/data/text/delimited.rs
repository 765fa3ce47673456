//! CSV and its kin.

use std::path::Path;
use std::sync::Arc;

use super::pieces::{Piece, Pieces, count_lines};
use super::records::{Fault, Records, last_record_end};
use crate::data::grid::{Block, BlockBuilder, HEAD_ROWS, Layout, Row, Tile, usual_width};
use crate::data::limits::{self, MAX_COLUMNS};
use crate::data::options::Request;
use crate::data::{Batches, Separator};
use crate::encode::spelling::{self, words};
use crate::encode::table::CHUNK_ROWS;
use crate::encode::{Cell, Mark};
use crate::{Error, Result};

/// How many of the head's last rows show the separator. A title is not among them.
const TELLING_ROWS: usize = 30;

/// `head` is the text of the first lines, from line number `line` on.
pub fn read<'a>(pieces: Pieces, head: &str, line: u64, request: Request) -> Result<Batches<'a>> {
    let path = pieces.path.clone();
    let separator = request.options.separator.unwrap_or_else(|| find_separator(head, request));
    let (rows, fault) = head_rows(head, line, separator);
    if let Some((line, fault)) = fault.filter(|(_, fault)| rows.is_empty() || *fault == Fault::TooWide) {
        return Err(explain(&path, line, fault));
    }
    let usual_mark = match separator {
        Separator::Byte(b',') => Some(Mark::Point),
        // Semicolons are chosen where commas are decimal.
        Separator::Byte(b';') if head.contains(',') => Some(Mark::Comma),
        _ => None,
    };
    let encoding = pieces.encoding().map(|name| format!(" in {name}")).unwrap_or_default();
    let layout = Arc::new(Layout::of_text(
        &path,
        &format!("text{encoding}, separator {separator}"),
        &rows,
        usual_mark,
        request,
    )?);

    let line_bytes = head.len() / count_lines(head.as_bytes()).max(1) as usize + 1;
    let size = (line_bytes * CHUNK_ROWS).min(2 << 20).max(line_bytes * 16).max(1 << 14);
    let blocks = layout.clone();
    let batches = pieces.batches(
        size,
        move |bytes| last_record_end(bytes, separator),
        move |piece| parse(&blocks, piece, separator),
    );
    Ok(Box::new(
        batches
            .enumerate()
            .map(move |(number, batch)| batch.and_then(|(blocks, is_last)| layout.data(blocks, number == 0, is_last))),
    ))
}

fn parse(layout: &Layout, piece: &Piece, separator: Separator) -> Result<Block> {
    let text = piece.text(layout.path())?;
    let rows = (piece.lines as usize + 1).min(text.len() / layout.width() + 1);
    let (mut records, mut block) = (Records::new(&text, piece.line, separator), BlockBuilder::new(layout, &text, rows));
    while !records.is_done() {
        let line = records.line;
        records.read(&mut block.tile).map_err(|fault| explain(layout.path(), records.line, fault))?;
        block.end_row(line)?;
    }
    Ok(block.finish())
}

fn explain(path: &Path, line: u64, fault: Fault) -> Error {
    match limits::check_columns(path, if fault == Fault::TooWide { MAX_COLUMNS + 1 } else { 0 }) {
        Err(error) => error,
        Ok(()) => Error::at(
            path,
            &format!("line {line}"),
            "a quote opens here and is never closed",
            "Close it, or write it twice inside a quoted cell.",
        ),
    }
}

/// The first rows that are not empty, up to a fault.
fn head_rows(head: &str, line: u64, separator: Separator) -> (Vec<Row<'_>>, Option<(u64, Fault)>) {
    let (mut records, mut cells, mut rows, mut count) =
        (Records::new(head, line, separator), Tile::new(head), Vec::new(), 0);
    while !records.is_done() && rows.len() < HEAD_ROWS && count < 4 * MAX_COLUMNS {
        let line = records.line;
        if let Err(fault) = records.read(&mut cells) {
            return (rows, Some((records.line, fault)));
        }
        count += cells.len();
        rows.extend(Some(Row { line, cells: cells.cells(0).collect() }).filter(|row| row.filled() > 0));
        cells.resize(0);
    }
    (rows, None)
}

/// The separator that gives the most regular rows, and among those the most numbers.
fn find_separator(head: &str, request: Request) -> Separator {
    // A lone column may hold commas and spaces.
    let first =
        words::name_key(head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default().trim_matches('"'));
    if request.hints.trained
        && request.hints.names.len() == 2
        && request.hints.names.iter().any(|name| words::name_key(name) == first)
    {
        return Separator::None;
    }
    let score = |separator: Separator| {
        let occurs = if let Separator::Byte(byte) = separator {
            head.as_bytes().contains(&byte)
        } else {
            head.contains([' ', '\t'])
        };
        let (rows, fault) = occurs.then(|| head_rows(head, 1, separator))?;
        if matches!(fault, Some((_, Fault::TooWide))) {
            return Some(f64::MAX);
        }
        let rows = &rows[rows.len().saturating_sub(TELLING_ROWS)..];
        let width = Some(usual_width(rows)).filter(|&width| width > 1)?;
        let regular: Vec<&Row> = rows.iter().filter(|row| row.cells.len() == width).collect();
        let texts = || regular.iter().flat_map(|row| row.cells.iter().take(64)).filter_map(Cell::text);
        let share = |test: &dyn Fn(&str) -> bool| {
            texts().filter(|text| test(text)).count() as f64 / texts().count().max(1) as f64
        };
        let (regularity, values) = (regular.len() as f64 / rows.len() as f64, share(&spelling::is_value));
        match separator {
            // Spaces occur in text anyway, so they must do clearly better.
            Separator::Spaces if regularity < 0.5 => None,
            Separator::Spaces => Some(
                regularity + values
                    - (1.0 - values) / 2.0
                    - 2.0 * share(&|text| text.contains([',', ';', '|']) && !spelling::is_value(text)),
            ),
            _ => (regularity >= 0.25).then_some(regularity + values),
        }
    };
    let scored = Separator::usual().filter_map(|separator| Some((separator, score(separator)?)));
    scored
        .reduce(|best, next| if next.1 > best.1 { next } else { best })
        .map_or(Separator::None, |(separator, _)| separator)
}
