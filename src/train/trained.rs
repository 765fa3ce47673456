//! What a training run gives: the model, how it was chosen, and how good it is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::holdout::Holdout;
use super::menu::Entry;
use super::population::Fitted;
use super::prepared::Prepared;
use super::{Settings, warnings};
use crate::encode::{Bins, Encoder, Schema};
use crate::engine::Devices;
use crate::model::{self, Exam, Labelled, Metrics, Model};
use crate::{Error, Result};

/// A finished run.
pub struct Trained {
    pub model: Model,
    pub settings: Settings,
    pub device: String,
    pub plan: &'static str,
    /// What the training part held, validation included.
    pub schema: Schema,
    /// The name of the model's recipe, and what became of each that was considered.
    pub recipe: String,
    pub attempts: Vec<Attempt>,
    /// Whether the validation rows chose between recipes, here or in a search.
    pub was_chosen: bool,
    pub holdout: Holdout,
    /// The score on the validation rows, or where nothing is held out, on the training rows.
    pub own: Scored,
    pub test: Option<Scored>,
    pub warnings: Vec<String>,
}

/// The model's answers on some rows, and what simpler models score there.
pub struct Scored {
    pub exam: Exam,
    pub baselines: Baselines,
}

/// Accuracies, or values of R².
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Baselines {
    pub constant: Option<f64>,
    pub linear: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attempt {
    pub recipe: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// How a recipe did on the validation rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Outcome {
    /// `score` is the accuracy or the R², unless that is undefined.
    Scored {
        loss: f64,
        score: Option<f64>,
        /// Whether it predicts numbers with hardly any noise, and the last steps still helped.
        is_improving: bool,
    },
    Dropped {
        reason: String,
    },
}

impl Outcome {
    pub(super) fn of(fitted: &Result<Fitted>) -> Self {
        let first_line = |error: &Error| error.to_string().lines().next().unwrap_or_default().into();
        fitted.as_ref().map_or_else(|error| Self::Dropped { reason: first_line(error) }, Self::of_fitted)
    }

    pub(super) fn of_fitted(fitted: &Fitted) -> Self {
        let Some(own) = fitted.validated.as_ref().filter(|own| own.loss.is_finite()) else {
            return Self::Dropped { reason: "has no validation loss".into() };
        };
        let score = Some(model::headline(&own.predictions, &own.answers)).filter(|score| score.is_finite());
        Self::Scored { loss: own.loss, score, is_improving: fitted.is_improving }
    }

    /// Infinite if there is none.
    pub fn loss(&self) -> f64 {
        if let Self::Scored { loss, .. } = self { *loss } else { f64::INFINITY }
    }
}

impl Trained {
    pub(super) fn new(
        data: Prepared,
        (entry, mut fitted): (Entry, Fitted),
        (attempts, linear): (Vec<Attempt>, Option<Fitted>),
        (devices, device): (&Devices, String),
    ) -> Result<Self> {
        let Prepared {
            schema, encoder, table, examples, answers, units, holdout, validation, test, mut warnings, ..
        } = data;
        let (model, outputs) = (model_of(&mut fitted, &encoder, entry.bins), &encoder.outputs);
        model::check_size(&model.encoder, &schema.source)?;
        let linear = linear.map(|mut linear| (model_of(&mut linear, &encoder, Bins::default()), linear.validated));
        let beside = |exam: Exam, linear: Option<f64>| Scored {
            baselines: Baselines { constant: model::headline_of_guess(outputs, &exam.answers), linear },
            exam,
        };
        let examine = |rows: Labelled| -> Result<Scored> {
            let exam = model.examine(rows, None, devices)?;
            let Labelled { source, inputs, answers, .. } = &exam.data;
            let predictions =
                linear.as_ref().and_then(|(model, _)| model.predict(source, inputs, &exam.folds[0], devices).ok());
            let linear = predictions.map(|predictions| model::headline(&predictions, answers));
            Ok(beside(exam, linear))
        };

        let (source, inputs) = (schema.source.clone(), Arc::unwrap_or_clone(examples).inputs);
        let rows = validation.unwrap_or(Labelled { source, table, inputs, answers, units });
        let own = match fitted.validated {
            Some(own) => {
                let predictions = model::finite(own.predictions, &rows.source, &own.folds.concat())?;
                let linear = linear.as_ref().and_then(|(_, validated)| validated.as_ref());
                let linear = linear.map(|own| model::headline(&own.predictions, &own.answers));
                beside(Exam::new(rows, own.folds, predictions, outputs), linear)
            }
            None => examine(rows)?,
        };
        let test = test.map(examine).transpose()?;
        warnings.extend(own.exam.unpredicted().or_else(|| test.as_ref()?.exam.unpredicted()));
        warnings.extend(warnings::no_better_than_a_guess(&own, &fitted.settings));
        let Fitted { settings, plan, .. } = fitted;
        let was_chosen = attempts.iter().filter(|attempt| attempt.outcome.loss().is_finite()).count() > 1;
        Ok(Self {
            was_chosen,
            model,
            settings,
            device,
            plan,
            schema,
            recipe: entry.name,
            attempts,
            holdout,
            own,
            test,
            warnings,
        })
    }

    /// The score on the rows that it trained on, given only where there is no other part to validate on.
    pub fn training(&self) -> Option<&Metrics> {
        (self.holdout == Holdout::Nothing).then_some(&self.own.exam.metrics)
    }

    pub fn validation(&self) -> Option<&Metrics> {
        (self.holdout != Holdout::Nothing).then_some(&self.own.exam.metrics)
    }

    /// That of the rows which say most about new ones.
    pub fn best_exam(&self) -> &Exam {
        &self.test.as_ref().unwrap_or(&self.own).exam
    }

    pub fn test(&self) -> Option<&Metrics> {
        self.test.as_ref().map(|test| &test.exam.metrics)
    }
}

/// It takes the weights.
fn model_of(fitted: &mut Fitted, encoder: &Encoder, bins: Bins) -> Model {
    let (settings, members) = (&fitted.settings, std::mem::take(&mut fitted.members));
    let encoder = Encoder { bins, ..encoder.clone() };
    Model {
        network: settings.network.clone(),
        loss: settings.loss,
        encoder,
        settings: settings.record(),
        history: fitted.history.clone(),
        members,
    }
}
