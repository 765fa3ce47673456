//! Every way in which the library can fail.
//!
//! A message says what is wrong on its first line, and what to do about it on an indented second one.

use std::path::{Path, PathBuf};

use crate::option::DEVICE;

/// A failure, worded for the person who ran the job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message shows what each field is")]
pub enum Error {
    /// The operating system refused to read or write a file.
    #[error("{}: cannot {action}: {cause}", path.display())]
    Io { path: PathBuf, action: &'static str, cause: std::io::Error },

    /// A file or folder does not hold what it should.
    /// `place` is empty, or a line or a column after a comma.
    #[error("{}{place}: {problem}\n  {remedy}", path.display())]
    File { path: PathBuf, place: String, problem: String, remedy: String },

    /// Settings that contradict each other or lie outside their range.
    #[error("{0}")]
    Settings(String),

    /// No source gave an intact copy of a built-in data set.
    #[error("cannot download {file}: {causes}\n  {remedy}")]
    Download { file: String, causes: String, remedy: String },

    /// The GPU that was asked for is missing, or is too small for the job.
    #[error("{problem}\n  {remedy}")]
    Gpu { problem: String, remedy: String },

    /// A GPU or its driver has failed, and nothing more that it gives can be trusted.
    #[error("{}\n  Pass {}, or try a newer driver.", .0, DEVICE.with("cpu"))]
    Fault(String),

    /// The job would take more memory than this computer has.
    #[error("{problem}\n  {remedy}")]
    Memory { problem: String, remedy: String },

    /// Training blew up.
    #[error("training diverged by step {step}: {symptom}\n  {remedy}")]
    Diverged { step: u64, symptom: String, remedy: String },

    /// The observer asked to stop.
    #[error("interrupted")]
    Cancelled,
}

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn file(path: &Path, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::File { path: path.into(), place: String::new(), problem: problem.into(), remedy: remedy.into() }
    }

    pub(crate) fn at(path: &Path, place: &str, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::File { path: path.into(), place: format!(", {place}"), problem: problem.into(), remedy: remedy.into() }
    }

    pub(crate) fn gpu(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Gpu { problem: problem.into(), remedy: remedy.into() }
    }

    /// Its first line, which is the problem without the remedy.
    pub(crate) fn problem(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().into()
    }

    /// Whether another device might not have met it.
    pub(crate) fn is_of_a_gpu(&self) -> bool {
        matches!(self, Self::Gpu { .. } | Self::Fault(_))
    }

    /// For `map_err`: names the file and the action that an I/O error belongs to.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), action, cause }
    }
}

/// Fails with [`Error::Settings`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Settings(format!($($message)+)));
        }
    };
}
pub(crate) use require;
