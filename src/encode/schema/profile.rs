//! Infers one column's type, and whether it is of any use.

use std::collections::BTreeMap;

use super::survey::Survey;
use super::vocabulary::{Category, MAX_CATEGORIES, Spellings};
use super::{codes, conventions, identifiers};
use crate::Result;
use crate::encode::encoder::{Kind, Missing, Reading};
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::{date, number, words};
use crate::encode::{Cell, Choices, Column, Mark, Table};
use crate::wording::{count, listed, quoted, thousands};

/// A column may have this share of strays and keep its type.
const STRAYS: f64 = 0.05;
/// How many cells show a column's unit.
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
    Group,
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

impl Orders {
    pub const JUST_NUMBERS: Self = Self { categorical: false, numeric: true, used: true, literal: true };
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
    pub(crate) fn bare(column: &Column, role: Role) -> Self {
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

    pub(super) fn new(table: &Table, index: usize, orders: Orders, choices: &Choices) -> Result<Self> {
        let column = &table.columns[index];
        let mut profile = Self::bare(column, Role::Input);
        profile.reading.missing = Missing::new(choices.missing.as_ref());
        profile.reading.missing.literal |= orders.literal;
        let typed = if orders.categorical { None } else { profile.find_kind(table, index, orders) };
        let Some(mut survey) = typed else { return profile.of_categories(table, index, orders, choices) };
        profile.reading = survey.reading.clone();
        let remark = conventions::settle(&mut profile.reading.kind, table, index, choices)?;
        profile.notes.extend(remark.map(|remark| format!("{}: {remark}", table.mention(index))));
        let is_number = matches!(profile.kind(), Kind::Number { .. });
        if is_number && choices.missing.is_none() && !orders.literal && codes::may_occur(survey.range, &survey.sample) {
            profile.find_codes(table, index);
        }
        if profile.reading != survey.reading {
            survey = Survey::of_all(profile.reading.clone(), column);
        }
        if survey.unreadable > 0 {
            let (kind, strays): (&str, _) = (profile.kind().into(), describe_strays(table, index, &survey.reading));
            profile.notes.push(format!("{}: what is not a {kind} counts as missing: {strays}.", table.mention(index)));
        }
        let ([low, high], values) = (survey.range, || survey.reading.values(column));
        profile.missing = survey.missing + survey.unreadable;
        profile.range = (low <= high).then_some([low, high]);
        let identifies =
            is_number && !orders.used && identifiers::are_identifiers(&column.name, table.rows(), survey.range, values);
        profile.role = profile.usefulness(table, low < high, identifies);
        Ok(profile)
    }

    /// The first type that nearly all cells have. `None` means categories.
    fn find_kind(&mut self, table: &Table, index: usize, orders: Orders) -> Option<Survey> {
        let (column, missing) = (&table.columns[index], &self.reading.missing);
        // Words such as "none" and "unknown" are categories where no value stands beside them.
        let has_values =
            |survey: &Survey| survey.missing < table.rows() || column.texts().all(|text| missing.has_text(text));
        let attempt = |kind: Kind, strays: f64| {
            Survey::new(Reading { kind, missing: missing.clone() }, column, strays).filter(has_values)
        };
        let (numbers, dates) = (Kind::Number { mark: column.mark, unit: unit(column) }, Kind::Date { order: None });
        if orders.numeric {
            return attempt(numbers, 1.0);
        }
        match attempt(numbers.clone(), STRAYS) {
            Some(survey) if are_codes(column, &survey) => return None,
            Some(survey) if are_dates(column, &survey) => return attempt(dates, STRAYS),
            Some(survey) => return Some(survey),
            None => {}
        }
        let typed =
            attempt(Kind::Boolean, 0.0).or_else(|| attempt(dates, STRAYS)).or_else(|| attempt(Kind::Time, STRAYS));
        // This is only for a note, so it is not worth a search through a column of names.
        let starts_with_numbers = || {
            column.cells().take(UNIT_SAMPLE).any(|cell| {
                cell != Cell::Blank && cell.text().is_none_or(|text| number::amount(text, Mark::Point).is_some())
            })
        };
        if typed.is_none()
            && starts_with_numbers()
            && let Some(survey) = attempt(numbers, 0.5).filter(|survey| !are_codes(column, survey))
        {
            let (strays, argument) = (describe_strays(table, index, &survey.reading), table.argument(index));
            self.notes.push(format!(
                "{}: it is read as text, since over 5% of its cells are not numbers: {strays}. \
                 With --numeric {argument} those count as missing.",
                table.mention(index)
            ));
        }
        typed
    }

    fn of_categories(mut self, table: &Table, index: usize, orders: Orders, choices: &Choices) -> Result<Self> {
        let column = &table.columns[index];
        let (spellings, wanted) =
            (Spellings::of(column, &self.reading.missing, |_| true), orders.used || orders.categorical);
        let surveyed = || Survey::of_all(self.reading.clone(), column).missing;
        self.missing = spellings.as_ref().map_or_else(surveyed, |spellings| table.rows() - spellings.cells());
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
        self.role = self.usefulness(table, self.categories.len() > 1, identifies);
        Ok(self)
    }

    fn usefulness(&self, table: &Table, varies: bool, identifies: bool) -> Role {
        match self.missing {
            _ if identifies => Role::LeftOut(Reason::Identifier),
            _ if table.given.is_part => Role::Input,
            missing if missing == table.rows() => Role::LeftOut(Reason::Empty),
            // One value and blanks, as in a column of ticks, still tell rows apart.
            0 if !varies => Role::LeftOut(Reason::Constant),
            _ => Role::Input,
        }
    }

    fn find_codes(&mut self, table: &Table, index: usize) {
        for (code, cells) in codes::remove(&mut self.reading.values(&table.columns[index])) {
            let (code, cells) = (number::written(code), count(cells, "cell"));
            self.reading.missing.codes.extend(code.parse::<f64>());
            self.notes.push(format!(
                "{}: {code} lies far from all other values, in {cells}, so it counts as missing. \
                 --missing none keeps it.",
                table.mention(index)
            ));
        }
    }
}

/// The unit that most of a column's cells have.
fn unit(column: &Column) -> String {
    let cells = || column.cells().take(if column.texts().next().is_some() { usize::MAX } else { 0 });
    let mut units: BTreeMap<String, usize> = BTreeMap::new();
    for cell in cells().filter(|cell| *cell != Cell::Blank).take(UNIT_SAMPLE) {
        let unit = cell.text().map_or(Some("".into()), |text| Some(number::amount(text, Mark::Point)?.unit));
        unit.into_iter().for_each(|unit| *units.entry(unit.into()).or_default() += 1);
    }
    units.into_iter().rev().max_by_key(|&(_, count)| count).map(|(unit, _)| unit).unwrap_or_default()
}

/// Whether whole numbers are codes: some have leading zeros, and either many do or all are of one length.
fn are_codes(column: &Column, survey: &Survey) -> bool {
    let Some(length) = column.texts().find(|text| number::is_padded(text)).map(str::len) else { return false };
    let (mut padded, mut present, mut one_length) = (0, 0, true);
    for (cell, value) in column.cells().zip(survey.reading.values(column)).filter(|(_, value)| value.is_finite()) {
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
fn are_dates(column: &Column, survey: &Survey) -> bool {
    let all = |date: fn(f64) -> Option<f64>| {
        let is_date = |value: &f64| value.is_nan() || date(*value).is_some();
        survey.range.iter().all(is_date) && survey.reading.values(column).iter().all(is_date)
    };
    all(date::from_digits) || (words::of_name(&column.name).iter().any(|word| word == "date") && all(date::from_serial))
}

/// Such as `"ten" and "n.d." on lines 4 and 9`.
fn describe_strays(table: &Table, index: usize, reading: &Reading) -> String {
    let rows = reading.strays(&table.columns[index]);
    let mut texts: Vec<String> = rows.iter().take(3).map(|&row| quoted(&table.cell(index, row).to_string())).collect();
    texts.dedup();
    format!("{} on {}", listed(texts.into_iter(), 5), table.places(rows.into_iter()))
}
