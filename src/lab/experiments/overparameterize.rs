//! With more unknowns than equations, SGD finds the exact solution that is nearest to its start.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::{RUNS, narrow, steps_axis};
use crate::Result;
use crate::error::require;
use crate::lab::algebra::{MAX_SIDE, pseudo_inverse};
use crate::lab::descent::{Ending, Rows};
use crate::lab::options::{MAX_COEFFICIENTS, within};
use crate::lab::oracles::Equations;
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::network::noise::{self, Purpose};
use crate::plot::{Figure, Scale, Style};

/// The equations and the unknowns of the built-in system.
const BUILT_IN: (usize, usize) = (10, 50);
/// The largest residual of a run that has converged.
const SOLVED: f64 = 0.01;

/// Where the runs begin.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Start {
    Zero,
    Ones,
    Normal,
}

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let trial = request.trial(RUNS, 2000);
    let dimension = request.choose_one("dimension", &options.dimensions, BUILT_IN.1)?;
    let equations = request.choose("rows", options.rows, BUILT_IN.0.min(dimension));
    within("rows", [equations], MAX_SIDE.min(MAX_COEFFICIENTS / dimension))?;
    require!(
        equations <= dimension,
        "--rows {equations} is more than --dimension {dimension}, so no solution need be exact"
    );
    // A row's square is about a third of its length, so this takes half of its residual away.
    let rules = request.rules(&[Rule::constant(1.5 / dimension as f64)], None)?;
    let system = System::new(equations, dimension, trial.seed);
    let rows = &system.rows();
    let starts = [Start::Zero, Start::Ones, Start::Normal];
    let work = |rule: &(_, _)| [trial.descent(rule.1, 0.0).work(&Equations { rows, start: &|_, _| {} }); 3];
    let mut runner = request.start(rules.iter().flat_map(work))?;

    runner.findings.fact("rank", system.rank(), "of the equations");
    runner.findings.fact("least_norm", system.least.norm(), "|w+|, of the solution of least norm");
    runner.findings.fact("least_begins", &system.least.as_slice()[..dimension.min(3)], "the first coordinates of w+");
    let mut ends = Table::new(
        "ends",
        "At the end: the mean of |w - w+|², which is the test error, and over all runs the worst |Aw - y|\n\
         and the worst distance of a coordinate from its limit.",
    );
    let along = |name, title, y| Figure::new(name, title, steps_axis(Scale::Linear), Scale::Log.axis(y));
    let mut distances_figure = along("distance", "The distance from the solution of least norm", "median |w − w⁺|");
    let mut residuals_figure = along("residual", "The residual of the equations", "median |Aw − y|");
    for (colour, ((rule, schedule), start)) in
        rules.iter().flat_map(|rule| starts.map(|start| (rule, start))).enumerate()
    {
        let begin = |run| start.point(dimension, trial.seed, run);
        let oracle =
            Equations { rows, start: &|run, point| point.copy_from_slice(&narrow(begin(run).iter().copied())) };
        let off_limit = |ending: Ending| {
            let limit = &system.least + system.unreachable(begin(ending.run));
            if ending.is_finite() {
                (DVector::from_iterator(dimension, ending.point()) - limit).amax()
            } else {
                f64::NAN
            }
        };
        let name = if rules.len() > 1 { format!("from {start}, rule {rule}") } else { format!("from {start}") };
        let Outcome { curves: [residuals, distances], ends: [off_limit], .. } = runner.descend(
            &name,
            &oracle,
            &trial.descent(*schedule, 0.0),
            [&|record| record.note(Equations::RESIDUAL), &|record| record.note(Equations::DISTANCE)],
            [&off_limit],
        )?;
        if residuals.at(trial.steps).greatest() > SOLVED {
            runner.note(&format!(
                "the runs {name} have not solved the equations yet, as the prediction assumes. Give more --steps."
            ));
        }
        let predicted = match start {
            Start::Normal => (dimension - system.rank()) as f64,
            Start::Zero | Start::Ones => system.unreachable(begin(0)).norm_squared(),
        };
        ends.push(json!({
            "rule": rule,
            "start": start.to_string(),
            "distance_squared": distances.at(trial.steps).mean(),
            "predicted": predicted,
            "worst_residual": residuals.at(trial.steps).greatest(),
            "worst_off_limit": off_limit.greatest(),
        }));
        // The curves of different starts may lie on each other.
        let style = if matches!(start, Start::Normal) { Style::Thin } else { Style::Line };
        distances_figure.add(style, colour, &name, distances.path(Tally::median).map(f64::sqrt));
        residuals_figure.add(style, colour, &name, residuals.path(Tally::median));
    }
    Ok(runner.findings.with([ends], [distances_figure, residuals_figure]))
}

impl Start {
    fn point(self, dimension: usize, seed: u64, run: usize) -> DVector<f64> {
        match self {
            Self::Zero => DVector::zeros(dimension),
            Self::Ones => DVector::repeat(dimension, 1.0),
            Self::Normal => {
                let mut random = noise::stream(seed, Purpose::Weights, run as u64);
                DVector::from_fn(dimension, |_, _| random.sample(StandardNormal))
            }
        }
    }
}

/// `A w = y`
struct System {
    a: DMatrix<f64>,
    y: DVector<f64>,
    pseudo_inverse: DMatrix<f64>,
    /// The solution of least norm.
    least: DVector<f64>,
}

impl System {
    /// The built-in formula repeats itself at larger sizes, so any other size gets random coefficients.
    fn new(equations: usize, dimension: usize, seed: u64) -> Self {
        let mut random = noise::stream(seed, Purpose::Examples, 0);
        let a = DMatrix::from_fn(equations, dimension, |row, column| match (row + 1, column + 1) {
            (i, j) if (equations, dimension) == BUILT_IN => (i * (j * j + j) % 53) as f64 / 26.0 - 1.0,
            _ => random.random_range(-1.0..1.0),
        });
        let y = DVector::from_fn(equations, |row, _| if row % 2 == 0 { -1.0 } else { 1.0 });
        let pseudo_inverse = a.transpose() * pseudo_inverse(&a * a.transpose());
        Self { least: &pseudo_inverse * &y, a, y, pseudo_inverse }
    }

    fn rank(&self) -> usize {
        self.a.tr_dot(&self.pseudo_inverse).round() as usize
    }

    /// The part of a point that no step can change, since it is at right angles to every equation.
    fn unreachable(&self, point: DVector<f64>) -> DVector<f64> {
        &point - &self.pseudo_inverse * (&self.a * &point)
    }

    /// As the oracle takes them.
    fn rows(&self) -> Rows {
        let equations = self.a.row_iter().zip(&self.y).flat_map(|(a, &y)| a.into_iter().copied().chain([y]));
        Rows::new(self.a.ncols() + 1, narrow(equations.chain(self.least.iter().copied()).chain([0.0])))
    }
}
