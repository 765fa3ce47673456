//! What a training run gives: the model, how it was chosen, and how good it is.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::holdout::Holdout;
use super::menu::Entry;
use super::population::Fitted;
use super::prepared::{Background, Prepared};
use super::stopping::Validated;
use super::{Settings, warnings};
use crate::Result;
use crate::encode::Schema;
use crate::engine::Devices;
use crate::model::{self, Exam, Labelled, Metrics, Model};

/// A finished run.
pub struct Trained {
    pub model: Model,
    pub settings: Settings,
    pub device: String,
    pub plan: String,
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
        fitted.as_ref().map_or_else(|error| Self::Dropped { reason: error.problem() }, |fitted| fitted.outcome.clone())
    }

    pub(super) fn new(validated: Option<Validated>, is_improving: bool) -> Self {
        let Some(own) = validated.filter(|own| own.loss.is_finite()) else {
            return Self::Dropped { reason: "has no validation loss".into() };
        };
        let score = Some(model::headline(&own.predictions, &own.answers)).filter(|score| score.is_finite());
        Self::Scored { loss: own.loss, score, is_improving }
    }

    /// Infinite if there is none.
    pub fn loss(&self) -> f64 {
        if let Self::Scored { loss, .. } = self { *loss } else { f64::INFINITY }
    }
}

impl Trained {
    pub(super) fn new(
        (data, background): (Prepared, Background),
        (entry, fitted): (&Entry, &Fitted),
        linear: Option<(&Entry, &Fitted)>,
        attempts: Vec<Attempt>,
        devices: &Devices,
    ) -> Result<Self> {
        let finished = |(entry, fitted): (&Entry, &Fitted)| {
            let settings = Settings { precision: fitted.precision, ..entry.settings.clone() };
            let model = data.model(&settings, &entry.bins, &fitted.members(), fitted.history.clone());
            (model, fitted.validated(&settings, &data), settings)
        };
        let ((model, validated, settings), linear) = (finished((entry, fitted)), linear.map(finished));
        let Prepared { encoder, examples, answers, holdout, validation, .. } = data;
        let Background { schema, cells: (source, table), units, test, mut warnings } = background;
        let outputs = &encoder.outputs;
        model::check_size(&model.encoder, &schema.source)?;
        let beside = |exam: Exam, linear: Option<f64>| Scored {
            baselines: Baselines { constant: model::headline_of_guess(outputs, &exam.answers), linear },
            exam,
        };
        let examine = |rows: Labelled| -> Result<Scored> {
            let exam = model.examine(rows, None, devices)?;
            let Labelled { source, inputs, answers, .. } = &exam.data;
            let predictions =
                linear.as_ref().and_then(|(model, ..)| model.predict(source, inputs, &exam.folds[0], devices).ok());
            let linear = predictions.map(|predictions| model::headline(&predictions, answers));
            Ok(beside(exam, linear))
        };

        let (inputs, answers) = validation.unwrap_or_else(|| (Arc::unwrap_or_clone(examples).inputs, answers));
        let rows = Labelled { source, table, inputs, answers, units };
        let own = match validated {
            Some(own) => {
                let predictions = model::finite(own.predictions, &rows.source, &own.folds.concat())?;
                let linear = linear.as_ref().and_then(|(_, validated, _)| validated.as_ref());
                let linear = linear.map(|own| model::headline(&own.predictions, &own.answers));
                beside(Exam::new(rows, own.folds, predictions, outputs), linear)
            }
            None => examine(rows)?,
        };
        let test = test.map(examine).transpose()?;
        warnings.extend(own.exam.unpredicted().or_else(|| test.as_ref()?.exam.unpredicted()));
        warnings.extend(warnings::no_better_than_a_guess(&own, &settings));
        let kept = "nothing that the new rows taught beat the earlier model, so its weights are kept. --early-stopping no takes the last.";
        warnings.extend((fitted.history.kept_step == 0).then(|| kept.into()));
        let was_chosen = attempts.iter().filter(|attempt| attempt.outcome.loss().is_finite()).count() > 1;
        Ok(Self {
            was_chosen,
            model,
            settings,
            device: fitted.device.clone(),
            plan: fitted.plan.clone(),
            schema,
            recipe: entry.name.clone(),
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
