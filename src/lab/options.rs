//! What the user may ask of an experiment. Whatever is left out, the experiment fills in.

use std::path::PathBuf;

use serde::Serialize;

use super::Rule;
use crate::Result;
use crate::data::ReadOptions;
use crate::encode::Choices;
use crate::engine::DeviceChoice;
use crate::error::require;
use crate::network::{Activation, Loss};
use crate::wording::thousands;

const MAX_RUNS: usize = 1_000_000_000;
/// Kernels count steps in f32.
pub(super) const MAX_STEPS: usize = 16_000_000;
const MAX_DIMENSION: usize = 16_384;
/// Of one made-up or given matrix. A linear programme of this size already takes seconds.
pub(super) const MAX_COEFFICIENTS: usize = 1_000_000;
const MAX_ROWS: usize = 100_000;
/// The most curves that a figure can keep apart.
const MAX_CURVES: usize = 8;
const MAX_CHECKPOINTS: usize = 100;

/// The flags of `perc lab`, which `docs/lab.md` explains. `None` and an empty list mean the default.
///
/// Each that not all experiments take is serialised under the name of its flag.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    pub runs: Option<usize>,
    pub steps: Option<u64>,
    #[serde(rename = "rule")]
    pub rules: Vec<Rule>,
    /// The variance of the noise.
    pub noise: Option<f64>,
    #[serde(rename = "dimension")]
    pub dimensions: Vec<usize>,
    /// The pieces or equations of a made-up problem.
    pub rows: Option<usize>,
    pub seed: Option<u64>,
    /// The steps that the tables report.
    #[serde(rename = "at")]
    pub checkpoints: Vec<u64>,
    /// The error that counts as a miss.
    pub epsilon: Option<f64>,
    /// For each filter of least mean squares, whether its rate is capped.
    #[serde(rename = "cap")]
    pub caps: Vec<bool>,
    pub quantile: Option<f64>,
    #[serde(rename = "width")]
    pub widths: Vec<usize>,
    pub depth: Option<usize>,
    pub momentum: Option<f64>,
    pub loss: Option<Loss>,
    pub activation: Option<Activation>,
    pub bias: Option<bool>,
    /// The user's own instance, table or network.
    #[serde(serialize_with = "lossily")]
    pub problem: Option<PathBuf>,
    #[serde(skip)]
    pub files: ReadOptions,
    #[serde(skip)]
    pub data: Choices,
    #[serde(skip)]
    pub device: DeviceChoice,
}

/// A path need not be Unicode.
fn lossily<S: serde::Serializer>(path: &Option<PathBuf>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    path.as_ref().map(|path| path.to_string_lossy()).serialize(serializer)
}

impl Options {
    /// Checks that each value is in its range.
    pub fn validate(&self) -> Result<()> {
        within("runs", self.runs, MAX_RUNS)?;
        within("steps", self.steps.map(|steps| steps as usize), MAX_STEPS)?;
        within("dimension", self.dimensions.iter().copied(), MAX_DIMENSION)?;
        within("rows", self.rows, MAX_ROWS)?;
        let lists = [
            ("rule", self.rules.len(), MAX_CURVES),
            ("dimension", self.dimensions.len(), MAX_CURVES),
            ("cap", self.caps.len(), 2),
            ("at", self.checkpoints.len(), MAX_CHECKPOINTS),
        ];
        for (flag, count, most) in lists {
            require!(count <= most, "--{flag} takes at most {most} values, not {count}");
        }
        if let Some(noise) = self.noise {
            require!((0.0..=1e12).contains(&noise), "--noise is a variance from 0 to 1e12, not {noise}");
        }
        if let Some(epsilon) = self.epsilon {
            require!((1e-30..=1e30).contains(&epsilon), "--epsilon must be from 1e-30 to 1e30, not {epsilon}");
        }
        if let Some(share) = self.quantile {
            require!((1e-6..=1.0 - 1e-6).contains(&share), "--quantile must be from 0.000001 to 0.999999, not {share}");
        }
        if let Some(momentum) = self.momentum {
            require!((0.0..1.0).contains(&momentum), "--momentum must be at least 0 and below 1, not {momentum}");
        }
        Ok(())
    }
}

/// Checks that a flag's values are from 1 to `most`.
pub(super) fn within(flag: &str, values: impl IntoIterator<Item = usize>, most: usize) -> Result<()> {
    for value in values {
        require!((1..=most).contains(&value), "--{flag} must be from 1 to {}, not {value}", thousands(most));
    }
    Ok(())
}
