//! How a training part's rows are related: as copies, as a group, or in time. Validation must respect all three.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::profile::ColumnOptions;
use super::{Kind, Profile, Role, SchemaInference};
use crate::Result;
use crate::encode::{Cell, Cells, Choices};
use crate::error::require;
use crate::network::noise;
use crate::option::{GROUP, TIME_ORDER};
use crate::wording::{count, quoted, thousands};

/// How many pairs of rows show a column's probability of being the same in two.
const PAIRS: u32 = 1024;
/// Rows repeat by nature if they are of so few kinds, or if a new row would be as likely as this to meet one by chance.
const FEWEST_KINDS: usize = 20;
const CHANCE: f64 = 0.5;
/// So does one kind of row that fills over this part of the table.
const COMMON_PART: usize = 32;

impl SchemaInference {
    /// For each row, the first row that it must stay with: one with the same inputs, or of the same group.
    /// It comes with a warning if some equal rows may be parted.
    pub(crate) fn units(&self, choices: &Choices) -> Result<(Vec<u32>, Option<String>)> {
        let (prints, coincidence) = self.prints.clone().map_or_else(|| self.fingerprints(), |prints| (prints, 0.0));
        let mut units = firsts(prints.into_iter().map(Some));
        let sizes = sizes(&units);
        let rows = units.len();
        let kinds = sizes.iter().filter(|&&size| size > 0).count();
        // Holding out every row of a common kind would test the model on a case that it will in fact have met.
        let are_all_common = kinds < FEWEST_KINDS || kinds as f64 * coincidence >= CHANCE;
        let most = if are_all_common { 1 } else { (rows / COMMON_PART).max(FEWEST_KINDS) };
        let parted: usize = sizes.iter().filter(|&&size| size > most).sum();
        (0..).zip(&mut units).filter(|(_, first)| sizes[**first as usize] > most).for_each(|(row, first)| *first = row);
        for column in self.table.find(GROUP, choices.group.as_slice())? {
            let name = |cell: Cell| match cell {
                Cell::Blank => None,
                _ if choices.match_case => Some(cell.to_string()),
                _ => Some(cell.to_string().to_lowercase()),
            };
            let groups = firsts(self.table.columns[column].cells().map(name));
            join(&mut units, &groups);
            // A few rows that many groups happen to share would chain them all into one.
            if largest(&units) > (2 * largest(&groups)).max(rows / 8).min(largest(&groups).max(rows / 2)) {
                units = groups;
            }
        }
        let warning = format!(
            "{} of {} have inputs so common that they are treated as independent rows, so the validation score is partly \
             for inputs that training has met.",
            thousands(parted),
            count(rows, "row")
        );
        Ok((units, (parted > 0).then_some(warning)))
    }

    /// Each row's time, if a column gives it.
    pub(crate) fn times(&self, choices: &Choices) -> Result<Option<Vec<f64>>> {
        let table = &self.table;
        let columns = table.find(TIME_ORDER, choices.time_order.as_slice())?;
        require!(columns.len() <= 1, "{TIME_ORDER} takes one column");
        let Some(&column) = columns.first() else { return Ok(None) };
        let profile = Profile::new(table, column, ColumnOptions { used: true, ..ColumnOptions::default() }, choices)?;
        let times = profile.reading.values(&table.columns[column]);
        let is_ordered = matches!(profile.kind(), Kind::Date { .. } | Kind::Number { .. } | Kind::Time);
        if let Some(row) = times.iter().position(|time| !is_ordered || time.is_nan()) {
            let problem = format!("{} is no date, time or number", quoted(&table.cell(column, row).to_string()));
            return Err(table.fault(column, Some(row), problem, format!("{TIME_ORDER} needs one in every row.")));
        }
        Ok(Some(times))
    }

    /// A column of dates that the rows are sorted by, as it is written after a flag.
    pub(crate) fn sorting_date(&self) -> Option<String> {
        let sorts = |&column: &usize| {
            let mut dates = self.values(column);
            dates.retain(|date| !date.is_nan());
            dates.first() != dates.last() && (dates.is_sorted() || dates.iter().rev().is_sorted())
        };
        let is_date = |&column: &usize| matches!(self.schema.columns[column].kind(), Kind::Date { .. });
        (0..self.schema.columns.len()).filter(is_date).find(sorts).map(|column| self.table.argument(column))
    }

    /// A hash of each row's inputs, and the probability that two rows would be equal if their columns were independent.
    fn fingerprints(&self) -> (Vec<u64>, f64) {
        let hasher = FixedState::default();
        if let Some(array) = &self.images {
            let bytes: &[u8] = match &array.pixels {
                Cells::Bytes(bytes) => bytes,
                Cells::Numbers(numbers) => bytemuck::cast_slice(numbers),
            };
            return (bytes.par_chunks(bytes.len() / array.rows()).map(|row| hasher.hash_one(row)).collect(), 0.0);
        }
        let mut prints = vec![0_u64; self.table.rows()];
        let mut coincidence = 1.0;
        for column in self.schema.with_role(Role::Input) {
            let values = self.values(column);
            // Adding zero gives -0 the bits of 0.
            let bits = |value: f64| if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
            let cells = prints.par_iter_mut().zip(&values).with_min_len(1 << 14);
            cells.for_each(|(print, &value)| *print = hasher.hash_one((*print, bits(value))));
            let drawn = |key, pair| bits(values[noise::bits(key, pair) as usize % values.len()]);
            coincidence *=
                (0..PAIRS).filter(|&pair| drawn(1, pair) == drawn(2, pair)).count() as f64 / f64::from(PAIRS);
        }
        (prints, coincidence)
    }

    /// Each cell's value, or the number of its category.
    fn values(&self, column: usize) -> Vec<f64> {
        let profile = &self.schema.columns[column];
        let column = &self.table.columns[column];
        match profile.kind() {
            Kind::Category => super::classes(column, profile).into_iter().map(f64::from).collect(),
            _ => profile.reading.values(column),
        }
    }
}

/// For each key, the place of the first that equals it. `None` equals nothing.
fn firsts<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = Option<K>>) -> Vec<u32> {
    let mut seen = HashMap::with_capacity(keys.size_hint().0);
    keys.zip(0..).map(|(key, place)| key.map_or(place, |key| *seen.entry(key).or_insert(place))).collect()
}

/// The rows of each unit, at the place of its first.
fn sizes(units: &[u32]) -> Vec<usize> {
    let mut sizes = vec![0; units.len()];
    units.iter().for_each(|&first| sizes[first as usize] += 1);
    sizes
}

fn largest(units: &[u32]) -> usize {
    sizes(units).into_iter().max().unwrap_or(0)
}

/// Merges units so that rows which share a unit of `others` share one too.
fn join(units: &mut [u32], others: &[u32]) {
    fn first(units: &mut [u32], mut row: usize) -> usize {
        while units[row] as usize != row {
            units[row] = units[units[row] as usize];
            row = units[row] as usize;
        }
        row
    }
    for (row, &other) in others.iter().enumerate() {
        let one = first(units, row);
        let other = first(units, other as usize);
        units[one.max(other)] = one.min(other) as u32;
    }
    (0..units.len()).for_each(|row| units[row] = units[units[row] as usize]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_in_another_group_joins_the_two_groups() {
        let mut units = firsts("abcdbe".chars().map(Some));
        join(&mut units, &firsts([Some(1), Some(1), None, Some(2), Some(2), None].into_iter()));
        assert_eq!(units, [0, 0, 2, 0, 0, 5]);
    }
}
