//! Ridge and logistic regression, solved to their optimum, with the penalty of least validation loss.
//!
//! The penalty falls step by step, and each solution starts from the last. Every fold has a member of its own.

mod lbfgs;
mod objective;
mod rows;

use nalgebra::{DMatrix, DMatrixView};

use self::lbfgs::{Iterate, Vector};
use self::objective::Objective;
use self::rows::{Moments, SparseRows};
use super::early_stopping::Snapshot;
use super::fitted::{Fitted, Outcome};
use super::validation::Validated;
use crate::engine::cpu::line::LANES;
use crate::engine::{Device, Precision, cpu};
use crate::model::{Check, History};
use crate::network::{Architecture, Loss, PlacedTable};
use crate::option::EPOCHS;
use crate::train::config::{Settings, Solution};
use crate::train::data::Prepared;
use crate::{Error, Observer, Result};

/// The first penalty suits this many times more noise than signal. Each next one is so many times smaller.
const MOST_NOISE: f64 = 30.0;
const PENALTY_STEP: f64 = 4.0;
const LEAST_PENALTY: f64 = 1e-10;
/// A validation loss that moves by less than this share has levelled off.
const LEVEL: f64 = 1e-3;
/// The rows are thinned until the budget has room for so many passes.
const FEWEST_PASSES: f64 = 40.0;
const FEWEST_ROWS: f64 = 1000.0;
/// They bound the memory.
const MOST_WEIGHTS: usize = 1 << 22;
const MOST_ENTRIES: f64 = (1 << 26) as f64;
/// What a pass counts for in the budget: for each entry and line, for each row and line, and for each weight.
const ENTRY_COST: f64 = 240.0;
const ROW_COST: f64 = 4000.0;
const WEIGHT_COST: f64 = 6000.0;

/// Costs about its `budget` at most. The penalty is chosen unless it is `given`.
pub fn solve(
    data: &Prepared,
    settings: &Settings,
    given: Option<f64>,
    budget: f64,
    observer: &dyn Observer,
) -> Result<Fitted> {
    let inputs = &data.examples.inputs;
    let outputs = settings.setup.network.outputs();
    let members = data.pools.rows.len();
    let lines = (members * outputs).div_ceil(LANES);
    let embedding = settings.setup.network.embedding();
    let weights = (SparseRows::width(embedding) + 1) * lines * LANES;
    if weights > MOST_WEIGHTS {
        let problem = "the linear model has too many weights to be solved".into();
        return Err(Error::Memory { problem, remedy: format!("Pass {EPOCHS} to train it in steps.") });
    }
    let row_cost = |entries: f64| lines as f64 * (entries * ENTRY_COST + ROW_COST);
    let most_rows =
        |entries: f64| (budget / FEWEST_PASSES / row_cost(entries)).max(FEWEST_ROWS).min(MOST_ENTRIES / entries);
    let rows = SparseRows::new(inputs, embedding, &data.trained_rows, most_rows);
    let count = rows.numbers.len() as f64;
    let pass_cost = count * row_cost(rows.values() as f64 / count) + weights as f64 * WEIGHT_COST;
    let mut solver = Solver::new(data, &rows, settings.setup.loss, (budget / pass_cost).max(FEWEST_PASSES) as usize);

    let classifies = settings.setup.loss == Loss::CrossEntropy;
    let variance: f64 = solver.moments.variances.iter().map(|variance| variance.min(1.0)).sum();
    let mut penalty = match given {
        Some(penalty) => penalty,
        // With nothing to choose on, it is the textbook's: a unit Gaussian prior, or all but least squares.
        None if data.folds.is_empty() => count.recip() * if classifies { 1.0 } else { 1e-6 },
        None => MOST_NOISE * solver.curvature(1.0).min(1.0) * variance.max(1.0) / count,
    };
    let held_out = data.folds.iter().map(Vec::len).sum::<usize>() as f64;
    let mut best: Option<Fitted> = None;
    let is_optimal = loop {
        let has_converged = solver.solve(penalty, data.folds.is_empty(), observer)?;
        let fitted =
            solver.fitted(data, settings, Solution { penalty, passes: solver.passes, is_optimal: has_converged })?;
        let change = best.as_ref().map_or(-1.0, |best| fitted.outcome.loss() / best.outcome.loss() - 1.0);
        best = if change < 0.0 { Some(fitted) } else { best };
        // At first a level loss may only mean that the penalty still outweighs everything.
        let is_level = change > -LEVEL && penalty * count < 0.1;
        // Classes that a plane separates would lower the loss for ever.
        let is_separated = classifies && best.as_ref().is_some_and(|best| best.outcome.loss() * held_out < 0.5);
        if data.folds.is_empty() || change > LEVEL || is_level || is_separated || penalty < LEAST_PENALTY {
            break true;
        }
        if solver.passes >= solver.most_passes {
            break false;
        }
        penalty /= PENALTY_STEP;
    };
    let mut best = best.expect("the first solution is kept");
    best.solution
        .iter_mut()
        .for_each(|own| own.is_optimal &= is_optimal && rows.numbers.len() == data.trained_rows.len());
    Ok(best)
}

struct Solver<'a> {
    rows: &'a SparseRows,
    objective: Objective<'a>,
    moments: Moments,
    loss: Loss,
    members: usize,
    outputs: usize,
    /// The weights so far, with the loss and the gradient that they have without a penalty.
    at: Iterate,
    passes: usize,
    most_passes: usize,
}

impl<'a> Solver<'a> {
    fn new(data: &Prepared, rows: &'a SparseRows, loss: Loss, most_passes: usize) -> Self {
        let objective = Objective::new(data, rows, loss);
        let at = evaluate(&objective, Vector::zeros((rows.width + 1) * objective.lanes()));
        let members = data.pools.rows.len();
        let outputs = data.encoder.outputs.width();
        Self { rows, moments: rows.moments(), objective, loss, members, outputs, at, passes: 1, most_passes }
    }

    /// About the second derivative of a row's loss by one logit, where the mean loss is this.
    fn curvature(&self, mean_loss: f64) -> f64 {
        match self.loss {
            Loss::CrossEntropy => mean_loss.max(1e-4) / (2 * self.outputs) as f64,
            Loss::HalfSquare => 1.0,
            _ => 2.0,
        }
    }

    /// Returns whether it converged. Unless it `is_last`, it leaves most of the budget to the penalties to come.
    fn solve(&mut self, penalty: f64, is_last: bool, observer: &dyn Observer) -> Result<bool> {
        let width = self.rows.width;
        let lanes = self.objective.lanes();
        let add_penalty = |at: &mut Iterate, penalty: f64| {
            let weights = at.point.rows(0, width * lanes);
            at.value += 0.5 * penalty * weights.norm_squared();
            at.gradient.rows_mut(0, width * lanes).axpy(penalty, &weights, 1.0);
        };
        let curvature = self.curvature(self.at.value / self.members as f64);
        let Moments { means, variances, covariance } = &self.moments;
        // Collinear inputs leave directions in which only rounding has a gradient.
        let ridge = variances.map(|variance| penalty + 1e-5 * curvature * variance);
        let inverse = covariance.as_ref().and_then(|own| (own * curvature + DMatrix::from_diagonal(&ridge)).cholesky());
        let inverse = inverse.map(|factor| factor.inverse());
        let diagonal = variances * curvature + ridge;
        // The Hessian of least squares, with the bias eliminated by centring.
        let precondition = |gradient: &Vector| {
            let gradient = DMatrixView::from_slice(gradient.as_slice(), lanes, width + 1);
            let mut steps = gradient.columns(0, width).into_owned();
            steps.ger(-1.0, &gradient.column(width), means, 1.0);
            match &inverse {
                Some(inverse) => steps *= inverse,
                None => steps.column_iter_mut().zip(&diagonal).for_each(|(mut step, &own)| step /= own),
            }
            let biases = gradient.column(width) / curvature - &steps * means;
            Vector::from_vec([steps.as_slice(), biases.as_slice()].concat())
        };
        let left = self.most_passes.saturating_sub(self.passes);
        let penalized = |point: Vector| {
            observer.proceed()?;
            self.passes += 1;
            let mut at = evaluate(&self.objective, point);
            add_penalty(&mut at, penalty);
            Ok(at)
        };
        add_penalty(&mut self.at, penalty);
        let has_converged = lbfgs::minimize(
            &mut self.at,
            if is_last { left } else { left.div_ceil(4).max(8) },
            penalized,
            precondition,
        )?;
        add_penalty(&mut self.at, -penalty);
        Ok(has_converged)
    }

    /// The present weights as members of a network without hidden layers, with their validation.
    fn fitted(&self, data: &Prepared, settings: &Settings, solution: Solution) -> Result<Fitted> {
        let (width, outputs) = (self.rows.width, self.outputs);
        let member = |member: usize| {
            let rows = self.at.point.as_slice().chunks(self.objective.lanes());
            let mut weights: Vec<f64> = rows.flat_map(|row| &row[member * outputs..][..outputs]).copied().collect();
            let (rows, biases) = weights.split_at_mut(width * outputs);
            for (row, &median) in rows.chunks(outputs).zip(&self.rows.medians) {
                biases.iter_mut().zip(row).for_each(|(bias, weight)| *bias -= weight * f64::from(median));
            }
            as_parameters(&settings.setup.network, &Vec::from_iter(weights.into_iter().map(|weight| weight as f32)))
        };
        let (weights, survivors): (Vec<Vec<f32>>, Vec<usize>) = (0..self.members).map(|own| (member(own), own)).unzip();
        if !self.at.value.is_finite() || !weights.iter().flatten().all(|weight| weight.is_finite()) {
            let symptom = "the inputs overflow a linear model".into();
            let remedy = "Correct the wildest values.".into();
            return Err(Error::Diverged { step: self.passes as u64, symptom, remedy });
        }
        let mut logits = vec![Vec::new(); self.members];
        let mut validated = None;
        if !data.folds.is_empty() {
            let inputs = data.validation.as_ref().map_or(&data.examples.inputs, |(inputs, _)| inputs);
            let members: Vec<&[f32]> = weights.iter().map(Vec::as_slice).collect();
            let folds: Vec<&[u32]> = data.folds.iter().map(Vec::as_slice).collect();
            logits = cpu::predict(&settings.setup.network, &members, inputs, &folds)?;
            validated = Validated::new(settings, data, &survivors, &logits);
        }
        let step = self.passes as u64;
        let training = Some(self.at.value / self.members as f64);
        let check = Check { step, epoch: step as f64, training, validation: validated.as_ref().map(|own| own.loss) };
        Ok(Fitted {
            device: Device::Cpu.to_string(),
            plan: Device::Cpu.to_string(),
            precision: Precision::F32,
            best: Snapshot { step, weights: weights.into(), logits: logits.into(), logit_scale: None },
            survivors,
            notes: Vec::new(),
            history: History { kept_step: step, checks: vec![check] },
            outcome: Outcome::new(validated, false),
            solution: Some(solution),
        })
    }
}

/// A category's weights are the product of its table and its rows of the layer, so one of the two is the identity.
fn as_parameters(network: &Architecture, mut weights: &[f32]) -> Vec<f32> {
    let embedding = network.embedding();
    let outputs = network.outputs();
    let mut take = |rows: usize| weights.split_off(..rows * outputs).unwrap_or_default().to_vec();
    let mut tables = Vec::new();
    let mut layer = take(embedding.inputs - embedding.tables.len());
    for PlacedTable { table, .. } in &embedding.tables {
        let identity = Vec::from_fn(table.width.pow(2), |at| f32::from(at % (table.width + 1) == 0));
        let [own, dense] =
            if table.width == outputs { [take(table.rows), identity] } else { [identity, take(table.rows)] };
        tables.extend(own);
        layer.extend(dense);
    }
    [tables, layer, take(1)].concat()
}

fn evaluate(objective: &Objective, point: Vector) -> Iterate {
    let (value, gradient) = objective.evaluate(point.as_slice());
    Iterate { point, value, gradient: Vector::from_vec(gradient) }
}
