//! The derivatives of one number of a network, by backpropagation and by central differences.

use crate::Result;
use crate::engine::reference::difference;
use crate::network::{Architecture, Gradients, Layer, Loss, Trace};

/// In f64 a central difference is most exact at about this nudge.
pub const NUDGE: f64 = 1e-5;

/// The size of the largest value, or NaN if any is.
pub fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

pub struct Derivatives<'a> {
    pub network: &'a Architecture,
    pub weights: &'a [f64],
    /// The input, and then each layer's values.
    pub nodes: Vec<Vec<f64>>,
    /// The number is this loss against these targets, or else the only output.
    of: Option<(Loss, &'a [f64])>,
    pub value: f64,
    pub gradients: Gradients,
}

impl<'a> Derivatives<'a> {
    pub fn new(network: &'a Architecture, weights: &'a [f64], input: &[f64], of: Option<(Loss, &'a [f64])>) -> Self {
        let trace = Trace::new(network, weights, input);
        let (value, gradients) = match of {
            Some((loss, targets)) => trace.loss(loss, targets),
            None => (trace.outputs()[0], trace.backward(&[1.0])),
        };
        Self { network, weights, nodes: trace.nodes, of, value, gradients }
    }

    /// The number's name in a formula.
    pub fn letter(&self) -> char {
        if self.of.is_some() { 'L' } else { 'f' }
    }

    pub fn by_edge(&self, index: usize, nudge: f64) -> f64 {
        difference(self.weights, index, nudge, |weights| {
            self.value_of(&Trace::new(self.network, weights, &self.nodes[0]))
        })
    }

    /// The most that an edge's difference is from its gradient.
    pub fn worst_edge(&self, nudge: f64) -> f64 {
        largest(self.gradients.edges.iter().enumerate().map(|(index, gradient)| self.by_edge(index, nudge) - gradient))
    }

    /// Nudges a node, and runs the layers after it.
    pub fn by_node(&self, layer: usize, unit: usize) -> Result<f64> {
        let values = &self.nodes[layer];
        let later = &self.network.layers()[layer..];
        let Some(next) = later.first() else { return Ok(self.by_output(unit)) };
        let rest = Architecture::new(next.inputs, &later.iter().map(Layer::from).collect::<Vec<_>>())?;
        Ok(difference(values, unit, NUDGE, |values| {
            self.value_of(&Trace::new(&rest, &self.weights[next.start..], values))
        }))
    }

    fn by_output(&self, unit: usize) -> f64 {
        let outputs = &self.nodes[self.nodes.len() - 1];
        match self.of {
            None => difference(outputs, unit, NUDGE, |outputs| outputs[0]),
            // This loss reads the sum under the sigmoid, and the output must stay between 0 and 1.
            Some((loss @ Loss::Logistic, targets)) => {
                difference(outputs, unit, NUDGE * outputs[unit].min(1.0 - outputs[unit]), |outputs| {
                    loss.evaluate(&[loss.logit(outputs[unit])], &[targets[unit]], &mut [0.0])
                })
            }
            Some((loss, targets)) => {
                difference(outputs, unit, NUDGE, |outputs| loss.evaluate(outputs, targets, &mut targets.to_vec()))
            }
        }
    }

    fn value_of(&self, trace: &Trace) -> f64 {
        self.of.map_or(trace.outputs()[0], |(loss, targets)| {
            loss.evaluate(trace.logits(loss), targets, &mut targets.to_vec())
        })
    }
}
