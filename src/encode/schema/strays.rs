//! Decides about the cells of a column of numbers that are not plainly numbers, so that no value is lost among them.

use foldhash::HashSet;

use super::codes;
use super::survey::Survey;
use super::vocabulary::{FEW_VALUES, Spellings};
use crate::Result;
use crate::encode::encoder::{Reading, UNREADABLE, unit_of};
use crate::encode::spelling::plain::EXACT_DIGITS;
use crate::encode::spelling::{number, units, words};
use crate::encode::{Column, Mark, Table};
use crate::option::{CATEGORICAL, NUMERIC};
use crate::wording::{listed, quoted};

/// A column may have this share of stray words and keep its type.
pub const SHARE: f64 = 0.05;
/// More different values than this would not each be learnt as a category.
const LEARNABLE: usize = 100;
/// More different words than this, beside numbers, are a column of codes.
const MOST_WORDS: usize = 8;

/// Whether a column is one of numbers, whose strays count as missing; or else one of categories.
///
/// It is an error if either would lose values.
pub fn are_harmless(table: &Table, index: usize, survey: &Survey) -> Result<bool> {
    let column = &table.columns[index];
    let reading = &survey.reading;
    let strays: HashSet<&str> = column.texts().filter(|text| reading.text(text) == UNREADABLE).collect();
    let cells = table.rows() - survey.missing;
    let distinct = |most| codes::distinct(present(reading, column), most + 1);
    let is_loss = if survey.unreadable as f64 <= SHARE * cells as f64 {
        if !strays.iter().any(|text| is_value(text)) {
            return Ok(true);
        }
        distinct(FEW_VALUES) > FEW_VALUES
    } else {
        let most = ((cells - survey.unreadable) / 10).clamp(FEW_VALUES, LEARNABLE);
        let are_words = strays.len() <= MOST_WORDS && !strays.iter().any(|text| text.contains(char::is_numeric));
        let is_measure = |text: &&str| {
            is_value(text) && unit_of(text).is_none_or(|unit| units::is_known(&unit) || number::is_currency(&unit))
        };
        let are_many = distinct(most) > most;
        // The mark of a missing cell tells one word from the numbers.
        if are_many && are_words && strays.iter().map(|text| words::fold(text)).collect::<HashSet<_>>().len() == 1 {
            return Ok(true);
        }
        are_many && (are_words || strays.iter().all(is_measure))
    };
    if !is_loss {
        return Ok(false);
    }
    let rows = reading.strays(column);
    let argument = table.argument(index);
    let text = |row: usize| table.cell(index, row).to_string();
    let row = rows.iter().copied().find(|&row| is_value(&text(row))).unwrap_or(rows[0]);
    let problem = format!("{} is not a number like the column's others", quoted(&text(row)));
    let remedy = format!(
        "Write it as one. Or pass {} to count such cells as missing, or {} to \
         read all as names.",
        NUMERIC.with(&argument),
        CATEGORICAL.with(&argument)
    );
    Err(table.fault(index, Some(row), problem, remedy))
}

fn present(reading: &Reading, column: &Column) -> impl Iterator<Item = f64> {
    reading.values(column).into_iter().filter(|value| !value.is_nan())
}

/// Whether a text says something of an amount, as `1TB`, `<0.1`, `4+` and `10-20` do.
fn is_value(text: &str) -> bool {
    let is_amount = |text: &str| number::amount(text.trim(), Mark::Point).is_some();
    unit_of(text).is_some()
        || is_amount(text.trim_start_matches(['<', '>', '=', '≤', '≥', '~', '≈']).trim_end_matches('+'))
        || text.split_once(['-', '–']).is_some_and(|(low, high)| is_amount(low) && is_amount(high))
}

/// Whether texts that are different things would be one number: versions such as 3.1 and 3.10, or long codes.
pub fn would_merge(column: &Column, reading: &Reading) -> bool {
    let is_long = |text: &&str| {
        text.len() > EXACT_DIGITS && text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
    };
    let long: HashSet<&str> = column.texts().filter(is_long).collect();
    let numbers = long.iter().map(|text| reading.text(text).to_bits()).collect::<HashSet<_>>().len();
    // Timestamps in nanoseconds meet only now and then.
    if numbers < long.len() && (numbers <= LEARNABLE || 2 * numbers < long.len()) {
        return true;
    }
    let padded: HashSet<&str> = column.texts().filter(|text| number::may_be_version(text)).collect();
    if padded.is_empty() || codes::distinct(present(reading, column), LEARNABLE + 1) > LEARNABLE {
        return false;
    }
    let Some(spellings) = Spellings::of(column, &reading.missing, |_| true) else { return false };
    let twins = Vec::from_iter(spellings.texts().filter(|text| padded.contains(format!("{text}0").as_str())));
    !twins.is_empty() && twins.into_iter().all(number::is_early_version)
}

/// Such as `"ten" and "n.d." on lines 4 and 9`.
pub fn describe(table: &Table, index: usize, reading: &Reading) -> String {
    let rows = reading.strays(&table.columns[index]);
    let mut texts: Vec<String> = rows.iter().take(3).map(|&row| quoted(&table.cell(index, row).to_string())).collect();
    texts.dedup();
    format!("{} on {}", listed(texts.into_iter(), 5), table.places(rows.into_iter()))
}
