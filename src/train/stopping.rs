//! Follows an ensemble's validation loss, keeps its best weights, and tells when more steps would be wasted.
//!
//! All members keep the weights of one step, chosen on all folds together. A single fold is too small to choose on,
//! and would flatter its own member.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::prepared::Prepared;
use super::{Settings, temperature};
use crate::encode::Answers;
use crate::model::{Check, OUTPUT_PRODUCTS, Predictions};
use crate::packed;

/// Checks take about this share of the work, within these bounds on their number.
const CHECK_SHARE: f64 = 0.05;
const CHECKS: [f64; 2] = [4.0, 40.0];
/// A run is over once its loss has been above the least by this factor for this share of the steps.
const MARGIN: f64 = 1.02;
const PATIENCE: f64 = 0.2;
/// A loss below this share of a guess's is nearly all error of fit, which a falling rate will still bring down.
pub const CLEAN: f64 = 0.05;
/// The fewest validation rows on which a finished model's scores are scaled anew.
const SCALING_ROWS: usize = 1000;

/// An ensemble at one step.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub step: u64,
    #[serde(with = "packed::each")]
    pub weights: Vec<Vec<f32>>,
    /// Each member's scores on its validation rows.
    #[serde(with = "packed::each")]
    pub scores: Vec<Vec<f32>>,
    /// What both have been multiplied by, to make the probabilities true.
    #[serde(default)]
    pub factor: Option<f64>,
}

/// The steps at which a run is checked. The last is its end.
pub fn marks(settings: &Settings, validation_rows: usize) -> Vec<u64> {
    let Settings { network, steps, batch, .. } = settings;
    let training = *steps as f64 * *batch as f64 * network.training_products() as f64;
    let check = validation_rows as f64 * (network.parameters() + OUTPUT_PRODUCTS * network.outputs()) as f64;
    let checks = ((CHECK_SHARE * training / check).clamp(CHECKS[0], CHECKS[1]) as u64).min(*steps);
    // Further training has to beat the model that it starts from.
    let first = u64::from(!(settings.continued && settings.early_stopping));
    (first..=checks).map(|check| (u128::from(*steps) * u128::from(check) / u128::from(checks)) as u64).collect()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Keeper {
    pub curve: Vec<Check>,
    pub best: Option<Arc<Snapshot>>,
    pub least: f64,
    /// The last step at which the loss was near the least.
    hopeful: u64,
    factor: f64,
    /// The members that `least` is of.
    members: Vec<usize>,
}

impl Keeper {
    pub fn new() -> Self {
        Self { curve: Vec::new(), best: None, least: f64::INFINITY, hopeful: 0, factor: 1.0, members: Vec::new() }
    }

    /// Notes a check of the sound `members`. `weights` is called only if they are to be kept.
    pub fn check<E>(
        &mut self,
        (settings, data): (&Settings, &Prepared),
        mut check: Check,
        (members, mut scores): (&[usize], Vec<Vec<f32>>),
        weights: impl FnOnce() -> Result<Vec<Vec<f32>>, E>,
    ) -> Result<(), E> {
        if self.members != members {
            (self.members, self.least) = (members.into(), f64::INFINITY);
        }
        if !data.folds.is_empty() {
            // A finished model's chances are already true, and a few rows would only spoil them, as smoothing does.
            let are_few = data.folds.iter().map(Vec::len).sum::<usize>() < SCALING_ROWS;
            let is_settled = settings.continued && (check.step == 0 || (are_few && settings.smoothing == 0.0));
            if settings.early_stopping && temperature::applies(settings) && !is_settled {
                self.factor = temperature::fit(&labelled(data, members, &scores), self.factor);
                scores.iter_mut().flatten().for_each(|score| *score *= self.factor as f32);
            }
            check.validation = Some(Validated::new(settings, data, members, &scores).loss);
        }
        self.curve.push(check);
        let (step, loss) = (check.step, check.validation.filter(|loss| !loss.is_nan()).unwrap_or(f64::INFINITY));
        if loss <= MARGIN * self.least {
            self.hopeful = step;
        }
        let is_kept = if settings.early_stopping { loss <= self.least } else { step == settings.steps };
        if is_kept {
            let mut weights = weights()?;
            temperature::apply(self.factor, settings, &mut weights);
            (self.least, self.best) =
                (loss, Some(Arc::new(Snapshot { step, weights, scores, factor: Some(self.factor) })));
        }
        Ok(())
    }

    /// `guess` is the loss of a model without inputs.
    pub fn is_over(&self, settings: &Settings, guess: f64) -> bool {
        let waited = self.curve.last().map_or(0, |check| check.step) - self.hopeful;
        settings.early_stopping && self.least > CLEAN * guess && waited as f64 >= PATIENCE * settings.steps as f64
    }
}

/// What some members answer on their validation rows.
#[derive(Clone)]
pub struct Validated {
    pub folds: Vec<Vec<u32>>,
    pub predictions: Predictions,
    pub answers: Answers,
    /// Rows count in it as they do in training.
    pub loss: f64,
}

impl Validated {
    pub fn new(settings: &Settings, data: &Prepared, members: &[usize], scores: &[Vec<f32>]) -> Self {
        let (loss, outputs) = (settings.loss, settings.network.outputs());
        let scores: Vec<Vec<f32>> = members.iter().map(|&member| scores[member].clone()).collect();
        let (folds, predictions) = match &data.folds[..] {
            [_] => (data.folds.clone(), Predictions::new(loss, outputs, &scores)),
            folds => (
                members.iter().map(|&member| folds[member].clone()).collect(),
                Predictions::in_turn(loss, outputs, &scores),
            ),
        };
        let predictions = predictions.floored(&data.encoder.outputs);
        let (all, rows) = (data.validation_answers(), folds.concat());
        let (answers, weights) = (all.of_rows(&rows), data.weights(all, rows.into_iter()));
        Self { loss: predictions.weighted_loss(&answers, 0.0, &weights), answers, folds, predictions }
    }
}

/// Each member's scores of each of its rows, with the row's class and weight.
fn labelled<'a>(data: &Prepared, members: &[usize], scores: &'a [Vec<f32>]) -> Vec<(&'a [f32], usize, f64)> {
    let (classes, outputs) = (data.validation_answers().classes(), data.encoder.outputs.width());
    let rows =
        members.iter().flat_map(|&member| scores[member].chunks(outputs).zip(&data.folds[member % data.folds.len()]));
    rows.filter_map(|(scores, &row)| {
        classes[row as usize].map(|class| (scores, class as usize, data.weight(data.validation_answers(), row)))
    })
    .collect()
}
