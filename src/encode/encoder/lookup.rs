//! Finds a category or a class by any of its spellings.
//!
//! A search spells into a `scratch` text of the caller's, and allocates only if that has to grow.

use foldhash::HashMap;

use super::reading::{Missing, UNREADABLE};
use crate::encode::Mark;
use crate::encode::spelling::plain::plain;
use crate::encode::spelling::{number, words};

/// What all spellings of a category share. `+1`, `1.0` and `1` are one, and `01` is another.
pub fn key(spelling: &str) -> String {
    let mut key = String::with_capacity(spelling.len());
    write_key(spelling, &mut key);
    key
}

fn write_key(spelling: &str, key: &mut String) {
    key.clear();
    words::fold_each(spelling, |letter| key.push(letter));
    if let Some(number) = plain(key.trim_prefix('+'), Some(Mark::Point)) {
        number::write(number, key);
    }
}

/// Finds a cell's place in a list of names: by its very spelling if that is there, and else by any other.
pub struct Lookup<'a> {
    exact: HashMap<&'a str, usize>,
    loose: HashMap<String, usize>,
}

impl<'a> Lookup<'a> {
    /// Where several names differ only in their spelling, no further spelling stands for one of them.
    pub fn new(names: &'a [String]) -> Self {
        let mut lookup = Self::lenient(names);
        let shared = names.iter().map(|name| key(name)).enumerate().filter(|(place, key)| lookup.loose[key] != *place);
        let words: Vec<String> = shared.map(|(_, key)| key).filter(|key| key.parse::<f64>().is_err()).collect();
        words.iter().for_each(|key| _ = lookup.loose.remove(key));
        lookup
    }

    /// It stands for the first of them.
    pub fn lenient(names: &'a [String]) -> Self {
        let places = || names.iter().map(String::as_str).zip(0..names.len());
        // Spreadsheets drop leading zeros. Later entries win.
        let unpadded =
            places().filter(|(name, _)| number::is_padded(name)).map(|(name, place)| (unpad(name).into(), place));
        Self {
            exact: places().collect(),
            loose: unpadded.chain(places().rev().map(|(name, place)| (key(name), place))).collect(),
        }
    }

    /// A number's place: NaN if it is missing, and [`UNREADABLE`] if it has none.
    pub fn number(&self, number: f64, missing: &Missing, scratch: &mut String) -> f64 {
        if missing.has_number(number) { f64::NAN } else { self.find_number(number, scratch) }
    }

    /// The same for a text, in a column with this decimal `mark`.
    pub fn text(&self, text: &str, missing: &Missing, mark: Option<Mark>, scratch: &mut String) -> f64 {
        // A plain number is text only where its spelling had to be kept.
        match plain(text, mark) {
            _ if missing.has_text(text) => f64::NAN,
            Some(number) if !self.exact.contains_key(text) => self.find_number(number, scratch),
            _ => self.find(text, scratch).map_or(UNREADABLE, |place| place as f64),
        }
    }

    pub fn find(&self, text: &str, scratch: &mut String) -> Option<usize> {
        let place = self.exact.get(text).or_else(|| {
            words::tidy_into(text, scratch);
            self.exact.get(scratch.as_str())
        });
        let place = place.or_else(|| {
            write_key(text, scratch);
            self.loose.get(scratch)
        });
        place.or_else(|| number::is_padded(text).then(|| self.loose.get(unpad(text)))?).copied()
    }

    /// A number is written as its own key.
    fn find_number(&self, number: f64, scratch: &mut String) -> f64 {
        number::write(number, scratch);
        self.exact.get(scratch.as_str()).or_else(|| self.loose.get(scratch)).map_or(UNREADABLE, |&place| place as f64)
    }
}

fn unpad(digits: &str) -> &str {
    &digits[digits.find(|digit| digit != '0').unwrap_or(digits.len() - 1)..]
}
