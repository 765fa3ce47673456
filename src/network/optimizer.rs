//! How a gradient changes the weights. The twin is `shaders/common/optimizer.wgsl`.

use serde::{Deserialize, Serialize};

use super::{Architecture, Placed, Real, Table, TableKind, muon, noise};

pub const ADAM_BETA2: f64 = 0.999;
pub const ADAM_EPSILON: f64 = 1e-8;
/// How many times as fast as other weights Adam moves a number's slopes, each of which is a small part of its table.
const NUMBER_RATE: f32 = 6.0;
/// The same for any table under SGD, where nothing makes up for a gradient that few rows add to.
const SGD_TABLE_RATE: f32 = 40.0;
/// A category's table with more rows learns more slowly, down to this share of the rate. It would learn its rows by heart.
const FEW_CATEGORIES: f32 = 64.0;
const SLOWEST_CATEGORIES: f32 = 0.15;

/// The direction `d` that a step takes for the gradient `g`. Moments start at zero.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Method {
    /// `d = g`
    Sgd,
    /// `v = momentum v + g`, `d = v`
    Momentum,
    /// `v = momentum v + g`, `d = momentum v + g`
    Nesterov,
    /// The running mean of `g` over the root of the running mean of its square.
    Adam,
    /// For a hidden layer, Nesterov's direction made nearly orthogonal. For the rest, Adam's.
    Muon,
}

impl Method {
    /// Whether the size of its steps is set by the rate alone, whatever that of the gradient.
    pub fn is_adaptive(self) -> bool {
        matches!(self, Self::Adam | Self::Muon)
    }
}

/// An update rule: `w -= rate (d + decay w)`. Decay stays out of the moments, as in AdamW.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Optimizer {
    pub method: Method,
    /// How much of the first moment a step keeps: Adam's beta 1. SGD ignores it.
    pub momentum: f64,
    /// How much of the second moment Adam keeps.
    pub beta2: f64,
}

/// All that may differ between two members, or two steps, besides their rows.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct StepParameters {
    /// Zero stops the member: its weights and moments stay as they are.
    pub rate: f32,
    pub decay: f32,
    /// What Adam multiplies its two moments by, to undo their start from zero.
    pub corrections: [f32; 2],
    /// The key of this step's draws, for dropout and augmentation.
    pub noise: u32,
    /// The probability that a hidden unit is dropped.
    pub dropout: f32,
}

impl StepParameters {
    /// The control of step number `step`, counted from 0, with no decay and no dropout.
    pub fn new(optimizer: Optimizer, seed: u64, step: u64, rate: f64) -> Self {
        let correction = |beta: f64| (1.0 - beta.powf(step as f64 + 1.0)).recip() as f32;
        let adam = optimizer.method == Method::Adam;
        let corrections = if adam { [optimizer.momentum, ADAM_BETA2].map(correction) } else { [1.0; 2] };
        Self { rate: rate as f32, corrections, noise: noise::key(seed, step), ..Self::default() }
    }

    /// A weight after its step along `direction`.
    #[inline(always)]
    pub fn descend<T: Real>(&self, weight: T, direction: T) -> T {
        let pull = weight.times_plus(weight.like(self.decay.into()), direction);
        pull.times_plus(weight.like((-self.rate).into()), weight)
    }

    /// The same with a direction that is so many times longer, and the same decay.
    pub fn lengthened(self, factor: f32) -> Self {
        Self { rate: self.rate * factor, decay: self.decay / factor, ..self }
    }

    /// Whether a category is taken as an unseen one, with some `probability`. `index` counts the inputs of the batch.
    #[inline(always)]
    pub fn hides_category(&self, index: usize, probability: f32) -> bool {
        noise::uniform(!self.noise, index as u32) < probability
    }

    /// What dropout multiplies a hidden unit by. `index` counts the hidden units of the batch, row after row.
    #[inline(always)]
    pub fn mask(&self, index: usize) -> f32 {
        if noise::uniform(self.noise, index as u32) < self.dropout { 0.0 } else { (1.0 - self.dropout).recip() }
    }
}

impl Default for Optimizer {
    fn default() -> Self {
        Self { method: Method::Sgd, momentum: 0.0, beta2: ADAM_BETA2 }
    }
}

impl Optimizer {
    /// How many of the two moments it uses.
    pub fn moments(self) -> usize {
        match self.method {
            Method::Sgd => 0,
            Method::Momentum | Method::Nesterov => 1,
            Method::Adam | Method::Muon => 2,
        }
    }

    pub fn orthogonalizes(self, layer: &Placed) -> bool {
        self.method == Method::Muon && layer.hidden
    }

    /// What a table's direction is multiplied by.
    pub fn table_factor(self, table: &Table) -> f32 {
        match table.kind {
            _ if !self.method.is_adaptive() => SGD_TABLE_RATE,
            TableKind::Category => (FEW_CATEGORIES / table.rows as f32).clamp(SLOWEST_CATEGORIES, 1.0),
            TableKind::Number | TableKind::Ramps => NUMBER_RATE,
        }
    }

    /// Moves one weight's two moments on by its gradient `g`, and returns the direction of its step.
    #[inline(always)]
    pub fn direction<T: Real>(self, step_parameters: &StepParameters, [first, second]: [&mut T; 2], g: T) -> T {
        let momentum = g.like(self.momentum);
        match self.method {
            Method::Sgd => g,
            Method::Momentum | Method::Nesterov => {
                *first = flush(momentum.times_plus(*first, g));
                if self.method == Method::Nesterov { momentum.times_plus(*first, g) } else { *first }
            }
            Method::Adam | Method::Muon => {
                *first = flush(momentum.times_plus(*first, g.like(1.0 - self.momentum) * g));
                *second = flush(g.like(self.beta2).times_plus(*second, g.like(1.0 - self.beta2) * g * g));
                let size = (*second * g.like(step_parameters.corrections[1].into())).sqrt();
                *first * g.like(step_parameters.corrections[0].into()) / (size + g.like(ADAM_EPSILON))
            }
        }
    }

    /// Takes one step. `state` is the weights, the first moments and the second moments.
    pub fn update(
        self,
        network: &Architecture,
        step_parameters: &StepParameters,
        [weights, firsts, seconds]: [&mut [f64]; 3],
        gradient: &[f64],
    ) {
        if step_parameters.rate == 0.0 {
            return;
        }
        let mut directions = |optimizer: Self, range: std::ops::Range<usize>| -> Vec<f64> {
            range
                .map(|at| optimizer.direction(step_parameters, [&mut firsts[at], &mut seconds[at]], gradient[at]))
                .collect()
        };
        let mut all = Vec::new();
        for placed in &network.embedding().tables {
            let factor = f64::from(self.table_factor(&placed.table));
            all.extend(directions(self, placed.range()).into_iter().map(|direction| factor * direction));
        }
        for layer in network.layers() {
            if self.orthogonalizes(layer) {
                all.extend(directions(Self { method: Method::Nesterov, ..self }, layer.range()));
                muon::orthogonalize(layer, &mut all[layer.range()]);
            } else {
                all.extend(directions(self, layer.range()));
            }
        }
        for (weight, direction) in weights.iter_mut().zip(all) {
            *weight = step_parameters.descend(*weight, direction);
        }
    }
}

/// An idle weight's moments fade into subnormal numbers, on which many CPUs are a hundred times slower.
#[inline(always)]
fn flush<T: Real>(moment: T) -> T {
    moment.abs().if_at_most(moment.like(1e-30), moment.like(0.0), moment)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::{Activation, Layer};

    /// A weight of 1 after the gradients 2 and -1.
    fn two_steps(method: Method, rate: f64, decay: f32) -> [f64; 3] {
        let optimizer = Optimizer { method, momentum: 0.9, ..Optimizer::default() };
        let layer = Layer { outputs: 1, activation: Activation::Identity, bias: false };
        let network = Architecture::new(1, &[layer]).unwrap();
        let mut state = [[1.0], [0.0], [0.0]];
        for (step, gradient) in [(0, 2.0), (1, -1.0)] {
            let step_parameters = StepParameters { decay, ..StepParameters::new(optimizer, 0, step, rate) };
            optimizer.update(&network, &step_parameters, state.each_mut().map(|part| &mut part[..]), &[gradient]);
        }
        state.map(|[value]| value)
    }

    #[test]
    fn each_method_matches_steps_worked_on_paper() {
        let cases = [
            (Method::Sgd, 0.0, 0.9),
            (Method::Sgd, 0.5, 0.8125),
            (Method::Momentum, 0.0, 0.72),
            (Method::Nesterov, 0.0, 0.648),
            (Method::Adam, 0.0, 0.873_366_3),
            (Method::Adam, 0.5, 0.780_866_3),
        ];
        for (method, decay, want) in cases {
            let [got, ..] = two_steps(method, 0.1, decay);
            assert!((got - want).abs() < 1e-6, "{method} with decay {decay}: {got}");
        }
    }

    #[test]
    fn rate_zero_changes_nothing() {
        assert_eq!(two_steps(Method::Adam, 0.0, 0.5), [1.0, 0.0, 0.0]);
    }

    #[test]
    fn dropout_drops_its_share_and_keeps_the_mean() {
        let step_parameters = StepParameters { noise: noise::key(3, 5), dropout: 0.25, ..StepParameters::default() };
        let masks: Vec<f64> = (0..100_000).map(|index| step_parameters.mask(index).into()).collect();
        let dropped = masks.iter().filter(|&&mask| mask == 0.0).count();
        assert!((24_400..25_600).contains(&dropped), "{dropped}");
        assert!((masks.iter().sum::<f64>() / 1e5 - 1.0).abs() < 0.01);
    }
}
