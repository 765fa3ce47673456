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
use crate::encode::{Choices, Encoder, Schema};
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
    /// If the model was trained anew on all rows, what `own` is the score of.
    pub refit: Option<Refit>,
    pub warnings: Vec<String>,
}

/// The model that the latest rows scored, before its settings were trained on all rows.
pub struct Refit {
    pub model: Model,
    pub recipe: String,
    /// Whether those rows could not tell the recipes apart, so that the first was trained in full.
    pub is_undecided: bool,
}

/// An entry that has been trained.
pub(super) struct Finished {
    recipe: String,
    model: Model,
    settings: Settings,
    device: String,
    plan: String,
    validated: Option<Validated>,
}

/// All that a run has trained and kept.
pub(super) struct Models {
    pub chosen: Finished,
    pub linear: Option<Finished>,
    pub refitted: Option<Refitted>,
}

pub(super) struct Refitted {
    pub model: Finished,
    pub linear: Option<Finished>,
    pub is_undecided: bool,
}

impl Finished {
    pub(super) fn new(data: &Prepared, entry: &Entry, fitted: &Fitted) -> Self {
        let mut settings =
            Settings { precision: fitted.precision, solution: fitted.solution, ..entry.settings.clone() };
        if settings.solution.is_some() {
            (settings.members, settings.early_stopping) = (fitted.survivors.len(), false);
        }
        let mut model = data.model(&settings, &entry.bins, &fitted.members(), fitted.history.clone());
        if settings.is_linear() {
            model.encoder = model.encoder.unclipped();
        }
        let (recipe, validated) = (entry.name.clone(), fitted.validated(&settings, data));
        Self { recipe, model, settings, device: fitted.device.clone(), plan: fitted.plan.clone(), validated }
    }
}

/// The model's answers on some rows, and what simpler models score there.
pub struct Scored {
    pub exam: Exam,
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
        Models { mut chosen, linear, refitted }: Models,
        attempts: Vec<Attempt>,
        choices: &Choices,
        devices: &Devices,
    ) -> Result<Self> {
        let Prepared { encoder, examples, answers, holdout, validation, .. } = data;
        let Background { study, part, units, test, mut warnings } = background;
        let (last, last_linear) = refitted.as_ref().map_or((&chosen, &linear), |own| (&own.model, &own.linear));
        model::check_size(&last.model.encoder, &study.schema.source)?;
        let scorer = Scorer { encoder: &encoder, choices, devices };
        let test = test.map(|rows| scorer.examine(rows, last, last_linear.as_ref())).transpose()?;

        let left_out = warnings::Identifiers::of(&study);
        let (source, table) = part.unwrap_or((study.schema.source.clone(), study.table));
        let (inputs, answers) = validation.unwrap_or_else(|| (Arc::unwrap_or_clone(examples).inputs, answers));
        let rows = Labelled { source, table, inputs, answers, units };
        let own = match chosen.validated.take() {
            Some(own) => {
                let predictions = model::finite(own.predictions, &rows.source, &own.folds.concat())?;
                let rows = scorer.encoded(rows, &encoder, &chosen.model.encoder)?;
                let validated = linear.as_ref().and_then(|linear| linear.validated.as_ref());
                let score = validated.map(|own| model::headline(&own.predictions, &own.answers));
                scorer.beside(Exam::new(rows, own.folds, predictions, &encoder.outputs), linear.as_ref().zip(score))
            }
            None => scorer.examine(rows, &chosen, linear.as_ref())?,
        };
        warnings.extend(
            own.exam.unpredicted().filter(|_| refitted.is_none()).or_else(|| test.as_ref()?.exam.unpredicted()),
        );
        let is_undecided = refitted.as_ref().is_some_and(|own| own.is_undecided);
        warnings.extend(if is_undecided {
            Some(warnings::SHIFTED.into())
        } else {
            warnings::no_better_than_a_guess(&own, &chosen.settings, left_out)
        });
        let kept = "nothing that the new rows taught beat the earlier model, so its weights are kept. --early-stopping no takes the last.";
        warnings.extend((chosen.model.history.kept_step == 0).then(|| kept.into()));
        let was_chosen = attempts.iter().filter(|attempt| attempt.outcome.loss().is_finite()).count() > 1;
        let (Finished { recipe, model, settings, device, plan, .. }, refit) = match refitted {
            Some(own) => (own.model, Some(Refit { model: chosen.model, recipe: chosen.recipe, is_undecided })),
            None => (chosen, None),
        };
        Ok(Self {
            model,
            settings,
            device,
            plan,
            schema: study.schema,
            recipe,
            attempts,
            was_chosen,
            holdout,
            own,
            test,
            refit,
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

    /// That of the rows which say most about new ones, and the model that it is of.
    pub fn best_exam(&self) -> (&Model, &Exam) {
        match (&self.test, &self.refit) {
            (Some(test), _) => (&self.model, &test.exam),
            (None, refit) => (refit.as_ref().map_or(&self.model, |refit| &refit.model), &self.own.exam),
        }
    }

    pub fn test(&self) -> Option<&Metrics> {
        self.test.as_ref().map(|test| &test.exam.metrics)
    }
}

/// Scores a run's models on rows that its `encoder` has encoded. A linear or a refitted model has another.
struct Scorer<'a> {
    encoder: &'a Encoder,
    choices: &'a Choices,
    devices: &'a Devices,
}

impl Scorer<'_> {
    fn encoded(&self, mut rows: Labelled, from: &Encoder, to: &Encoder) -> Result<Labelled> {
        if from.inputs != to.inputs {
            rows.inputs = to.encode_again(&rows.table, self.choices)?;
        }
        rows.answers.rescale(&from.outputs, &to.outputs);
        Ok(rows)
    }

    fn examine(&self, mut rows: Labelled, own: &Finished, linear: Option<&Finished>) -> Result<Scored> {
        let (mut encoder, mut score) = (self.encoder, None);
        if let Some(Finished { model, .. }) = linear {
            (rows, encoder) = (self.encoded(rows, encoder, &model.encoder)?, &model.encoder);
            let predictions = model.predict(&rows.source, &rows.inputs, &rows.inputs.every_row(), self.devices);
            score = predictions.ok().map(|predictions| model::headline(&predictions, &rows.answers));
        }
        let exam = own.model.examine(self.encoded(rows, encoder, &own.model.encoder)?, None, self.devices)?;
        Ok(self.beside(exam, linear.zip(score)))
    }

    fn beside(&self, exam: Exam, linear: Option<(&Finished, f64)>) -> Scored {
        let baselines = Baselines {
            constant: model::headline_of_guess(&self.encoder.outputs, &exam.answers),
            linear: linear.map(|(_, score)| score),
            linear_is_cut_short: linear.and_then(|(own, _)| own.settings.solution).is_some_and(|own| !own.is_optimal),
        };
        Scored { baselines, exam }
    }
}
