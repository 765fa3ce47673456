//! Infers one column's type, and whether it is of any use.

use std::collections::BTreeMap;

use super::survey::Survey;
use super::vocabulary::{Category, MAX_CATEGORIES, Spellings};
use super::{codes, conventions, identifiers, strays};
use crate::Result;
use crate::encode::encoder::{Kind, Missing, Reading, unit_of};
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::{date, number, units, words};
use crate::encode::{Cell, Choices, Column, Mark, Table};
use crate::option::{MATCH_CASE, MISSING, NUMERIC};
use crate::wording::{count, quoted, thousands};

/// With a greater share of strays, a column is not even looked at as numbers.
const MOST_STRAYS: f64 = 0.9;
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
    #[strum(to_string = "beside the images")]
    BesideImages,
}

/// What the user has said of a column.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnOptions {
    pub categorical: bool,
    pub numeric: bool,
    /// It is wanted, even if it looks like an identifier.
    pub used: bool,
    /// Every cell means just what it says.
    pub literal: bool,
    /// No number is taken for a code.
    pub is_target: bool,
}

impl ColumnOptions {
    pub const JUST_NUMBERS: Self =
        Self { categorical: false, numeric: true, used: true, literal: true, is_target: false };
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
        let reading = Reading::new(kind, Missing::default());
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

    pub(super) fn new(table: &Table, index: usize, orders: ColumnOptions, choices: &Choices) -> Result<Self> {
        let column = &table.columns[index];
        let mut profile = Self::bare(column, Role::Input);
        profile.reading.missing = Missing::new(choices.missing.as_ref());
        profile.reading.missing.literal |= orders.literal;
        profile.reading.missing.unreadable = orders.numeric;
        let typed = if orders.categorical { None } else { profile.find_kind(table, index, orders)? };
        let Some(mut survey) = typed else { return profile.of_categories(table, index, orders, choices) };
        profile.reading = survey.reading.clone();
        let remark = conventions::settle(&mut profile.reading.kind, table, index, choices)?;
        profile.notes.extend(remark.map(|remark| format!("{}: {remark}", table.mention(index))));
        conventions::find_century(&mut profile.reading, column);
        let is_number = matches!(profile.kind(), Kind::Number { .. });
        if profile.may_have_codes(orders) && codes::may_occur(survey.range, &survey.sample) {
            let codes = codes::of_input(profile.reading.values(column));
            if choices.missing.is_none() {
                profile.reading.missing.codes = codes;
            } else {
                profile.notes.extend(codes.into_iter().map(number::written).map(|code| {
                    format!(
                        "{}: {code} looks like a code, but is a number unless {MISSING} lists it too.",
                        table.mention(index)
                    )
                }));
            }
        }
        if profile.reading != survey.reading {
            survey = Survey::of_all(profile.reading.clone(), column);
        }
        conventions::record_dates(&mut profile.reading, survey.range, table, index)?;
        if survey.unreadable > 0 {
            let (kind, strays): (&str, _) = (profile.kind().into(), strays::describe(table, index, &survey.reading));
            profile.notes.push(format!("{}: what is not a {kind} counts as missing: {strays}.", table.mention(index)));
        }
        let identifies =
            is_number && !orders.used && identifiers::are_identifiers(table, index, || survey.reading.values(column));
        profile.adopt(table, &survey, identifies);
        Ok(profile)
    }

    fn adopt(&mut self, table: &Table, survey: &Survey, identifies: bool) {
        let [low, high] = survey.range;
        self.missing = survey.missing + survey.unreadable;
        self.range = (low <= high).then_some([low, high]);
        self.role = self.usefulness(table, low < high, identifies);
    }

    pub(super) fn may_have_codes(&self, orders: ColumnOptions) -> bool {
        matches!(self.kind(), Kind::Number { .. }) && !self.reading.missing.literal && !orders.is_target
    }

    /// Takes up the codes of a file's other inputs, each with its number of columns, and notes all that it then has.
    pub(super) fn share_codes(&mut self, table: &Table, index: usize, shared: &[(f64, usize)]) {
        let column = &table.columns[index];
        for &(code, columns) in shared {
            let Some(range) = self.range.filter(|_| !self.reading.missing.codes.contains(&code)) else { continue };
            if range.contains(&code) && codes::is_shared(code, columns, &self.reading.values(column)) {
                self.reading.missing.codes.push(code);
                self.adopt(table, &Survey::of_all(self.reading.clone(), column), false);
            } else if columns > 1 && code < 0.0 && range[0] >= 0.0 {
                // New rows may have it here too.
                self.reading.missing.codes.push(code);
            }
        }
        if self.reading.missing.codes.is_empty() || self.missing == 0 {
            return;
        }
        let values = Reading::new(self.kind().clone(), Missing::default()).values(column);
        for code in &mut self.reading.missing.codes {
            let cells = values.iter().filter(|value| *value == code).count();
            let written = number::written(*code);
            *code = written.parse().unwrap_or(*code);
            self.notes.extend((cells > 0).then(|| {
                format!(
                    "{}: {written} looks like a code, so it counts as missing, in {}. {} keeps it.",
                    table.mention(index),
                    count(cells, "cell"),
                    MISSING.with("none")
                )
            }));
        }
    }

    /// The first type that nearly all cells have. `None` means categories.
    fn find_kind(&mut self, table: &Table, index: usize, orders: ColumnOptions) -> Result<Option<Survey>> {
        let column = &table.columns[index];
        let missing = &self.reading.missing;
        // Words such as "none" and "unknown" are categories where no value stands beside them.
        let has_values =
            |survey: &Survey| survey.missing < table.rows() || column.texts().all(|text| missing.has_text(text));
        let attempt = |kind: Kind, strays: f64| {
            Survey::new(Reading::new(kind, missing.clone()), column, strays).filter(has_values)
        };
        let numbers = Kind::Number { mark: column.mark, unit: unit(column, orders.numeric || orders.is_target) };
        let dates = Kind::Date { order: None, first_year: date::FIRST_YEAR, zone: None };
        if orders.numeric {
            return Ok(attempt(numbers, 1.0));
        }
        // More strays are worth a search only if the column starts with some numbers.
        let is_number = |cell: Cell| {
            cell != Cell::Blank && cell.text().is_none_or(|text| number::amount(text, Mark::Point).is_some())
        };
        let survey = match attempt(numbers.clone(), strays::SHARE) {
            Some(survey) if are_dates(column, &survey) => return Ok(attempt(dates, strays::SHARE)),
            Some(survey) => Some(survey),
            None => {
                let typed = attempt(Kind::Boolean, 0.0).or_else(|| attempt(dates, strays::SHARE));
                if let Some(survey) = typed.or_else(|| attempt(Kind::Time, strays::SHARE)) {
                    return Ok(Some(survey));
                }
                column.cells().take(UNIT_SAMPLE).any(is_number).then(|| attempt(numbers, MOST_STRAYS)).flatten()
            }
        };
        let survey = survey.filter(|own| !are_codes(column, own) && !strays::would_merge(column, &own.reading));
        let Some(survey) = survey else { return Ok(None) };
        if survey.unreadable == 0 {
            return Ok(Some(survey));
        }
        match strays::are_harmless(table, index, &survey) {
            Ok(true) => return Ok(Some(survey)),
            Err(_) if !orders.is_target && identifiers::may_be_codes(&column.name) => return Ok(None),
            outcome => outcome?,
        };
        if !orders.is_target && 2 * survey.unreadable <= table.rows() - survey.missing {
            self.notes.push(format!(
                "{}: it is read as text, since some of its cells are not numbers: {}. With {} those count \
                 as missing.",
                table.mention(index),
                strays::describe(table, index, &survey.reading),
                NUMERIC.with(table.argument(index))
            ));
        }
        Ok(None)
    }

    pub(super) fn of_categories(
        mut self,
        table: &Table,
        index: usize,
        orders: ColumnOptions,
        choices: &Choices,
    ) -> Result<Self> {
        let column = &table.columns[index];
        self.reading.missing.literal |= choices.missing.is_none() && !orders.is_target && is_na_a_category(column);
        let spellings = Spellings::of(column, &self.reading.missing, |_| true);
        let wanted = orders.used || orders.categorical;
        let surveyed = || Survey::of_all(self.reading.clone(), column).missing;
        self.missing = spellings.as_ref().map_or_else(surveyed, |spellings| table.rows() - spellings.cells());
        let identifies = !wanted && spellings.as_ref().is_none_or(|own| identifiers::are_names(&column.name, own));
        if !identifies {
            let problem =
                format!("has over {} different values, which is the limit for categories", thousands(MAX_CATEGORIES));
            let spellings = spellings
                .ok_or_else(|| table.fault(index, None, problem, "Group the values, or use another column."))?;
            self.categories = spellings.categories(choices.match_case || orders.literal);
        }
        if let Some((name, variant)) = self.categories.iter().find_map(|one| Some((&one.name, one.variant.as_ref()?))) {
            let mention = table.mention(index);
            let variant = quoted(variant);
            let name = quoted(name);
            self.notes.push(format!(
                "{mention}: spellings such as {variant} and {name} are read as one. {MATCH_CASE} keeps them apart."
            ));
        }
        let twins = self.categories.array_windows().find(|[one, other]| one.name.eq_ignore_ascii_case(&other.name));
        if let Some([one, other]) = twins.filter(|_| !choices.match_case && !orders.literal) {
            let mention = table.mention(index);
            let one = quoted(&one.name);
            let other = quoted(&other.name);
            self.notes.push(format!(
                "{mention}: {one} and {other} both recur, so they are kept apart. If they are one, spell them alike."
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
}

/// Whether `NA` stands among other capitalised codes, in a column that leaves its missing cells blank.
fn is_na_a_category(column: &Column) -> bool {
    let is_code = |text: &str| (2..=6).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_uppercase());
    column.texts().all(is_code)
        && column.texts().any(|text| text == "NA")
        && column.cells().any(|cell| cell == Cell::Blank)
}

/// The unit that most of a column's cells have. Times are seconds only where numbers are wanted.
fn unit(column: &Column, wants_numbers: bool) -> String {
    let cells = || column.cells().take(if column.texts().next().is_some() { usize::MAX } else { 0 });
    let unit = |cell: Cell| match cell {
        Cell::Blank => None,
        Cell::Number(_) => Some(String::new()),
        Cell::Text(text) if text.contains(':') && !wants_numbers => None,
        Cell::Text(text) => unit_of(&text).or_else(|| number::amount(&text, Mark::Point).map(|_| String::new())),
    };
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let present = cells().filter(|cell| *cell != Cell::Blank).take(UNIT_SAMPLE);
    present.filter_map(unit).for_each(|unit| *counts.entry(unit).or_default() += 1);
    let commonest = |counts: &BTreeMap<String, usize>| {
        counts.iter().rev().max_by_key(|&(_, count)| count).map_or_default(|(unit, _)| unit.clone())
    };
    let usual = commonest(&counts);
    // Beside 500, 500K is a multiple and not a unit.
    let is_multiplier = units::ratio(&usual).is_some_and(|size| size > 1.0);
    if usual.is_empty() || (is_multiplier && cells().filter_map(unit).any(|unit| unit.is_empty())) {
        // A second currency must not pass for the first.
        counts.retain(|unit, _| number::is_currency(unit));
        return if counts.len() > 1 { commonest(&counts) } else { String::new() };
    }
    usual
}

/// Whether whole numbers are codes: some have leading zeros, and either many do or all are of one length.
fn are_codes(column: &Column, survey: &Survey) -> bool {
    let Some(length) = column.texts().find(|text| number::is_padded(text)).map(str::len) else { return false };
    let mut padded = 0;
    let mut present = 0;
    let mut one_length = true;
    for (cell, value) in column.cells().zip(survey.reading.values(column)).filter(|(_, value)| value.is_finite()) {
        if !is_whole(value) {
            return false;
        }
        present += 1;
        padded += usize::from(cell.text().is_some_and(number::is_padded));
        one_length &= cell.text().map_or(value.max(1.0).log10() as usize + 1, str::len) == length;
    }
    one_length || padded as f64 > strays::SHARE * f64::from(present)
}

/// Whether numbers are dates: all like 20240131, or a spreadsheet's days under a name that says so.
fn are_dates(column: &Column, survey: &Survey) -> bool {
    let all = |date: fn(f64) -> Option<f64>| {
        let is_date = |value: &f64| value.is_nan() || date(*value).is_some();
        survey.range.iter().all(is_date) && survey.reading.values(column).iter().all(is_date)
    };
    all(date::from_digits) || (words::of_name(&column.name).iter().any(|word| word == "date") && all(date::from_serial))
}
