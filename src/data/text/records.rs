//! Splits CSV into records and cells.
//!
//! Beyond RFC 4180 it takes what people really write: any line end, spaces around cells and before quotes, runs of
//! spaces as the separator, and quotes in the middle of a cell.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::pieces::{count_lines, last_line_end};
use crate::data::Separator;
use crate::data::grid::Tile;
use crate::data::limits::MAX_COLUMNS;
use crate::encode::Cell;
use crate::encode::spelling::words;

/// Why a record cannot be read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    OpenQuote,
    TooWide,
}

/// The places of the bytes that may end a cell, in order, and then for ever that of the text's end.
struct Ends {
    /// A bit for each byte.
    masks: Vec<u64>,
    /// The mask in progress, and its bits that are left.
    number: usize,
    left: u64,
    length: usize,
}

impl Ends {
    fn new(bytes: &[u8], separator: Separator) -> Self {
        #[inline(always)]
        fn masks<S: Simd>(simd: S, bytes: &[u8], ends: [u8; 4]) -> Vec<u64> {
            let (mut masks, (runs, rest)) = (vec![0; bytes.len() / 64 + 1], bytes.as_chunks::<64>());
            let last: [u8; 64] = std::array::from_fn(|place| rest.get(place).copied().unwrap_or(b'"'));
            for (mask, run) in masks.iter_mut().zip(runs.iter().chain([&last])) {
                let run = u8x64::from_slice(simd, run);
                *mask = (run.simd_eq(ends[0]) | run.simd_eq(ends[1]) | run.simd_eq(ends[2]) | run.simd_eq(ends[3]))
                    .to_bitmask();
            }
            masks
        }
        let masks = dispatch!(Level::new(), simd => masks(simd, bytes, cell_ends(separator)));
        Self { left: masks[0], masks, number: 0, length: bytes.len() }
    }

    #[inline(always)]
    fn next(&mut self) -> usize {
        while self.left == 0 {
            self.number += 1;
            let Some(&mask) = self.masks.get(self.number) else { return self.length };
            self.left = mask;
        }
        let place = 64 * self.number + self.left.trailing_zeros() as usize;
        self.left &= self.left - 1;
        place
    }

    /// The first at or after a place.
    #[inline]
    fn from(&mut self, place: usize, mut end: usize) -> usize {
        while end < place {
            end = self.next();
        }
        end
    }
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
        Self { text, place: 0, line, separator, ends: Ends::new(text.as_bytes(), separator) }
    }

    pub fn is_done(&self) -> bool {
        self.place >= self.text.len()
    }

    /// Appends the cells of the next record.
    #[inline]
    pub fn read(&mut self, cells: &mut Tile) -> Result<(), Fault> {
        let (bytes, mut start, most) = (self.text.as_bytes(), self.place, cells.len() + MAX_COLUMNS);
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
    #[inline(never)]
    fn untidy(&mut self, start: usize, end: usize, cells: &mut Tile) -> Result<usize, Fault> {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let open = start + bytes[start..end].iter().take_while(|&&byte| is_padding(self.separator, byte)).count();
        if bytes.get(open) != Some(&b'"') {
            // In a run of spaces, no cell stands between two of them.
            if start < end || self.separator != Separator::Spaces {
                cells.push_span(open, end);
            }
            return Ok(end);
        }
        let close = closing_quote(bytes, open).ok_or(Fault::OpenQuote)?;
        let (end, inside) = (self.ends.from(close, end), &text[open + 1..close]);
        let is_simple = !inside.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r'));
        let lines = if is_simple { 0 } else { count_lines(inside.as_bytes()) };
        match words::trim(&text[close + 1..end]) {
            "" if !is_simple && inside.contains('"') => {
                cells.push(Cell::Text(words::trim(inside).replace("\"\"", "\"").into()))
            }
            "" => cells.push_span(open + 1, close),
            // On one line the quotes are part of the text, but over several a stray one has swallowed rows.
            _ if lines == 0 => cells.push_span(open, end),
            _ => return Err(Fault::OpenQuote),
        }
        self.line += lines;
        Ok(end)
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

/// The quote that closes the one at `open`. A doubled one does not.
#[inline]
fn closing_quote(bytes: &[u8], open: usize) -> Option<usize> {
    let mut place = open + 1;
    loop {
        place += bytes[place..].iter().position(|&byte| byte == b'"')?;
        if bytes.get(place + 1) != Some(&b'"') {
            return Some(place);
        }
        place += 2;
    }
}

/// Where the last whole record of some bytes ends.
pub fn last_record_end(bytes: &[u8], separator: Separator) -> Option<usize> {
    let (ends, is_quote) = (cell_ends(separator), |place: usize| bytes.get(place) == Some(&b'"'));
    // Where quotes are many, the next is seldom further than this.
    let next_quote = |from: usize| {
        (from..from + 2).find(|&place| is_quote(place)).or_else(|| Some(from + memchr::memchr(b'"', &bytes[from..])?))
    };
    let (mut unquoted, mut start, mut place) = (Vec::new(), 0, 0);
    while let Some(quote) = next_quote(place) {
        let before = bytes[..quote].iter().rfind(|&&byte| ends.contains(&byte) || !is_padding(separator, byte));
        place = quote + 1;
        if before.is_none_or(|byte| ends.contains(byte)) {
            unquoted.push(start..place);
            place = closing_quote(bytes, quote).map_or(bytes.len(), |close| close + 1);
            start = place;
        }
    }
    unquoted.push(start..bytes.len());
    unquoted.into_iter().rev().find_map(|stretch| Some(stretch.start + last_line_end(&bytes[stretch])?))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const COMMA: Separator = Separator::Byte(b',');

    fn split(text: &str, separator: Separator) -> Result<Vec<(u64, String)>, Fault> {
        let (mut records, mut cells, mut all) = (Records::new(text, 1, separator), Tile::new(text), Vec::new());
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
            let (first, second) = (split(&text[..end], separator).unwrap(), split(&text[end..], separator).unwrap());
            let second = second.into_iter().map(|(line, cells)| (line + count_lines(&text.as_bytes()[..end]), cells));
            assert_eq!(first.into_iter().chain(second).collect::<Vec<_>>(), want, "{text:?}");
        }
    }
}
