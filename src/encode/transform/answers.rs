//! The right outputs for some rows.

use super::conversion::Conversion;
use crate::encode::encoder::{Lookup, Missing, Reading};
use crate::encode::schema::{conventions, targets};
use crate::encode::{Amount, Choices, Column, Data, Kind, Outputs};
use crate::network::one_hot;
use crate::option::FROM;
use crate::rows::Targets;
use crate::wording::{count, listed, quoted, thousands};
use crate::{Error, Event, Observer, Result};

/// How many deviations from its mean a target can plausibly lie.
const TARGET_REACH: f64 = 8.0;

/// The right outputs for some rows.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Answers {
    /// Each row's class, which is `None` for a label that training never saw.
    Classes(Vec<Option<u32>>),
    /// Each target's scaled values.
    Numbers(Vec<Vec<f64>>),
}

impl Answers {
    pub fn rows(&self) -> usize {
        match self {
            Self::Classes(classes) => classes.len(),
            Self::Numbers(targets) => targets[0].len(),
        }
    }

    /// Each row's class. Numbers have none.
    pub fn classes(&self) -> &[Option<u32>] {
        if let Self::Classes(classes) = self { classes } else { &[] }
    }

    /// Writes a row's target for each output, if it has an answer.
    pub(crate) fn read(&self, row: usize, smoothing: f64, into: &mut [f64]) -> bool {
        match self {
            Self::Classes(classes) => classes[row].map(|class| one_hot(class, smoothing, into)).is_some(),
            Self::Numbers(targets) => {
                into.iter_mut().zip(targets).for_each(|(to, values)| *to = values[row]);
                true
            }
        }
    }

    /// As engines take them.
    pub(crate) fn targets(&self) -> Targets {
        match self {
            Self::Classes(classes) => Targets::Classes(classes.iter().flatten().copied().collect()),
            Self::Numbers(targets) => Targets::Numbers(
                (0..self.rows()).flat_map(|row| targets.iter().map(move |values| values[row] as f32)).collect(),
            ),
        }
    }

    /// The same answers, which are in the scales of `from`, in those of `to`.
    pub(crate) fn rescale(&mut self, from: &Outputs, to: &Outputs) {
        if let (Self::Numbers(targets), Outputs::Numbers(from), Outputs::Numbers(to)) = (self, from, to) {
            for (values, (from, to)) in targets.iter_mut().zip(from.iter().zip(to)).filter(|(_, (from, to))| from != to)
            {
                values
                    .iter_mut()
                    .for_each(|value| *value = to.scale.apply(from.scale.centre + from.scale.spread * *value));
            }
        }
    }

    pub(crate) fn of_rows(&self, rows: &[u32]) -> Self {
        match self {
            Self::Classes(classes) => Self::Classes(rows.iter().map(|&row| classes[row as usize]).collect()),
            Self::Numbers(targets) => Self::Numbers(
                targets.iter().map(|values| rows.iter().map(|&row| values[row as usize]).collect()).collect(),
            ),
        }
    }
}

impl Outputs {
    /// Whether a column has any answer that could be scored.
    pub(super) fn occur_in(&self, column: &Column) -> bool {
        match self {
            Self::Classes { names, missing, .. } => {
                Lookup::new(names).places(column, missing).iter().any(|&place| place < u32::MAX)
            }
            Self::Numbers(amounts) => amounts[0].reading.gaps(column).contains(&false),
        }
    }

    /// The answers that these columns of new rows hold. Rows that lack one are left out of `data`.
    pub(super) fn answers(
        &self,
        data: &mut Data,
        columns: &[usize],
        choices: &Choices,
        is_strict: bool,
        observer: &mut dyn Observer,
    ) -> Result<Answers> {
        let amounts = match self {
            Self::Classes { names, missing, .. } => {
                return classes(names, missing, data, columns[0], is_strict, observer);
            }
            Self::Numbers(amounts) => amounts,
        };
        let mut readings: Vec<Reading> = amounts.iter().map(|amount| amount.reading.clone()).collect();
        let mut conversions = Vec::new();
        for ((reading, &column), amount) in readings.iter_mut().zip(columns).zip(amounts) {
            if let Some(remark) = conventions::settle(&mut reading.kind, &data.table, column, choices)? {
                observer.notify(Event::Note(&format!("{}: {remark}", data.table.mention(column))));
            }
            let bounds = [-TARGET_REACH, TARGET_REACH].map(|reach| amount.scale.undo(reach));
            conversions.push(Conversion::find(reading, bounds, &data.table, column, choices)?);
            if !reading.legacy {
                targets::check_amounts(&data.table, column, reading, "empty the cells")?;
            }
        }
        let targets: Vec<(usize, &Reading)> = columns.iter().copied().zip(&readings).collect();
        targets::leave_out_unanswered(data, &targets, observer)?;
        let scaled = |(((column, reading), amount), conversion): (((usize, &Reading), &Amount), Conversion)| {
            let mut values = reading.values(&data.table.columns[column]);
            conversion.apply(&mut values);
            values.into_iter().map(|value| amount.scale.apply(value)).collect()
        };
        Ok(Answers::Numbers(targets.into_iter().zip(amounts).zip(conversions).map(scaled).collect()))
    }
}

fn classes(
    names: &[String],
    missing: &Missing,
    data: &mut Data,
    column: usize,
    is_strict: bool,
    observer: &mut dyn Observer,
) -> Result<Answers> {
    targets::leave_out_unanswered(data, &[(column, &Reading::new(Kind::Category, missing.clone()))], observer)?;
    let table = &data.table;
    let places = Lookup::new(names).places(&data.table.columns[column], missing);
    let unknown = (0..places.len())
        .filter(|&row| places[row] == u32::MAX)
        .map(|row| quoted(&table.cell(column, row).to_string()));
    let rows = unknown.clone().count();
    let labels = unknown.collect::<std::collections::BTreeSet<_>>();
    let labels = listed(labels.into_iter(), 10);
    if rows == places.len() {
        let problem = format!(
            "none of its labels, {labels}, is one of the model's, {}",
            listed(names.iter().map(|name| quoted(name)), 10)
        );
        return Err(Error::file(&table.source, problem, "Label these rows as the training rows are labelled."));
    }
    if let Some(row) = places.iter().position(|&place| is_strict && place == u32::MAX) {
        let problem = format!("the model has no class {labels}, the label of {}", count(rows, "row"));
        return Err(table.fault(
            column,
            Some(row),
            problem,
            format!("Leave those rows out, or train a new model without {FROM}."),
        ));
    }
    if rows > 0 {
        observer.notify(Event::Note(&format!(
            "{}: {} of {} have a label that training never saw: {labels}. They count as wrong, and the loss \
             leaves them out.",
            table.source.display(),
            thousands(rows),
            count(places.len(), "row"),
        )));
    }
    Ok(Answers::Classes(places.into_iter().map(|place| (place < u32::MAX).then_some(place)).collect()))
}
