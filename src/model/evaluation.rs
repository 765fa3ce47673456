//! A model's answers on some labelled rows, with all that a report needs to look into them.

use std::path::PathBuf;

use super::{Estimates, Metrics};
use crate::encode::{Answers, Outputs, Table};
use crate::rows::Inputs;
use crate::wording::{count, listed, quoted};

/// Labelled rows, encoded.
pub struct Labelled {
    pub source: PathBuf,
    /// Their cells and their places in the file.
    pub table: Table,
    pub inputs: Inputs,
    pub answers: Answers,
    /// A number for each row that related rows share. Empty if none are known to be related.
    pub units: Vec<u32>,
}

pub struct Evaluation {
    pub data: Labelled,
    /// The rows that were scored: one list for the whole model, or one for each member alone.
    pub folds: Vec<Vec<u32>>,
    /// Those of the folds' rows, in turn.
    pub answers: Answers,
    pub predictions: Estimates,
    pub metrics: Metrics,
}

impl Evaluation {
    pub(crate) fn new(data: Labelled, folds: Vec<Vec<u32>>, predictions: Estimates, outputs: &Outputs) -> Self {
        let rows = folds.concat();
        let answers = data.answers.of_rows(&rows);
        let units: Vec<u32> = rows.iter().filter_map(|&row| data.units.get(row as usize).copied()).collect();
        Self { metrics: Metrics::new(&predictions, &answers, outputs, &units), data, folds, answers, predictions }
    }

    /// A warning of the classes that have rows and were never the answer.
    pub fn unpredicted(&self) -> Option<String> {
        let classes = self.metrics.classes()?.classes.iter().filter(|class| class.rows > 0 && class.predicted == 0);
        let names: Vec<_> =
            classes.map(|class| format!("{} ({})", quoted(&class.name), count(class.rows, "row"))).collect();
        let what = if names.len() == 1 { "class" } else { "classes" };
        (!names.is_empty()).then(|| format!("the model never predicts the {what} {}.", listed(names.into_iter(), 5)))
    }
}
