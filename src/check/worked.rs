//! Checks the reference against `data/backprop.json`: a 4-3-2-1 sigmoid network, worked with NumPy.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Outcome, relative_error, worst};
use crate::Result;
use crate::engine::reference::ReferenceEngine;
use crate::engine::{Engine, Job, Member, Setup, State, Steps, WeightedSample};
use crate::network::{Activation, Architecture, Gradients, Layer, Loss, Method, Optimizer, StepParameters, Trace};
use crate::rows::{Examples, Inputs, Targets, Values};

const SUBJECT: &str = "reference: worked example";
/// The file has twelve decimals.
const TOLERANCE: f64 = 1e-9;
/// An engine's state is f32.
const STATE_TOLERANCE: f64 = 1e-6;
/// The file's names for the layers' weights, and for the input and the layers' values.
const EDGES: [&str; 3] = ["W", "V", "u"];
const NODES: [&str; 4] = ["x", "y", "z", "f"];

pub fn check() -> Result<Vec<Outcome>> {
    let file: Value =
        serde_json::from_str(include_str!("../../data/backprop.json")).expect("the embedded file is JSON");
    let network = Architecture::new(
        4,
        &[3, 2, 1].map(|outputs| Layer { outputs, activation: Activation::Sigmoid, bias: false }),
    )?;
    let edges = |entry: &Value| network.flatten(&EDGES.map(|name| parse(&entry[name])));
    let node_error = |got: &[Vec<f64>], entry: &Value| {
        worst(got.iter().zip(NODES).map(|(got, name)| relative_error(got, &parse::<Vec<f64>>(&entry[name]))))
    };
    let weights = edges(&file["weights"])?;
    let input = parse::<Vec<f64>>(&file["nodes"]["x"]);
    let target = parse::<f64>(&file["target"]);
    let trace = Trace::new(&network, &weights, &input);

    let mut outcomes =
        vec![Outcome::new(SUBJECT, "forward", "node values", node_error(&trace.nodes, &file["nodes"]), TOLERANCE)];
    let compare = |case: &str, got: Gradients, entry: &Value| -> Result<[Outcome; 2]> {
        let errors = [
            ("edge gradients", relative_error(&got.edges, &edges(entry)?)),
            ("node gradients", node_error(&got.nodes, entry)),
        ];
        Ok(errors.map(|(quantity, error)| Outcome::new(SUBJECT, case, quantity, error, TOLERANCE)))
    };
    outcomes.extend(compare("the output", trace.backward(&[1.0]), &file["gradient_of_f"])?);
    for (name, loss) in [("square", Loss::Square), ("half_square", Loss::HalfSquare), ("logistic", Loss::Logistic)] {
        let (value, gradients) = trace.loss(loss, &[target]);
        outcomes.push(Outcome::new(
            SUBJECT,
            name,
            "loss",
            relative_error(&[value], &[parse(&file[name]["loss"])]),
            TOLERANCE,
        ));
        outcomes.extend(compare(name, gradients, &file[name]["gradient"])?);
    }

    let narrow = |values: &[f64]| values.iter().map(|&value| value as f32).collect::<Vec<_>>();
    let inputs = Inputs { width: input.len(), values: Values::Floats(narrow(&input)) };
    let examples = Arc::new(Examples { inputs, targets: Targets::Numbers(narrow(&[target])) });
    for (name, method) in [("sgd", Method::Sgd), ("momentum", Method::Momentum)] {
        let optimizer = Optimizer { method, momentum: parse(&file[name]["momentum"]), ..Optimizer::default() };
        let setup = Setup { network: network.clone(), loss: parse(&file[name]["loss"]), optimizer, ..Setup::default() };
        let state = State { step: 0, members: vec![Member::new(narrow(&weights))] };
        let mut engine = ReferenceEngine::new(Job { setup: setup.clone(), examples: examples.clone(), state })?;
        for (step, after) in (0..).zip(parse::<Vec<Value>>(&file[name]["weights_after"])) {
            engine.train(&Steps::new(&setup, 1, |_, _, samples| {
                samples[0] = WeightedSample { row: 0, weight: 1.0 };
                StepParameters::new(optimizer, 0, step, parse(&file[name]["step"]))
            }))?;
            let error = relative_error(&engine.state()?.members[0].weights, &narrow(&edges(&after)?));
            outcomes.push(Outcome::new(SUBJECT, name, "weights", error, STATE_TOLERANCE));
        }
    }
    Ok(outcomes)
}

fn parse<T: DeserializeOwned>(entry: &Value) -> T {
    T::deserialize(entry).expect("the embedded file has this entry")
}
