//! Engines train a population: some networks of one shape, each with its own weights, rows and rate.
//!
//! An engine decides nothing. The caller says which rows each step takes and at what rate, so the weights depend
//! only on those and on the [`State`], not on how the steps are cut into calls.

pub(crate) mod audit;
pub mod cpu;
mod device;
mod devices;
pub mod gpu;
pub mod reference;
pub(crate) mod synthetic;
mod work;

use std::sync::Arc;

pub use device::Device;
pub use devices::{DeviceChoice, Devices};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
pub use work::Work;

use crate::Result;
use crate::error::require;
use crate::network::{
    Activation, Architecture, Augmentation, Layer, Loss, MAX_LAYERS, MAX_PARAMETERS, Method, Optimizer, StepParameters,
    muon,
};
use crate::rows::{Examples, Inputs};

/// The most members of a population.
pub const MAX_MEMBERS: usize = 4096;
/// The most rows of one step, counted over all members.
pub const MAX_SAMPLES: usize = 1 << 28;
/// The fewest samples that are worth another thread.
const THREAD_SAMPLES: usize = 1 << 16;

/// The numbers that a step's products are taken in.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Precision {
    /// All are f32.
    #[default]
    F32,
    /// The factors are f16. Sums, weights and moments are still f32.
    Mixed,
}

/// All that stays the same for every member and step. A GPU compiles it into its kernels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub network: Architecture,
    pub loss: Loss,
    /// The share of a class target that is spread over all classes.
    pub smoothing: f64,
    pub optimizer: Optimizer,
    /// The rows of a step. A shorter batch is padded with samples of weight zero.
    pub batch: usize,
    pub members: usize,
    pub precision: Precision,
    /// What training does to each sampled row. Prediction takes rows as they are.
    #[serde(rename = "distortion")]
    pub augmentation: Option<Augmentation>,
    /// The probability that training takes an embedded category as an unseen one.
    pub category_dropout: f64,
    /// A step shortens the first layer's weights on each input by their mean norm times this and its rate.
    pub lasso: f64,
}

/// The textbook's: one weight that SGD fits to one row.
impl Default for Setup {
    fn default() -> Self {
        let layer = Layer { outputs: 1, activation: Activation::Identity, bias: false };
        Self {
            network: Architecture::new(1, &[layer]).expect("one weight is within the limits"),
            loss: Loss::Square,
            smoothing: 0.0,
            optimizer: Optimizer::default(),
            batch: 1,
            members: 1,
            precision: Precision::F32,
            augmentation: None,
            category_dropout: 0.0,
            lasso: 0.0,
        }
    }
}

impl Setup {
    /// Whether it has dense layers alone, and each weight steps by itself. The resident, fused, narrow and online
    /// plans serve no other.
    pub fn is_dense(&self) -> bool {
        self.network.embedding().is_empty() && self.optimizer.method != Method::Muon && self.lasso == 0.0
    }

    /// The multiply-adds of Muon in a member's step.
    pub fn muon_products(&self) -> f64 {
        self.network.layers().iter().filter(|layer| self.optimizer.orthogonalizes(layer)).map(muon::products).sum()
    }

    /// Refuses a population that is past the limits, before anything is allocated for it.
    pub fn validate(&self) -> Result<()> {
        let Self { members, batch, .. } = *self;
        require!((1..=MAX_MEMBERS).contains(&members), "a population has 1 to {MAX_MEMBERS} members, not {members}");
        require!(
            (1..=MAX_SAMPLES / members).contains(&batch),
            "a batch has 1 to {} rows, not {batch}",
            MAX_SAMPLES / members
        );
        let parameters = members.saturating_mul(self.network.parameters());
        require!(
            parameters <= MAX_PARAMETERS,
            "{members} members hold {parameters} parameters, and the limit is {MAX_PARAMETERS}"
        );
        let layers = members * self.network.layers().len();
        require!(layers <= MAX_LAYERS, "{members} members hold {layers} layers, and the limit is {MAX_LAYERS}");
        if let Some(Augmentation { width, height, channels, .. }) = self.augmentation {
            let fits = width.min(height) >= 2
                && width.saturating_mul(height).saturating_mul(channels) == self.network.inputs();
            require!(fits, "images of {height} x {width} x {channels} cannot be augmented for {}", self.network);
        }
        self.loss.logit_network(&self.network).map(drop)
    }
}

/// An engine's whole task: what to train, on which examples, from where.
#[derive(Clone)]
pub struct Job {
    pub setup: Setup,
    pub examples: Arc<Examples>,
    pub state: State,
}

impl Job {
    fn validate(&self) -> Result<()> {
        let Setup { network, members, .. } = &self.setup;
        self.setup.validate()?;
        self.examples.validate(network)?;
        let whole = |member: &Member| member.parts().iter().all(|part| part.len() == network.parameters());
        require!(
            self.state.members.len() == *members && self.state.members.iter().all(whole),
            "the state is not that of {members} networks of shape {network}"
        );
        Ok(())
    }
}

/// One network's weights and optimizer moments, each in the network's flat layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub weights: Vec<f32>,
    pub first_moments: Vec<f32>,
    pub second_moments: Vec<f32>,
}

impl Member {
    /// A member that has taken no step.
    pub fn new(weights: Vec<f32>) -> Self {
        Self { first_moments: vec![0.0; weights.len()], second_moments: vec![0.0; weights.len()], weights }
    }

    /// The weights, the first moments and the second moments.
    pub fn parts(&self) -> [&[f32]; 3] {
        [&self.weights, &self.first_moments, &self.second_moments]
    }

    fn from_parts([weights, first_moments, second_moments]: [Vec<f32>; 3]) -> Self {
        Self { weights, first_moments, second_moments }
    }
}

/// Everything that training has changed. A new engine that is given it carries on exactly.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// How many steps have been taken.
    pub step: u64,
    pub members: Vec<Member>,
}

/// One row of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct WeightedSample {
    pub row: u32,
    /// The row's share in the step's loss and gradient: one over the batch size, or zero for padding.
    pub weight: f32,
}

/// Instructions for some consecutive steps.
#[derive(Clone, Debug)]
pub struct Steps {
    members: usize,
    batch: usize,
    /// `[member][step]`
    step_parameters: Vec<StepParameters>,
    /// `[member][step][batch]`
    samples: Vec<WeightedSample>,
}

impl Steps {
    /// Asks `instruct(step, member, picks)` for each member and step. Samples that it leaves alone are padding.
    pub fn new(
        setup: &Setup,
        count: usize,
        instruct: impl Fn(usize, usize, &mut [WeightedSample]) -> StepParameters + Sync,
    ) -> Self {
        Self::with_samplers(setup, count, &mut vec![(); setup.members], |step, member, (), samples| {
            instruct(step, member, samples)
        })
    }

    /// As [`Self::new`], where each member draws its steps in order from a sampler of its own.
    pub(crate) fn with_samplers<T: Send>(
        setup: &Setup,
        count: usize,
        samplers: &mut [T],
        instruct: impl Fn(usize, usize, &mut T, &mut [WeightedSample]) -> StepParameters + Sync,
    ) -> Self {
        let Setup { members, batch, .. } = *setup;
        let mut step_parameters = vec![StepParameters::default(); members * count];
        let mut samples = bytemuck::zeroed_vec(members * count * batch);
        let lists = step_parameters.par_chunks_mut(count.max(1)).zip(samples.par_chunks_mut(count.max(1) * batch));
        lists.zip(samplers).enumerate().for_each(|(member, ((step_parameters, samples), sampler))| {
            for (step, (step_parameters, samples)) in
                step_parameters.iter_mut().zip(samples.chunks_mut(batch)).enumerate()
            {
                *step_parameters = instruct(step, member, sampler, samples);
            }
        });
        Self { members, batch, step_parameters, samples }
    }

    pub fn count(&self) -> usize {
        self.step_parameters.len() / self.members
    }

    /// What `member` does in the step at position `step` of this list.
    pub fn get(&self, step: usize, member: usize) -> (&StepParameters, &[WeightedSample]) {
        let index = member * self.count() + step;
        (&self.step_parameters[index], &self.samples[index * self.batch..][..self.batch])
    }

    /// Whether a member neither moves nor has a loss in any of them.
    fn is_idle(&self, member: usize) -> bool {
        let mut own = (0..self.count()).map(|step| self.get(step, member));
        own.all(|(step_parameters, samples)| {
            step_parameters.rate == 0.0 && samples.iter().all(|sample| sample.weight == 0.0)
        })
    }

    fn validate(&self, setup: &Setup, examples: &Examples) -> Result<()> {
        require!((self.members, self.batch) == (setup.members, setup.batch), "the steps are for another setup");
        let rows = |samples: &[WeightedSample]| {
            examples.inputs.validate(&setup.network, samples.iter().map(|sample| sample.row))
        };
        self.samples.par_chunks(THREAD_SAMPLES).try_for_each(rows)
    }
}

/// Each member's loss, added up over the steps of one call. A GPU may still be working on it.
pub struct Losses(Box<dyn FnOnce() -> Result<Vec<f64>>>);

impl Losses {
    fn ready(losses: Vec<f64>) -> Self {
        Self(Box::new(|| Ok(losses)))
    }

    /// Waits for the steps to end. Queue more steps first, and the device never idles.
    pub fn wait(self) -> Result<Vec<f64>> {
        self.0()
    }
}

/// The time that one kernel took over some steps.
#[derive(Clone, Debug)]
pub struct KernelTime {
    pub name: String,
    pub seconds: f64,
}

impl KernelTime {
    /// People count layers from 1.
    fn name(kernel: &str, layer: Option<usize>) -> String {
        layer.map_or_else(|| kernel.into(), |layer| format!("{kernel} {}", layer + 1))
    }
}

/// A population in training. The calls are coarse, since a call for each operation would cost more than the work.
pub trait Engine {
    /// The name of the way in which it takes a step.
    fn plan(&self) -> &'static str;

    /// Starts these steps.
    fn train(&mut self, steps: &Steps) -> Result<Losses>;

    /// Each member's logits on some rows, without dropout, as `[member][row * outputs + output]`.
    fn predict(&mut self, inputs: &Inputs, rows: &[u32]) -> Result<Vec<Vec<f32>>> {
        self.predict_folds(inputs, &[rows])
    }

    /// As [`Self::predict`], where member `m` takes the rows of fold number `m % folds.len()`.
    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>>;

    fn state(&mut self) -> Result<State>;

    /// The part of the state that a model keeps.
    fn weights(&mut self) -> Result<Vec<Vec<f32>>> {
        Ok(self.state()?.members.into_iter().map(|member| member.weights).collect())
    }

    /// Times each kernel over these steps. The state means nothing afterwards.
    fn profile(&mut self, _steps: &Steps) -> Result<Vec<KernelTime>> {
        Ok(Vec::new())
    }
}
