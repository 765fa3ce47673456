//! Scores a run's models beside their baselines.

use serde::Serialize;

use super::candidates::Candidate;
use crate::Result;
use crate::encode::{Choices, Encoder};
use crate::engine::Devices;
use crate::model::{self, Ensemble, Evaluation, Labelled};
use crate::train::config::Settings;
use crate::train::data::Prepared;
use crate::train::fit::{Fitted, Validated};

/// A candidate that has been trained.
pub struct Finished {
    pub recipe: String,
    pub model: Ensemble,
    pub settings: Settings,
    pub device: String,
    pub plan: String,
    pub validated: Option<Validated>,
}

impl Finished {
    pub fn new(data: &Prepared, candidate: &Candidate, fitted: &Fitted) -> Self {
        let mut settings = Settings { solution: fitted.solution, ..candidate.settings.clone() };
        settings.setup.precision = fitted.precision;
        if settings.solution.is_some() {
            settings.setup.members = fitted.survivors.len();
            settings.early_stopping = false;
        }
        let mut model = data.model(&settings, &candidate.bins, &fitted.members(), fitted.history.clone());
        if settings.is_linear() {
            model.encoder = model.encoder.unclipped();
        }
        let validated = fitted.validated(&settings, data);
        let recipe = candidate.name.clone();
        Self { recipe, model, settings, device: fitted.device.clone(), plan: fitted.plan.clone(), validated }
    }
}

/// The model's answers on some rows, and what simpler models score there.
pub struct Scored {
    pub evaluation: Evaluation,
    pub baselines: Baselines,
}

/// Accuracies, or values of R².
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Baselines {
    pub constant: f64,
    pub linear: Option<f64>,
    /// Whether the linear model stopped short of its optimum, to stay cheap.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub linear_is_cut_short: bool,
}

/// Scores a run's models on rows that its `encoder` has encoded. A linear or a refitted model has another.
pub struct Scorer<'a> {
    pub encoder: &'a Encoder,
    pub choices: &'a Choices,
    pub devices: &'a Devices,
}

impl Scorer<'_> {
    pub fn encoded(&self, mut rows: Labelled, from: &Encoder, to: &Encoder) -> Result<Labelled> {
        if from.inputs != to.inputs {
            rows.inputs = to.encode_again(&rows.table, self.choices)?;
        }
        rows.answers.rescale(&from.outputs, &to.outputs);
        Ok(rows)
    }

    pub fn evaluate_encoded(&self, mut rows: Labelled, own: &Finished, linear: Option<&Finished>) -> Result<Scored> {
        let (mut encoder, mut score) = (self.encoder, None);
        if let Some(Finished { model, .. }) = linear {
            (rows, encoder) = (self.encoded(rows, encoder, &model.encoder)?, &model.encoder);
            let predictions = model.predict(&rows.source, &rows.inputs, &rows.inputs.every_row(), self.devices);
            score = predictions.ok().map(|predictions| model::headline(&predictions, &rows.answers));
        }
        let evaluation =
            own.model.evaluate_encoded(self.encoded(rows, encoder, &own.model.encoder)?, None, self.devices)?;
        Ok(self.beside(evaluation, linear.zip(score)))
    }

    pub fn beside(&self, evaluation: Evaluation, linear: Option<(&Finished, f64)>) -> Scored {
        let baselines = Baselines {
            constant: model::headline_of_guess(&self.encoder.outputs, &evaluation.answers),
            linear: linear.map(|(_, score)| score),
            linear_is_cut_short: linear.and_then(|(own, _)| own.settings.solution).is_some_and(|own| !own.is_optimal),
        };
        Scored { baselines, evaluation }
    }
}
