//! What one cell's text can mean, in the ways that people and their programs spell it.

#[cfg(feature = "train")]
pub mod bulk;
pub mod date;
mod mark;
pub mod number;
pub mod plain;
pub mod units;
pub mod words;

pub use date::DateOrder;
pub use mark::Mark;

/// Whether a text is a number, a date or a time in some spelling, as a column's name seldom is.
pub fn is_value(text: &str) -> bool {
    number::amount(text, Mark::Point).is_some() || date::is_date(text) || date::time(text).is_some()
}
