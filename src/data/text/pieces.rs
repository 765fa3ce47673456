//! Cuts a text file into pieces of whole records, which all cores then parse.

use std::borrow::Cow;
use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use rayon::prelude::*;

use crate::data::input::{Input, failure};
use crate::data::limits::MAX_LINE_BYTES;
use crate::data::options::Request;
use crate::option::ENCODING;
use crate::{Error, Result};

/// How much of a file shows its layout, and how much of it that is not ASCII shows its encoding.
const HEAD_BYTES: usize = 1 << 16;
const HEAD_LINES: u64 = 8;
const ENCODING_BYTES: usize = 1 << 12;
/// A batch has so many pieces for each thread: few where it is all that is held, and else enough to keep all busy.
const STREAMED_PIECES: usize = 4;
const WHOLE_PIECES: usize = 24;
/// The most bytes of a batch, unless its lines are very long.
const BATCH_BYTES: usize = 64 << 20;

/// However long they are, a piece should have this many lines to make columns of.
pub const FEWEST_LINES: usize = 16;

/// Whole records, not yet decoded.
pub struct Piece {
    bytes: Vec<u8>,
    /// The number of its first line, and how many line ends it has.
    pub line: u64,
    pub lines: u64,
    encoding: &'static Encoding,
}

impl Piece {
    pub fn text(&self, path: &Path) -> Result<Cow<'_, str>> {
        let decode = |bytes| self.encoding.decode_without_bom_handling_and_without_replacement(bytes);
        decode(&self.bytes).ok_or_else(|| {
            let good = self.bytes.split(|&byte| byte == b'\n').take_while(|line| decode(line).is_some()).count();
            let problem = format!("is not valid {}, as the lines before it are", self.encoding.name());
            Error::at(
                path,
                &format!("line {}", self.line + good as u64),
                problem,
                format!("Save all of it in one encoding, or pass {ENCODING}."),
            )
        })
    }
}

pub struct Pieces {
    pub path: PathBuf,
    reader: Box<dyn Read + Send>,
    /// What has been read and not yet given out, and the number of its first line.
    rest: Vec<u8>,
    line: u64,
    ended: bool,
    batch_pieces: usize,
    /// It is open for as long as the text is ASCII.
    encoding: Option<&'static Encoding>,
}

impl Pieces {
    pub fn new(input: Input, Request { options, whole, .. }: Request) -> Result<Self> {
        let path = input.path.clone();
        let given = options.encoding.map(|encoding| encoding.0);
        let reader = DecodeReaderBytesBuilder::new()
            .encoding(given)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input);
        let mut pieces = Self {
            path,
            reader: Box::new(reader),
            rest: Vec::new(),
            line: 1,
            ended: false,
            batch_pieces: rayon::current_num_threads() * if whole { WHOLE_PIECES } else { STREAMED_PIECES },
            encoding: given.map(|_| UTF_8),
        };
        while pieces.line <= options.skip.unwrap_or(0) && pieces.next(HEAD_BYTES, first_line_end)?.is_some() {}
        Ok(pieces)
    }

    /// The first lines, which stay to be read.
    pub fn head(&mut self) -> Result<Piece> {
        let mut size = HEAD_BYTES;
        while self.fill(size).map(|()| !self.ended && size <= MAX_LINE_BYTES && count_lines(&self.rest) < HEAD_LINES)? {
            size *= 2;
        }
        let end = if self.ended { self.rest.len() } else { last_line_end(&self.rest).unwrap_or(0) };
        if self.rest.len() - end > MAX_LINE_BYTES {
            return Err(self.too_long(self.line + count_lines(&self.rest)));
        }
        Ok(self.piece(self.rest[..end].into()))
    }

    /// A note if the encoding had to be told from the text, and is an unusual one.
    pub fn doubt(&self) -> Option<String> {
        let name = self.encoding().filter(|&name| name != WINDOWS_1252.name())?;
        Some(format!("{}: its text seems to be in {name}. {ENCODING} overrules.", self.path.display()))
    }

    pub fn encoding(&self) -> Option<&'static str> {
        self.encoding.filter(|&encoding| encoding != UTF_8).map(Encoding::name)
    }

    /// Batches of what `parse` makes of pieces of about `size` bytes, each with whether it is the last.
    ///
    /// `cut` finds the end of the last whole record in some bytes. A batch is read while the one before is parsed.
    pub fn batches<T: Send>(
        mut self,
        size: usize,
        cut: impl Fn(&[u8]) -> Option<usize> + Sync,
        parse: impl Fn(&Piece) -> Result<T> + Sync,
    ) -> impl Iterator<Item = Result<(Vec<T>, bool)>> {
        let mut ahead = Some(self.batch(size, &cut));
        std::iter::from_fn(move || {
            Some(ahead.take()?.and_then(|pieces| {
                let (next, parsed) = rayon::join(
                    || self.batch(size, &cut),
                    || pieces.into_par_iter().with_max_len(1).map(|piece| parse(&piece)).collect::<Vec<_>>(),
                );
                let parsed = parsed.into_iter().collect::<Result<_>>()?;
                ahead = Some(next).filter(|next| !next.as_ref().is_ok_and(Vec::is_empty));
                Ok((parsed, ahead.is_none()))
            }))
        })
    }

    fn batch(&mut self, size: usize, cut: impl Fn(&[u8]) -> Option<usize>) -> Result<Vec<Piece>> {
        let count = (BATCH_BYTES / size).clamp(2, self.batch_pieces);
        std::iter::from_fn(|| self.next(size, &cut).transpose()).take(count).collect()
    }

    fn next(&mut self, mut size: usize, cut: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<Piece>> {
        let end = loop {
            self.fill(size)?;
            match cut(&self.rest) {
                Some(end) => break end,
                None if self.ended => break self.rest.len(),
                None if self.rest.len() >= MAX_LINE_BYTES => return Err(self.too_long(self.line)),
                None => size = 2 * self.rest.len(),
            }
        };
        let rest = self.rest.split_off(end);
        let bytes = std::mem::replace(&mut self.rest, rest);
        let piece = self.piece(bytes);
        self.line += piece.lines;
        Ok((end > 0).then_some(piece))
    }

    fn fill(&mut self, size: usize) -> Result<()> {
        let wanted = if self.ended { 0 } else { size.saturating_sub(self.rest.len()) };
        self.rest.reserve_exact(wanted);
        let count = (&mut self.reader).take(wanted as u64).read_to_end(&mut self.rest).map_err(failure(&self.path))?;
        self.ended |= count < wanted;
        Ok(())
    }

    fn piece(&mut self, bytes: Vec<u8>) -> Piece {
        if self.encoding.is_none() && !bytes.is_ascii() {
            let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.is_ascii());
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let start = |line: &[u8]| Encoding::ascii_valid_up_to(line).saturating_sub(16);
            detector.feed(
                &lines.flat_map(|line| &line[start(line)..]).take(ENCODING_BYTES).copied().collect::<Vec<u8>>(),
                false,
            );
            // A Western domain makes Windows-1252 win wherever the evidence is thin.
            self.encoding = Some(detector.guess(Some(b"uk"), Utf8Detection::Allow));
        }
        Piece { lines: count_lines(&bytes), bytes, line: self.line, encoding: self.encoding.unwrap_or(UTF_8) }
    }

    fn too_long(&self, line: u64) -> Error {
        let problem = format!(
            "is longer than {} MiB, which is the limit, or opens a quote that is never closed",
            MAX_LINE_BYTES >> 20
        );
        Error::at(
            &self.path,
            &format!("line {line}"),
            problem,
            "Check that the file is a table with a row on each line.",
        )
    }
}

/// The usual length of a line.
pub fn line_bytes(head: &str) -> usize {
    head.len() / count_lines(head.as_bytes()).max(1) as usize + 1
}

/// Counts line ends of all three kinds.
pub fn count_lines(bytes: &[u8]) -> u64 {
    let bare_returns = memchr::memchr_iter(b'\r', bytes).filter(|place| bytes.get(place + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + bare_returns.count()) as u64
}

/// A return at the very end may be half of a line end.
pub fn last_line_end(bytes: &[u8]) -> Option<usize> {
    memchr::memrchr2(b'\n', b'\r', bytes.strip_suffix(b"\r").unwrap_or(bytes)).map(|place| place + 1)
}

fn first_line_end(bytes: &[u8]) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', bytes).map(|place| place + if bytes[place..].starts_with(b"\r\n") { 2 } else { 1 })
}
