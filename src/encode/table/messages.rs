//! A table's columns and rows as the user names them, in flags and in messages.

use super::{Table, names};
use crate::option::OptionName;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

impl Table {
    /// The columns that an option names.
    pub fn find(&self, option: OptionName<'_>, wanted: &[String]) -> Result<Vec<usize>> {
        let mut found = Vec::new();
        for wanted in wanted {
            let columns = names::find_all(self.names(), wanted);
            found.extend(columns.ok_or_else(|| self.misuse(format!("has no column {} for {option}", quoted(wanted))))?);
        }
        Ok(found)
    }

    /// An error in how the columns were asked for, which lists them.
    pub(crate) fn misuse(&self, problem: String) -> Error {
        Error::Settings(format!("{}: {problem}\n  {}", self.source.display(), self.describe_columns()))
    }

    pub(crate) fn describe_columns(&self) -> String {
        if self.named {
            return format!("Its columns are {}.", listed(self.names().map(quoted), 40));
        }
        let first = (0..self.columns.len()).map(|column| quoted(&self.cell(column, 0).to_string()));
        let count = self.columns.len();
        let first = listed(first, 16);
        format!("It has no header, so its columns are first, last or 1 to {count}. The first row is {first}.")
    }

    /// Such as `lines 3, 8 and 21`.
    pub(crate) fn places(&self, rows: impl ExactSizeIterator<Item = usize>) -> String {
        let plural = if rows.len() == 1 { "" } else { "s" };
        format!("{}{plural} {}", self.line_word, listed(rows.map(|row| self.lines.of(row).to_string()), 5))
    }

    /// The file and a column, to start a message with.
    pub(crate) fn mention(&self, column: usize) -> String {
        format!("{}, {}", self.source.display(), self.column_place(column))
    }

    fn column_place(&self, column: usize) -> String {
        let name = &self.columns[column].name;
        if self.has_name(column) { format!("column {}", quoted(name)) } else { name.clone() }
    }

    /// A column as it is written after a flag.
    pub(crate) fn argument(&self, column: usize) -> String {
        let name = &self.columns[column].name;
        let simple =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if simple { name.clone() } else { (column + 1).to_string() }
    }

    /// An error in a column, or in one of its cells.
    pub(crate) fn fault(
        &self,
        column: usize,
        row: Option<usize>,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Error {
        let line = row.map_or_default(|row| self.places([row].into_iter()) + ", ");
        Error::at(&self.source, &(line + &self.column_place(column)), problem, remedy)
    }
}
