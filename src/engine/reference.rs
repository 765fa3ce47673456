//! The engine in f64, which the fast ones are checked against.

use super::{Engine, Job, Losses, Member, State, Steps};
use crate::Result;
use crate::network::{Placed, PlacedTable, TableKind, Trace, Warper};
use crate::rows::Inputs;

/// The derivative of `function` at `point` along one axis, by a central difference.
pub fn difference(point: &[f64], axis: usize, nudge: f64, function: impl Fn(&[f64]) -> f64) -> f64 {
    let nudged = |by: f64| {
        let mut point = point.to_vec();
        point[axis] += by;
        function(&point)
    };
    (nudged(nudge) - nudged(-nudge)) / (2.0 * nudge)
}

/// An [`Engine`] that takes one [`Trace`] an example. It rounds to f32 only what it hands out.
pub struct ReferenceEngine {
    job: Job,
    /// Each member's weights, first moments and second moments.
    members: Vec<[Vec<f64>; 3]>,
}

impl ReferenceEngine {
    pub fn new(job: Job) -> Result<Self> {
        job.validate()?;
        let members = job.state.members.iter().map(|member| member.parts().map(widen)).collect();
        Ok(Self { job, members })
    }
}

impl Engine for ReferenceEngine {
    fn plan(&self) -> &'static str {
        "reference"
    }

    fn train(&mut self, steps: &Steps) -> Result<Losses> {
        let Job { setup, examples, state } = &mut self.job;
        steps.validate(setup, examples)?;
        let network = &setup.network;
        let mut targets = vec![0.0; network.outputs()];
        let mut losses = vec![0.0; setup.members];
        let mut warper = setup.augmentation.map(Warper::new);
        for step in 0..steps.count() {
            for (member, parts) in self.members.iter_mut().enumerate() {
                let (step_parameters, samples) = steps.get(step, member);
                let mut gradient = vec![0.0; network.parameters()];
                for (position, sample) in samples.iter().enumerate().filter(|(_, sample)| sample.weight != 0.0) {
                    let mut input = examples.inputs.row(sample.row);
                    if let Some(warper) = &mut warper {
                        warper.apply(step_parameters.noise, position, &input.clone(), &mut input);
                    }
                    for PlacedTable { table, .. } in &network.embedding().tables {
                        let index = position * network.inputs() + table.input;
                        if table.kind == TableKind::Category
                            && step_parameters.hides_category(index, setup.category_dropout as f32)
                        {
                            input[table.input] = 0.0;
                        }
                    }
                    let input = widen(&input);
                    examples.targets.read(sample.row, setup.smoothing, &mut targets);
                    let mask = |unit| step_parameters.mask(position * network.hidden_units() + unit).into();
                    let (loss, gradients) = Trace::masked(network, &parts[0], &input, mask).loss(setup.loss, &targets);
                    let weight = f64::from(sample.weight);
                    losses[member] += weight * loss;
                    gradient.iter_mut().zip(gradients.edges).for_each(|(sum, edge)| *sum += weight * edge);
                }
                setup.optimizer.update(network, step_parameters, parts.each_mut().map(Vec::as_mut_slice), &gradient);
                shrink_inputs(&network.layers()[0], f64::from(step_parameters.rate) * setup.lasso, &mut parts[0]);
            }
            state.step += 1;
        }
        Ok(Losses::ready(losses))
    }

    fn predict_folds(&mut self, inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let setup = &self.job.setup;
        inputs.validate(&setup.network, folds.concat().into_iter())?;
        let logit = |weights: &[f64], row: u32| {
            narrow(Trace::new(&setup.network, weights, &inputs.exact_row(row)).logits(setup.loss))
        };
        let members = self.members.iter().zip(folds.iter().cycle());
        Ok(members.map(|([weights, ..], rows)| rows.iter().flat_map(|&row| logit(weights, row)).collect()).collect())
    }

    fn state(&mut self) -> Result<State> {
        let members = self.members.iter().map(|parts| Member::from_parts(parts.each_ref().map(|part| narrow(part))));
        Ok(State { step: self.job.state.step, members: members.collect() })
    }
}

/// The group lasso's step, which takes the weights of a useless input to zero. It shortens all by a `share` of their
/// mean norm, so that it suits any width and can never silence them all.
fn shrink_inputs(layer: &Placed, share: f64, weights: &mut [f64]) {
    let weights = &mut weights[layer.start..layer.index(layer.inputs, 0)];
    let norm = |row: &[f64]| row.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
    let amount = share * weights.chunks(layer.outputs).map(norm).sum::<f64>() / layer.inputs as f64;
    for row in weights.chunks_mut(layer.outputs).filter(|_| amount > 0.0) {
        let kept = 1.0 - amount / norm(row).max(amount);
        row.iter_mut().for_each(|weight| *weight *= kept);
    }
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn narrow(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}
