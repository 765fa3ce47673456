//! Gradient descent stops at a saddle. Noise leads it away, in a time that grows like ln d.

use serde_json::json;

use super::{RUNS, numbered, steps_axis};
use crate::Result;
use crate::lab::algebra::{least_squares, normal_beyond};
use crate::lab::descent::{Descent, Ending};
use crate::lab::oracles::Saddle;
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::plot::{Figure, Path, Scale, Series, Style};

/// The share of the runs that must escape for their mean time to be drawn.
const NEARLY_ALL: f64 = 0.999;

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let trial = request.trial(RUNS, 300);
    let rules = request.rules(&[Rule::constant(0.1)], None)?;
    let variance = request.choose("noise", options.noise, 1e-4);
    let dimensions = request.choose_list("dimension", &options.dimensions, &[4, 16, 64, 256]);
    // The noise is shared among the directions.
    let descent = |schedule, dimension: usize| trial.descent(schedule, variance / dimension as f64);
    let work =
        |schedule| dimensions.iter().map(move |&dimension| descent(schedule, dimension).work(&Saddle { dimension }));
    let mut runner = request.start(rules.iter().flat_map(|rule| work(rule.1)))?;

    let caption =
        format!("A run escapes at the first step with |x_1| >= {}. The mean is of the runs that do.", Saddle::ESCAPED);
    let mut escapes = Table::new("escapes", caption);
    let mut slopes =
        Table::new("slopes", "The slope of the mean escape time on ln d, and where a run without noise ends.");
    let x = Scale::Log2.axis("dimension d");
    let y = Scale::Linear.axis("mean escape time, in steps");
    let mut times_figure = Figure::new("escape", "The escape time against the dimension", x, y);
    let mut figures = Vec::new();
    for (colour, (rule, schedule)) in rules.iter().enumerate() {
        let title = format!("Descent from above a saddle, with the rule {rule}");
        let x = steps_axis(if trial.steps > 1000 { Scale::Log } else { Scale::Linear });
        let mut heights_figure = Figure::new(&numbered("heights", colour), title, x, Scale::Log.axis("median f(x)"));
        let mut measured = Path::default();
        let mut predicted = Path::default();
        for (index, &dimension) in dimensions.iter().enumerate() {
            let descent = descent(*schedule, dimension);
            let escape = |ending: Ending| Some(ending.note(Saddle::ESCAPE)).filter(|&k| k > 0.0).unwrap_or(f64::NAN);
            let Outcome { curves: [heights], ends: [times], .. } = runner.descend(
                rule,
                &Saddle { dimension },
                &descent,
                [&|record| record.note(Saddle::HEIGHT)],
                [&escape],
            )?;
            let [mean, share] = times.of_finite();
            let prediction = predict_escape(&descent);
            escapes.push(json!({
                "rule": rule,
                "dimension": dimension,
                "share_escaped": share,
                "mean_escape": mean,
                "predicted": prediction,
                "median_final_f": heights.at(trial.steps).median(),
            }));
            // The mean of the early runs alone would flatten the slope.
            let whole = if share >= NEARLY_ALL { 1.0 } else { f64::NAN };
            measured.0.push([dimension as f64, whole * mean]);
            predicted.0.push([dimension as f64, whole * prediction]);
            heights_figure.add(Style::Line, index, format!("d = {dimension}"), heights.path(Tally::median));
        }
        if variance > 0.0 && measured.0.iter().any(|point| point[1].is_nan()) {
            runner.note(&format!(
                "with the rule {rule} some runs have not escaped, so there is no slope. Give more --steps."
            ));
        }
        let dimension = dimensions[0];
        let quiet = Descent { runs: 1, ..trial.descent(*schedule, 0.0) };
        let Outcome { curves: [heights], first_point, .. } =
            runner.descend(rule, &Saddle { dimension }, &quiet, [&|record| record.note(Saddle::HEIGHT)], [])?;
        slopes.push(json!({
            "rule": rule,
            "slope": slope_on_logarithm(&measured),
            "predicted": slope_on_logarithm(&predicted),
            "noise_free_x_1": first_point[0],
            "noise_free_f": heights.at(trial.steps).mean(),
        }));
        heights_figure.add(
            Style::Dashed,
            Series::NEUTRAL,
            format!("d = {dimension}, no noise"),
            heights.path(Tally::mean),
        );
        figures.push(heights_figure);
        times_figure.add(Style::Dots, colour, format!("rule {rule}"), measured);
        times_figure.add(Style::Dashed, colour, format!("rule {rule}: predicted"), predicted);
    }
    figures.push(times_figure);
    Ok(runner.findings.with([escapes, slopes], figures))
}

/// The mean escape time of the runs that escape.
///
/// `u = x_1 / sqrt(1 - x_1^2)` grows by the factor `1 + rate` a step, so with the noise it is normal.
fn predict_escape(descent: &Descent) -> f64 {
    let reach = Saddle::ESCAPED / (1.0 - Saddle::ESCAPED.powi(2)).sqrt();
    let mut variance = 0.0;
    let mut escaped = 0.0;
    let mut weighted = 0.0;
    for (k, rate) in (1..).zip(descent.rates()) {
        variance = (1.0 + rate).powi(2) * variance + rate * rate * descent.variance;
        let by_now = normal_beyond(reach, variance);
        (weighted, escaped) = (weighted + f64::from(k) * (by_now - escaped), by_now);
    }
    weighted / escaped
}

/// NaN unless there are two different x, and every y is a number.
fn slope_on_logarithm(Path(points): &Path) -> f64 {
    if points.iter().all(|point| point[0] == points[0][0]) {
        return f64::NAN;
    }
    least_squares(points.len(), 2, |row, values| values.copy_from_slice(&[points[row][0].ln(), 1.0, points[row][1]]))[0]
}
