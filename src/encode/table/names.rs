//! Columns' names, and how a user points at a column.

use foldhash::{HashMap, HashSet};

use crate::encode::spelling::words;

/// A lone column of one of these names is the target.
pub const TARGETS: [&str; 2] = ["label", "target"];

/// Tidies names, and gives a blank one its position and a repeated one a suffix: `x`, `x_2`, `column 3`.
pub fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let named = |(name, position): (&str, usize)| match words::tidy(name) {
        blank if blank.is_empty() => format!("column {position}"),
        name => name,
    };
    let names: Vec<String> = names.zip(1..).map(named).collect();
    let taken: HashSet<&String> = names.iter().collect();
    let mut suffixes: HashMap<&String, usize> = HashMap::default();
    let unique = |name| {
        let suffix = suffixes.entry(name).or_insert(0);
        loop {
            *suffix += 1;
            let candidate = if *suffix == 1 { name.clone() } else { format!("{name}_{suffix}") };
            if *suffix == 1 || !taken.contains(&candidate) {
                return candidate;
            }
        }
    };
    names.iter().map(unique).collect()
}

/// The column with this name, in any spelling that only one has; or else `first`, `last` or a position from 1.
pub fn find<'a>(names: impl ExactSizeIterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let tidy = words::tidy(wanted);
    let key = words::name_key(wanted);
    let count = names.len();
    let alike = || {
        let mut alike = names.clone().enumerate().filter(|(_, name)| words::name_key(name) == key);
        alike.next().filter(|_| alike.next().is_none()).map(|(column, _)| column)
    };
    let position = || match tidy.to_lowercase().as_str() {
        "first" => Some(0),
        "last" => count.checked_sub(1),
        digits => digits.parse::<usize>().ok()?.checked_sub(1),
    };
    names.clone().position(|name| name == tidy).or_else(alike).or_else(position).filter(|&column| column < count)
}

/// The column that [`find`] gives, or else those of a list with commas between.
pub fn find_all<'a>(names: impl ExactSizeIterator<Item = &'a str> + Clone, wanted: &str) -> Option<Vec<usize>> {
    let find = |wanted| find(names.clone(), wanted);
    find(wanted).map(|column| vec![column]).or_else(|| wanted.split(',').map(find).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_ends_up_different() {
        assert_eq!(distinct(["x", " x", "", "x_2", "x"].into_iter()), ["x", "x_3", "column 3", "x_2", "x_4"]);
    }

    #[test]
    fn a_name_wins_over_a_position() {
        let names = ["last", "1", "Sale Price", "a", "A"];
        let found = ["last", "1", "sale_price", "A", "first", "4", "0", "6", "a."]
            .map(|wanted| find(names.into_iter(), wanted));
        assert_eq!(found, [Some(0), Some(1), Some(2), Some(4), Some(0), Some(3), None, None, None]);
    }
}
