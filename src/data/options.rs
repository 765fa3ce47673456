//! What the user may say about a file's format. Whatever is left out is inferred.

use std::fmt;
use std::str::FromStr;

use crate::encode::{Hints, Mark};
use crate::option::fields::options;

options! {
    /// The flags for reading files, which `docs/data.md` explains.
    #[derive(Clone, Debug, Default, PartialEq)]
    pub struct ReadOptions {
        /// What stands between the cells of a line.
        pub separator: Option<Separator>,
        /// The decimal mark.
        pub decimal: Option<Mark>,
        /// Whether the first row names the columns.
        pub header: Option<bool>,
        /// How many lines stand above the table.
        pub skip: Option<u64>,
        /// The text's encoding.
        pub encoding: Option<Encoding>,
        /// A workbook's sheet, by name or by position from 1.
        pub sheet: Option<String>,
        /// Lifts the limit on how far a file may grow in memory.
        pub allow_large: bool,
    }
}

/// One reading of a file.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub options: &'a ReadOptions,
    pub hints: &'a Hints,
    /// Whether all rows will be kept, and not only a batch at a time.
    pub whole: bool,
}

/// What stands between the cells of a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Separator {
    /// This character.
    Byte(u8),
    /// A run of spaces and tabs.
    Spaces,
    /// Each line is one cell.
    None,
}

const SEPARATORS: [(&str, Separator); 6] = [
    ("tab", Separator::Byte(b'\t')),
    ("semicolon", Separator::Byte(b';')),
    ("bar", Separator::Byte(b'|')),
    ("comma", Separator::Byte(b',')),
    ("spaces", Separator::Spaces),
    ("none", Separator::None),
];

impl Separator {
    /// Those that are tried, in the order in which a tie is settled: a comma may be a number's own.
    pub(super) fn usual() -> impl Iterator<Item = Self> {
        SEPARATORS.into_iter().map(|(_, separator)| separator).filter(|&separator| separator != Self::None)
    }
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.to_lowercase().as_str(), text.as_bytes()) {
            (" " | "space", _) => Ok(Self::Spaces),
            ("\\t", _) => Ok(Self::Byte(b'\t')),
            (_, &[byte]) if !b"\"\r\n".contains(&byte) => Ok(Self::Byte(byte)),
            (name, _) => (SEPARATORS.iter().find(|(known, _)| *known == name).map(|&(_, separator)| separator))
                .ok_or("expected one character, or comma, semicolon, tab, bar, spaces or none"),
        }
    }
}

impl fmt::Display for Separator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, SEPARATORS.iter().find(|(_, separator)| separator == self)) {
            (&Self::Byte(byte), None) => write!(formatter, "{:?}", char::from(byte)),
            (_, known) => formatter.write_str(known.map_or("", |(name, _)| name)),
        }
    }
}

/// A text encoding, by any of its names in the WHATWG standard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let encoding = encoding_rs::Encoding::for_label_no_replacement(text.as_bytes());
        encoding.map(Self).ok_or("expected a name such as utf-8, windows-1252, utf-16le or shift_jis")
    }
}
