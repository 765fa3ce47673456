//! The filter on correlated normal samples, where its errors are known exactly.

use nalgebra::{DMatrix, DVector};
use serde_json::json;

use super::{Variant, title};
use crate::Result;
use crate::lab::algebra::{MAX_SIDE, normal_beyond, normal_mean_size};
use crate::lab::descent::{Descent, Ending};
use crate::lab::experiments::{RUNS, STEPS, bell, first_runs, numbered, steps_axis};
use crate::lab::options::within;
use crate::lab::oracles::{Filter, Samples};
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::network::Loss;
use crate::plot::{Figure, Path, Scale, Series, Style};

pub fn run(mut request: Request, loss: Loss) -> Result<Findings> {
    let options = request.options;
    let trial = request.long_trial(RUNS, STEPS)?;
    let variants = Variant::all(&mut request, loss, &[Rule::inverse(1.0)])?;
    let variance = request.choose("noise", options.noise, 0.25);
    let epsilon = request.choose("epsilon", options.epsilon, 0.5);
    let dimension = request.choose_one("dimension", &options.dimensions, 10)?;
    within("dimension", [dimension], MAX_SIDE)?;
    let best: Vec<f64> = (1..=dimension).map(|i| i as f64 / dimension as f64).collect();
    let samples = Samples::Normal { best: &best };
    // One more step shows the error on a fresh sample.
    let descent = |variant: &Variant| Descent { steps: trial.steps + 1, ..trial.descent(variant.schedule, variance) };
    let mut runner = request.start(variants.iter().map(|variant| descent(variant).work(&variant.oracle(samples))))?;

    let start = Modes::new(&best);
    let least_mae = normal_mean_size(variance);
    runner.findings.fact("start_mse", start.excess() + variance, "the mean square error at w = 0");
    runner.findings.fact("least_mae", least_mae, "the mean absolute error at w*, where the mean square is the noise");
    let mut checkpoints = Table::new(
        "checkpoints",
        "The excess is the mean square error less the noise. The prediction is the exact mean for lms without a cap,\n\
         and otherwise for a typical run. The mse and the mae are those of the median run.",
    );
    let mut ends = Table::new(
        "ends",
        format!(
            "The peak excess in the first {} steps, and Pr(|e| < {epsilon}) on a fresh sample.",
            Filter::PEAK_STEPS
        ),
    );
    let along = |name, subject, y| Figure::new(name, title(loss, subject), steps_axis(Scale::Log), y);
    let mut excess_figure = along("excess", "the excess error", Scale::Log.axis("(w − w*)ᵀC(w − w*)"));
    let mut errors_figure = along("errors", "the errors of the median run", Scale::Log.axis("expected error"));
    let mut run_figure = along("run", "the errors that one run meets", Scale::Linear.axis("e = w·x − y"));
    let mut histograms = Vec::new();

    for (colour, variant @ Variant { name, .. }) in variants.iter().enumerate() {
        let oracle = variant.oracle(samples);
        let descent = descent(variant);
        let error = |ending: Ending| ending.note(Filter::ERROR);
        let Outcome { curves: [excess], ends: [errors, near, peaks], .. } = runner.descend(
            name,
            &oracle,
            &descent,
            [&|record| record.note(Filter::EXCESS)],
            [&error, &|ending| (error(ending).abs() < epsilon).into(), &|ending| ending.note(Filter::PEAK)],
        )?;
        let predicted = descent.rates().scan(start.clone(), |modes, rate| Some(modes.step(variant, rate, variance)));
        let predicted = Path::of_steps(&trial.marks, predicted);
        let medians = excess.path(Tally::median);
        let mse = medians.map(|excess| excess + variance);
        for &k in &trial.checkpoints {
            checkpoints.push(json!({
                "rule": name,
                "k": k,
                "median_excess": medians.at(k),
                "mean_excess": excess.at(k).mean(),
                "predicted": predicted.at(k),
                "mse": mse.at(k),
                "mae": normal_mean_size(mse.at(k)),
            }));
        }
        let at_best = 1.0 - normal_beyond(epsilon, variance);
        ends.push(
            json!({ "rule": name, "median_peak": peaks.median(), "chance": near.mean(), "chance_at_best": at_best }),
        );

        excess_figure.add(Style::Line, colour, format!("{name}: median"), medians);
        excess_figure.add(Style::Thin, colour, format!("{name}: mean"), excess.path(Tally::mean));
        excess_figure.add(Style::Dashed, colour, format!("{name}: predicted"), within_f32(&predicted));
        let mae = mse.map(normal_mean_size);
        errors_figure.add(Style::Line, colour, format!("{name}: mean square"), mse);
        errors_figure.add(Style::Thin, colour, format!("{name}: mean absolute"), mae);
        let path = runner.paths(&oracle, &first_runs(&descent, 1), Filter::ERROR)?.remove(0);
        run_figure.add(Style::Thin, colour, name, path);
        let x = Scale::Linear.axis("e = w·x − y");
        let y = Scale::Linear.axis("density");
        let title = title(loss, "the last error, on a fresh sample");
        let histogram = histograms.push_mut(Figure::new(&numbered("histogram", colour), title, x, y));
        histogram.add(Style::Bars, colour, name, errors.histogram(Scale::Linear));
        histogram.add(Style::Dashed, Series::NEUTRAL, format!("the noise, N(0, {variance})"), bell(variance));
    }
    errors_figure.add(Style::Dashed, Series::NEUTRAL, "least mean square", Path::level(trial.steps, variance));
    errors_figure.add(Style::Thin, Series::NEUTRAL, "least mean absolute", Path::level(trial.steps, least_mae));
    let figures = [excess_figure, errors_figure, run_figure].into_iter().chain(histograms);
    Ok(runner.findings.with([checkpoints, ends], figures))
}

/// A prediction beyond what a run can reach would flatten every other curve.
fn within_f32(path: &Path) -> Path {
    path.map(|y| if y <= f32::MAX.into() { y } else { f64::NAN })
}

/// The mean square of `w - w*` along each eigenvector of the inputs' covariance.
#[derive(Clone)]
struct Modes {
    eigenvalues: DVector<f64>,
    squares: DVector<f64>,
}

impl Modes {
    fn new(best: &[f64]) -> Self {
        let covariance =
            DMatrix::from_fn(best.len(), best.len(), |i, j| Filter::CORRELATION.powi(i.abs_diff(j) as i32));
        let eigen = covariance.symmetric_eigen();
        let squares = eigen.eigenvectors.tr_mul(&DVector::from_column_slice(best)).map(|along| along * along);
        Self { eigenvalues: eigen.eigenvalues, squares }
    }

    fn excess(&self) -> f64 {
        self.eigenvalues.dot(&self.squares)
    }

    /// Takes one step, and returns the mean excess. It is exact for least mean squares without a cap.
    fn step(&mut self, variant: &Variant, rate: f64, variance: f64) -> f64 {
        // The cap of a typical sample stands for that of each.
        let rate = if variant.capped { rate.min(0.5 / (self.squares.len() + 2) as f64) } else { rate };
        let mse = self.excess() + variance;
        for (square, eigenvalue) in self.squares.iter_mut().zip(&self.eigenvalues) {
            let pull = rate * eigenvalue;
            *square = if variant.loss == Loss::Square {
                *square * (1.0 - 4.0 * pull + 8.0 * pull * pull) + 4.0 * rate * pull * mse
            } else {
                // This takes every run to have the mean error.
                *square * (1.0 - 2.0 * pull * normal_mean_size(mse) / mse) + rate * pull
            }
            .max(0.0);
        }
        self.excess()
    }
}
