//! Splits CSV into records and cells.
//!
//! Beyond RFC 4180 it takes what people really write: any line end, spaces around cells and before quotes, runs of
//! spaces as the separator, and quotes in the middle of a cell.

use std::path::Path;

use super::ends::Ends;
use super::pieces::{count_lines, last_line_end};
use crate::Error;
use crate::data::Separator;
use crate::data::grid::{HEAD_ROWS, Row, Tile};
use crate::data::limits::{self, MAX_COLUMNS};
use crate::encode::Cell;
use crate::encode::spelling::words;

/// Fewer separators than this may fall evenly on the lines of a quoted text by chance.
const FEWEST_SWALLOWED: usize = 8;

/// Why a record cannot be read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    OpenQuote,
    TooWide,
}

impl Fault {
    pub fn explain(self, path: &Path, line: u64) -> Error {
        let remedy = "Close it, or write it twice inside a quoted cell.";
        match self {
            Self::OpenQuote => Error::at(
                path,
                &format!("line {line}"),
                "a quote opens here and is never closed in its own row",
                remedy,
            ),
            Self::TooWide => limits::too_wide(path),
        }
    }
}

/// The first rows that are not empty, up to a fault and its line.
pub fn first_rows(text: &str, line: u64, separator: Separator) -> (Vec<Row<'_>>, Option<(u64, Fault)>) {
    let mut records = Records::new(text, line, separator);
    let mut tile = Tile::new(text);
    let mut rows = Vec::new();
    while !records.is_done() && rows.len() < HEAD_ROWS && tile.len() < 4 * MAX_COLUMNS {
        let line = records.line;
        let start = tile.len();
        if let Err(fault) = records.read(&mut tile) {
            return (rows, Some((records.line, fault)));
        }
        rows.extend(Some(Row { line, cells: tile.cells(start).collect() }).filter(|row| row.filled() > 0));
    }
    (rows, None)
}

pub struct Records<'a> {
    text: &'a str,
    place: usize,
    /// The line of the next record.
    pub line: u64,
    separator: Separator,
    ends: Ends,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, line: u64, separator: Separator) -> Self {
        Self { text, place: 0, line, separator, ends: Ends::new(text.as_bytes(), cell_ends(separator)) }
    }

    pub fn is_done(&self) -> bool {
        self.place >= self.text.len()
    }

    /// Appends the cells of the next record.
    #[inline]
    pub fn read(&mut self, cells: &mut Tile) -> Result<(), Fault> {
        let bytes = self.text.as_bytes();
        let mut start = self.place;
        let most = cells.len() + MAX_COLUMNS;
        loop {
            let mut end = self.ends.next();
            // Spaces and the quote come before all else that shows.
            if bytes.get(start).is_some_and(|&first| first > b'"') {
                cells.push_span(start, end);
            } else {
                end = self.untidy(start, end, cells)?;
            }
            start = end + 1;
            if matches!(bytes.get(end), None | Some(b'\n' | b'\r')) {
                self.place = if bytes[end..].starts_with(b"\r\n") { self.ends.next() + 1 } else { start };
                self.line += 1;
                return Ok(());
            }
            if cells.len() > most {
                return Err(Fault::TooWide);
            }
        }
    }

    /// Appends a cell that may be empty, padded or quoted, and returns where it really ends.
    #[inline]
    fn untidy(&mut self, start: usize, end: usize, cells: &mut Tile) -> Result<usize, Fault> {
        let text = self.text;
        let bytes = self.text.as_bytes();
        let open = start + bytes[start..end].iter().take_while(|&&byte| is_padding(self.separator, byte)).count();
        if bytes.get(open) != Some(&b'"') {
            // In a run of spaces, no cell stands between two of them.
            if start < end || self.separator != Separator::Spaces {
                cells.push_span(open, end);
            }
            return Ok(end);
        }
        let (close, has_doubled) = closing_quote(bytes, open).ok_or(Fault::OpenQuote)?;
        let inside = &text[open + 1..close];
        let mut end = end;
        let mut has_lines = false;
        while end < close {
            has_lines |= matches!(bytes[end], b'\n' | b'\r');
            end = self.ends.next();
        }
        let lines = if has_lines { count_lines(inside.as_bytes()) } else { 0 };
        match words::trim(&text[close + 1..end]) {
            "" if lines > 1 && self.are_rows(inside) => return Err(Fault::OpenQuote),
            // This is how pandas writes a missing value that is alone on its line.
            "" if inside.is_empty() && self.separator == Separator::None => cells.push(Cell::Number(f64::NAN)),
            "" if has_doubled => cells.push(Cell::Text(words::trim(inside).replace("\"\"", "\"").into())),
            "" => cells.push_span(open + 1, close),
            // On one line the quotes are part of the text, but over several a stray one has swallowed rows.
            _ if lines == 0 => cells.push_span(open, end),
            _ => return Err(Fault::OpenQuote),
        }
        self.line += lines;
        Ok(end)
    }

    /// Whether the lines between two quotes have just the separators of rows, so that the quotes are strays.
    fn are_rows(&self, inside: &str) -> bool {
        let Separator::Byte(separator) = self.separator else { return false };
        let counts: Vec<usize> =
            inside.lines().map(|line| line.bytes().filter(|&byte| byte == separator).count()).collect();
        let [first, middle @ .., last] = &counts[..] else { return false };
        middle.iter().all(|&count| count == first + last) && counts.iter().sum::<usize>() >= FEWEST_SWALLOWED
    }
}

/// The bytes that end a cell, some perhaps twice.
fn cell_ends(separator: Separator) -> [u8; 4] {
    match separator {
        Separator::Byte(byte) => [b'\n', b'\r', byte, byte],
        Separator::Spaces => *b"\n\r \t",
        Separator::None => *b"\n\r\n\r",
    }
}

#[inline]
fn is_padding(separator: Separator, byte: u8) -> bool {
    byte == b' ' || (byte == b'\t' && separator != Separator::Byte(byte))
}

/// The quote that closes the one at `open`, and whether there are doubled ones between them.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<(usize, bool)> {
    let mut from = open + 1;
    loop {
        let place = next_quote(bytes, from)?;
        if bytes.get(place + 1) != Some(&b'"') {
            return Some((place, from > open + 1));
        }
        from = place + 2;
    }
}

#[inline]
fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    // Where every cell is quoted the next quote is near, and a call to `memchr` would cost more than the search.
    const ONES: u128 = u128::from_le_bytes([1; 16]);
    let others =
        bytes[from..].first_chunk().map_or(u128::MAX, |&near| u128::from_le_bytes(near) ^ (ONES * u128::from(b'"')));
    match others.wrapping_sub(ONES) & !others & (ONES << 7) {
        0 => memchr::memchr(b'"', &bytes[from..]).map(|offset| from + offset),
        zeros => Some(from + zeros.trailing_zeros() as usize / 8),
    }
}

/// Where the last whole record of some bytes ends.
pub fn last_record_end(bytes: &[u8], separator: Separator) -> Option<usize> {
    let ends = cell_ends(separator);
    let starts_cell = |quote: usize| {
        let before = bytes[..quote].iter().rfind(|&&byte| ends.contains(&byte) || !is_padding(separator, byte));
        before.is_none_or(|byte| ends.contains(byte))
    };
    // `from` is outside all quotes.
    let search = |from: usize| {
        let mut unquoted = Vec::new();
        let mut start = from;
        let mut place = from;
        while let Some(quote) = next_quote(bytes, place) {
            place = quote + 1;
            if starts_cell(quote) {
                unquoted.push(start..place);
                place = closing_quote(bytes, quote).map_or(bytes.len(), |(close, _)| close + 1);
                start = place;
            }
        }
        unquoted.push(start..bytes.len());
        unquoted.into_iter().rev().find_map(|stretch| Some(stretch.start + last_line_end(&bytes[stretch])?))
    };
    // No quote is open after a lone one that starts no cell, so nearly all that is before it can go unread.
    let is_last = |&quote: &usize| {
        !starts_cell(quote) && bytes[quote - 1] != b'"' && bytes.get(quote + 1).is_some_and(|&next| next != b'"')
    };
    let early = bytes.len() - bytes.len() / 32;
    match memchr::memrchr(b'"', &bytes[..early]) {
        None => search(early),
        Some(last) => memchr::memrchr_iter(b'"', &bytes[..=last]).find(is_last).and_then(|quote| search(quote + 1)),
    }
    .or_else(|| search(0))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const COMMA: Separator = Separator::Byte(b',');

    fn split(text: &str, separator: Separator) -> Result<Vec<(u64, String)>, Fault> {
        let mut records = Records::new(text, 1, separator);
        let mut cells = Tile::new(text);
        let mut all = Vec::new();
        while !records.is_done() {
            let line = records.line;
            records.read(&mut cells)?;
            all.push((line, cells.cells(0).map(|cell| cell.to_string()).collect::<Vec<_>>().join("|")));
            cells.resize(0);
        }
        Ok(all)
    }

    #[test]
    fn cells_lose_their_quotes_and_padding() {
        let records = split("a, \"b, \"\"c\"\"\" ,\r\n\"x\ny\",5\" pipe\r\"so\" said,z", COMMA).unwrap();
        assert_eq!(records, [(1, "a|b, \"c\"|".into()), (2, "x\ny|5\" pipe".into()), (4, "\"so\" said|z".into())]);
        assert_eq!(split("  1 \t2  \"a b\" \n", Separator::Spaces).unwrap(), [(1, "1|2|a b".into())]);
    }

    #[test]
    fn a_stray_quote_never_swallows_rows() {
        for text in ["\"a,1\nb,2\n", "\"a,1\n\"b\",2\n"] {
            assert_eq!(split(text, COMMA), Err(Fault::OpenQuote));
        }
    }

    #[test]
    fn cutting_anywhere_changes_no_record() {
        let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..20_000 {
            let text: String = (0..24)
                .map(|_| ["a", "é", ",", ",", "\"", " ", "\t", "\n", "\r"].choose(&mut random).copied().unwrap())
                .collect();
            let separator =
                *[COMMA, Separator::Byte(b'\t'), Separator::Spaces, Separator::None].choose(&mut random).unwrap();
            let (Ok(want), Some(end)) =
                (split(&text, separator), last_record_end(&text.as_bytes()[..random.random_range(0..24)], separator))
            else {
                continue;
            };
            let first = split(&text[..end], separator).unwrap();
            let second = split(&text[end..], separator).unwrap();
            let second = second.into_iter().map(|(line, cells)| (line + count_lines(&text.as_bytes()[..end]), cells));
            assert_eq!(first.into_iter().chain(second).collect::<Vec<_>>(), want, "{text:?}");
        }
    }
}
