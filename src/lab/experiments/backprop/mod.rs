//! Backpropagation by the book: every value and gradient of a small network, each beside its finite difference.

mod problem;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::problem::Problem;
use super::{narrow, network_inputs};
use crate::Result;
use crate::data::ReadOptions;
use crate::encode::Choices;
use crate::engine::Work;
use crate::engine::reference::{Gradients, Trace, difference};
use crate::error::require;
use crate::lab::figure::Path;
use crate::lab::options::within;
use crate::lab::request::Request;
use crate::lab::runner::full_batch;
use crate::lab::{Figure, Findings, Rule, Scale, Style, Table};
use crate::network::{Activation, Control, Layer, Loss, Network, StepRule};
use crate::rows::{Examples, Targets};
use crate::train::Settings;

/// Each step takes a column.
const MAX_STEPS: usize = 100;
/// In f64 a central difference is most exact at about this nudge.
const NUDGE: f64 = 1e-5;

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    require!(
        options.files == ReadOptions::default() && options.data == Choices::default(),
        "backprop reads JSON, so the flags for files, columns and pictures have no meaning for it"
    );
    let mut problem = match request.problem() {
        Some(path) => Problem::read(path)?,
        None if options.seed.is_none() && options.widths.is_empty() && options.bias.is_none() => Problem::worked()?,
        None => {
            let widths = request.choose_list("width", &options.widths, &[4, 3, 2, 1]);
            Problem::fresh(&widths, request.choose("bias", options.bias, false), request.seed())?
        }
    };
    if let Some(activation) = request.choose("activation", options.activation.map(Some), None) {
        problem.activations.fill(activation);
    }
    problem.loss = request.choose("loss", options.loss, problem.loss);
    problem.check_loss()?;
    if problem.loss == Loss::CrossEntropy && options.problem.is_none() {
        // The loss has a softmax of its own.
        problem.activations.iter_mut().rev().take(1).for_each(|last| *last = Activation::Identity);
    }
    problem.momentum = request.choose("momentum", options.momentum, problem.momentum);
    let (schedule, steps) =
        (request.one_rule(Rule::constant(problem.rate))?, request.choose("steps", options.steps, 2));
    require!(schedule.rule == StepRule::Constant, "backprop takes a constant --rule, such as 0.5");
    problem.rate = schedule.rate;
    within("steps", [steps as usize], MAX_STEPS)?;
    let (network, weights) = problem.network()?;
    let settings = full_batch(network.clone(), problem.loss, schedule, problem.momentum, 1, steps);
    settings.setup().validate()?;
    let mut runner = request.start([Work::training(&settings.setup(), steps)])?;

    let trace = Trace::new(&network, &weights, &problem.input);
    let (loss, gradients) = trace.loss(problem.loss, &problem.target);
    let of_loss = Derivatives {
        network: &network,
        weights: &weights,
        nodes: &trace.nodes,
        of: Some((problem.loss, &problem.target)),
        gradients,
    };
    let of_output =
        (network.outputs() == 1).then(|| Derivatives { of: None, gradients: trace.backward(&[1.0]), ..of_loss });
    let both = || of_output.iter().map(|output| ("df", output)).chain([("dL", &of_loss)]);
    let descent = descend(&settings, &problem, &weights);

    let mut nodes =
        Table::exact("nodes", "Each node's value, and the derivatives by it of the output f and of the loss L.");
    for (layer, (name, values)) in problem.node_names.iter().zip(&trace.nodes).enumerate() {
        for (unit, value) in values.iter().enumerate() {
            let row = nodes.push(json!({ "node": format!("{name}[{}]", unit + 1), "value": value }));
            for (of, derivatives) in both() {
                add_pair(row, of, derivatives.gradients.nodes[layer][unit], derivatives.by_node(layer, unit)?);
            }
        }
    }
    let mut edges =
        Table::exact("edges", "The weight [i][j] joins input j to neuron i. Last come the weights after each step.");
    for (name, layer) in problem.edge_names.iter().zip(network.layers()) {
        for (neuron, input) in (0..layer.outputs).flat_map(|neuron| (0..layer.rows()).map(move |input| (neuron, input)))
        {
            let (index, from) = (
                layer.index(input, neuron),
                if input < layer.inputs { (input + 1).to_string() } else { "bias".into() },
            );
            let row =
                edges.push(json!({ "edge": format!("{name}[{}][{from}]", neuron + 1), "weight": weights[index] }));
            both().for_each(|(of, derivatives)| {
                add_pair(row, of, derivatives.gradients.edges[index], derivatives.by_edge(index, NUDGE))
            });
            row.extend((1..).zip(&descent).map(|(step, weights)| (format!("step_{step}"), json!(weights[index]))));
        }
    }

    let examples = Examples {
        inputs: network_inputs(network.inputs(), problem.input.clone()),
        targets: Targets::Numbers(narrow(problem.target.clone())),
    };
    let (last, mut engine_error) = (&descent[descent.len() - 1], f64::NAN);
    runner.train(
        &settings,
        &Arc::new(examples),
        |_| narrow(weights.clone()),
        &[steps],
        |_, _, members| {
            engine_error = largest(members[0].iter().zip(last).map(|(&got, want)| f64::from(got) - want));
            Ok(())
        },
    )?;
    let losses: Vec<f64> = descent
        .iter()
        .map(|weights| Trace::new(&network, weights, &problem.input).loss(problem.loss, &problem.target).0)
        .collect();
    let difference_error = of_loss.worst_edge(NUDGE);
    if difference_error > 1e-4 * largest(of_loss.gradients.edges.iter().copied()).max(1.0) {
        runner.note("a difference is not its gradient. A sum or an error lies on a kink, where it takes the mean of two slopes.");
    }
    let findings = &mut runner.findings;
    let activations: Vec<String> = problem.activations.iter().map(ToString::to_string).collect();
    findings.fact("network", network.to_string(), "");
    findings.fact("activations", activations, "");
    findings.fact("target", &problem.target, "");
    findings.fact(
        "loss",
        loss,
        if problem.loss == Loss::CrossEntropy { "L at the start, of the softmax of f" } else { "L at the start" },
    );
    findings.fact("losses", losses, "after each step");
    findings.fact("difference_error", difference_error, "the most that an edge's dL is from its central difference");
    findings.fact("engine_error", engine_error, "the most that the trainer's last weights, in f32, are from these");
    findings.problem = options.problem.is_none().then(|| problem.to_json());

    let (x, y) = (Scale::Log.axis("nudge h"), Scale::Log.axis("largest error in an edge's gradient"));
    let mut figure = Figure::new("differences", "Rounding spoils small nudges, and curvature large ones", x, y);
    let errors: Path =
        (1..=12).rev().map(|power| 0.1_f64.powi(power)).map(|nudge| [nudge, of_loss.worst_edge(nudge)]).collect();
    figure.add(Style::Joined, 0, "(L(w + h) − L(w − h)) / 2h", errors);
    Ok(runner.findings.with([nodes, edges], [figure]))
}

fn add_pair(row: &mut Map<String, Value>, of: &str, gradient: f64, difference: f64) {
    row.extend([(of.into(), json!(gradient)), (format!("{of}_difference"), json!(difference))]);
}

/// The size of the largest value, or NaN if any is.
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The weights after each step, in f64.
fn descend(
    Settings { network, optimizer, schedule, steps, .. }: &Settings,
    problem: &Problem,
    start: &[f64],
) -> Vec<Vec<f64>> {
    let mut state = [start.to_vec(), vec![0.0; start.len()], vec![0.0; start.len()]];
    let step = |step| {
        let (_, gradients) = Trace::new(network, &state[0], &problem.input).loss(problem.loss, &problem.target);
        let control = Control::new(*optimizer, 0, step, schedule.rate_at(step, *steps));
        optimizer.update(&control, state.each_mut().map(Vec::as_mut_slice), &gradients.edges);
        state[0].clone()
    };
    (0..*steps).map(step).collect()
}

/// The derivatives of one number, by backpropagation and by central differences.
struct Derivatives<'a> {
    network: &'a Network,
    weights: &'a [f64],
    nodes: &'a [Vec<f64>],
    /// The number is this loss against these targets, or else the only output.
    of: Option<(Loss, &'a [f64])>,
    gradients: Gradients,
}

impl Derivatives<'_> {
    fn by_edge(&self, index: usize, nudge: f64) -> f64 {
        difference(self.weights, index, nudge, |weights| self.value(&Trace::new(self.network, weights, &self.nodes[0])))
    }

    fn worst_edge(&self, nudge: f64) -> f64 {
        largest(self.gradients.edges.iter().enumerate().map(|(index, gradient)| self.by_edge(index, nudge) - gradient))
    }

    /// Nudges a node, and runs the layers after it.
    fn by_node(&self, layer: usize, unit: usize) -> Result<f64> {
        let (values, later) = (&self.nodes[layer], &self.network.layers()[layer..]);
        let Some(next) = later.first() else { return Ok(self.by_output(unit)) };
        let rest = Network::new(next.inputs, &later.iter().map(Layer::from).collect::<Vec<_>>())?;
        Ok(difference(values, unit, NUDGE, |values| {
            self.value(&Trace::new(&rest, &self.weights[next.start..], values))
        }))
    }

    fn by_output(&self, unit: usize) -> f64 {
        let outputs = &self.nodes[self.nodes.len() - 1];
        match self.of {
            None => difference(outputs, unit, NUDGE, |outputs| outputs[0]),
            // This loss reads the sum under the sigmoid, and the output must stay between 0 and 1.
            Some((loss @ Loss::Logistic, targets)) => {
                difference(outputs, unit, NUDGE * outputs[unit].min(1.0 - outputs[unit]), |outputs| {
                    loss.evaluate(&[loss.score(outputs[unit])], &[targets[unit]], &mut [0.0])
                })
            }
            Some((loss, targets)) => {
                difference(outputs, unit, NUDGE, |outputs| loss.evaluate(outputs, targets, &mut targets.to_vec()))
            }
        }
    }

    fn value(&self, trace: &Trace) -> f64 {
        self.of.map_or(trace.outputs()[0], |(loss, targets)| {
            loss.evaluate(trace.scores(loss), targets, &mut targets.to_vec())
        })
    }
}
