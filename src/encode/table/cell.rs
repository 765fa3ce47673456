//! One cell of a table.

use std::borrow::Cow;

use crate::encode::spelling::number;

/// A cell, as far as its format tells.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Blank,
    Number(f64),
    Text(Cow<'a, str>),
}

impl Cell<'_> {
    pub(crate) fn to_static(&self) -> Cell<'static> {
        match self {
            Self::Blank => Cell::Blank,
            Self::Number(number) => Cell::Number(*number),
            Self::Text(text) => Cell::Text(text.to_string().into()),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Blank => Ok(()),
            Self::Number(number) => formatter.write_str(&number::written(*number)),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}
