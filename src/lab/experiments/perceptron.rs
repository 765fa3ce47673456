//! The perceptron's mistakes beside Novikoff's bound, and logistic regression where no line separates the points.

use std::sync::Arc;

use serde_json::json;

use super::{RUNS, STEPS, narrow, network_inputs, steps_axis};
use crate::Result;
use crate::engine::Work;
use crate::lab::algebra::dot;
use crate::lab::descent::{Descent, Ending, Rows};
use crate::lab::oracles::Perceptron;
use crate::lab::request::{Request, Trial, log_marks, merged};
use crate::lab::runner::{Outcome, Runner, full_batch};
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::network::{Activation, Architecture, Layer, Loss};
use crate::plot::{Figure, Path, Scale, Series, Style};
use crate::rows::{Examples, Targets};
use crate::train::Settings;

const TEACHER: [f64; 3] = [2.0, -3.0, 1.0];
/// The perceptron gets only the points where `|TEACHER . x|` is at least this.
const CLEARANCE: f64 = 0.5;
/// For logistic regression, every so many labels are flipped.
const FLIPPED: usize = 7;

/// Two coordinates and a constant 1, and whether the label is the positive one.
type Point = ([f64; 3], bool);

pub fn run(mut request: Request) -> Result<Findings> {
    let trial = request.trial(RUNS, STEPS);
    let trial = Trial { marks: log_marks(trial.steps, 12), ..trial };
    let schedule = request.one_rule(Rule::constant(1.0))?;
    let places = (-4..=4).flat_map(|i| (-4..=4).map(move |j| [f64::from(i) / 4.0, f64::from(j) / 4.0, 1.0]));
    let grid: Vec<Point> = places.map(|x| (x, is_positive(&TEACHER, x))).collect();
    let clear: Vec<Point> = grid.iter().copied().filter(|&(x, _)| dot(x, &TEACHER).abs() >= CLEARANCE).collect();
    let flipped: Vec<Point> =
        (0..).zip(&grid).map(|(index, &(x, label))| (x, label ^ (index % FLIPPED == 0))).collect();

    let points = &Rows::new(
        4,
        narrow(clear.iter().flat_map(|&(x, label)| x.into_iter().chain([if label { 1.0 } else { -1.0 }]))),
    );
    let orders = [("cyclic", 1), ("drawn", trial.runs)].map(|(order, runs)| {
        (order, Perceptron { points, cyclic: order == "cyclic" }, Descent { runs, ..trial.descent(schedule, 0.0) })
    });
    let neuron = Architecture::new(2, &[Layer { outputs: 1, activation: Activation::Sigmoid, bias: true }])?;
    let logistic = full_batch(neuron, Loss::Logistic, schedule, 0.0, grid.len(), trial.steps.div_ceil(5));
    let work = orders.iter().map(|(_, oracle, descent)| descent.work(oracle));
    let mut runner = request.start(work.chain([Work::training(&logistic.setup, logistic.steps)]))?;

    let r_squared = clear.iter().map(|(x, _)| dot(*x, x)).fold(0.0, f64::max);
    let margin = clear.iter().map(|&(x, _)| dot(x, &TEACHER).abs()).fold(f64::INFINITY, f64::min);
    let bound = r_squared * dot(TEACHER, &TEACHER) / (margin * margin);
    runner.findings.fact("points", clear.len(), "that keep clear of the teacher's line");
    runner.findings.fact("positive", clear.iter().filter(|point| point.1).count(), "of them");
    let mut table = Table::new(
        "mistakes",
        "At a constant rate no run makes more mistakes than the bound, (R / margin)². The weights are the first run's.",
    );
    let mut mistakes_figure = Figure::new(
        "mistakes",
        "The perceptron's mistakes",
        steps_axis(Scale::Log),
        Scale::Log.axis("mistakes so far"),
    );
    let mut points_figure = scatter("points", "The lines that the perceptron finds", &clear);
    for (colour, (order, oracle, descent)) in (2..).zip(&orders) {
        let separates = |ending: Ending| (correct(&ending.point().collect::<Vec<_>>(), &clear) == clear.len()).into();
        let Outcome { curves: [mistakes], ends: [separated], first_point, .. } =
            runner.descend(order, oracle, descent, [&|record| record.note(Perceptron::MISTAKES)], [&separates])?;
        let last = mistakes.at(trial.steps);
        table.push(json!({
            "order": order,
            "runs": descent.runs,
            "mean_mistakes": last.mean(),
            "most_mistakes": last.greatest(),
            "bound": bound,
            "share_separating": separated.mean(),
            "weights": first_point,
        }));
        if descent.runs == 1 {
            mistakes_figure.add(Style::Line, colour, *order, mistakes.path(Tally::mean));
        } else {
            mistakes_figure.add(Style::Line, colour, format!("{order}: mean"), mistakes.path(Tally::mean));
            mistakes_figure.add(Style::Thin, colour, format!("{order}: most"), mistakes.path(Tally::greatest));
        }
        points_figure.add(Style::Line, colour, *order, dividing_line(&first_point));
    }
    mistakes_figure.add(Style::Dashed, Series::NEUTRAL, "bound", Path::level(trial.steps, bound));
    let (losses, logistic_figures) = regress(&mut runner, &logistic, &flipped)?;
    Ok(runner.findings.with([table, losses], [mistakes_figure, points_figure].into_iter().chain(logistic_figures)))
}

/// Logistic regression from zero, on the trainer's engine.
fn regress(runner: &mut Runner, settings: &Settings, points: &[Point]) -> Result<(Table, [Figure; 2])> {
    let inputs = network_inputs(2, points.iter().flat_map(|(x, _)| [x[0], x[1]]));
    let examples =
        Arc::new(Examples { inputs, targets: Targets::Numbers(points.iter().map(|point| point.1.into()).collect()) });
    let caption = format!(
        "Logistic regression by full-batch descent, on all {} points with every {FLIPPED}th label flipped.",
        points.len()
    );
    let mut table = Table::exact("logistic", caption);
    let mut losses = Path::default();
    let mut last = Vec::new();
    let marks = merged(log_marks(settings.steps, 12), &[0]);
    for (&k, members) in marks.iter().zip(runner.train(settings, &examples, |_| vec![0.0; 3], &marks)?) {
        last = members[0].iter().map(|&weight| f64::from(weight)).collect();
        let loss = |&(x, label): &Point| settings.setup.loss.evaluate(&[dot(x, &last)], &[label.into()], &mut [0.0]);
        let loss = points.iter().map(loss).sum::<f64>() / points.len() as f64;
        losses.0.push([k as f64, loss]);
        if [0, 1, 10, settings.steps].contains(&k) {
            table.push(json!({ "k": k, "loss": loss, "correct": correct(&last, points), "weights": last }));
        }
    }
    let mut loss_figure =
        Figure::new("loss", "Logistic regression", steps_axis(Scale::Log), Scale::Linear.axis("mean logistic loss"));
    loss_figure.add(Style::Line, 0, "full batch", losses);
    let mut points_figure = scatter("logistic", "Logistic regression, with some labels flipped", points);
    points_figure.add(Style::Line, 2, "probability 1/2", dividing_line(&last));
    Ok((table, [loss_figure, points_figure]))
}

fn is_positive(weights: &[f64], x: [f64; 3]) -> bool {
    dot(x, weights) >= 0.0
}

fn correct(weights: &[f64], points: &[Point]) -> usize {
    points.iter().filter(|&&(x, label)| is_positive(weights, x) == label).count()
}

/// The points, and the teacher's line.
fn scatter(name: &str, title: &str, points: &[Point]) -> Figure {
    let mut figure = Figure::new(name, title, Scale::Linear.axis("x₁"), Scale::Linear.axis("x₂"));
    let labelled = |wanted| points.iter().filter(|point| point.1 == wanted).map(|(x, _)| [x[0], x[1]]).collect();
    figure.add(Style::Dots, 0, "positive", labelled(true));
    figure.add(Style::Crosses, 1, "negative", labelled(false));
    figure.add(Style::Dashed, Series::NEUTRAL, "teacher", dividing_line(&TEACHER));
    figure
}

/// Where `weights . x = 0` crosses the edges of a square just outside the grid.
fn dividing_line(weights: &[f64]) -> Path {
    const EDGE: f64 = 1.1;
    let crossings = [-EDGE, EDGE].into_iter().flat_map(|edge| {
        [[edge, -(weights[2] + weights[0] * edge) / weights[1]], [-(weights[2] + weights[1] * edge) / weights[0], edge]]
    });
    crossings.filter(|point| point.iter().all(|coordinate| coordinate.abs() <= EDGE)).collect()
}
