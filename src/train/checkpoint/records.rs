//! What a checkpoint stores. Users' files hold these names, so a change here needs a migration.
//!
//! The trainer's own types are converted to and from these, and may change freely. The few other types here are those
//! whose serde form `--json` and the model file document. An alias is a field's name in format 4.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::engine::{self, Precision};
use crate::model::{Check, History};
use crate::packed;
use crate::train::config::{Settings, Solution};

pub const VERSION: u32 = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub version: u32,
    /// `train` or `tune`.
    pub command: String,
    /// Those that were given, under the names of their flags.
    pub options: Map<String, Value>,
    pub fingerprint: Arc<Fingerprint>,
    /// The size of the ensemble, which the folds follow from.
    pub members: usize,
    pub progress: Progress,
}

/// All that a run has done.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub search: Option<Search>,
    pub selection: Option<Selection>,
    /// The one that is next to end.
    pub population: Option<Arc<Population>>,
    /// The validation loss of the model in the same file.
    pub best_loss: Option<f64>,
    pub seconds: f64,
}

/// Hashes of the rows as training sees them, so the file's name and spelling do not count. Nor do the test rows.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    pub rows: usize,
    pub classes: Vec<String>,
    pub answers: u32,
    /// Each column of a table, by name, or the one hash of all images.
    pub columns: Vec<(Option<String>, u32)>,
    pub validation: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Search {
    pub trials: Vec<Trial>,
    pub folds: usize,
    pub fold_rows: usize,
    pub round: usize,
    /// The numbers of the trials that are in this round.
    pub entrants: Vec<usize>,
    /// Whether the clock may still add trials.
    pub is_open: bool,
    /// The length that a limit of time has cut every trial to.
    pub steps: Option<u64>,
    /// The estimated time of the finished jobs.
    pub done_seconds: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    /// The number of the first trial of its population.
    pub family: usize,
    pub is_usual: bool,
    pub settings: Arc<Settings>,
    /// The options that its recipe added, as they are typed.
    pub pinned: Arc<[(String, String)]>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Format 4 has none for the winner of a search, and they are then worked out again.
    pub candidates: Vec<Candidate>,
    pub skipped: Vec<String>,
    pub longer: Vec<Candidate>,
    /// The multiply-adds a second of the last run, under a limit of time.
    pub speed: Option<f64>,
    pub refit: Option<Candidate>,
    pub outcomes: Vec<Outcome>,
    pub winner: Option<Fitted>,
    pub linear: Option<Fitted>,
    pub is_decided: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub name: String,
    pub settings: Settings,
    pub is_solved: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Outcome {
    Scored { loss: f64, score: Option<f64>, is_improving: bool, ensemble_loss: Option<f64> },
    Dropped { reason: String },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Fitted {
    pub device: String,
    pub plan: String,
    pub precision: Precision,
    pub best: Snapshot,
    pub survivors: Vec<usize>,
    pub notes: Vec<String>,
    pub history: History,
    pub outcome: Outcome,
    pub solution: Option<Solution>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub step: u64,
    #[serde(with = "packed::each")]
    pub weights: Arc<[Vec<f32>]>,
    #[serde(with = "packed::each", alias = "scores")]
    pub logits: Arc<[Vec<f32>]>,
    pub logit_scale: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Population {
    pub state: State,
    #[serde(alias = "parked")]
    pub stopped: Vec<bool>,
    #[serde(alias = "books")]
    pub statistics: Statistics,
}

#[derive(Serialize, Deserialize)]
pub struct Statistics {
    /// Format 4 has none, and they are then worked out again.
    pub check_steps: Option<Vec<u64>>,
    #[serde(alias = "marks")]
    pub checks_done: usize,
    #[serde(alias = "sums")]
    pub loss_sums: Vec<f64>,
    #[serde(alias = "watches")]
    pub monitors: Vec<DivergenceMonitor>,
    #[serde(alias = "keepers")]
    pub early_stopping: Vec<EarlyStopping>,
}

#[derive(Serialize, Deserialize)]
pub struct DivergenceMonitor {
    pub bounds: Bounds,
    pub first: Option<f64>,
    /// A sum of losses, and its rows.
    pub stretch: (f64, f64),
    pub lowest: f64,
    /// Each is a step and a symptom.
    pub upset: Option<(u64, String)>,
    pub failure: Option<(u64, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Bounds {
    pub guess: f64,
    pub perfect: f64,
    pub swing: f64,
}

#[derive(Serialize, Deserialize)]
pub struct EarlyStopping {
    pub curve: Vec<Check>,
    pub best: Option<Snapshot>,
    #[serde(alias = "least")]
    pub best_loss: f64,
    #[serde(alias = "hopeful")]
    pub patience_start: u64,
    #[serde(alias = "factor")]
    pub logit_scale: f64,
    pub members: Vec<usize>,
}

/// A learner's bytes hold one too.
#[derive(Serialize, Deserialize)]
pub struct State {
    pub step: u64,
    pub members: Vec<Member>,
}

/// A moment that the optimizer does not use may be empty.
#[derive(Serialize, Deserialize)]
pub struct Member {
    #[serde(with = "packed")]
    pub weights: Vec<f32>,
    #[serde(with = "packed")]
    pub first_moments: Vec<f32>,
    #[serde(with = "packed")]
    pub second_moments: Vec<f32>,
}

impl State {
    /// For an optimizer that uses so many `moments`.
    pub fn new(state: engine::State, moments: usize) -> Self {
        let member = |engine::Member { weights, first_moments, second_moments }| Member {
            weights,
            first_moments: if moments >= 1 { first_moments } else { Vec::new() },
            second_moments: if moments >= 2 { second_moments } else { Vec::new() },
        };
        Self { step: state.step, members: state.members.into_iter().map(member).collect() }
    }

    pub fn restore(&self) -> engine::State {
        let member = |Member { weights, first_moments, second_moments }: &Member| {
            let or_zeros = |moments: &[f32]| if moments.is_empty() { vec![0.0; weights.len()] } else { moments.into() };
            engine::Member {
                weights: weights.clone(),
                first_moments: or_zeros(first_moments),
                second_moments: or_zeros(second_moments),
            }
        };
        engine::State { step: self.step, members: self.members.iter().map(member).collect() }
    }
}

pub fn to_bytes(record: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(record).expect("memory takes any value")
}

pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    rmp_serde::from_slice(bytes).map_err(|cause| cause.to_string())
}
