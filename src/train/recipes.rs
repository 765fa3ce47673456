//! Recipes: whole sets of defaults, which fill in whatever the user's flags leave open.
//!
//! `docs/accuracy.md` tells how their figures were chosen.

use serde::{Deserialize, Serialize};

use super::{Options, Problem, budget};
use crate::encode::Task;
use crate::model::Model;
use crate::network::{Activation, Init};

/// A small data set gets more epochs, to reach this many steps.
pub(super) const FEWEST_STEPS: u64 = 1000;
/// Data with fewer rows gains nothing from wide layers or long runs.
pub(super) const MANY_ROWS: usize = 2000;
/// A table's steps times its multiple of the usual decay.
const DECAY_STEPS: f64 = 25_000.0;
/// The share of a recipe's rate at which a finished model is trained further.
const FURTHER_RATE: f64 = 0.3;
/// A linear model has nothing left to learn after so many rows.
const LINEAR_PICKS: usize = 3_000_000;
pub(super) const LINEAR: &str = "linear";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub name: String,
    pub hidden: Vec<usize>,
    pub activation: Activation,
    pub init: Init,
    pub bins: usize,
    /// The strength of the distortion.
    pub distort: f64,
    pub smoothing: f64,
    pub batch: usize,
    pub epochs: u64,
    pub tuning: Tuning,
}

/// What may differ within a population.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Multiples of the optimizer's usual rate and decay.
    pub rate: f64,
    pub decay: f64,
    pub dropout: f64,
}

impl Recipe {
    /// The one for pictures, whose shape `--plain` takes too.
    pub(super) fn pictures() -> Self {
        Self {
            name: "pictures".into(),
            hidden: vec![256, 128],
            activation: Activation::Relu,
            init: Init::Auto,
            bins: 0,
            distort: 0.0,
            smoothing: 0.1,
            batch: 128,
            epochs: 30,
            tuning: Tuning { rate: 1.0, decay: 1.0, dropout: 0.1 },
        }
    }

    pub(super) fn plain() -> Self {
        let tuning = Tuning { rate: 1.0, decay: 0.0, dropout: 0.0 };
        Self { name: "plain".into(), smoothing: 0.0, tuning, ..Self::pictures() }
    }

    /// The same length and batch, to train a model further: gently, and with the noise that it was trained with.
    pub(super) fn continuing(self, model: &Model) -> Self {
        let share =
            |name: &str| model.settings[name].as_f64().filter(|share| (0.0..0.99).contains(share)).unwrap_or(0.0);
        let tuning = Tuning { rate: self.tuning.rate * FURTHER_RATE, decay: 1.0, dropout: share("dropout") };
        let bins = model.settings["bins"].as_u64().unwrap_or(0) as usize;
        Self { name: "continued".into(), init: Init::Auto, smoothing: share("smoothing"), bins, tuning, ..self }
    }

    pub(super) fn linear(problem: Problem) -> Self {
        let epochs =
            if problem.shape.is_table() { (LINEAR_PICKS / problem.rows.max(1)).clamp(1, 15) as u64 } else { 1 };
        let (name, tuning) = (LINEAR.into(), Tuning { rate: 6.0, decay: 1.0, dropout: 0.0 });
        Self { name, hidden: Vec::new(), init: Init::Small, smoothing: 0.0, epochs, tuning, ..Self::pictures() }
    }

    /// For one pass over each of many parts. Its rate never falls, and so is lower.
    pub(super) fn streaming(problem: Problem) -> Self {
        let (hidden, tuning) = (Self::usual(problem).remove(0).hidden, Tuning { rate: 0.5, ..Self::plain().tuning });
        Self { name: "streaming".into(), hidden, tuning, ..Self::plain() }
    }

    /// Those that the flags leave to choose from.
    pub(super) fn all(options: &Options, problem: Problem) -> Vec<Self> {
        match options {
            Options { plain: true, .. } => vec![Self::plain()],
            Options { single: true, .. } => {
                vec![Self { name: "single".into(), bins: 0, ..Self::usual(problem).remove(0) }]
            }
            _ => Self::usual(problem),
        }
    }

    /// Those that `perc train` compares. The budget serves them in this order, and the first always runs.
    fn usual(problem: Problem) -> Vec<Self> {
        if !problem.shape.is_table() {
            return vec![Self::pictures()];
        }
        let (is_long, batch) = (problem.rows >= MANY_ROWS, (problem.rows / 64).next_power_of_two().clamp(32, 256));
        // Decay acts once a step, so a short run needs more of it.
        let decay = (DECAY_STEPS / (40.0 * problem.rows as f64 / batch as f64).max(FEWEST_STEPS as f64)).max(1.0);
        let bins = Self {
            name: "bins".into(),
            hidden: vec![if is_long { 128 } else { 64 }; 2],
            init: Init::Small,
            bins: budget::bins(8, problem),
            smoothing: 0.0,
            batch,
            epochs: 40,
            tuning: Tuning { rate: 2.0, decay, dropout: 0.1 },
            ..Self::pictures()
        };
        let named = |name: &str, recipe: &Self| Self { name: name.into(), ..recipe.clone() };
        let tuning = Tuning { decay: decay / 2.0, ..bins.tuning };
        let gentle = Self { activation: Activation::Gelu, bins: 0, tuning, ..named("gentle", &bins) };
        let fine = Self {
            hidden: vec![64; 3],
            bins: budget::bins((problem.rows / 64).clamp(24, 128), problem),
            ..named("fine-bins", &bins)
        };
        let fine = if is_long { Self { epochs: 80, tuning, ..fine } } else { fine };
        let large =
            is_long.then(|| Self { hidden: vec![256; 3], smoothing: 0.1, epochs: 80, ..named("large", &gentle) });
        let tuning = Tuning { rate: 3.0, decay: 0.0, dropout: 0.0 };
        let smooth = Self { hidden: vec![64; 3], batch: batch.min(64), epochs: 60, tuning, ..named("smooth", &gentle) };
        // A short table has no `large` for a boundary that winds.
        let smooth = (problem.task == Task::Regression || !is_long).then_some(smooth);
        [bins, Self::linear(problem), gentle].into_iter().chain(smooth).chain([fine]).chain(large).collect()
    }
}
