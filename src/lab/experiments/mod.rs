//! Each experiment: its defaults, what it measures, what theory predicts, and its tables and figures.

pub mod approximate;
pub mod backprop;
pub mod depth;
pub mod filter;
pub mod kiefer_wolfowitz;
pub mod overparameterize;
pub mod perceptron;
pub mod robbins_monro;
pub mod saddle;
pub mod subgradient;

use super::algebra::normal_density;
use super::descent::{Descent, Oracle};
use super::request::{log_marks, merged};
use super::runner::Runner;
use crate::Result;
use crate::plot::{Axis, Figure, Path, Scale, Series, Style};
use crate::rows::{Inputs, Values};

/// The usual number of runs, and of steps.
const RUNS: usize = 4096;
const STEPS: u64 = 5000;
/// How many runs a figure of paths shows.
const PATHS: usize = 5;

fn steps_axis(scale: Scale) -> Axis {
    scale.axis("step k")
}

/// The first few runs of a descent, with marks so close that their paths can be drawn on a logarithmic axis.
fn first_runs(descent: &Descent, runs: usize) -> Descent {
    let marks = merged(log_marks(descent.marks[descent.marks.len() - 1], 150), &descent.marks);
    Descent { runs: runs.min(descent.runs), marks, ..descent.clone() }
}

/// A few runs in one dimension, for a rule and its number. The note `error` is their distance from `goal`.
fn paths_figure(
    runner: &mut Runner,
    index: usize,
    rule: &str,
    oracle: &impl Oracle,
    descent: &Descent,
    error: usize,
    goal: f64,
) -> Result<Figure> {
    let title = format!("Some runs with the rule {rule}");
    let mut figure = Figure::new(&numbered("paths", index), title, steps_axis(Scale::Log), Scale::Linear.axis("x"));
    for (run, path) in runner.paths(oracle, &first_runs(descent, PATHS), error)?.iter().enumerate() {
        figure.add(Style::Thin, run, format!("run {}", run + 1), path.map(|error| goal + error));
    }
    figure.add(Style::Dashed, Series::NEUTRAL, "the solution", Path::level(descent.steps, goal));
    Ok(figure)
}

/// The density of N(0, variance), out to four deviations.
fn bell(variance: f64) -> Path {
    Path::of_function([-4.0, 4.0].map(|end| end * variance.sqrt()), |x| normal_density(x, variance))
}

/// The name of a figure that there is one of for each rule.
fn numbered(name: &str, index: usize) -> String {
    if index == 0 { name.into() } else { format!("{name}-{}", index + 1) }
}

/// `steps + 1` places from 0 to 1.
fn unit_grid(steps: u32) -> Vec<f64> {
    (0..=steps).map(|place| f64::from(place) / f64::from(steps)).collect()
}

/// Rows for a network, each value rounded once.
fn network_inputs(width: usize, values: impl IntoIterator<Item = f64>) -> Inputs {
    Inputs { width, values: Values::Floats(narrow(values)) }
}

fn narrow(values: impl IntoIterator<Item = f64>) -> Vec<f32> {
    values.into_iter().map(|value| value as f32).collect()
}
