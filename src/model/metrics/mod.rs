//! How good some predictions are. The definitions are scikit-learn's.

mod classes;
mod interval;
mod numbers;

use serde::Serialize;

pub use self::classes::{ClassScore, ClassScores, Mistake};
use self::interval::{REACH, design_effect, mean};
pub use self::numbers::{Fit, Fits};
use super::Estimates;
use crate::encode::{Answers, Outputs};

/// How well some rows were predicted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Metrics {
    pub rows: usize,
    /// The mean of the model's own loss, without label smoothing. Numbers count in their standard deviations.
    pub loss: f64,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Score {
    Classes(ClassScores),
    Numbers(Fits),
}

impl Metrics {
    /// A row whose class is `None` counts as wrong, and has no loss. Related rows share a number in `units`, which
    /// widens the interval; it may be empty.
    pub fn new(predictions: &Estimates, answers: &Answers, outputs: &Outputs, units: &[u32]) -> Self {
        let score = match (answers, outputs) {
            (Answers::Numbers(values), Outputs::Numbers(amounts)) => {
                Score::Numbers(Fits::new(predictions, values, amounts, units))
            }
            _ => Score::Classes(ClassScores::new(
                predictions,
                answers.classes(),
                outputs.classes().unwrap_or_default(),
                units,
            )),
        };
        Self { rows: answers.rows(), loss: predictions.mean_loss(answers, 0.0), score }
    }

    pub fn accuracy(&self) -> Option<f64> {
        self.classes().map(|scores| scores.accuracy)
    }

    pub fn classes(&self) -> Option<&ClassScores> {
        if let Score::Classes(scores) = &self.score { Some(scores) } else { None }
    }

    /// The accuracy or the R², and its 95% interval.
    pub fn headline(&self) -> (f64, [f64; 2]) {
        match &self.score {
            Score::Classes(scores) => (scores.accuracy, scores.interval),
            Score::Numbers(fits) => (fits.r2, fits.interval),
        }
    }
}

/// The accuracy or the R² alone, which is far less work than all the [`Metrics`].
pub fn headline(predictions: &Estimates, answers: &Answers) -> f64 {
    match answers {
        Answers::Classes(classes) => classes::accuracy(classes, |row| predictions.class(row)),
        Answers::Numbers(targets) => numbers::mean_r2(targets, |row, output| predictions.row(row)[output]),
    }
}

/// That of the best single answer for all these rows: their commonest class, or their mean.
pub fn headline_of_guess(outputs: &Outputs, answers: &Answers) -> f64 {
    let Answers::Classes(classes) = answers else { return 0.0 };
    let mut rows = vec![0_usize; outputs.width()];
    classes.iter().flatten().for_each(|&class| rows[class as usize] += 1);
    rows.into_iter().fold(0, usize::max) as f64 / classes.len() as f64
}
