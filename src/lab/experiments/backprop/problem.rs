//! One example and a small network: the worked one, a fresh one, or one from the user's JSON file.

use std::io::Read;
use std::path::Path;

use rand::RngExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::require;
use crate::network::noise::{self, Purpose};
use crate::network::{Activation, Layer, Loss, Network};
use crate::wording::{count, listed, printable, quoted, thousands};
use crate::{Error, Result};

/// Each weight takes a line, and two passes for its finite difference.
const MAX_PARAMETERS: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;
const KEYS: [&str; 8] = ["input", "target", "weights", "biases", "activation", "loss", "rate", "momentum"];
/// What a solved example holds besides its problem.
const ANSWERS: [&str; 6] = ["nodes", "gradient_of_f", "square", "half_square", "logistic", "sgd"];
const EXAMPLE: &str = r#"Write it like {"input": [1, 2], "target": [1], "weights": [[[0.5, -1], [2, 1]], [[1, -1]]]}."#;

pub struct Problem {
    pub input: Vec<f64>,
    pub target: Vec<f64>,
    /// For each layer, a row for each neuron.
    weights: Vec<Vec<Vec<f64>>>,
    /// For each layer, one for each neuron or none at all.
    biases: Vec<Vec<f64>>,
    pub activations: Vec<Activation>,
    pub loss: Loss,
    pub rate: f64,
    pub momentum: f64,
    /// The names of the layers' weights, and of the input and the layers' values.
    pub edge_names: Vec<String>,
    pub node_names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    fn list(self) -> Vec<T> {
        match self {
            Self::Many(many) => many,
            Self::One(one) => vec![one],
        }
    }
}

impl Problem {
    pub fn worked() -> Result<Self> {
        Self::parse(Path::new("the worked example"), include_bytes!("../../../../data/backprop.json"))
    }

    /// Its numbers are tenths, for work on paper. `widths` begins with the inputs.
    pub fn fresh(widths: &[usize], bias: bool, seed: u64) -> Result<Self> {
        require!(widths.len() >= 2, "--width needs the inputs and then each layer, as in 4,3,2,1");
        crate::lab::options::within("width", widths.iter().copied(), MAX_PARAMETERS)?;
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

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let text = std::fs::File::open(path).map(encoding_rs_io::DecodeReaderBytes::new);
        text.and_then(|text| text.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(Error::io("read it", path))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::file(
                path,
                "is over the limit of 1 MiB",
                "Give a network that is small enough to print.",
            ));
        }
        Self::parse(path, &bytes)
    }

    /// With sigmoids, no biases, and the defaults of training.
    fn new(input: Vec<f64>, target: Vec<f64>, weights: Vec<Vec<Vec<f64>>>) -> Self {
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

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let not_json = |cause: serde_json::Error| {
            Error::file(path, format!("is not a JSON object: {}", printable(&cause.to_string())), EXAMPLE)
        };
        let entries: Map<String, Value> = serde_json::from_slice(bytes).map_err(not_json)?;
        let mut file =
            File { path, entries: entries.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect() };
        // A solved example has its input among the node values, and answers under its other keys.
        let nodes: Map<String, Value> = file.get("nodes", "an object")?.unwrap_or_default();
        if let Some(input) = nodes.values().next() {
            file.entries
                .retain(|key, value| !(ANSWERS.contains(&key.as_str()) || key == "momentum" && value.is_object()));
            file.entries.entry("input").or_insert(input.clone());
        }
        if let Some(key) = file.entries.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let keys = listed(KEYS.into_iter().map(quoted), KEYS.len());
            return Err(Error::file(
                path,
                format!("has the unknown key {}", quoted(key)),
                format!("The keys are {keys}."),
            ));
        }

        let numbers = |key| file.need::<OneOrMany<f64>>(key, "a list of numbers").map(OneOrMany::list);
        let (input, target, edge_names) = (numbers("input")?, numbers("target")?, file.unname("weights"));
        let weights: Vec<OneOrMany<Vec<f64>>> =
            file.need("weights", "a matrix for each layer, with a row for each neuron")?;
        let mut problem = Self::new(input, target, weights.into_iter().map(OneOrMany::list).collect());
        let layers = problem.weights.len();
        file.order_biases(edge_names.as_deref().unwrap_or_default())?;
        if let Some(biases) = file.get::<Vec<OneOrMany<f64>>>("biases", "a list of numbers for each layer")? {
            problem.biases = biases.into_iter().map(OneOrMany::list).collect();
        }
        if let Some(names) = file.names("activation")? {
            problem.activations = if names.len() == 1 { vec![names[0]; layers] } else { names };
        }
        // Unlike the activation, it cannot be a list.
        file.get::<String>("loss", "one name")?;
        problem.loss = file.names("loss")?.map_or(problem.loss, |losses| losses[0]);
        problem.rate = file.get("rate", "a number")?.unwrap_or(problem.rate);
        problem.momentum = file.get("momentum", "a number")?.unwrap_or(problem.momentum);
        problem.edge_names = edge_names.unwrap_or(problem.edge_names);
        if nodes.len() == layers + 1 {
            problem.node_names = nodes.keys().cloned().collect();
        }
        problem.misfit().map_or(Ok(problem), |misfit| Err(Error::file(path, misfit, EXAMPLE)))
    }

    /// The first way in which its parts do not fit together.
    fn misfit(&self) -> Option<String> {
        let (layers, mut width, mut parameters) = (self.weights.len(), self.input.len(), 0);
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
                let (weights, inputs) = (count(row.len(), "weight"), count(width, "input"));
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
        let (loss, are_chances) = (self.loss, self.target.iter().all(|target| (0.0..=1.0).contains(target)));
        if loss == Loss::CrossEntropy {
            require!(
                self.target.len() > 1,
                "{loss} takes the softmax of several outputs. For one, the loss is logistic."
            );
            let is_whole = (self.target.iter().sum::<f64>() - 1.0).abs() < 1e-6;
            require!(are_chances && is_whole, "{loss} needs targets from 0 to 1 that add up to 1");
        }
        require!(loss != Loss::Logistic || are_chances, "the logistic loss needs targets from 0 to 1");
        Ok(())
    }

    /// The network, and its parameters in their flat order.
    pub fn network(&self) -> Result<(Network, Vec<f64>)> {
        let (mut layers, mut matrices) = (Vec::new(), self.weights.clone());
        for ((neurons, biases), &activation) in matrices.iter_mut().zip(&self.biases).zip(&self.activations) {
            layers.push(Layer { outputs: neurons.len(), activation, bias: !biases.is_empty() });
            neurons.iter_mut().zip(biases).for_each(|(neuron, &bias)| neuron.push(bias));
        }
        let network = Network::new(self.input.len(), &layers)?;
        network.flatten(&matrices).map(|weights| (network, weights))
    }

    /// As [`Self::read`] takes it.
    pub fn to_json(&self) -> Value {
        let Self { input, target, weights, biases, activations, loss, rate, momentum, .. } = self;
        let values = [
            json!(input),
            json!(target),
            json!(weights),
            json!(biases),
            json!(activations),
            json!(loss),
            json!(rate),
            json!(momentum),
        ];
        KEYS.into_iter().zip(values).collect()
    }
}

fn past_the_limit(parameters: usize) -> String {
    format!("{}, and the limit is {}", count(parameters, "weight"), thousands(MAX_PARAMETERS))
}

/// The entries of a problem's file, with their keys in lower case.
struct File<'a> {
    path: &'a Path,
    entries: Map<String, Value>,
}

impl File<'_> {
    fn get<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<Option<T>> {
        let wrong = |_| Error::at(self.path, &format!("key \"{key}\""), format!("expected {expected}"), EXAMPLE);
        self.entries.get(key).map(|value| T::deserialize(value).map_err(wrong)).transpose()
    }

    fn need<T: DeserializeOwned>(&self, key: &str, expected: &str) -> Result<T> {
        self.get(key, expected)?.ok_or_else(|| Error::file(self.path, format!("has no \"{key}\""), EXAMPLE))
    }

    /// One or more of an enum's names.
    fn names<T: std::str::FromStr + strum::VariantNames>(&self, key: &str) -> Result<Option<Vec<T>>> {
        let parse = |name: String| {
            let remedy = format!("Give one of {}.", T::VARIANTS.join(", "));
            let unknown =
                |_| Error::at(self.path, &format!("key \"{key}\""), format!("{} is unknown", quoted(&name)), remedy);
            name.replace(['_', ' '], "-").parse().map_err(unknown)
        };
        self.get::<OneOrMany<String>>(key, "a name")?
            .map(|names| names.list().into_iter().map(parse).collect())
            .transpose()
    }

    /// Makes the biases a list. If they use the `names` of the weights, it follows those, and a layer may be left out.
    fn order_biases(&mut self, names: &[String]) -> Result<()> {
        let given = self.entries.get("biases").and_then(Value::as_object);
        let Some(given) = given.filter(|given| names.iter().any(|name| given.contains_key(name))) else {
            self.unname("biases");
            return Ok(());
        };
        if let Some(name) = given.keys().find(|name| !names.contains(name)) {
            let problem = format!("{} is no layer's name", quoted(name));
            return Err(Error::at(self.path, "key \"biases\"", problem, "Use the names that the weights have."));
        }
        self.entries["biases"] = names.iter().map(|name| given.get(name).cloned().unwrap_or(json!([]))).collect();
        Ok(())
    }

    /// Turns an object with an entry for each layer into a list, and returns their names.
    fn unname(&mut self, key: &str) -> Option<Vec<String>> {
        let entry = self.entries.get_mut(key)?;
        let (names, layers): (_, Vec<Value>) = std::mem::take(entry.as_object_mut()?).into_iter().unzip();
        *entry = layers.into();
        Some(names)
    }
}
