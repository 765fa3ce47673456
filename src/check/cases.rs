//! The jobs that every engine must get right: each activation, loss and optimizer, on awkward shapes.

use std::fmt;
use std::sync::Arc;

use rand::RngExt;

use crate::Result;
use crate::engine::gpu::PlanChoice::{self, Fused, Layered, Resident};
use crate::engine::gpu::Storage;
use crate::engine::{Job, Member, Precision, Setup, State, Steps, WeightedSample, synthetic};
use crate::network::Activation::{self, Gelu, Identity, LeakyRelu, Relu, Sigmoid, Tanh};
use crate::network::Loss::{self, Absolute, CrossEntropy, HalfSquare, Logistic, Square};
use crate::network::Method::{self, Adam, Momentum, Muon, Nesterov, Sgd};
use crate::network::TableKind::{Category, Number, Ramps};
use crate::network::noise::{self, Purpose};
use crate::network::{Architecture, Augmentation, Layer, Optimizer, StepParameters, Table, TableKind};
use crate::rows::Values;

const ROWS: usize = 61;

/// A small training job with seeded weights, examples and steps.
#[derive(Clone, Debug)]
pub struct Case {
    pub setup: Setup,
    /// The plans that must serve it, on any device.
    pub plans: &'static [PlanChoice],
    /// Inputs are bytes, not floats.
    bytes: bool,
    /// Most inputs are zero.
    sparse: bool,
    /// Targets are classes, not numbers.
    classes: bool,
    /// It has dropout and weight decay.
    pub(super) regularized: bool,
    /// What its inputs are multiplied by.
    pub(super) loudness: f32,
}

/// A ReLU input that rounds across zero changes a gradient by a whole term, so the large cases are smooth.
pub fn cases() -> Result<Vec<Case>> {
    Ok(vec![
        case(1, &[(1, Identity)], Square, Sgd, 1)?.numbers().resident(),
        case(7, &[(3, Identity)], CrossEntropy, Momentum, 7)?.bytes().members(2).resident(),
        case(33, &[(7, Sigmoid), (5, Sigmoid)], HalfSquare, Sgd, 1)?.bytes().resident(),
        case(5, &[(33, Relu), (1, Sigmoid)], Logistic, Nesterov, 33)?.numbers().regularized(),
        case(13, &[(1, Tanh), (9, LeakyRelu), (6, Identity)], Absolute, Momentum, 5)?
            .numbers()
            .without_bias(1)?
            .resident(),
        case(10, &[(8, Gelu), (37, Tanh)], CrossEntropy, Adam, 19)?.smoothed().regularized().members(3),
        case(6, &[(7, Relu), (5, Identity), (9, Sigmoid), (2, Gelu)], Square, Nesterov, 12)?
            .without_bias(3)?
            .regularized()
            .resident(),
        case(9, &[(6, LeakyRelu), (7, Sigmoid)], Logistic, Adam, 3)?.smoothed().without_bias(0)?.members(2).resident(),
        // The CPU trains it with a row in each lane.
        case(3, &[(7, Gelu), (3, Identity)], CrossEntropy, Adam, 37)?.bytes().regularized().members(3),
        // A resident thread has several blocks of weights, several quads of inputs, or a share of many outputs.
        case(771, &[(29, Sigmoid), (10, Identity)], CrossEntropy, Sgd, 1)?.regularized().resident(),
        case(301, &[(6, Gelu), (2, Identity)], HalfSquare, Momentum, 7)?.bytes().resident(),
        case(9, &[(5, Tanh), (203, Identity)], CrossEntropy, Adam, 2)?.smoothed().regularized().members(2).resident(),
        // Sums in the hundreds, where a driver's exp and tanh overflow.
        case(3, &[(33, Gelu), (33, Tanh), (4, Identity)], CrossEntropy, Momentum, 9)?.loud(),
        // The tile grows with the population, and these reach each size. The last has several blocks a thread.
        case(69, &[(17, Tanh), (3, Identity)], CrossEntropy, Sgd, 20)?.members(5),
        case(67, &[(29, Sigmoid), (3, Identity)], CrossEntropy, Momentum, 2)?.bytes().members(7),
        case(65, &[(61, Gelu), (3, Identity)], Square, Sgd, 35)?.members(8),
        case(73, &[(61, Tanh), (3, Sigmoid)], Logistic, Nesterov, 131)?.members(12),
        case(771, &[(250, Gelu), (126, Tanh), (10, Identity)], CrossEntropy, Adam, 125)?
            .bytes()
            .smoothed()
            .regularized(),
        case(17, &[(21, Tanh), (3, Identity)], HalfSquare, Momentum, 513)?.numbers().members(2),
        // The CPU skips the zeros, in each slice of the first layer.
        case(701, &[(21, Tanh), (3, Identity)], CrossEntropy, Momentum, 101)?.sparse().layered(),
        // Images whose values end within a quad, in grey and in colour, and in a batch of several passes.
        case(35, &[(9, Tanh), (3, Identity)], CrossEntropy, Momentum, 11)?
            .bytes()
            .augmented(7, 1)
            .regularized()
            .members(2),
        case(495, &[(13, Gelu), (2, Identity)], Square, Sgd, 1)?.numbers().augmented(11, 3),
        case(6, &[(3, Identity)], CrossEntropy, Momentum, 8201)?.augmented(2, 1).layered(),
        // Too wide for one workgroup.
        case(2, &[(1031, Sigmoid), (70, Gelu), (3, Identity)], CrossEntropy, Sgd, 6)?.layered(),
        // A batch of several passes.
        case(3, &[(5, Tanh), (2, Identity)], CrossEntropy, Adam, 8201)?.regularized().members(2).layered(),
        // A sum so long that workgroups share it.
        case(9001, &[(5, Gelu), (2, Identity)], CrossEntropy, Momentum, 5)?.members(2).layered(),
        // Enough tiles for the large ones.
        case(66, &[(65, Tanh), (67, Identity)], HalfSquare, Momentum, 65)?.members(128).layered(),
        // Tables of each kind, of the usual widths and of others, and one with several blocks of rows.
        case(9, &[(13, Tanh), (3, Identity)], CrossEntropy, Adam, 37)?
            .embedded(&[
                (Category, 2, 300, 8),
                (Category, 4, 3, 5),
                (Number, 6, 131, 4),
                (Number, 7, 2, 4),
                (Ramps, 8, 6, 5),
            ])?
            .regularized()
            .members(2),
        case(2, &[(3, Identity)], Square, Sgd, 1)?.embedded(&[(Category, 0, 5, 3), (Number, 1, 4, 4)])?.lasso(),
        case(3, &[(70, Gelu), (2, Identity)], Square, Momentum, 8201)?
            .embedded(&[(Category, 1, 9, 67), (Number, 2, 7, 4)])?
            .numbers()
            .regularized(),
        // Muon, on tall and wide matrices, of one panel and of several.
        case(21, &[(9, Tanh), (35, Gelu), (3, Identity)], CrossEntropy, Muon, 45)?.regularized().members(3).layered(),
        case(139, &[(67, Tanh), (83, Sigmoid), (2, Identity)], Square, Muon, 301)?.without_bias(1)?.lasso(),
        case(5, &[(18, Gelu), (18, Gelu), (1, Identity)], Square, Muon, 50)?
            .embedded(&[(Category, 1, 20, 8), (Number, 3, 33, 4), (Number, 4, 9, 4)])?
            .numbers()
            .lasso()
            .members(2),
    ])
}

fn case(inputs: usize, layers: &[(usize, Activation)], loss: Loss, method: Method, batch: usize) -> Result<Case> {
    let layers: Vec<_> =
        layers.iter().map(|&(outputs, activation)| Layer { outputs, activation, bias: true }).collect();
    let optimizer = Optimizer { method, momentum: 0.8, beta2: if method == Muon { 0.95 } else { 0.99 } };
    let network = Architecture::new(inputs, &layers)?;
    Ok(Case::new(Setup { network, loss, optimizer, batch, ..Setup::default() }))
}

impl Case {
    /// A case with float inputs and class targets.
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            plans: &[Fused, Layered],
            bytes: false,
            sparse: false,
            classes: true,
            regularized: false,
            loudness: 1.0,
        }
    }

    /// The same case in mixed precision, unless rounding to f16 would hide a fault or look like one: it can move a sum
    /// across a kink, and moves a loud one far.
    pub fn mixed(&self) -> Option<Self> {
        let kinked = self.setup.network.layers().iter().any(|layer| matches!(layer.activation, Relu | LeakyRelu));
        let setup = Setup { precision: Precision::Mixed, ..self.setup.clone() };
        (!kinked && self.loudness == 1.0).then(|| Self { setup, plans: &[Layered], ..self.clone() })
    }

    /// Whether the CPU's narrow engine takes it too. That is far more cases than it suits.
    pub fn is_small(&self) -> bool {
        self.setup.network.parameters() < 3000 && self.setup.is_dense() && self.setup.augmentation.is_none()
    }

    fn bytes(self) -> Self {
        Self { bytes: true, ..self }
    }

    fn sparse(self) -> Self {
        Self { sparse: true, ..self }
    }

    fn numbers(self) -> Self {
        Self { classes: false, ..self }
    }

    fn regularized(self) -> Self {
        Self { regularized: true, ..self }
    }

    fn loud(self) -> Self {
        Self { loudness: 300.0, ..self }
    }

    fn layered(self) -> Self {
        Self { plans: &[Layered], ..self }
    }

    fn resident(self) -> Self {
        Self { plans: &[Resident, Fused, Layered], ..self }
    }

    fn members(self, members: usize) -> Self {
        Self { setup: Setup { members, ..self.setup }, ..self }
    }

    fn augmented(self, width: usize, channels: usize) -> Self {
        let height = self.setup.network.inputs() / width / channels;
        let augmentation = Augmentation { width, height, channels, shift: 1.5, turn: 20.0, stretch: 0.2, elastic: 0.7 };
        Self { setup: Setup { augmentation: Some(augmentation), ..self.setup }, ..self }
    }

    /// Each table is a kind, an input, rows and a width.
    fn embedded(self, tables: &[(TableKind, usize, usize, usize)]) -> Result<Self> {
        let tables =
            Vec::from_iter(tables.iter().map(|&(kind, input, rows, width)| Table { kind, input, rows, width }));
        let layers = Vec::from_iter(self.setup.network.layers().iter().map(Layer::from));
        let network = Architecture::embedded(self.setup.network.inputs(), &tables, &layers)?;
        Ok(Self { setup: Setup { network, category_dropout: 0.2, ..self.setup }, ..self }.layered())
    }

    fn lasso(self) -> Self {
        Self { setup: Setup { lasso: 0.5, ..self.setup }, ..self }.layered()
    }

    fn smoothed(self) -> Self {
        Self { setup: Setup { smoothing: 0.2, ..self.setup }, ..self }
    }

    fn without_bias(mut self, index: usize) -> Result<Self> {
        let mut layers: Vec<Layer> = self.setup.network.layers().iter().map(Layer::from).collect();
        layers[index].bias = false;
        self.setup.network = Architecture::new(self.setup.network.inputs(), &layers)?;
        Ok(self)
    }

    /// The job before its first step.
    pub fn job(&self) -> Job {
        let network = &self.setup.network;
        let storage = Storage { byte_scale: self.bytes.then_some(1.0 / 255.0), classes: self.classes };
        let mut examples = synthetic::examples(network, storage, ROWS, 0);
        if let Values::Floats(floats) = &mut examples.inputs.values {
            let mut random = noise::stream(0, Purpose::Examples, 0);
            for float in floats {
                *float = if self.sparse && random.random_ratio(9, 10) { 0.0 } else { self.loudness * *float };
            }
        }
        let members = Vec::from_fn(self.setup.members, |member| Member::new(synthetic::weights(network, member, 0)));
        Job { setup: self.setup.clone(), examples: Arc::new(examples), state: State { step: 0, members } }
    }

    /// Some of its steps, by number. Every third batch is short, and member 1 is stopped in step 1.
    pub fn steps(&self, numbers: std::ops::Range<u64>) -> Steps {
        let Setup { optimizer, batch, members, .. } = self.setup;
        Steps::new(&self.setup, (numbers.end - numbers.start) as usize, |offset, member, samples| {
            let step = numbers.start + offset as u64;
            let mut random = noise::stream(member as u64, Purpose::Order, step);
            let rows = if step % 3 == 2 { batch.div_ceil(3) } else { batch };
            let mut sample = || WeightedSample {
                row: random.random_range(0..ROWS as u32),
                weight: random.random_range(0.5..1.5) / rows as f32,
            };
            samples[..rows].fill_with(&mut sample);

            // Members and steps differ in all that the step parameters hold.
            let variety = 1.0 + (member as f32 / members as f32 + (step % 4) as f32) / 4.0;
            let rate = if optimizer.method.is_adaptive() { 0.003 } else { 0.05 } * variety / self.loudness.powi(2);
            let step_parameters = StepParameters::new(
                optimizer,
                member as u64,
                step,
                if (member, step) == (1, 1) { 0.0 } else { rate.into() },
            );
            if self.regularized {
                StepParameters { decay: 0.3 * variety, dropout: 0.2 * variety, ..step_parameters }
            } else {
                step_parameters
            }
        })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Setup { network, loss, optimizer, batch, members, .. } = &self.setup;
        let activations: Vec<String> = network.layers().iter().map(|layer| layer.activation.to_string()).collect();
        let embedded = if network.embedding().is_empty() { "" } else { "embedded, " };
        write!(
            formatter,
            "{members} x {network} ({embedded}{}), {loss}, {}, batch {batch}",
            activations.join(", "),
            optimizer.method
        )
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_activation_loss_and_optimizer_meets_every_plan() {
        let everywhere = cases().unwrap().into_iter().filter(|case| case.plans.len() == 3);
        let setups: Vec<Setup> = everywhere.map(|case| case.setup).collect();
        let layers = || setups.iter().flat_map(|setup| setup.network.layers());
        for activation in Activation::VARIANTS {
            assert!(layers().any(|layer| layer.hidden && layer.activation == *activation), "{activation}");
        }
        for loss in Loss::VARIANTS {
            assert!(setups.iter().any(|setup| setup.loss == *loss), "{loss}");
        }
        for method in Method::VARIANTS.iter().filter(|method| **method != Muon) {
            assert!(setups.iter().any(|setup| setup.optimizer.method == *method), "{method}");
        }
    }
}
