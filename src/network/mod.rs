//! The layer graph and the mathematics that every engine shares. No I/O and no GPU.
//!
//! A network's parameters are one flat list. The embedding layer's tables come first. Each dense layer then owns a
//! matrix with a row for each input, and a row for the bias if it has one, so a bias is a weight on a constant 1.
//! Gradients and optimizer moments share this layout.

mod activation;
#[cfg(feature = "train")]
mod augmentation;
mod embedding;
#[cfg(feature = "train")]
mod init;
mod loss;
#[cfg(feature = "train")]
pub mod muon;
#[cfg(feature = "train")]
pub mod noise;
#[cfg(feature = "train")]
mod optimizer;
mod real;
#[cfg(feature = "train")]
mod schedule;
mod trace;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::activation::{Activation, GELU_CUBIC, GELU_SCALE, LEAK};
pub use self::embedding::{CATEGORY_WIDTHS, Embedding, NUMBER_WIDTH, PlacedTable, RAMP_RISE, Table, TableKind};
pub use self::loss::{Loss, class_targets, one_hot};
pub use self::real::Real;
pub use self::trace::{Gradients, Trace};
#[cfg(feature = "train")]
pub use self::{
    augmentation::{Augmentation, KNOT_REACH, Warper},
    init::Init,
    optimizer::{ADAM_BETA2, ADAM_EPSILON, Method, Optimizer, StepParameters},
    schedule::{Schedule, StepRule},
};
use crate::error::require;
use crate::{Error, Result};

/// The most inputs of a network, and the most units in a hidden layer.
pub const MAX_WIDTH: usize = 1 << 19;
/// The most units in the output layer.
pub const MAX_OUTPUTS: usize = 1 << 16;
/// The most layers, counted over all the members of a population. A model file's header can name no more tensors.
pub const MAX_LAYERS: usize = 1 << 18;
/// The most parameters, counted over all the members of a population.
pub const MAX_PARAMETERS: usize = 1 << 28;

/// A fully connected layer: `y = activation(W x + b)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layer {
    /// How many units it has.
    pub outputs: usize,
    /// What each applies to its sum.
    pub activation: Activation,
    /// Whether each has a `b`.
    pub bias: bool,
}

/// A layer, and where it sits in its network.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Placed {
    pub inputs: usize,
    pub outputs: usize,
    pub activation: Activation,
    pub bias: bool,
    /// False for the output layer, which dropout leaves alone.
    pub hidden: bool,
    /// The index of its first parameter.
    pub start: usize,
    /// How many units the layers before it have.
    pub first_unit: usize,
}

impl Placed {
    /// The rows of its matrix: the inputs, then the bias.
    pub fn rows(&self) -> usize {
        self.inputs + usize::from(self.bias)
    }

    /// Its share of the flat parameters.
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.rows() * self.outputs
    }

    /// The index of the weight that joins `input` to `output`. The bias is input number `self.inputs`.
    pub fn index(&self, input: usize, output: usize) -> usize {
        self.start + input * self.outputs + output
    }
}

impl From<&Placed> for Layer {
    fn from(&Placed { outputs, activation, bias, .. }: &Placed) -> Self {
        Self { outputs, activation, bias }
    }
}

/// A multilayer perceptron's shape. It has at least one layer, and is within the limits above.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Graph", into = "Graph")]
pub struct Architecture {
    embedding: Arc<Embedding>,
    layers: Vec<Placed>,
}

impl Architecture {
    /// Joins `layers` in order, the output layer last.
    pub fn new(inputs: usize, layers: &[Layer]) -> Result<Self> {
        Self::embedded(inputs, &[], layers)
    }

    /// The same after an embedding layer with these `tables`.
    pub fn embedded(inputs: usize, tables: &[Table], layers: &[Layer]) -> Result<Self> {
        require!(!layers.is_empty(), "a network needs an output layer");
        let embedding = Embedding::new(inputs, tables)?;
        let mut placed = Vec::with_capacity(layers.len());
        let mut inputs = embedding.outputs;
        let mut start = embedding.parameters;
        let mut first_unit = 0;
        for (index, &Layer { outputs, activation, bias }) in layers.iter().enumerate() {
            let hidden = index + 1 < layers.len();
            let most = if hidden { MAX_WIDTH } else { MAX_OUTPUTS };
            require!((1..=most).contains(&outputs), "layer {} takes 1 to {most} units, not {outputs}", index + 1);
            let layer = Placed { inputs, outputs, activation, bias, hidden, start, first_unit };
            (inputs, start, first_unit) = (outputs, layer.range().end, first_unit + outputs);
            require!(
                start <= MAX_PARAMETERS,
                "the first {} layers hold {start} parameters, and the limit is {MAX_PARAMETERS}",
                index + 1
            );
            placed.push(layer);
        }
        Ok(Self { embedding: embedding.into(), layers: placed })
    }

    pub fn embedding(&self) -> &Embedding {
        &self.embedding
    }

    /// The dense ones.
    pub fn layers(&self) -> &[Placed] {
        &self.layers
    }

    pub fn output_layer(&self) -> &Placed {
        &self.layers[self.layers.len() - 1]
    }

    pub fn inputs(&self) -> usize {
        self.embedding.inputs
    }

    pub fn outputs(&self) -> usize {
        self.output_layer().outputs
    }

    /// How many weights and biases it has.
    pub fn parameters(&self) -> usize {
        self.output_layer().range().end
    }

    /// The shares of the flat parameters: the embedding layer's if it has any, and then each dense layer's.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let tables = Some(0..self.embedding.parameters).filter(|range| !range.is_empty());
        tables.into_iter().chain(self.layers.iter().map(Placed::range))
    }

    /// `(m + n) log2(m + n)` for m edges and n nodes, inputs included.
    ///
    /// It is the order of the VC dimension, were the units thresholds.
    pub fn vc_figure(&self) -> f64 {
        let dense: usize = self.layers.iter().map(|layer| (layer.inputs + 1) * layer.outputs).sum();
        let size = self.embedding.parameters + self.embedding.outputs + dense;
        size as f64 * (size as f64).log2()
    }

    /// The multiply-adds that take one row forward.
    pub fn products(&self) -> usize {
        self.parameters() - self.embedding.parameters
    }

    /// Those that train on it: forward, back as far as there are parameters, and the gradient.
    pub fn training_products(&self) -> usize {
        3 * self.products() - if self.embedding.parameters == 0 { self.layers[0].range().len() } else { 0 }
    }

    /// How many hidden units it has.
    pub fn hidden_units(&self) -> usize {
        self.output_layer().first_unit
    }

    /// Flat parameters from a matrix for each layer, written as on paper: a row for each neuron, with its bias last.
    pub fn flatten(&self, matrices: &[Vec<Vec<f64>>]) -> Result<Vec<f64>> {
        let fits = |(layer, matrix): (&Placed, &Vec<Vec<f64>>)| {
            matrix.len() == layer.outputs && matrix.iter().all(|neuron| neuron.len() == layer.rows())
        };
        let layers = || self.layers.iter().zip(matrices);
        require!(
            matrices.len() == self.layers.len() && layers().all(fits),
            "the matrices do not fit the network {self}"
        );
        let mut flat = Vec::with_capacity(self.parameters());
        for (layer, matrix) in layers() {
            (0..layer.rows()).for_each(|input| flat.extend(matrix.iter().map(|neuron| neuron[input])));
        }
        Ok(flat)
    }

    /// The inverse of [`Self::flatten`].
    pub fn matrices(&self, flat: &[f64]) -> Vec<Vec<Vec<f64>>> {
        let neuron = |layer: &Placed, output| (0..layer.rows()).map(|input| flat[layer.index(input, output)]).collect();
        self.layers.iter().map(|layer| (0..layer.outputs).map(|output| neuron(layer, output)).collect()).collect()
    }

    /// The same network with another activation on its output layer.
    pub(crate) fn ending_in(&self, activation: Activation) -> Self {
        let mut layers = self.layers.clone();
        layers[self.layers.len() - 1].activation = activation;
        Self { embedding: self.embedding.clone(), layers }
    }
}

/// The widths, as in `784-30-10`. The first is that after the embedding layer.
impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.embedding.outputs)?;
        self.layers.iter().try_for_each(|layer| write!(formatter, "-{}", layer.outputs))
    }
}

/// The stored form of an [`Architecture`], which is checked on the way in.
#[derive(Serialize, Deserialize)]
struct Graph {
    inputs: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tables: Vec<Table>,
    layers: Vec<Layer>,
}

impl TryFrom<Graph> for Architecture {
    type Error = Error;

    fn try_from(graph: Graph) -> Result<Self> {
        Self::embedded(graph.inputs, &graph.tables, &graph.layers)
    }
}

impl From<Architecture> for Graph {
    fn from(network: Architecture) -> Self {
        let layers = network.layers.iter().map(Layer::from).collect();
        Self { inputs: network.inputs(), tables: network.embedding.shapes(), layers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer(outputs: usize, bias: bool) -> Layer {
        Layer { outputs, activation: Activation::Relu, bias }
    }

    #[test]
    fn layers_lie_end_to_end() {
        let network = Architecture::new(4, &[layer(3, true), layer(2, false)]).unwrap();
        let ranges: Vec<_> = network.layers().iter().map(Placed::range).collect();
        assert_eq!(ranges, [0..15, 15..21]);
        assert_eq!(network.layers()[0].index(4, 1), 13);
        assert_eq!((network.to_string().as_str(), network.hidden_units()), ("4-3-2", 3));
    }

    #[test]
    fn impossible_shapes_are_refused() {
        assert!(Architecture::new(4, &[]).is_err());
        assert!(Architecture::new(0, &[layer(1, true)]).is_err());
        assert!(Architecture::new(4, &[layer(0, true), layer(1, true)]).is_err());
        assert!(Architecture::new(4, &[layer(usize::MAX, true), layer(1, true)]).is_err());
        assert!(Architecture::new(MAX_WIDTH, &[layer(MAX_WIDTH, true), layer(1, true)]).is_err());
        assert!(serde_json::from_str::<Architecture>(r#"{"inputs": 3, "layers": []}"#).is_err());
    }
}
