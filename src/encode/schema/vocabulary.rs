//! The categories or the classes of a column, and the spellings that mean each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::encode::Column;
use crate::encode::encoder::{Missing, key};
use crate::encode::spelling::{number, words};

/// The most different values that a column of categories may have.
pub const MAX_CATEGORIES: usize = 1 << 20;
/// A column with more different values than this has many. Whole numbers are then amounts, and not classes.
pub const FEW_VALUES: usize = 20;
/// A spelling that is this common, beside the commonest of the same letters, is meant to differ.
const DELIBERATE: f64 = 0.25;
/// So is a far rarer one of so few letters, as `a` is beside `A`.
const DELIBERATE_IF_SHORT: f64 = 0.05;
const SHORT: usize = 2;

/// Each different cell of a column, and how often it occurs.
pub struct Spellings(Vec<(String, usize)>);

impl Spellings {
    /// Counts the rows that pass a test. `None` if there are over [`MAX_CATEGORIES`].
    pub fn of(column: &Column, missing: &Missing, counts: impl Fn(usize) -> bool) -> Option<Self> {
        // Cells are first turned into places in these two, which are told apart by their sign.
        let mut numbers = HashMap::<u64, usize>::default();
        let mut texts = HashMap::<&str, usize>::default();
        let mut tallies = [Vec::new(), Vec::new()];
        let mut places = Vec::new();
        let mut first = 0;
        for chunk in &column.chunks {
            let number = |number: f64| {
                let next = numbers.len();
                if missing.has_number(number) {
                    f64::NAN
                } else {
                    *numbers.entry(number.to_bits()).or_insert(next) as f64
                }
            };
            let text = |text| {
                let next = texts.len();
                if missing.has_text(text) { f64::NAN } else { -(*texts.entry(text).or_insert(next) as f64) }
            };
            places.clear();
            chunk.read(number, text, &mut places);
            if numbers.len() + texts.len() > MAX_CATEGORIES {
                return None;
            }
            tallies[0].resize(numbers.len(), 0);
            tallies[1].resize(texts.len(), 0);
            for (_, place) in (first..).zip(&places).filter(|&(row, place)| !place.is_nan() && counts(row)) {
                tallies[usize::from(place.is_sign_negative())][place.abs() as usize] += 1;
            }
            first += chunk.rows();
        }
        let numbers =
            numbers.into_iter().map(|(bits, place)| (number::written(f64::from_bits(bits)), tallies[0][place]));
        let texts = texts.into_iter().map(|(text, place)| (words::tidy(text), tallies[1][place]));
        Some(Self(numbers.chain(texts).filter(|&(_, count)| count > 0).collect()))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn count_folded(&self) -> usize {
        self.0.iter().map(|(spelling, _)| key(spelling)).collect::<HashSet<_>>().len()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(spelling, _)| spelling.as_str())
    }

    /// How many cells are not missing.
    pub fn cells(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// Joins the spellings of each category. They come in numeric order if all are numbers, and else alphabetically.
    pub fn categories(self, match_case: bool) -> Vec<Category> {
        let mut groups: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
        for (spelling, count) in self.0 {
            *groups.entry(key(&spelling)).or_default().entry(spelling).or_default() += count;
        }
        // Among names, 1.1 and 1.10 are two.
        let mut categories = Vec::new();
        let has_words = groups.keys().any(|key| key.parse::<f64>().is_err());
        for (key, spellings) in groups {
            let mut spellings: Vec<(String, usize)> = spellings.into_iter().collect();
            spellings.sort_by_key(|&(_, count)| Reverse(count));
            let first = categories.len();
            let is_word = key.parse::<f64>().is_err();
            let deliberate = if is_word { match_case } else { has_words } || are_deliberate(&key, &spellings);
            for (name, rows) in spellings {
                match categories.get_mut(first).filter(|_| !deliberate) {
                    Some(Category { rows: total, variant, .. }) => {
                        *total += rows;
                        *variant = variant.take().or(is_word.then_some(name));
                    }
                    None => categories.push(Category { name, rows, variant: None }),
                }
            }
            categories[first..].sort_by(|a, b| a.name.cmp(&b.name));
        }
        let value = |category: &Category| category.name.parse::<f64>().ok();
        if categories.iter().all(|category| value(category).is_some()) {
            categories.sort_by(|a, b| value(a).unwrap_or(0.0).total_cmp(&value(b).unwrap_or(0.0)));
        }
        categories
    }
}

/// Whether the spellings that share a `key`, the commonest first, are different things.
fn are_deliberate(key: &str, spellings: &[(String, usize)]) -> bool {
    let [(usual, most), others @ ..] = spellings else { return false };
    let letters = |text: &str| String::from_iter(text.chars().filter(|letter| letter.is_alphanumeric()));
    // Nobody types `mW` or `AaBb` by mistake.
    let is_mixed = |text: &str| {
        text.chars().zip(text.chars().skip(1)).any(|(letter, next)| letter.is_lowercase() && next.is_uppercase())
    };
    let is_short = key.chars().count() <= SHORT;
    let share = match key.parse::<f64>() {
        Ok(_) if spellings.iter().any(|(text, _)| number::is_early_version(text)) => 0.0,
        Ok(_) => return false,
        Err(_) if words::boolean(key).is_some() => return false,
        Err(_) if others.iter().any(|(text, _)| is_mixed(text)) || (key.len() <= 2 * SHORT && is_mixed(usual)) => 0.0,
        Err(_) if is_short => DELIBERATE_IF_SHORT,
        Err(_) => DELIBERATE,
    };
    let fewest = (*most as f64 * share).max(2.0);
    others.iter().any(|(text, rows)| *rows as f64 >= fewest && letters(text) != letters(usual))
}

/// A category or a class.
#[derive(Clone, Debug, PartialEq)]
pub struct Category {
    /// Its commonest spelling.
    pub name: String,
    pub rows: usize,
    /// Another spelling that was taken for it.
    pub variant: Option<String>,
}

impl Category {
    /// One for each of `names`, with as many rows as have its place among them.
    pub(crate) fn counted(names: &[String], places: impl IntoIterator<Item = u32>) -> Vec<Self> {
        let mut all = Vec::from_iter(names.iter().map(|name| Self { name: name.clone(), rows: 0, variant: None }));
        for place in places {
            all.get_mut(place as usize).into_iter().for_each(|category| category.rows += 1);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(spellings: &[(&str, usize)]) -> Vec<String> {
        let spellings = Spellings(spellings.iter().map(|&(spelling, count)| (spelling.into(), count)).collect());
        spellings.categories(false).into_iter().map(|category| category.name).collect()
    }

    #[test]
    fn the_commonest_spelling_names_a_category() {
        assert_eq!(
            names(&[("red", 2), ("Red", 9), ("blue.", 1), ("Blue", 2), ("m", 1), ("M", 9)]),
            ["Blue", "M", "Red"]
        );
        assert_eq!(names(&[("10", 1), ("+1", 5), ("1", 2), ("-1", 1), ("01", 1)]), ["-1", "01", "+1", "10"]);
    }

    #[test]
    fn letters_in_both_cases_are_different_classes() {
        let names = names(&[("a", 8), ("A", 9), ("b", 5), ("No", 4), ("NO", 4)]);
        assert_eq!(names, ["A", "a", "b", "NO"]);
        let find = |text| crate::encode::encoder::Lookup::new(&names).find(text, &mut String::new());
        assert_eq!(["A", "a", "B", "c"].map(find), [Some(0), Some(1), Some(2), None]);
    }
}
