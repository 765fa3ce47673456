//! Checks the reference's gradients against central differences of its own loss.

use super::{Case, Outcome, relative_error};
use crate::engine::reference::difference;
use crate::network::Trace;

const NUDGE: f64 = 1e-6;
const TOLERANCE: f64 = 1e-6;
/// How many of a layer's weights are nudged, at most.
const SAMPLED: usize = 40;

pub fn check(case: &Case) -> [Outcome; 2] {
    let job = case.job();
    let steps = case.steps(0..1);
    let network = &job.setup.network;
    let (step_parameters, samples) = steps.get(0, 0);
    let weights: Vec<f64> = job.state.members[0].weights.iter().map(|&weight| weight.into()).collect();
    let mut input = job.examples.inputs.exact_row(samples[0].row);
    let mut targets = vec![0.0; network.outputs()];
    job.examples.targets.read(samples[0].row, job.setup.smoothing, &mut targets);
    // Saturated units have gradients too small for differences to resolve.
    input.iter_mut().for_each(|value| *value /= f64::from(case.loudness));
    let evaluate = |weights: &[f64], input: &[f64]| {
        Trace::masked(network, weights, input, |unit| step_parameters.mask(unit).into()).loss(job.setup.loss, &targets)
    };
    let (_, gradients) = evaluate(&weights, &input);

    // Stepping back from the end of each layer takes in its biases.
    let edges = network.ranges().flat_map(|range| range.clone().rev().step_by(range.len().div_ceil(SAMPLED)));
    let edge_error = error(&weights, edges, &gradients.edges, |weights| evaluate(weights, &input).0);
    let passed = network.embedding().passed.first().filter(|run| run.start == 0).map_or(0, |run| run.end);
    let inputs = (0..passed).step_by(input.len().div_ceil(SAMPLED));
    let input_error = error(&input, inputs, &gradients.nodes[0], |input| evaluate(&weights, input).0);
    [("edge gradients", edge_error), ("input gradients", input_error)].map(|(quantity, error)| {
        Outcome::new("reference: finite differences", &case.to_string(), quantity, error, TOLERANCE)
    })
}

/// How far `gradient` is from the slopes of `loss` at `point`, along some axes.
fn error(point: &[f64], axes: impl Iterator<Item = usize>, gradient: &[f64], loss: impl Fn(&[f64]) -> f64) -> f64 {
    let (got, want): (Vec<f64>, Vec<f64>) =
        axes.map(|axis| (gradient[axis], difference(point, axis, NUDGE, &loss))).unzip();
    relative_error(&got, &want)
}
