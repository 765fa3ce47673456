//! An open file or standard input, unpacked if it is gzipped.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use flate2::bufread::MultiGzDecoder;

use super::format::{FETCH_AGAIN, Format, START_BYTES};
use super::{ReadOptions, limits};
use crate::encode::Data;
use crate::locks::locked;
use crate::{Error, Result};

/// The name that stands for standard input.
pub const STDIN: &str = "-";

type Stream = Box<dyn Read + Send>;

pub struct Input {
    /// For messages.
    pub path: PathBuf,
    pub format: Format,
    /// Its first bytes, which reading gives again.
    pub start: Vec<u8>,
    /// Whether it is refused if it unpacks to far more than its size.
    pub limited: bool,
    body: Stream,
    /// The file itself, if it can be read in any order.
    file: Option<File>,
    packed: Arc<AtomicU64>,
    unpacked: u64,
}

impl Input {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let limited = !options.allow_large;
        if path == Path::new(STDIN) {
            return Self::new("standard input".as_ref(), Box::new(io::stdin()), None, limited);
        }
        let file = File::open(path).map_err(Error::io("open it", path))?;
        let seekable = file.try_clone().ok().filter(|_| path.is_file());
        Self::new(path, Box::new(file), seekable, limited)
    }

    fn new(path: &Path, stream: Stream, mut file: Option<File>, limited: bool) -> Result<Self> {
        let packed = Arc::new(AtomicU64::new(0));
        let (mut start, mut body) = peek(path, Box::new(Counted(stream, packed.clone())))?;
        if start.starts_with(&[0x1f, 0x8b]) {
            file = None;
            (start, body) = peek(path, Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, body))))?;
        }
        Ok(Self { path: path.into(), format: Format::of(&start), start, limited, body, file, packed, unpacked: 0 })
    }

    /// Whether it is neither packed nor a pipe.
    pub fn is_plain_file(&self) -> bool {
        self.file.is_some()
    }

    /// The error for a file that no reader takes.
    pub fn unexpected(&self) -> Error {
        let (what, remedy) = self.format.describe();
        Error::file(&self.path, format!("is {what}"), remedy)
    }

    /// A file that can be read in any order. A stream is copied to a temporary one.
    pub fn into_file(mut self) -> Result<SharedFile> {
        let path = self.path.clone();
        let file = self
            .file
            .take()
            .map_or_else(|| tempfile::tempfile().and_then(|mut copy| io::copy(&mut self, &mut copy).map(|_| copy)), Ok);
        let sized = file.and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = sized.map_err(failure(&path))?;
        Ok(SharedFile { path: path.into(), file: Arc::new(Mutex::new(file)), length, position: 0 })
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        self.unpacked += count as u64;
        if self.limited {
            limits::check_growth(&self.path, self.packed.load(Ordering::Relaxed), self.unpacked)
                .map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

fn peek(path: &Path, mut stream: Stream) -> Result<(Vec<u8>, Stream)> {
    let start = read_up_to(path, &mut stream, START_BYTES as u64)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// Memory follows what a file holds, never what its header claims.
pub fn read_up_to(path: &Path, stream: &mut dyn Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit).read_to_end(&mut bytes).map_err(failure(path))?;
    Ok(bytes)
}

/// For `map_err`: why a file could not be read or unpacked.
pub fn failure(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| match (cause.kind(), cause.downcast::<Error>()) {
        (_, Ok(error)) => error,
        (io::ErrorKind::UnexpectedEof, _) => Error::file(path, "is cut short", FETCH_AGAIN),
        (io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData, Err(cause)) => damaged(path, cause),
        (_, Err(cause)) => Error::io("read it", path)(cause),
    }
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let cause: String = cause
        .to_string()
        .replace("Parquet error: ", "")
        .chars()
        .filter(|letter| !letter.is_control())
        .take(200)
        .collect();
    Error::file(path, format!("is damaged: {cause}"), FETCH_AGAIN)
}

struct Counted(Stream, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

/// A file in which each copy has its own position, so that threads can read it at once.
#[derive(Clone)]
pub struct SharedFile {
    pub path: Arc<Path>,
    file: Arc<Mutex<File>>,
    pub length: u64,
    position: u64,
}

impl SharedFile {
    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = locked(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        file.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A part's rows, a batch at a time. Text and Parquet come in many batches, and other formats in one.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<Data>> + 'a>;

/// Runs a decoder from another crate. Some of them panic on a damaged file, which is the file's fault.
pub fn guarded<T>(path: &Path, decode: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(damaged(path, "its decoder gave up")))
}
