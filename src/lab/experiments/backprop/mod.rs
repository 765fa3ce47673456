//! Backpropagation by the book: every value and gradient of a small network, each beside its finite difference.

mod derivatives;
mod file;
mod problem;

use std::sync::Arc;

use serde_json::{Map, Value, json};

use self::derivatives::{Derivatives, NUDGE, largest};
use self::problem::Problem;
use super::{narrow, network_inputs};
use crate::Result;
use crate::data::ReadOptions;
use crate::encode::Choices;
use crate::engine::Work;
use crate::error::require;
use crate::lab::options::within;
use crate::lab::request::Request;
use crate::lab::runner::{Runner, full_batch};
use crate::lab::{Findings, Rule, Table};
use crate::network::{Activation, Loss, StepParameters, StepRule};
use crate::plot::{Figure, Scale, Style};
use crate::rows::{Examples, Targets};
use crate::train::Settings;

/// Each step takes a column.
const MAX_STEPS: usize = 100;

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let problem = choose_problem(&mut request)?;
    let steps = request.choose("steps", options.steps, 2);
    within("steps", [steps as usize], MAX_STEPS)?;
    let (network, weights) = problem.network()?;
    let schedule = Rule::constant(problem.rate).schedule(None)?;
    let settings = full_batch(network.clone(), problem.loss, schedule, problem.momentum, 1, steps);
    settings.setup.validate()?;
    let mut runner = request.start([Work::training(&settings.setup, steps)])?;

    let of_loss = Derivatives::new(&network, &weights, &problem.input, Some((problem.loss, &problem.target)));
    let of_output = (network.outputs() == 1).then(|| Derivatives::new(&network, &weights, &problem.input, None));
    let both: Vec<&Derivatives> = of_output.iter().chain([&of_loss]).collect();
    let (descent, losses) = descend(&settings, &problem, &weights);
    let engine_weights = descend_on_device(&mut runner, &settings, &problem, &weights)?;
    let engine_error =
        largest(engine_weights.iter().zip(&descent[descent.len() - 1]).map(|(&got, want)| f64::from(got) - want));
    let difference_error = of_loss.worst_edge(NUDGE);
    if difference_error > 1e-4 * largest(of_loss.gradients.edges.iter().copied()).max(1.0) {
        runner.note("a difference is not its gradient. It lies across a kink, so it is the mean of two slopes.");
    }

    let findings = &mut runner.findings;
    let loss_meaning =
        if problem.loss == Loss::CrossEntropy { "L at the start, of the softmax of f" } else { "L at the start" };
    findings.fact("network", network.to_string(), "");
    findings.fact("activations", &problem.activations, "");
    findings.fact("target", &problem.target, "");
    findings.fact("loss", of_loss.value, loss_meaning);
    findings.fact("losses", losses, "after each step");
    findings.fact("difference_error", difference_error, "the most that an edge's dL is from its central difference");
    findings.fact("engine_error", engine_error, "the most that the trainer's last weights, in f32, are from these");
    findings.problem = options.problem.is_none().then(|| problem.to_json());

    let x = Scale::Log.axis("nudge h");
    let y = Scale::Log.axis("largest error in an edge's gradient");
    let mut figure = Figure::new("differences", "Rounding spoils small nudges, and curvature large ones", x, y);
    let errors = (-12..0).map(|power| 10_f64.powi(power)).map(|nudge| [nudge, of_loss.worst_edge(nudge)]);
    figure.add(Style::Joined, 0, "(L(w + h) − L(w − h)) / 2h", errors.collect());
    Ok(runner.findings.with([nodes_table(&problem, &both)?, edges_table(&problem, &both, &descent)], [figure]))
}

/// The user's file, a fresh problem or the worked one, as the flags change it.
fn choose_problem(request: &mut Request) -> Result<Problem> {
    let options = request.options;
    require!(
        options.files == ReadOptions::default() && options.data == Choices::default(),
        "backprop reads JSON, so the flags for files, columns and images have no meaning for it"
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
    let schedule = request.one_rule(Rule::constant(problem.rate))?;
    require!(schedule.rule == StepRule::Constant, "backprop takes a constant --rule, such as 0.5");
    Ok(Problem { rate: schedule.rate, ..problem })
}

fn nodes_table(problem: &Problem, numbers: &[&Derivatives]) -> Result<Table> {
    let mut table =
        Table::exact("nodes", "Each node's value, and the derivatives by it of the output f and of the loss L.");
    for (layer, (name, values)) in problem.node_names.iter().zip(&numbers[0].nodes).enumerate() {
        for (unit, value) in values.iter().enumerate() {
            let row = table.push(json!({ "node": format!("{name}[{}]", unit + 1), "value": value }));
            for number in numbers {
                add_pair(row, number, number.gradients.nodes[layer][unit], number.by_node(layer, unit)?);
            }
        }
    }
    Ok(table)
}

fn edges_table(problem: &Problem, numbers: &[&Derivatives], descent: &[Vec<f64>]) -> Table {
    let mut table =
        Table::exact("edges", "The weight [i][j] joins input j to neuron i. Last come the weights after each step.");
    for (name, layer) in problem.edge_names.iter().zip(numbers[0].network.layers()) {
        for neuron in 0..layer.outputs {
            for input in 0..layer.rows() {
                let from = if input < layer.inputs { (input + 1).to_string() } else { "bias".into() };
                let edge = format!("{name}[{}][{from}]", neuron + 1);
                let index = layer.index(input, neuron);
                let row = table.push(json!({ "edge": edge, "weight": numbers[0].weights[index] }));
                for number in numbers {
                    add_pair(row, number, number.gradients.edges[index], number.by_edge(index, NUDGE));
                }
                row.extend((1..).zip(descent).map(|(step, weights)| (format!("step_{step}"), json!(weights[index]))));
            }
        }
    }
    table
}

fn add_pair(row: &mut Map<String, Value>, number: &Derivatives, gradient: f64, difference: f64) {
    let letter = number.letter();
    row.extend([(format!("d{letter}"), json!(gradient)), (format!("d{letter}_difference"), json!(difference))]);
}

/// The weights and the loss after each step, in f64.
fn descend(settings: &Settings, problem: &Problem, start: &[f64]) -> (Vec<Vec<f64>>, Vec<f64>) {
    let mut state = [start.to_vec(), vec![0.0; start.len()], vec![0.0; start.len()]];
    let of = Some((problem.loss, &problem.target[..]));
    let step = |step| {
        let gradient = Derivatives::new(&settings.setup.network, &state[0], &problem.input, of).gradients.edges;
        let step_parameters = StepParameters::new(settings.setup.optimizer, 0, step, problem.rate);
        settings.setup.optimizer.update(
            &settings.setup.network,
            &step_parameters,
            state.each_mut().map(Vec::as_mut_slice),
            &gradient,
        );
        (state[0].clone(), Derivatives::new(&settings.setup.network, &state[0], &problem.input, of).value)
    };
    (0..settings.steps).map(step).unzip()
}

/// The weights that the trainer's engine ends with.
fn descend_on_device(runner: &mut Runner, settings: &Settings, problem: &Problem, start: &[f64]) -> Result<Vec<f32>> {
    let inputs = network_inputs(problem.input.len(), problem.input.clone());
    let examples = Arc::new(Examples { inputs, targets: Targets::Numbers(narrow(problem.target.clone())) });
    Ok(runner.train(settings, &examples, |_| narrow(start.to_vec()), &[settings.steps])?.remove(0).remove(0))
}
