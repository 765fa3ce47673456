//! Tells a file's format from its first bytes. Names say too little: browsers unpack files and keep their names.

use crate::option::ENCODING;

pub const FETCH_AGAIN: &str = "Download or copy it again.";
/// How many bytes tell a format.
pub const START_BYTES: usize = 1024;
const FORMATS: &str = "perc reads CSV, Parquet, xlsx, LIBSVM, NumPy, IDX, PNG, JPEG and BMP files.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Idx,
    Npy,
    /// A workbook or a NumPy archive.
    Zip,
    Parquet,
    Image,
    Text,
    /// Text that can be read only with `--encoding`.
    UnmarkedUtf16,
    /// What it is instead, and what to do about it.
    Foreign(&'static str, &'static str),
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let start = &bytes[..bytes.len().min(START_BYTES)];
        let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        let starts = |words: &[&str]| {
            words.iter().any(|word| text.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word.as_bytes())))
        };
        match start {
            [0, 0, 0x08 | 0x09 | 0x0b..=0x0e, 1..=u8::MAX, ..] => Self::Idx,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [b'P', b'A', b'R', b'1', 0..0x20, ..] => Self::Parquet,
            // A header may start with BM too, but has no zeros.
            [0x89, b'P', b'N', b'G', ..]
            | [0xff, 0xd8, 0xff, ..]
            | [b'B', b'M', _, _, _, _, _, _, _, _, _, _, _, 0, ..] => Self::Image,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Self::Text,
            [] => Self::Foreign("empty", FETCH_AGAIN),
            [0] | [0, 0] | [0, 0, _] => Self::Foreign("a few bytes", FETCH_AGAIN),
            [0x1f, 0x8b, ..] => Self::Foreign("a gzip file inside a gzip file", "Unpack it once with gunzip."),
            [b'B', b'Z', b'h', _, b'1', b'A', ..] | [0xfd, b'7', b'z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                Self::Foreign("packed with bzip2, xz or zstd", "Unpack it, or pipe it in and give - as the data.")
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                Self::Foreign("an old or locked Excel workbook", "Save it as xlsx or CSV, with no password.")
            }
            [1..=4, 8..=14, 0, 0, ..] => {
                Self::Foreign("a little-endian IDX file", "Write its header and values big-endian, as IDX requires.")
            }
            [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => {
                Self::Foreign("a model, not data", "Give the model first, and then the data.")
            }
            [1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, 0, ..] | [0, 1..=0x7f, 0, 1..=0x7f, 0, 1..=0x7f, ..] => {
                Self::UnmarkedUtf16
            }
            _ if start.get(257..262) == Some(b"ustar") => {
                Self::Foreign("a tar archive", "Unpack it, and give the folder.")
            }
            _ if starts(&["gif8", "ii*\0", "mm\0*"])
                || start.get(8..12) == Some(b"WEBP")
                || start.get(4..8) == Some(b"ftyp") =>
            {
                Self::Foreign("an image in another format", "Convert it to PNG, JPEG or BMP.")
            }
            _ if starts(&[
                "<!", "<?xml", "<html", "<head>", "<body", "<error", "<title", "<script", "<h1", "<meta",
            ]) =>
            {
                Self::Foreign(
                    "a web page",
                    "The download failed and the site's answer was saved. Fetch the file from a direct link.",
                )
            }
            _ if start
                .split(|&byte| byte == b'\n')
                .any(|line| line.get(..10).is_some_and(|word| word.eq_ignore_ascii_case(b"@relation "))) =>
            {
                Self::Foreign("an ARFF file", "Convert it to CSV, as Weka and OpenML can.")
            }
            _ if starts(&["version https://git-lfs"]) => {
                Self::Foreign("a Git LFS pointer", "Run `git lfs pull` to get the file.")
            }
            _ if starts(&["{\"", "{\n", "{\r", "[{", "[\n", "[\r", "[["]) => {
                Self::Foreign("JSON", "Convert it to CSV or Parquet.")
            }
            // Exports pad text with zeros now and then, but use no other control characters.
            _ if start.starts_with(&[0]) || start.iter().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count() > 2 => {
                Self::Foreign("of an unknown format", FORMATS)
            }
            _ => Self::Text,
        }
    }

    /// What a file of this format is, and what to do with it where an array of numbers was expected.
    pub fn describe(self) -> (&'static str, String) {
        let remedy = "Give it by itself, under another name, or fetch the right file.";
        let (what, remedy) = match self {
            Self::Idx => ("an IDX file", remedy),
            Self::Npy => ("a NumPy file", remedy),
            Self::Zip => ("a zip archive", "Unpack it, and give the folder."),
            Self::Parquet => ("a Parquet file", remedy),
            Self::Image => ("an image", remedy),
            Self::Text => ("text", remedy),
            Self::UnmarkedUtf16 => {
                return (
                    "UTF-16 text without a byte-order mark",
                    format!("Pass {} or {}.", ENCODING.with("utf-16le"), ENCODING.with("utf-16be")),
                );
            }
            Self::Foreign(what, remedy) => (what, remedy),
        };
        (what, remedy.into())
    }
}
