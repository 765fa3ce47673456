//! What the user may ask of a training run. Whatever is left out, [`super::Settings`] fills in.

use std::str::FromStr;

use super::Sampling;
use crate::Result;
use crate::encode::Choices;
use crate::engine::gpu::PlanChoice;
use crate::engine::{DeviceChoice, Precision};
use crate::error::require;
use crate::network::{Activation, Init, Loss, Method, StepRule};

/// The rows of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batch {
    Rows(usize),
    /// All the training rows.
    Full,
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("full") {
            return Ok(Self::Full);
        }
        text.parse().map(Self::Rows).or(Err("expected a number of rows, or `full`"))
    }
}

/// The flags of `perc train`, which `docs/training.md` explains. `None` and an empty list mean the default.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub data: Choices,
    /// The textbook's defaults: SGD at a constant rate on all rows, with no smoothing, dropout or decay.
    pub plain: bool,
    pub hidden: Option<Vec<usize>>,
    /// One for all hidden layers, or one for each.
    pub activations: Vec<Activation>,
    pub output_activation: Option<Activation>,
    /// One for all layers, or one for each, the output layer included.
    pub biases: Vec<bool>,
    pub init: Option<Init>,
    pub loss: Option<Loss>,
    pub smoothing: Option<f64>,
    pub method: Option<Method>,
    pub momentum: Option<f64>,
    pub rate: Option<f64>,
    pub rule: Option<StepRule>,
    pub offset: Option<f64>,
    pub warmup: Option<f64>,
    pub decay: Option<f64>,
    pub dropout: Option<f64>,
    pub batch: Option<Batch>,
    pub sampling: Option<Sampling>,
    pub epochs: Option<u64>,
    /// The length of the run in steps, in place of `epochs`.
    pub steps: Option<u64>,
    /// The share of the rows to hold out. Zero is none.
    pub validation: Option<f64>,
    pub members: Option<usize>,
    pub seed: u64,
    pub device: DeviceChoice,
    pub plan: PlanChoice,
    pub precision: Precision,
}

impl Options {
    /// Checks that each value is in its range.
    pub fn validate(&self) -> Result<()> {
        let shares = [
            ("smoothing", self.smoothing),
            ("momentum", self.momentum),
            ("warmup", self.warmup),
            ("dropout", self.dropout),
            ("validation", self.validation),
        ];
        // Engines work in f32, so that is where a value must be in range.
        for (flag, share) in shares.into_iter().filter_map(|(flag, share)| Some((flag, share?))) {
            require!((0.0..1.0).contains(&(share as f32)), "--{flag} must be at least 0 and below 1, not {share}");
        }
        let deviation = if let Some(Init::Deviation(deviation)) = self.init { Some(deviation) } else { None };
        let sizes = [("decay", self.decay), ("rate-offset", self.offset), ("init", deviation)];
        for (flag, size) in sizes.into_iter().filter_map(|(flag, size)| Some((flag, size?))) {
            require!(
                (0.0..=f32::MAX).contains(&(size as f32)),
                "--{flag} must be a finite number from 0 up, not {size}"
            );
        }
        if let Some(rate) = self.rate {
            require!(rate > 0.0 && (rate as f32).is_normal(), "--rate must be from 1e-37 to 1e38, not {rate:e}");
        }
        require!(self.epochs.is_none() || self.steps.is_none(), "give --epochs or --steps, not both");
        require!(self.epochs.or(self.steps) != Some(0), "--epochs and --steps must be at least 1");
        require!(self.batch != Some(Batch::Rows(0)), "--batch must be at least 1");
        self.plan.allows(self.precision)
    }
}
