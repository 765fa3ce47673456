//! What a training run gives: the model, how it was chosen, and how good it is.

use std::sync::Arc;

use serde::Serialize;

use super::scoring::{Finished, Scored, Scorer};
use super::warnings;
use crate::Result;
use crate::encode::{Choices, Schema};
use crate::engine::Devices;
use crate::model::{self, Ensemble, Evaluation, Labelled, Metrics};
use crate::option::EARLY_STOPPING;
use crate::train::config::{Pinned, Settings};
use crate::train::data::{Holdout, Prepared, RawData};
use crate::train::fit::Outcome;

/// A finished run.
pub struct TrainingResult {
    pub model: Arc<Ensemble>,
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
    /// What repeats the run in place of a limit of time.
    pub repeat: Pinned,
}

/// The model that the latest rows scored, before its settings were trained on all rows.
pub struct Refit {
    pub model: Ensemble,
    pub recipe: String,
    /// Whether those rows could not tell the recipes apart, so that the first was trained in full.
    pub is_undecided: bool,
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attempt {
    pub recipe: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl std::fmt::Debug for TrainingResult {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("TrainingResult").field("recipe", &self.recipe).finish_non_exhaustive()
    }
}

impl TrainingResult {
    pub(super) fn new(
        data: Prepared,
        raw: RawData,
        Models { mut chosen, linear, refitted }: Models,
        attempts: Vec<Attempt>,
        choices: &Choices,
        devices: &Devices,
    ) -> Result<Self> {
        let Prepared { encoder, examples, answers, holdout, validation, .. } = data;
        let RawData { inference, part, units, test, mut warnings } = raw;
        let (last, last_linear) = refitted.as_ref().map_or((&chosen, &linear), |own| (&own.model, &own.linear));
        model::check_size(&last.model.encoder, &inference.schema.source)?;
        let scorer = Scorer { encoder: &encoder, choices, devices };
        let test = test.map(|rows| scorer.evaluate_encoded(rows, last, last_linear.as_ref())).transpose()?;

        let left_out = warnings::Identifiers::of(&inference);
        let (source, table) = part.unwrap_or((inference.schema.source.clone(), inference.table));
        let (inputs, answers) = validation.unwrap_or_else(|| (Arc::unwrap_or_clone(examples).inputs, answers));
        let rows = Labelled { source, table, inputs, answers, units };
        let own = match chosen.validated.take() {
            Some(own) => {
                let predictions = model::finite(own.predictions, &rows.source, &own.folds.concat())?;
                let rows = scorer.encoded(rows, &encoder, &chosen.model.encoder)?;
                let validated = linear.as_ref().and_then(|linear| linear.validated.as_ref());
                let score = validated.map(|own| model::headline(&own.predictions, &own.answers));
                scorer
                    .beside(Evaluation::new(rows, own.folds, predictions, &encoder.outputs), linear.as_ref().zip(score))
            }
            None => scorer.evaluate_encoded(rows, &chosen, linear.as_ref())?,
        };
        warnings.extend(
            own.evaluation
                .unpredicted()
                .filter(|_| refitted.is_none())
                .or_else(|| test.as_ref()?.evaluation.unpredicted()),
        );
        let is_undecided = refitted.as_ref().is_some_and(|own| own.is_undecided);
        warnings.extend(if is_undecided {
            Some(warnings::SHIFTED.into())
        } else {
            warnings::no_better_than_a_guess(&own, &chosen.settings, left_out)
        });
        if chosen.model.history.kept_step == 0 {
            warnings.push(format!(
                "nothing that the new rows taught beat the earlier model, so its weights are kept. {} takes the last.",
                EARLY_STOPPING.with("no")
            ));
        }
        let was_chosen = attempts.iter().filter(|attempt| attempt.outcome.loss().is_finite()).count() > 1;
        let (Finished { recipe, model, settings, device, plan, .. }, refit) = match refitted {
            Some(own) => (own.model, Some(Refit { model: chosen.model, recipe: chosen.recipe, is_undecided })),
            None => (chosen, None),
        };
        Ok(Self {
            model: model.into(),
            settings,
            device,
            plan,
            schema: inference.schema,
            recipe,
            attempts,
            was_chosen,
            holdout,
            own,
            test,
            refit,
            warnings,
            repeat: Pinned::default(),
        })
    }

    /// The score on the rows that it trained on, given only where there is no other part to validate on.
    pub fn training(&self) -> Option<&Metrics> {
        (self.holdout == Holdout::Nothing).then_some(&self.own.evaluation.metrics)
    }

    pub fn validation(&self) -> Option<&Metrics> {
        (self.holdout != Holdout::Nothing).then_some(&self.own.evaluation.metrics)
    }

    /// That of the rows which say most about new ones, and the model that it is of.
    pub fn best_evaluation(&self) -> (&Ensemble, &Evaluation) {
        match (&self.test, &self.refit) {
            (Some(test), _) => (&self.model, &test.evaluation),
            (None, refit) => (refit.as_ref().map_or(&*self.model, |refit| &refit.model), &self.own.evaluation),
        }
    }

    pub fn test(&self) -> Option<&Metrics> {
        self.test.as_ref().map(|test| &test.evaluation.metrics)
    }
}
