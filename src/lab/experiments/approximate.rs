//! Sums of sigmoids that approximate `sin(2 pi x)`: built by hand, and trained from random starts.

use std::f64::consts::TAU;
use std::sync::Arc;

use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::json;

use super::{narrow, network_inputs, unit_grid};
use crate::Result;
use crate::engine::MAX_MEMBERS;
use crate::lab::algebra::{distance, fit_curve, root_mean_square};
use crate::lab::descent::spans;
use crate::lab::request::{Request, merged};
use crate::lab::runner::{Runner, full_batch};
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::network::noise::{self, Purpose};
use crate::network::{Activation, Architecture, Layer, Loss};
use crate::plot::{Figure, Path, Scale, Series, Style};
use crate::rows::{Examples, Targets};
use crate::train::Settings;

/// The widths that are always built.
const BUILT: [usize; 6] = [4, 8, 16, 32, 64, 128];
/// The points that are trained on.
const POINTS: u32 = 32;
/// The steps of the grid that the built networks are judged on.
const GRID: u32 = 1024;
/// The standard deviation of a first weight.
const STEEPNESS: f64 = 10.0;

fn wave(x: f64) -> f64 {
    (TAU * x).sin()
}

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let trial = request.trial(256, 2000);
    let schedule = request.one_rule(Rule::constant(0.2))?;
    let momentum = request.choose("momentum", options.momentum, 0.9);
    let widths = request.widths(&[1, 2, 4, 8, 16])?;
    let built_widths = merged(widths.iter().copied().filter(|&width| width > BUILT[0]).collect(), &BUILT);
    let population = |&width: &usize| {
        let one = full_batch(network(width)?, Loss::HalfSquare, schedule, momentum, POINTS as usize, trial.steps);
        Ok(Settings { seed: trial.seed, ..one.with_members(trial.runs) })
    };
    let populations: Vec<Settings> = widths.iter().map(population).collect::<Result<_>>()?;
    let mut runner = request.start(populations.iter().map(|settings| settings.work()))?;

    let [line, parabola] = [1, 2].map(best_polynomial);
    runner.findings.fact("best_line", line, "the least RMS error of any width, were the activation z");
    runner.findings.fact("best_parabola", parabola, "the same for z²");
    let mut built =
        Table::new("built", "Built: a steep sigmoid for each of N stairs. The prediction is for a large N.");
    let mut trained = Table::new("trained", format!("Trained: the RMS error on the {POINTS} training points."));
    let mut errors =
        Figure::new("errors", "The error against the width", Scale::Log2.axis("sigmoids N"), Scale::Log.axis("error"));
    let fits = |name, title| Figure::new(name, title, Scale::Linear.axis("x"), Scale::Linear.axis("G(x)"));
    let mut built_fits = fits("built", "Built sums of sigmoids");
    let mut trained_fits = fits("trained", "One trained sum of each width");

    // At x = 0 each stair, of height 2 pi / N, has begun to rise, and none before it makes up for that.
    let overhang: f64 = (1..10).map(|stair| Activation::Sigmoid.apply(2.0 - 4.0 * f64::from(stair)).0).sum();
    let mut largest = Path::default();
    let mut predicted = Path::default();
    for (colour, &width) in built_widths.iter().enumerate() {
        let fit = fit(&mut runner, &network(width)?, staircase(width))?;
        let error = fit.0.iter().map(|&[x, y]| (y - wave(x)).abs()).fold(0.0, f64::max);
        built.push(json!({ "width": width, "largest_error": error, "predicted": overhang * TAU / width as f64 }));
        largest.0.push([width as f64, error]);
        predicted.0.push([width as f64, overhang * TAU / width as f64]);
        if colour < 3 {
            built_fits.add(Style::Line, colour, format!("N = {width}"), fit);
        }
    }
    errors.add(Style::Joined, 0, "built: largest error", largest);
    errors.add(Style::Dashed, 0, "built: predicted", predicted);

    let mut medians = Path::default();
    let mut quartiles = Vec::new();
    for (colour, (settings, width)) in populations.iter().zip(&widths).enumerate() {
        let (rms, first) = train(&mut runner, settings)?;
        let [lower, median, upper] = [0.25, 0.5, 0.75].map(|share| rms.quantile(share));
        trained.push(json!({ "width": width, "median_rms": median, "lower_quartile": lower, "upper_quartile": upper }));
        if *width > 1 && median > line {
            runner.note(&format!(
                "width {width} ends no better than a line. Wider networks need a smaller --rule, and that more --steps."
            ));
        }
        medians.0.push([*width as f64, median]);
        quartiles.push([lower, upper]);
        trained_fits.add(
            Style::Line,
            colour,
            format!("N = {width}"),
            fit(&mut runner, &settings.setup.network, first)?,
        );
    }
    errors.add(Style::Joined, 1, "trained: quartiles of RMS", medians).band = quartiles;
    let ends = [widths[0].min(BUILT[0]), built_widths[built_widths.len() - 1]];
    errors.add(
        Style::Dashed,
        Series::NEUTRAL,
        "best line: RMS",
        ends.into_iter().map(|end| [end as f64, line]).collect(),
    );
    for figure in [&mut built_fits, &mut trained_fits] {
        figure.add(Style::Dashed, Series::NEUTRAL, "sin 2πx", Path::of_function([0.0, 1.0], wave));
    }
    Ok(runner.findings.with([built, trained], [errors, built_fits, trained_fits]))
}

/// Its parameters are every `w`, every `b` and then every `alpha`.
fn network(width: usize) -> Result<Architecture> {
    let hidden = Layer { outputs: width, activation: Activation::Sigmoid, bias: true };
    Architecture::new(1, &[hidden, Layer { outputs: 1, activation: Activation::Identity, bias: false }])
}

/// Each sigmoid climbs as far as the wave does over its own stretch.
fn staircase(width: usize) -> Vec<f32> {
    let stairs = (1..=width).map(|stair| stair as f64);
    let width = width as f64;
    let heights = stairs.clone().map(|stair| wave(stair / width) - wave((stair - 1.0) / width));
    narrow(stairs.clone().map(|_| 4.0 * width).chain(stairs.map(|stair| 2.0 - 4.0 * stair)).chain(heights))
}

/// A network's outputs along the grid.
fn fit(runner: &mut Runner, network: &Architecture, weights: Vec<f32>) -> Result<Path> {
    let outputs = runner.predict(network, &[weights], &network_inputs(1, unit_grid(GRID)))?.remove(0);
    Ok(unit_grid(GRID).into_iter().zip(outputs).map(|(x, y)| [x, y.into()]).collect())
}

/// Every run's RMS error, and the first run's weights.
fn train(runner: &mut Runner, all: &Settings) -> Result<(Tally, Vec<f32>)> {
    let points: Vec<f64> = (0..POINTS).map(|point| (f64::from(point) + 0.5) / f64::from(POINTS)).collect();
    let targets = Targets::Numbers(narrow(points.iter().copied().map(wave)));
    let examples = Arc::new(Examples { inputs: network_inputs(1, points.clone()), targets });
    let width = all.setup.network.hidden_units();
    let mut rms = Tally::new();
    let mut first = None;
    for runs in spans(all.setup.members, MAX_MEMBERS) {
        // Each sigmoid starts with its middle somewhere in 0..1, and adds nothing.
        let start = |member: usize| {
            let mut random = noise::stream(all.seed, Purpose::Weights, (runs.start + member) as u64);
            let slopes: Vec<f64> = (0..width).map(|_| STEEPNESS * random.sample::<f64, _>(StandardNormal)).collect();
            let biases = slopes.iter().map(|slope| -slope * random.random::<f64>());
            narrow(slopes.iter().copied().chain(biases).chain(vec![0.0; width]))
        };
        let settings = all.with_members(runs.len());
        let mut members = runner.train(&settings, &examples, start, &[all.steps])?.remove(0);
        let error =
            |outputs: Vec<f32>| root_mean_square(outputs.iter().zip(&points).map(|(&y, &x)| f64::from(y) - wave(x)));
        rms.add(runner.predict(&all.setup.network, &members, &examples.inputs)?.into_iter().map(error));
        first.get_or_insert(members.swap_remove(0));
    }
    runner.tell_overflow(&format!("width {width}"), rms.lost(), all.setup.members);
    Ok((rms, first.unwrap_or_default()))
}

/// The RMS error on the grid of the best polynomial of a degree.
fn best_polynomial(degree: usize) -> f64 {
    let curve: Path = unit_grid(GRID).into_iter().map(|x| [x, wave(x)]).collect();
    distance(&curve, &fit_curve(&curve, degree + 1, |x, power| x.powi(power as i32)))
}
