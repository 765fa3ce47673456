//! A model as an ONNX file, from raw values to answers. `docs/onnx.md` describes it.

mod embedding;
mod graph;
mod inputs;
mod proto;
mod texts;

use self::embedding::Lookups;
pub use self::graph::Port;
use self::graph::{Element, Graph, PREDICTION, PROBABILITIES};
use self::inputs::Blocks;
use self::proto::Attribute;
use super::Ensemble;
use crate::encode::{Amount, Outputs};
use crate::network::{Activation, LEAK, Loss, Placed};
use crate::wording::{listed, quoted};

/// The file, and what it takes and gives.
pub struct Export {
    pub bytes: Vec<u8>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

pub fn export(model: &Ensemble) -> Export {
    let mut graph = Graph::default();
    let blocks = Blocks::new(&mut graph, &model.encoder);
    let embedding = model.network.embedding();
    let lookups = Lookups::new(&mut graph, embedding, &model.encoder.bins, blocks);
    let member = |weights: &Vec<f32>| {
        let inputs = lookups.outputs(&mut graph, &embedding.rows(weights));
        let layer = |values: String, layer: &Placed| dense(&mut graph, values, layer, weights, &lookups.order);
        let outputs = model.network.layers().iter().fold(inputs, layer);
        if model.loss == Loss::CrossEntropy { graph.op("Softmax", [outputs]) } else { outputs }
    };
    let members: Vec<String> = model.members.iter().map(member).collect();
    let estimates = graph.op("Mean", members);
    let (key, names) = match &model.encoder.outputs {
        Outputs::Classes { names, .. } => ("classes", classes(&mut graph, &estimates, names, model.loss)),
        Outputs::Numbers(amounts) => ("targets", numbers(&mut graph, &estimates, amounts)),
    };
    let names = proto::Entry { key: key.into(), value: serde_json::json!(names).to_string() };
    Export { inputs: graph.inputs.clone(), outputs: graph.outputs.clone(), bytes: graph.into_bytes(vec![names]) }
}

/// `order` is that in which the first layer gets its inputs.
fn dense(graph: &mut Graph, values: String, layer: &Placed, weights: &[f32], order: &[usize]) -> String {
    let row = |input: usize| &weights[layer.index(input, 0)..][..layer.outputs];
    let rows = (0..layer.inputs).flat_map(|input| row(if layer.first_unit == 0 { order[input] } else { input }));
    let matrix = graph.tensor(&[layer.inputs, layer.outputs], &Vec::from_iter(rows.copied()));
    let bias = layer.bias.then(|| graph.list(row(layer.inputs).iter().copied()));
    let sums = graph.op("Gemm", [values, matrix].into_iter().chain(bias));
    match layer.activation {
        Activation::Sigmoid => graph.op("Sigmoid", [sums]),
        Activation::Relu => graph.op("Relu", [sums]),
        Activation::LeakyRelu => graph.op_with("LeakyRelu", [sums], [Attribute::of_float("alpha", LEAK as f32)]),
        Activation::Tanh => graph.op("Tanh", [sums]),
        Activation::Gelu => graph.op_with("Gelu", [sums], [Attribute::of_text("approximate", "tanh")]),
        Activation::Identity => sums,
    }
}

fn classes(graph: &mut Graph, estimates: &str, names: &[String], loss: Loss) -> Vec<String> {
    let likeliest =
        graph.op_with("ArgMax", [estimates], [Attribute::of_int("axis", 1), Attribute::of_int("keepdims", 0)]);
    let labels = graph.texts(names);
    let answer = graph.op("Gather", [&labels, &likeliest]);
    let meaning = "the likeliest class".into();
    graph.output(&answer, Port { name: PREDICTION.into(), element: Element::String, shape: Vec::new(), meaning });

    let mut probabilities = estimates.to_string();
    if loss != Loss::CrossEntropy {
        let cut = graph.op("Relu", [estimates]);
        let certain = graph.one_hot(&likeliest, names.len());
        let total = graph.by("ReduceSum", &cut, [1_i64]);
        let has_any = graph.by("Greater", &total, [0.0_f32]);
        let shares = graph.op("Div", [cut, total]);
        probabilities = graph.op("Where", [has_any, shares, certain]);
    }
    let meaning = format!("the probabilities of {}", listed(names.iter().map(|name| quoted(name)), 10));
    graph.output(
        &probabilities,
        Port { name: PROBABILITIES.into(), element: Element::Float, shape: vec![names.len()], meaning },
    );
    names.into()
}

fn numbers(graph: &mut Graph, estimates: &str, amounts: &[Amount]) -> Vec<String> {
    let exact = graph.cast(estimates, Element::Double);
    let spread = graph.by("Mul", &exact, amounts.iter().map(|amount| amount.scale.spread));
    let values = graph.by("Add", &spread, amounts.iter().map(|amount| amount.scale.centre));
    let floors = amounts.iter().map(|amount| if amount.never_negative { 0.0 } else { f64::NEG_INFINITY });
    let values = graph.by("Max", &values, floors);
    let (values, shape) = if amounts.len() == 1 {
        (graph.by("Squeeze", &values, [1_i64]), Vec::new())
    } else {
        (values, vec![amounts.len()])
    };
    let meaning = listed(amounts.iter().map(|amount| quoted(&amount.name)), 10);
    graph.output(&values, Port { name: PREDICTION.into(), element: Element::Double, shape, meaning });
    amounts.iter().map(|amount| amount.name.clone()).collect()
}
