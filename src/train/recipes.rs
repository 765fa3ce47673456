//! Recipes: whole sets of defaults, which fill in whatever the user's flags leave open.
//!
//! `docs/accuracy.md` tells how their figures were chosen.

use serde::{Deserialize, Serialize};

use super::Problem;
use crate::encode::{Task, knob};
use crate::network::{Activation, Init};

/// A small data set gets more epochs, to reach this many steps.
const FEWEST_STEPS: u64 = 1000;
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
    pub fewest_steps: u64,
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
            fewest_steps: FEWEST_STEPS,
            tuning: Tuning { rate: 1.0, decay: 1.0, dropout: 0.1 },
        }
    }

    pub(super) fn plain() -> Self {
        let tuning = Tuning { rate: 1.0, decay: 0.0, dropout: 0.0 };
        Self { name: "plain".into(), smoothing: 0.0, tuning, ..Self::pictures() }
    }

    pub(super) fn linear(problem: Problem) -> Self {
        let tuning = Tuning { rate: knob("LRATE", 5.0), decay: knob("LDECAY", 0.1), dropout: 0.0 };
        let epochs = if problem.shape.is_table() { 15 } else { 1 };
        Self { name: LINEAR.into(), hidden: Vec::new(), smoothing: 0.0, epochs, tuning, ..Self::pictures() }
    }

    /// Those that `perc train` compares. The budget serves them in this order, and the first always runs.
    pub(super) fn usual(problem: Problem) -> Vec<Self> {
        if !problem.shape.is_table() {
            return vec![Self::pictures()];
        }
        let small = Self {
            name: "small".into(),
            hidden: vec![knob("SW", 128.0) as usize; knob("SD", 2.0) as usize],
            smoothing: knob("SMOOTH", 0.0),
            batch: (problem.rows / 32).next_power_of_two().clamp(32, 256),
            epochs: knob("SE", 60.0) as u64,
            tuning: Tuning { rate: knob("RATE", 1.0), decay: knob("DECAY", 1.0), dropout: knob("DROP", 0.1) },
            ..Self::pictures()
        };
        let named = |name: &str, recipe: &Self| Self { name: name.into(), ..recipe.clone() };
        let large = Self { hidden: vec![256; 3], epochs: 100, ..named("large", &small) };
        let smooth = Self {
            hidden: vec![64; 3],
            activation: Activation::Gelu,
            batch: small.batch.min(64),
            epochs: 100,
            tuning: Tuning { rate: 2.0, decay: 0.0, dropout: 0.0 },
            ..named("smooth", &small)
        };
        let mut recipes = vec![small.clone(), Self::linear(problem), Self { bins: 32, ..named("bins", &small) }];
        recipes.extend((problem.task == Task::Regression).then_some(smooth));
        recipes.push(Self { bins: 128, ..named("fine-bins", &small) });
        recipes.extend([large.clone(), Self { bins: 32, ..named("large-bins", &large) }]);
        recipes
    }
}
