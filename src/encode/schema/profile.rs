//! Infers one column's type, and whether it is of any use.

use std::collections::BTreeMap;

use super::reading::{Kind, Missing, Reading, UNREADABLE};
use super::vocabulary::{Category, MAX_CATEGORIES, Spellings};
use super::{codes, conventions, identifiers};
use crate::Result;
use crate::encode::cells::{is_whole, range};
use crate::encode::spelling::{date, number, words};
use crate::encode::{Cell, Choices, Column, Mark, Table};
use crate::wording::{count, listed, quoted, thousands};

/// A column may have this share of strays and keep its type.
const STRAYS: f64 = 0.05;
/// How many texts show a column's unit.
const UNIT_SAMPLE: usize = 1000;

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Target,
    Input,
    Pixel,
    LeftOut(Reason),
}

/// Why a column is no input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    Identifier,
    Constant,
    Empty,
    Ignored,
    #[strum(to_string = "beside the pictures")]
    BesidePictures,
}

/// What the user has said of a column.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orders {
    pub categorical: bool,
    pub numeric: bool,
    /// It is wanted, even if it looks like an identifier.
    pub used: bool,
    /// Every cell means just what it says.
    pub literal: bool,
}

/// What was found in a column.
#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub role: Role,
    pub(crate) reading: Reading,
    /// How many cells are blank, a code or unreadable.
    pub missing: usize,
    /// The least and the greatest value, unless it holds categories.
    pub range: Option<[f64; 2]>,
    /// Its categories or classes. Those of an identifier are not kept.
    pub categories: Vec<Category>,
    /// What the user should know about it.
    pub(super) notes: Vec<String>,
}

impl Profile {
    /// For a column whose cells are not looked at.
    pub(super) fn bare(column: &Column, role: Role) -> Self {
        let kind =
            if role == Role::Pixel { Kind::Number { mark: column.mark, unit: String::new() } } else { Kind::Category };
        let reading = Reading { kind, missing: Missing::default() };
        Self {
            name: column.name.clone(),
            role,
            reading,
            missing: 0,
            range: None,
            categories: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn kind(&self) -> &Kind {
        &self.reading.kind
    }

    /// Also gives each cell's value, which is NaN for all that count as missing.
    pub(super) fn new(table: &Table, index: usize, orders: Orders, choices: &Choices) -> Result<(Self, Vec<f64>)> {
        let column = &table.columns[index];
        let mut profile = Self::bare(column, Role::Input);
        profile.reading.missing = Missing::new(choices.missing.as_ref());
        profile.reading.missing.literal |= orders.literal;
        let typed = if orders.categorical { None } else { profile.find_kind(table, index, orders) };
        let Some((kind, mut values)) = typed else { return profile.of_categories(table, index, orders, choices) };
        profile.reading.kind = kind.clone();
        conventions::settle(&mut profile.reading.kind, table, index, choices)?;
        if profile.reading.kind != kind && column.texts().next().is_some() {
            values = profile.reading.values(column);
        }
        profile.take_out_strays(table, index, &mut values);
        let is_number = matches!(kind, Kind::Number { .. });
        if is_number && choices.missing.is_none() && !orders.literal {
            profile.take_out_codes(table, index, &mut values);
        }
        let [low, high] = range(values.iter().copied());
        profile.missing = values.iter().filter(|value| value.is_nan()).count();
        profile.range = (low <= high).then_some([low, high]);
        let counts =
            || identifiers::is_running_count(&values, [low, high]) || identifiers::is_named_so(&column.name, &values);
        let identifies = is_number && !orders.used && counts();
        profile.role = profile.usefulness(table.rows(), low < high, identifies);
        Ok((profile, values))
    }

    /// The first type that nearly all cells have, with their values. `None` means categories.
    fn find_kind(&mut self, table: &Table, index: usize, orders: Orders) -> Option<(Kind, Vec<f64>)> {
        let column = &table.columns[index];
        let attempt = |kind: Kind, strays: f64| {
            let reading = Reading { kind, missing: self.reading.missing.clone() };
            read_mostly(&reading, column, table.rows(), strays).map(|values| (reading.kind, values))
        };
        let numbers = Kind::Number { mark: column.mark, unit: unit(column, table.rows()) };
        let dates = Kind::Date { order: None };
        if orders.numeric {
            return attempt(numbers, 1.0);
        }
        if let Some((kind, values)) = attempt(numbers.clone(), STRAYS) {
            return match () {
                () if are_codes(column, &values) => None,
                () if are_dates(&column.name, &values) => attempt(dates, STRAYS),
                () => Some((kind, values)),
            };
        }
        let typed =
            attempt(Kind::Boolean, 0.0).or_else(|| attempt(dates, STRAYS)).or_else(|| attempt(Kind::Time, STRAYS));
        if typed.is_none()
            && let Some((_, values)) = attempt(numbers, 0.5).filter(|(_, values)| !are_codes(column, values))
        {
            let (strays, argument) = (describe_strays(table, index, &values), table.argument(index));
            self.notes.push(format!(
                "{}: it is read as text, since over 5% of its cells are not numbers: {strays}. With --numeric {argument} \
                 those count as missing.",
                table.mention(index)
            ));
        }
        typed
    }

    fn of_categories(
        mut self,
        table: &Table,
        index: usize,
        orders: Orders,
        choices: &Choices,
    ) -> Result<(Self, Vec<f64>)> {
        let column = &table.columns[index];
        let values = self.reading.values(column);
        self.missing = values.iter().filter(|value| value.is_nan()).count();
        let (spellings, wanted) =
            (Spellings::of(column, &self.reading.missing, |_| true), orders.used || orders.categorical);
        let identifies = !wanted && spellings.as_ref().is_none_or(identifiers::is_mostly_distinct);
        if !identifies {
            let problem =
                format!("has over {} different values, which is the limit for categories", thousands(MAX_CATEGORIES));
            let spellings = spellings
                .ok_or_else(|| table.fault(index, None, problem, "Group the values, or use another column."))?;
            self.categories = spellings.categories(choices.match_case || orders.literal);
        }
        if let Some((name, variant)) = self.categories.iter().find_map(|one| Some((&one.name, one.variant.as_ref()?))) {
            let (mention, variant, name) = (table.mention(index), quoted(variant), quoted(name));
            self.notes.push(format!(
                "{mention}: spellings such as {variant} and {name} are read as one. --match-case keeps them apart."
            ));
        }
        self.role = self.usefulness(table.rows(), self.categories.len() > 1, identifies);
        Ok((self, values))
    }

    fn usefulness(&self, rows: usize, varies: bool, identifies: bool) -> Role {
        match self.missing {
            _ if identifies => Role::LeftOut(Reason::Identifier),
            missing if missing == rows => Role::LeftOut(Reason::Empty),
            // One value and blanks, as in a column of ticks, still tell rows apart.
            0 if !varies => Role::LeftOut(Reason::Constant),
            _ => Role::Input,
        }
    }

    fn take_out_strays(&mut self, table: &Table, index: usize, values: &mut [f64]) {
        if values.contains(&UNREADABLE) {
            let (kind, strays): (&str, _) = (self.kind().into(), describe_strays(table, index, values));
            self.notes.push(format!("{}: what is not a {kind} counts as missing: {strays}.", table.mention(index)));
            values.iter_mut().filter(|value| **value == UNREADABLE).for_each(|value| *value = f64::NAN);
        }
    }

    fn take_out_codes(&mut self, table: &Table, index: usize, values: &mut [f64]) {
        for (code, cells) in codes::remove(values) {
            let (code, cells) = (number::written(code), count(cells, "cell"));
            self.reading.missing.codes.extend(code.parse::<f64>());
            self.notes.push(format!(
                "{}: {code} lies far from all other values, in {cells}, so it counts as missing. --missing none keeps it.",
                table.mention(index)
            ));
        }
    }
}

/// A column's values, unless over a share `strays` of those that are not missing are unreadable.
fn read_mostly(reading: &Reading, column: &Column, rows: usize, strays: f64) -> Option<Vec<f64>> {
    let (mut values, mut unreadable, mut missing) = (Vec::with_capacity(rows), 0, 0);
    for chunk in &column.chunks {
        let start = values.len();
        reading.read(chunk, &mut values);
        unreadable += values[start..].iter().filter(|&&value| value == UNREADABLE).count();
        missing += values[start..].iter().filter(|value| value.is_nan()).count();
        if unreadable as f64 > strays * (rows - missing) as f64 {
            return None;
        }
    }
    // Words such as "none" and "unknown" are categories where no number stands beside them.
    let only_words = missing == rows && column.texts().any(|text| !reading.missing.has_text(text));
    (!only_words).then_some(values)
}

/// The unit that most of a column's cells have.
fn unit(column: &Column, rows: usize) -> String {
    let cells = || column.cells().take(if column.texts().next().is_some() { rows } else { 0 });
    let mut units: BTreeMap<String, usize> = BTreeMap::new();
    for cell in cells().filter(|cell| *cell != Cell::Blank).take(UNIT_SAMPLE) {
        let unit = cell.text().map_or(Some("".into()), |text| Some(number::amount(text, Mark::Point)?.unit));
        unit.into_iter().for_each(|unit| *units.entry(unit.into()).or_default() += 1);
    }
    units.into_iter().rev().max_by_key(|&(_, count)| count).map(|(unit, _)| unit).unwrap_or_default()
}

/// Whether whole numbers are codes: some have leading zeros, and either many do or all are of one length.
fn are_codes(column: &Column, values: &[f64]) -> bool {
    let Some(length) = column.texts().find(|text| number::is_padded(text)).map(str::len) else { return false };
    let (mut padded, mut present, mut one_length) = (0, 0, true);
    for (cell, &value) in column.cells().zip(values).filter(|(_, value)| value.is_finite()) {
        if !is_whole(value) {
            return false;
        }
        present += 1;
        padded += usize::from(cell.text().is_some_and(number::is_padded));
        one_length &= cell.text().map_or(value.max(1.0).log10() as usize + 1, str::len) == length;
    }
    one_length || padded as f64 > STRAYS * f64::from(present)
}

/// Whether numbers are dates: all like 20240131, or a spreadsheet's days under a name that says so.
fn are_dates(name: &str, values: &[f64]) -> bool {
    let all = |date: fn(f64) -> Option<f64>| values.iter().all(|&value| !value.is_finite() || date(value).is_some());
    let says_so = || words::of_name(name).iter().any(|word| word == "date");
    values.iter().any(|value| value.is_finite()) && (all(date::from_digits) || (all(date::from_serial) && says_so()))
}

/// Such as `"ten" and "n.d." on lines 4 and 9`.
fn describe_strays(table: &Table, index: usize, values: &[f64]) -> String {
    let rows: Vec<usize> = (0..values.len()).filter(|&row| values[row] == UNREADABLE).collect();
    let mut texts: Vec<String> = rows.iter().take(5).map(|&row| quoted(&table.cell(index, row).to_string())).collect();
    texts.dedup();
    format!("{} on {}", listed(texts.into_iter(), 5), table.places(rows.into_iter()))
}
