//! A problem as a JSON file.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::Problem;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 1 << 20;
const KEYS: [&str; 8] = ["input", "target", "weights", "biases", "activation", "loss", "rate", "momentum"];
/// What a solved example holds besides its problem.
const ANSWERS: [&str; 6] = ["nodes", "gradient_of_f", "square", "half_square", "logistic", "sgd"];
const EXAMPLE: &str = r#"Write it like {"input": [1, 2], "target": [1], "weights": [[[0.5, -1], [2, 1]], [[1, -1]]]}."#;

impl Problem {
    pub fn worked() -> Result<Self> {
        Self::parse(Path::new("the worked example"), include_bytes!("../../../../data/backprop.json"))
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

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let not_json = |cause| Error::file(path, format!("is not JSON: {cause}"), EXAMPLE);
        let Value::Object(entries) = serde_json::from_slice(bytes).map_err(not_json)? else {
            return Err(Error::file(path, "holds no JSON object", EXAMPLE));
        };
        let mut file =
            File { path, entries: entries.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect() };
        // A solved example has its input among the node values, and answers under its other keys.
        let nodes: Map<String, Value> = file.get("nodes", "an object")?.unwrap_or_default();
        if let Some(input) = nodes.get("x").or(nodes.values().next()) {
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
        let input = numbers("input")?;
        let target = numbers("target")?;
        let edge_names = file.unname("weights");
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
