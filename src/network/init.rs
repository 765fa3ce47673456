//! A network's first weights.

use std::fmt;
use std::str::FromStr;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::noise::{self, Purpose};
use super::{Activation, Architecture, Placed, TableKind};

/// The reach of a table's first parameters. Hidden layers learn pairs of categories sooner where those start far apart.
const TABLE_REACH: f32 = 0.1;
const CATEGORY_REACH: f32 = 1.0;

/// The spread of the first weights. They are uniform about zero, and biases are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Init {
    /// He for ReLU and its kin, and Glorot for the other activations.
    #[default]
    Auto,
    /// Variance `2 / inputs`.
    He,
    /// Variance `2 / (inputs + outputs)`.
    Glorot,
    /// Variance `1 / inputs`.
    Lecun,
    /// Variance `1 / (3 inputs)`. The network starts nearly flat, and bends only as the data asks.
    Small,
    /// This standard deviation in every layer.
    Deviation(f64),
}

impl Init {
    /// The flat parameters of the member with this seed.
    pub fn weights(self, network: &Architecture, seed: u64) -> Vec<f32> {
        let mut random = noise::stream(seed, Purpose::Weights, 0);
        let mut weights = vec![0.0; network.parameters()];
        for layer in network.layers() {
            let reach = (3.0 * self.variance(layer)).sqrt() as f32;
            let matrix = &mut weights[layer.start..][..layer.inputs * layer.outputs];
            matrix.fill_with(|| reach * (2.0 * random.random::<f32>() - 1.0));
        }
        for placed in &network.embedding().tables {
            let is_category = placed.table.kind == TableKind::Category;
            let reach = if is_category && network.hidden_units() > 0 { CATEGORY_REACH } else { TABLE_REACH };
            // An unseen category means nothing until it is trained.
            let first = if is_category { placed.table.width } else { 0 };
            weights[placed.range()][first..].fill_with(|| reach * (2.0 * random.random::<f32>() - 1.0));
        }
        weights
    }

    fn variance(self, layer: &Placed) -> f64 {
        match (self, layer.activation) {
            (Self::He, _) | (Self::Auto, Activation::Relu | Activation::LeakyRelu | Activation::Gelu) => {
                2.0 / layer.inputs as f64
            }
            (Self::Glorot | Self::Auto, _) => 2.0 / (layer.inputs + layer.outputs) as f64,
            (Self::Lecun, _) => 1.0 / layer.inputs as f64,
            (Self::Small, _) => 1.0 / (3 * layer.inputs) as f64,
            (Self::Deviation(deviation), _) => deviation * deviation,
        }
    }
}

const NAMES: [(&str, Init); 5] =
    [("auto", Init::Auto), ("he", Init::He), ("glorot", Init::Glorot), ("lecun", Init::Lecun), ("small", Init::Small)];

impl FromStr for Init {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            Some(&(_, init)) => Ok(init),
            None => text.parse().map(Self::Deviation).or(Err("expected auto, he, glorot, lecun, small or a number")),
        }
    }
}

impl fmt::Display for Init {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Self::Deviation(deviation) = self {
            return deviation.fmt(formatter);
        }
        NAMES.iter().filter(|(_, init)| init == self).try_for_each(|(name, _)| formatter.write_str(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Layer;

    #[test]
    fn the_spread_suits_the_activation_or_is_the_given_one() {
        let cases = [
            (Init::Auto, Activation::Relu, 2.0 / 400.0),
            (Init::Auto, Activation::Tanh, 2.0 / 500.0),
            (Init::Lecun, Activation::Relu, 1.0 / 400.0),
            (Init::Small, Activation::Relu, 1.0 / 1200.0),
            (Init::Deviation(0.5), Activation::Relu, 0.25),
        ];
        for (init, activation, want) in cases {
            let network = Architecture::new(400, &[Layer { outputs: 100, activation, bias: true }]).unwrap();
            let parameters = init.weights(&network, 1);
            let (weights, biases) = parameters.split_at(40_000);
            let variance = weights.iter().map(|&weight| f64::from(weight).powi(2)).sum::<f64>() / 40_000.0;
            assert!((variance / want - 1.0).abs() < 0.03, "{init}, {activation}: {variance}");
            assert_eq!(biases, [0.0; 100]);
        }
    }
}
