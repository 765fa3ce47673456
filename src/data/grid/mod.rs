//! Makes a table of rows as people lay them out, in text or on a sheet: under a title, above a total, with gaps.

mod block;
mod footer;
mod header;
mod layout;
mod likeness;
mod row;
mod tile;

use std::path::Path;

pub use self::block::{Block, BlockBuilder};
use self::footer::Footer;
use self::layout::Spelling;
pub use self::layout::{Layout, Medium};
pub use self::row::{Row, usual_width};
pub use self::tile::Tile;
use super::Separator;
use super::options::Request;
use crate::encode::spelling::number::MarkVotes;
use crate::encode::spelling::{self};
use crate::encode::table::names;
use crate::encode::{Cell, Data, Mark, Table};
use crate::option::{HEADER, SEPARATOR, SKIP};
use crate::wording::{count, listed};
use crate::{Error, Result};

/// How many rows that are not empty show a file's layout.
pub const HEAD_ROWS: usize = 150;

impl Layout {
    pub fn new(path: &Path, format: &str, medium: Medium, rows: &[Row], request: Request) -> Result<Self> {
        let (place, first) = header::find(rows, request);
        let header = place.map(|place| &rows[place]);
        let body = &rows[first..];
        if body.is_empty() {
            let problem = if header.is_some() { "has a header but no rows" } else { "has no rows" };
            let remedy = format!("Check how it was saved. If its first row is data, pass {}.", HEADER.with("no"));
            return Err(Error::file(path, problem, remedy));
        }
        let mut table = match header {
            Some(header) => {
                Table::new(path, format, header::column_names(header, body, medium).iter().map(String::as_str))
            }
            None => Table::unnamed(path, format, usual_width(body)),
        };
        let marks = marks(body, table.columns.len(), medium, request.options.decimal);
        let Request { hints, whole, .. } = request;
        let named = hints.names.iter().map(String::as_str).chain(names::TARGETS).filter(|_| !hints.trained);
        let named: Vec<usize> = named.filter_map(|wanted| names::find(table.names(), wanted)).collect();
        let spelling = |(&mark, column)| Spelling {
            mark,
            verbatim: likeness::has_words(body, column),
            has_versions: !hints.trained && likeness::may_hold_versions(body, column, named.contains(&column)),
        };
        let mut spellings: Vec<Spelling> = marks.iter().zip(0..).map(spelling).collect();
        let verbatim = hints.verbatim.iter().filter_map(|wanted| names::find_all(table.names(), wanted));
        verbatim.flatten().for_each(|column| spellings[column].verbatim = true);

        table.columns.iter_mut().zip(&marks).for_each(|(column, &mark)| column.mark = mark);
        let word = if medium == Medium::Sheet { "row" } else { "line" };
        table.line_word = word;
        table.format += if marks.contains(&Some(Mark::Comma)) { ", decimal comma" } else { "" };
        table.format += &header.map_or(", no header".into(), |header| format!(", header on {word} {}", header.line));
        let worded = header.filter(|header| header.texts().any(|text| !spelling::is_value(text)));
        let header = worded.iter().flat_map(|header| &header.cells).map(Cell::to_static).collect();
        let preamble = (0..first).filter(|&row| Some(row) != place).map(|row| rows[row].line).collect();
        let is_answered = hints.trained && !whole && !(hints.legacy && medium == Medium::Sheet);
        let above = first.checked_sub(1).filter(|_| is_answered && place.is_some()).map(|row| rows[row].line);
        Ok(Self {
            medium,
            table,
            spellings,
            header,
            first_line: above.map_or(body[0].line, |line| line + 1),
            is_answered,
            categories: hints.categories.clone(),
            preamble,
        })
    }

    pub fn path(&self) -> &Path {
        &self.table.source
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.table.names()
    }

    pub fn width(&self) -> usize {
        self.spellings.len()
    }

    /// Joins the blocks of a batch.
    pub fn data(&self, blocks: Vec<Block>, is_first: bool, is_last: bool) -> Result<Data> {
        let mut table = self.table.clone();
        let mut short = None;
        let mut last_written = 0;
        let mut skipped = if is_first { self.preamble.clone() } else { Vec::new() };
        for block in blocks {
            table.push(block.chunks, &block.lines);
            skipped.extend(block.skipped);
            last_written = last_written.max(block.last_written);
            short = short.or(block.short.first().copied());
        }
        let rows = table.rows();
        let footer = if is_last {
            footer::find(&table, self, short.map(|(line, _)| line), last_written)
        } else {
            Footer::none(rows)
        };
        let end = footer.start;
        skipped.extend(footer.lines);
        if let Some(row) = short.filter(|(line, _)| !skipped.contains(line)) {
            return Err(self.ragged(row));
        }
        if end < rows {
            table.retain(&(0..rows).map(|row| row < end).collect::<Vec<_>>());
        }
        let mut data = Data::new(table, None);
        if !skipped.is_empty() {
            skipped.sort_unstable();
            let path = self.path().display();
            let word = self.table.line_word;
            let lines = count(skipped.len(), word);
            let which = listed(skipped.iter().map(u64::to_string), 5);
            data.notes.push(format!("{path}: skipped {lines} with no data, such as a title or a total: {which}."));
        }
        Ok(data)
    }

    fn ragged(&self, (line, cells): (u64, usize)) -> Error {
        let problem = format!("has {}, where the table has {}", count(cells, "cell"), self.width());
        let remedy = if cells > self.width() {
            "Put quotes around a cell that holds the separator"
        } else {
            "Give every row a separator for each cell, blank or not"
        };
        let remedy = format!("{remedy}. It was read as {}; see {SEPARATOR} and {SKIP}.", self.table.format);
        Error::at(self.path(), &format!("{} {line}", self.table.line_word), problem, remedy)
    }
}

/// Each column's decimal mark: by the flag, by its own cells, by those of the other columns, or by the separator.
fn marks(body: &[Row], width: usize, medium: Medium, given: Option<Mark>) -> Vec<Option<Mark>> {
    let votes = |column: usize| MarkVotes::of(body.iter().filter_map(|row| row.cells.get(column)?.text()));
    let votes: Vec<MarkVotes> = Vec::from_fn(width, votes);
    let columns_for = |mark| votes.iter().filter(|votes| votes.winner() == Some(mark)).count();
    let common = match (columns_for(Mark::Point), columns_for(Mark::Comma), medium) {
        (points, commas, _) if commas > points => Some(Mark::Comma),
        (1.., ..) | (.., Medium::Text(Separator::Byte(b','))) => Some(Mark::Point),
        _ => None,
    };
    votes.iter().map(|votes| given.or(votes.winner()).or(common)).collect()
}
