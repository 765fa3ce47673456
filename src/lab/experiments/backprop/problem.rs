//! One example and a small network, as they would stand on paper.

use rand::RngExt;

use crate::Result;
use crate::error::require;
use crate::lab::options::within;
use crate::network::noise::{self, Purpose};
use crate::network::{Activation, Architecture, Layer, Loss};
use crate::wording::{count, thousands};

/// Each weight takes a line, and two passes for its finite difference.
const MAX_PARAMETERS: usize = 2000;

pub struct Problem {
    pub input: Vec<f64>,
    pub target: Vec<f64>,
    /// For each layer, a row for each neuron.
    pub weights: Vec<Vec<Vec<f64>>>,
    /// For each layer, one for each neuron or none at all.
    pub biases: Vec<Vec<f64>>,
    pub activations: Vec<Activation>,
    pub loss: Loss,
    pub rate: f64,
    pub momentum: f64,
    /// The names of the layers' weights, and of the input and the layers' values.
    pub edge_names: Vec<String>,
    pub node_names: Vec<String>,
}

impl Problem {
    /// Its numbers are tenths, for work on paper. `widths` begins with the inputs.
    pub fn fresh(widths: &[usize], bias: bool, seed: u64) -> Result<Self> {
        require!(widths.len() >= 2, "--width needs the inputs and then each layer, as in 4,3,2,1");
        within("width", widths.iter().copied(), MAX_PARAMETERS)?;
        let parameters: usize = widths.windows(2).map(|pair| (pair[0] + usize::from(bias)) * pair[1]).sum();
        require!(parameters <= MAX_PARAMETERS, "--width gives {}", past_the_limit(parameters));
        let mut random = noise::stream(seed, Purpose::Examples, 0);
        let outputs = widths[widths.len() - 1];
        let hot = random.random_range(0..outputs.max(2));
        let mut tenths = |count: usize| -> Vec<f64> {
            (0..count)
                .map(|_| f64::from(random.random_range(1..=20) * if random.random() { 1 } else { -1 }) / 10.0)
                .collect()
        };
        let input = tenths(widths[0]);
        let weights = widths.windows(2).map(|pair| (0..pair[1]).map(|_| tenths(pair[0])).collect()).collect();
        let biases = widths[1..].iter().map(|&width| tenths(if bias { width } else { 0 })).collect();
        Ok(Self { biases, ..Self::new(input, (0..outputs).map(|output| (output == hot).into()).collect(), weights) })
    }

    /// With sigmoids, no biases, and the defaults of training.
    pub fn new(input: Vec<f64>, target: Vec<f64>, weights: Vec<Vec<Vec<f64>>>) -> Self {
        let layers = weights.len();
        let values = (1..layers).map(|layer| format!("y{layer}"));
        Self {
            input,
            target,
            weights,
            biases: vec![Vec::new(); layers],
            activations: vec![Activation::Sigmoid; layers],
            loss: Loss::Square,
            rate: 0.5,
            momentum: 0.0,
            edge_names: (1..=layers).map(|layer| format!("W{layer}")).collect(),
            node_names: std::iter::once("x".into()).chain(values).chain(["f".into()]).collect(),
        }
    }

    /// The first way in which its parts do not fit together.
    pub fn misfit(&self) -> Option<String> {
        let layers = self.weights.len();
        let mut width = self.input.len();
        let mut parameters = 0;
        if layers == 0 || width == 0 || self.weights.iter().any(Vec::is_empty) {
            return Some("needs an input, and at least one neuron in each of one or more layers".into());
        }
        for (key, given) in [("biases", self.biases.len()), ("activation", self.activations.len())] {
            if given != layers {
                return Some(format!("\"{key}\" is for {}, and \"weights\" for {layers}", count(given, "layer")));
            }
        }
        for (layer, (neurons, biases)) in (1..).zip(self.weights.iter().zip(&self.biases)) {
            if let Some((neuron, row)) = (1..).zip(neurons).find(|(_, row)| row.len() != width) {
                let weights = count(row.len(), "weight");
                let inputs = count(width, "input");
                return Some(format!("neuron {neuron} of layer {layer} has {weights}, and the layer has {inputs}"));
            }
            if ![0, neurons.len()].contains(&biases.len()) {
                return Some(format!(
                    "layer {layer} has {} and {}, where each neuron needs one of its own",
                    count(neurons.len(), "neuron"),
                    count(biases.len(), "bias")
                ));
            }
            (width, parameters) = (neurons.len(), parameters + width * neurons.len() + biases.len());
        }
        if self.target.len() != width {
            return Some(format!("has {} for {}", count(self.target.len(), "target"), count(width, "output")));
        }
        if !((1e-30..=1e30).contains(&self.rate) && (0.0..1.0).contains(&self.momentum)) {
            return Some("needs a rate from 1e-30 to 1e30, and a momentum of at least 0 and below 1".into());
        }
        (parameters > MAX_PARAMETERS).then(|| format!("has {}", past_the_limit(parameters)))
    }

    /// Checks that the loss means something for these targets.
    pub fn check_loss(&self) -> Result<()> {
        let loss = self.loss;
        let are_probabilities = self.target.iter().all(|target| (0.0..=1.0).contains(target));
        if loss == Loss::CrossEntropy {
            require!(
                self.target.len() > 1,
                "{loss} takes the softmax of several outputs. For one, the loss is logistic."
            );
            let is_whole = (self.target.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            require!(are_probabilities && is_whole, "{loss} needs targets from 0 to 1 that add up to 1");
        }
        require!(loss != Loss::Logistic || are_probabilities, "the logistic loss needs targets from 0 to 1");
        Ok(())
    }

    /// The network, and its parameters in their flat order.
    pub fn network(&self) -> Result<(Architecture, Vec<f64>)> {
        let mut layers = Vec::new();
        let mut matrices = self.weights.clone();
        for ((neurons, biases), &activation) in matrices.iter_mut().zip(&self.biases).zip(&self.activations) {
            layers.push(Layer { outputs: neurons.len(), activation, bias: !biases.is_empty() });
            neurons.iter_mut().zip(biases).for_each(|(neuron, &bias)| neuron.push(bias));
        }
        let network = Architecture::new(self.input.len(), &layers)?;
        network.flatten(&matrices).map(|weights| (network, weights))
    }
}

fn past_the_limit(parameters: usize) -> String {
    format!("{}, and the limit is {}", count(parameters, "weight"), thousands(MAX_PARAMETERS))
}
