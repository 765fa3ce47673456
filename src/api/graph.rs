//! A network that is given weight by weight, and all its gradients.

use crate::Result;
use crate::error::require;
use crate::network::{self, Layer, Loss};

/// Fully connected layers with their weights, in f64.
///
/// ```
/// use perc::{Activation, Layer, Loss, Network};
///
/// let layer = Layer { outputs: 1, activation: Activation::Identity, bias: true };
/// let network = Network::new(2, &[layer], &[vec![vec![3.0, -1.0, 0.5]]])?;
/// let (loss, gradients) = network.forward(&[1.0, 2.0])?.loss(Loss::Square, &[1.0])?;
/// assert_eq!(loss, 0.25);
/// assert_eq!(gradients.edges[0][0], [1.0, 2.0, 1.0]);
/// assert_eq!(gradients.nodes[0], [3.0, -1.0]);
/// # Ok::<(), perc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    shape: network::Architecture,
    weights: Vec<f64>,
}

impl Network {
    /// Joins `layers` in order. `weights` has a matrix for each: a row for each unit, with its bias last if it has one.
    pub fn new(inputs: usize, layers: &[Layer], weights: &[Vec<Vec<f64>>]) -> Result<Self> {
        let shape = network::Architecture::new(inputs, layers)?;
        Ok(Self { weights: shape.flatten(weights)?, shape })
    }

    /// Runs it on one input.
    pub fn forward(&self, input: &[f64]) -> Result<Trace<'_>> {
        let Self { shape, weights } = self;
        require!(input.len() == shape.inputs(), "the network {shape} cannot take {} inputs", input.len());
        Ok(Trace { shape, inner: network::Trace::new(shape, weights, input) })
    }
}

/// One input's way through a [`Network`].
pub struct Trace<'a> {
    shape: &'a network::Architecture,
    inner: network::Trace<'a>,
}

/// The derivatives of one number with respect to everything in a [`Network`].
#[derive(Clone, Debug, PartialEq)]
pub struct Gradients {
    /// For each weight and bias, as `[layer][unit][input]`.
    pub edges: Vec<Vec<Vec<f64>>>,
    /// For the input, and then for each layer's values.
    pub nodes: Vec<Vec<f64>>,
}

impl Trace<'_> {
    /// The input, and then each layer's values.
    pub fn nodes(&self) -> &[Vec<f64>] {
        &self.inner.nodes
    }

    /// The last layer's values.
    pub fn outputs(&self) -> &[f64] {
        self.inner.outputs()
    }

    /// The gradients of the outputs' sum, each times its `seed`. With one output, a seed of 1 gives its own.
    pub fn backward(&self, seed: &[f64]) -> Result<Gradients> {
        self.check(seed).map(|()| self.as_matrices(self.inner.backward(seed)))
    }

    /// The loss against a target for each output, and its gradients.
    pub fn loss(&self, loss: Loss, targets: &[f64]) -> Result<(f64, Gradients)> {
        self.check(targets).and(loss.logit_network(self.shape))?;
        let (value, gradients) = self.inner.loss(loss, targets);
        Ok((value, self.as_matrices(gradients)))
    }

    fn check(&self, each: &[f64]) -> Result<()> {
        require!(each.len() == self.shape.outputs(), "the network {} has no {} outputs", self.shape, each.len());
        Ok(())
    }

    fn as_matrices(&self, network::Gradients { edges, nodes }: network::Gradients) -> Gradients {
        Gradients { edges: self.shape.matrices(&edges), nodes }
    }
}
