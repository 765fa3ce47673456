//! Splits CSV into records and cells.
//!
//! Beyond RFC 4180 it takes what people really write: any line end, spaces around cells and before quotes, runs of
//! spaces as the separator, and quotes in the middle of a cell.

use std::borrow::Cow;

use super::pieces::{count_lines, last_line_end};
use crate::data::Separator;
use crate::data::limits::MAX_COLUMNS;
use crate::encode::spelling::words;

/// Why a record cannot be read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    OpenQuote,
    TooWide,
}

pub struct Records<'a> {
    text: &'a str,
    place: usize,
    /// The line of the next record.
    pub line: u64,
    separator: Separator,
    /// Whether each byte ends a cell.
    ends: [bool; 256],
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, line: u64, separator: Separator) -> Self {
        Self { text, place: 0, line, separator, ends: std::array::from_fn(|byte| ends_cell(separator, byte as u8)) }
    }

    pub fn is_done(&self) -> bool {
        self.place == self.text.len()
    }

    /// Replaces `cells` with those of the next record.
    pub fn read(&mut self, cells: &mut Vec<Cow<'a, str>>) -> Result<(), Fault> {
        let bytes = self.text.as_bytes();
        cells.clear();
        loop {
            self.skip_padding();
            let start = self.place;
            let cell = if bytes.get(start) == Some(&b'"') { self.quoted()? } else { self.bare(start).into() };
            let end = bytes.get(self.place).copied().unwrap_or(b'\n');
            // Spaces at the end of a line are no separator.
            if self.place > start || self.separator != Separator::Spaces {
                cells.push(cell);
            }
            self.place = bytes.len().min(self.place + 1);
            if end == b'\n' || end == b'\r' {
                self.place += usize::from(end == b'\r' && bytes.get(self.place) == Some(&b'\n'));
                self.line += 1;
                return Ok(());
            }
            if cells.len() > MAX_COLUMNS {
                return Err(Fault::TooWide);
            }
        }
    }

    #[inline]
    fn skip_padding(&mut self) {
        while self.text.as_bytes().get(self.place).is_some_and(|&byte| is_padding(self.separator, byte)) {
            self.place += 1;
        }
    }

    /// The text from `start` to the next end of a cell.
    #[inline]
    fn bare(&mut self, start: usize) -> &'a str {
        let rest = &self.text.as_bytes()[self.place..];
        self.place += rest.iter().position(|&byte| self.ends[usize::from(byte)]).unwrap_or(rest.len());
        trim(&self.text[start..self.place])
    }

    fn quoted(&mut self) -> Result<Cow<'a, str>, Fault> {
        let (start, bytes) = (self.place, self.text.as_bytes());
        let close = closing_quote(bytes, start).ok_or(Fault::OpenQuote)?;
        let inside = trim(&self.text[start + 1..close]);
        let is_simple = !bytes[start + 1..close].iter().any(|byte| matches!(byte, b'"' | b'\n' | b'\r'));
        let lines = if is_simple { 0 } else { count_lines(&bytes[start..close]) };
        self.place = close + 1;
        if !self.bare(close + 1).is_empty() {
            // On one line the quotes are part of the text, but over several a stray one has swallowed rows.
            return if lines == 0 { Ok(trim(&self.text[start..self.place]).into()) } else { Err(Fault::OpenQuote) };
        }
        self.line += lines;
        Ok(if is_simple { inside.into() } else { inside.replace("\"\"", "\"").into() })
    }
}

#[inline]
fn trim(text: &str) -> &str {
    let is_visible = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_visible(text.as_bytes().first()) && is_visible(text.as_bytes().last()) { text } else { words::trim(text) }
}

fn ends_cell(separator: Separator, byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
        || separator == Separator::Byte(byte)
        || (separator == Separator::Spaces && is_padding(separator, byte))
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
    // The end of the last record so far lies in the last stretch without quotes that has a line end.
    let (mut outside, mut place, mut stretches) = (0, 0, Vec::new());
    while let Some(offset) = if bytes.get(place + 1) == Some(&b'"') && bytes[place] != b'"' {
        Some(1)
    } else {
        memchr::memchr(b'"', &bytes[place..])
    } {
        let quote = place + offset;
        let before = bytes[..quote].iter().rfind(|&&byte| ends_cell(separator, byte) || !is_padding(separator, byte));
        place = quote + 1;
        if before.is_none_or(|&byte| ends_cell(separator, byte)) {
            stretches.push(outside..quote + 1);
            place = closing_quote(bytes, quote).map_or(bytes.len(), |close| close + 1);
            outside = place;
        }
    }
    stretches.push(outside..bytes.len());
    stretches.into_iter().rev().find_map(|stretch| Some(stretch.start + last_line_end(&bytes[stretch])?))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const COMMA: Separator = Separator::Byte(b',');

    fn split(text: &str, separator: Separator) -> Result<Vec<(u64, String)>, Fault> {
        let (mut records, mut cells, mut all) = (Records::new(text, 1, separator), Vec::new(), Vec::new());
        while !records.is_done() {
            let line = records.line;
            records.read(&mut cells)?;
            all.push((line, cells.join("|")));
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
