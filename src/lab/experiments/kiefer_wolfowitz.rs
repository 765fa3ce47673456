//! Kiefer and Wolfowitz's descent from noisy values alone, and the bias of its finite differences.

use std::f64::consts::LN_2;

use serde_json::json;

use super::{RUNS, STEPS, paths_figure, steps_axis};
use crate::Result;
use crate::lab::descent::Descent;
use crate::lab::oracles::Differences;
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::plot::{Figure, Path, Scale, Style};

pub fn run(mut request: Request) -> Result<Findings> {
    let trial = request.long_trial(RUNS, STEPS)?;
    let rules = request.rules(&[Rule::inverse(1.0)], None)?;
    let variance = request.choose("noise", request.options.noise, 0.25);
    let mut runner = request.start(rules.iter().map(|rule| trial.descent(rule.1, variance).work(&Differences)))?;

    runner.findings.fact("minimiser", LN_2, "x* = ln 2");
    let mut checkpoints = Table::new(
        "checkpoints",
        "The bias is the mean of x - x*. With the rule a/k and a > 1/6, the mse falls like k^(-2/3).",
    );
    let along = |name, title, y| Figure::new(name, title, steps_axis(Scale::Log), y);
    let mut figures = vec![
        along("mse", "Kiefer–Wolfowitz: the mean square error", Scale::Log.axis("mean (x − x*)²")),
        along("bias", "Kiefer–Wolfowitz: the bias of the difference", Scale::Linear.axis("mean x − x*")),
    ];
    for (colour, (rule, schedule)) in rules.iter().enumerate() {
        let descent = trial.descent(*schedule, variance);
        let Outcome { curves: [errors], .. } =
            runner.descend(rule, &Differences, &descent, [&|record| record.note(Differences::ERROR)], [])?;
        let predicted_mse =
            Path::of_steps(&trial.marks, predict(&descent).map(|[bias, variance]| bias * bias + variance));
        let predicted_bias = Path::of_steps(&trial.marks, predict(&descent).map(|[bias, _]| bias));
        for &k in &trial.checkpoints {
            checkpoints.push(json!({
                "rule": rule,
                "k": k,
                "bias": errors.at(k).mean(),
                "predicted_bias": predicted_bias.at(k),
                "mse": errors.at(k).mean_square(),
                "predicted_mse": predicted_mse.at(k),
            }));
        }
        let curves = [(errors.path(Tally::mean_square), predicted_mse), (errors.path(Tally::mean), predicted_bias)];
        for (figure, (measured, predicted)) in figures.iter_mut().zip(curves) {
            figure.add(Style::Line, colour, rule, measured);
            figure.add(Style::Dashed, colour, format!("{rule}: predicted"), predicted);
        }
        figures.push(paths_figure(&mut runner, colour, rule, &Differences, &descent, Differences::ERROR, LN_2)?);
    }
    Ok(runner.findings.with([checkpoints], figures))
}

/// The bias and the variance after each step, were x normal and never at its bound.
fn predict(descent: &Descent) -> impl Iterator<Item = [f64; 2]> {
    (1..).zip(descent.rates()).scan([0.0_f64; 2], |[mean, variance], (k, rate)| {
        let reach = f64::from(k).powf(Differences::REACH_POWER);
        // The mean of the difference quotient of exp, which is also its mean slope.
        let quotient = (*mean + *variance / 2.0).exp() * reach.sinh() / reach;
        let noise = descent.variance / (2.0 * reach * reach);
        *mean = (*mean - rate * (quotient - 2.0)).clamp(-Differences::BOUND, Differences::BOUND);
        *variance = ((1.0 - rate * quotient).powi(2) * *variance + rate * rate * noise).min(Differences::BOUND.powi(2));
        Some([*mean - LN_2, *variance])
    })
}
