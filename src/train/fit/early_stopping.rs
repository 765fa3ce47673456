//! Follows an ensemble's validation loss, keeps its best weights, and tells when more steps would be wasted.
//!
//! All members keep the weights of one step, chosen on all folds together. A single fold is too small to choose on,
//! and would flatter its own member.

use std::sync::Arc;

use super::calibration;
use super::validation::Validated;
use crate::model::{Check, OUTPUT_PRODUCTS};
use crate::train::checkpoint::records;
use crate::train::config::Settings;
use crate::train::data::Prepared;

/// Checks take about this share of the work, within these bounds on their number.
const CHECK_SHARE: f64 = 0.05;
const FEWEST_CHECKS: f64 = 4.0;
const MOST_CHECKS: f64 = 40.0;
/// A run is over once its loss has been above the least by this factor for this share of the steps.
const MARGIN: f64 = 1.02;
const PATIENCE: f64 = 0.2;
/// A loss below this share of a guess's is nearly all error of fit, which a falling rate will still bring down.
pub const CLEAN: f64 = 0.05;
/// The fewest validation rows on which a finished model is calibrated anew.
const CALIBRATION_ROWS: usize = 1000;

/// An ensemble at one step.
#[derive(Clone)]
pub struct Snapshot {
    pub step: u64,
    pub weights: Arc<[Vec<f32>]>,
    /// Each member's, on its validation rows.
    pub logits: Arc<[Vec<f32>]>,
    /// What calibration has multiplied both by.
    pub logit_scale: Option<f64>,
}

impl Snapshot {
    pub fn record(&self) -> records::Snapshot {
        let Self { step, weights, logits, logit_scale } = self.clone();
        records::Snapshot { step, weights, logits, logit_scale }
    }

    pub fn restore(record: &records::Snapshot) -> Self {
        let records::Snapshot { step, weights, logits, logit_scale } = record.clone();
        Self { step, weights, logits, logit_scale }
    }
}

/// The steps at which a run is checked. The last is its end.
pub fn check_steps(settings: &Settings, data: &Prepared) -> Vec<u64> {
    let Settings { setup, steps, .. } = settings;
    let network = &setup.network;
    let training = *steps as f64 * setup.batch as f64 * network.training_products() as f64;
    let validation_rows = data.folds.first().map_or(0, Vec::len);
    let check = validation_rows as f64 * (network.products() + OUTPUT_PRODUCTS * network.outputs()) as f64;
    let checks = ((CHECK_SHARE * training / check).clamp(FEWEST_CHECKS, MOST_CHECKS) as u64).min(*steps);
    // Fine-tuning has to beat the model that it starts from.
    let first = u64::from(!(settings.continued && settings.early_stopping));
    (first..=checks).map(|check| (u128::from(*steps) * u128::from(check) / u128::from(checks)) as u64).collect()
}

#[derive(Clone)]
pub struct EarlyStopping {
    pub curve: Vec<Check>,
    pub best: Option<Snapshot>,
    pub best_loss: f64,
    /// The last step at which the loss was near the best.
    patience_start: u64,
    logit_scale: f64,
    /// The members that `best_loss` is of.
    members: Vec<usize>,
}

impl EarlyStopping {
    pub fn new() -> Self {
        Self {
            curve: Vec::new(),
            best: None,
            best_loss: f64::INFINITY,
            patience_start: 0,
            logit_scale: 1.0,
            members: Vec::new(),
        }
    }

    /// Notes a check of the sound `members`. `weights` is called only if they are to be kept.
    pub fn check<E>(
        &mut self,
        settings: &Settings,
        data: &Prepared,
        mut check: Check,
        members: &[usize],
        mut logits: Vec<Vec<f32>>,
        weights: impl FnOnce() -> Result<Vec<Vec<f32>>, E>,
    ) -> Result<(), E> {
        let step = check.step;
        if self.members != members {
            self.members = members.into();
            self.best_loss = f64::INFINITY;
        }
        // A finished model is already calibrated, and a few rows would only spoil that, as smoothing does.
        let are_few = data.folds.iter().map(Vec::len).sum::<usize>() < CALIBRATION_ROWS;
        let is_calibrated = settings.continued && (step == 0 || (are_few && settings.setup.smoothing == 0.0));
        if !data.folds.is_empty() && settings.early_stopping && calibration::applies(settings) && !is_calibrated {
            self.logit_scale = calibration::fit(&labelled(data, members, &logits), self.logit_scale);
            logits.iter_mut().flatten().for_each(|logit| *logit *= self.logit_scale as f32);
        }
        check.validation = Validated::new(settings, data, members, &logits).map(|validated| validated.loss);
        self.curve.push(check);
        let loss = check.validation.filter(|loss| !loss.is_nan()).unwrap_or(f64::INFINITY);
        if loss <= MARGIN * self.best_loss {
            self.patience_start = step;
        }
        let is_kept = if settings.early_stopping { loss <= self.best_loss } else { step == settings.steps };
        if is_kept {
            let mut weights = weights()?;
            calibration::apply(self.logit_scale, settings, &mut weights);
            let logit_scale = Some(self.logit_scale);
            self.best = Some(Snapshot { step, weights: weights.into(), logits: logits.into(), logit_scale });
            self.best_loss = loss;
        }
        Ok(())
    }

    /// `guess` is the loss of a model without inputs.
    pub fn is_over(&self, settings: &Settings, guess: f64) -> bool {
        let waited = self.curve.last().map_or(0, |check| check.step) - self.patience_start;
        settings.early_stopping && self.best_loss > CLEAN * guess && waited as f64 >= PATIENCE * settings.steps as f64
    }

    pub fn record(&self) -> records::EarlyStopping {
        let Self { curve, best, best_loss, patience_start, logit_scale, members } = self.clone();
        let best = best.as_ref().map(Snapshot::record);
        records::EarlyStopping { curve, best, best_loss, patience_start, logit_scale, members }
    }

    pub fn restore(record: &records::EarlyStopping) -> Self {
        let records::EarlyStopping { ref curve, ref best, best_loss, patience_start, logit_scale, ref members } =
            *record;
        let best = best.as_ref().map(Snapshot::restore);
        Self { curve: curve.clone(), best, best_loss, patience_start, logit_scale, members: members.clone() }
    }
}

/// Each member's logits of each of its rows, with the row's class and weight.
fn labelled<'a>(data: &Prepared, members: &[usize], logits: &'a [Vec<f32>]) -> Vec<(&'a [f32], usize, f64)> {
    let answers = data.validation_answers();
    let outputs = data.encoder.outputs.width();
    let rows =
        members.iter().flat_map(|&member| logits[member].chunks(outputs).zip(&data.folds[member % data.folds.len()]));
    let label = |(logits, &row): (&'a [f32], &u32)| {
        answers.classes()[row as usize].map(|class| (logits, class as usize, data.weight(answers, row)))
    };
    rows.filter_map(label).collect()
}
