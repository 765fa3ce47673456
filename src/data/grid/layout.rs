//! What is known of a file's table once its head has been read.

use crate::data::Separator;
use crate::encode::{Cell, Mark, Table};

/// What the rows are written on.
#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Text(Separator),
    /// Its rows may end early.
    Sheet,
}

/// How a column's texts are read.
#[derive(Clone, Copy)]
pub struct Spelling {
    pub(super) mark: Option<Mark>,
    /// Whether numbers keep their spelling, as `1.10` and `1E3` must among names.
    pub(super) verbatim: bool,
    /// Whether a cell such as `3.10` stays text.
    pub(super) has_versions: bool,
}

/// What the first rows of a file say about all of it.
pub struct Layout {
    pub(super) medium: Medium,
    /// The columns, with no rows.
    pub(super) table: Table,
    pub(super) spellings: Vec<Spelling>,
    /// The header's cells, if no row of data could equal them.
    pub(super) header: Vec<Cell<'static>>,
    pub(super) first_line: u64,
    /// Whether each row gets an answer, so that empty ones between the others count.
    pub(super) is_answered: bool,
    /// The categories that a model knows.
    pub(super) categories: Vec<String>,
    /// The lines above the data that are neither header nor empty.
    pub(super) preamble: Vec<u64>,
}
