//! What became of a variant.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::early_stopping::Snapshot;
use super::validation::Validated;
use crate::Result;
use crate::engine::Precision;
use crate::model::{self, History};
use crate::train::checkpoint::{BestModel, records};
use crate::train::config::{Settings, Solution};
use crate::train::data::Prepared;

/// The most that an ensemble is credited with: as a share of its members' lead over a guess, and of their loss. The
/// second is less for few rows, whose noise would otherwise let a network oust a better linear model.
const MOST_OF_LEAD: f64 = 0.5;
const MOST_OF_LOSS: f64 = 0.4;
const SHARE_A_ROW: f64 = 5e-4;

/// A variant that came through.
#[derive(Clone)]
pub struct Fitted {
    /// Where and how it ended.
    pub device: String,
    pub plan: String,
    pub precision: Precision,
    pub best: Snapshot,
    /// The members that did not diverge, and what became of the others.
    pub survivors: Vec<usize>,
    pub notes: Vec<String>,
    pub history: History,
    pub outcome: Outcome,
    /// That of a linear model which took no steps.
    pub solution: Option<Solution>,
}

impl Fitted {
    pub fn members(&self) -> Vec<&[f32]> {
        self.survivors.iter().map(|&member| &self.best.weights[member][..]).collect()
    }

    pub fn validated(&self, settings: &Settings, data: &Prepared) -> Option<Validated> {
        Validated::new(settings, data, &self.survivors, &self.best.logits)
    }

    pub fn as_best<'a>(&'a self, settings: &'a Settings) -> BestModel<'a> {
        BestModel { settings, loss: self.outcome.loss(), members: self.members(), history: self.history.clone() }
    }

    /// Scales the logits of its weights, but not those of its validation.
    pub fn scale_logits(&mut self, scale: f64, settings: &Settings) {
        super::calibration::apply(scale, settings, Arc::make_mut(&mut self.best.weights));
        self.best.logit_scale = Some(scale * self.best.logit_scale.unwrap_or(1.0));
    }

    pub fn record(&self) -> records::Fitted {
        let Self { device, plan, precision, best, survivors, notes, history, outcome, solution } = self.clone();
        let best = best.record();
        let outcome = outcome.record();
        records::Fitted { device, plan, precision, best, survivors, notes, history, outcome, solution }
    }

    pub fn restore(record: &records::Fitted) -> Self {
        let records::Fitted { device, plan, precision, best, survivors, notes, history, outcome, solution } =
            record.clone();
        let best = Snapshot::restore(&best);
        let outcome = Outcome::restore(&outcome);
        Self { device, plan, precision, best, survivors, notes, history, outcome, solution }
    }
}

/// How a variant did on the validation rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Outcome {
    /// `score` is the accuracy or the R², unless that is undefined.
    Scored {
        loss: f64,
        score: Option<f64>,
        /// Whether the last steps still helped: under Muon, or else on numbers with hardly any noise.
        is_improving: bool,
        /// Where each row was scored by one member: the loss, less what averaging the members should gain.
        #[serde(skip_serializing_if = "Option::is_none")]
        ensemble_loss: Option<f64>,
    },
    Dropped {
        reason: String,
    },
}

impl Outcome {
    pub fn of(fitted: &Result<Fitted>) -> Self {
        fitted.as_ref().map_or_else(|error| Self::Dropped { reason: error.problem() }, |fitted| fitted.outcome.clone())
    }

    pub fn new(validated: Option<Validated>, is_improving: bool) -> Self {
        let Some(own) = validated.filter(|own| own.loss.is_finite()) else {
            return Self::Dropped { reason: "has no validation loss".into() };
        };
        let score = Some(model::headline(&own.predictions, &own.answers)).filter(|score| score.is_finite());
        Self::Scored { loss: own.loss, score, is_improving, ensemble_loss: None }
    }

    /// For an ensemble whose loss is less than its members' mean by this `gain`, where a `guess` has that loss.
    pub fn with_gain(mut self, gain: Option<f64>, guess: f64, rows: usize) -> Self {
        if let Self::Scored { loss, ensemble_loss, .. } = &mut self {
            let most = (MOST_OF_LEAD * (guess - *loss)).min(MOST_OF_LOSS.min(SHARE_A_ROW * rows as f64) * *loss);
            *ensemble_loss = gain.map(|gain| *loss - gain.min(most).max(0.0));
        }
        self
    }

    /// The one that it is compared by. Infinite if there is none.
    pub fn loss(&self) -> f64 {
        if let Self::Scored { loss, ensemble_loss, .. } = self { ensemble_loss.unwrap_or(*loss) } else { f64::INFINITY }
    }

    pub fn is_improving(&self) -> bool {
        matches!(self, Self::Scored { is_improving: true, .. })
    }

    pub fn record(&self) -> records::Outcome {
        match self.clone() {
            Self::Scored { loss, score, is_improving, ensemble_loss } => {
                records::Outcome::Scored { loss, score, is_improving, ensemble_loss }
            }
            Self::Dropped { reason } => records::Outcome::Dropped { reason },
        }
    }

    pub fn restore(record: &records::Outcome) -> Self {
        match record.clone() {
            records::Outcome::Scored { loss, score, is_improving, ensemble_loss } => {
                Self::Scored { loss, score, is_improving, ensemble_loss }
            }
            records::Outcome::Dropped { reason } => Self::Dropped { reason },
        }
    }
}
