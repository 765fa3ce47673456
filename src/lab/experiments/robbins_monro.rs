//! Robbins and Monro's search for a quantile, and the senses in which it converges.

use serde_json::json;

use super::{RUNS, STEPS, bell, numbered, paths_figure, steps_axis};
use crate::Result;
use crate::error::require;
use crate::lab::algebra::{normal_beyond, normal_density, normal_mean_size, normal_quantile};
use crate::lab::descent::Record;
use crate::lab::oracles::Quantile;
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::network::StepRule;
use crate::plot::{Figure, Path, Scale, Series, Style};
use crate::wording::significant;

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let trial = request.long_trial(RUNS, STEPS)?;
    let rules = request.rules(&[Rule::inverse(3.0), Rule::constant(0.1)], None)?;
    let variance = request.choose("noise", options.noise, 1.0);
    require!(variance > 0.0, "--noise is the variance of the samples here, so it must be above 0");
    let share = request.choose("quantile", options.quantile, 0.75);
    let epsilon = request.choose("epsilon", options.epsilon, 0.05);
    let root = variance.sqrt() * normal_quantile(share);
    let oracle = Quantile { share, root, epsilon };
    let mut runner = request.start(rules.iter().map(|rule| trial.descent(rule.1, variance).work(&oracle)))?;

    // Near the root, a response is this slope times the error, and noise of this variance.
    let slope = normal_density(root, variance);
    let response_variance = share * (1.0 - share);
    runner.findings.fact("root", root, "the quantile");
    let mut checkpoints = Table::new(
        "checkpoints",
        format!(
            "With e = x - root, convergence in mean square (mse), in mean (mae), in probability (probability of\n\
             |e| > {epsilon} at k) and almost surely (probability of that at any step from k on)."
        ),
    );
    let mut limits = Table::new("limits", "In distribution: the variance of sqrt(k) e at the end, and its limit.");
    let (x, y) = (steps_axis(Scale::Log), Scale::Log.axis("mean (x − root)²"));
    let mut mse_figure = Figure::new("mse", "Robbins–Monro: the mean square error", x, y);
    let mut figures = Vec::new();

    for (colour, (rule, schedule)) in rules.iter().enumerate() {
        let descent = trial.descent(*schedule, variance);
        let error = |record: Record| record.note(Quantile::ERROR);
        let Outcome { curves: [sizes, misses, later_misses], ends: [scaled], .. } = runner.descend(
            rule,
            &oracle,
            &descent,
            [
                &|record| error(record).abs(),
                &|record| (record.note(Quantile::LAST_MISS) == record.k as f64).into(),
                &|record| (record.ending.note(Quantile::LAST_MISS) >= record.k as f64).into(),
            ],
            [&|ending| (trial.steps as f64).sqrt() * ending.note(Quantile::ERROR)],
        )?;
        let predicted = descent.rates().scan(root * root, |mse, rate| {
            *mse = (1.0 - rate * slope).powi(2) * *mse + rate * rate * response_variance;
            Some(*mse)
        });
        let predicted = Path::of_steps(&trial.marks, predicted);
        let mse = sizes.path(Tally::mean_square);
        for &k in &trial.checkpoints {
            checkpoints.push(json!({
                "rule": rule,
                "k": k,
                "k_mse": k as f64 * mse.at(k),
                "mse": mse.at(k),
                "predicted_mse": predicted.at(k),
                "mae": sizes.at(k).mean(),
                "predicted_mae": normal_mean_size(predicted.at(k)),
                "chance": misses.at(k).mean(),
                "predicted_chance": normal_beyond(epsilon, predicted.at(k)),
                "from_k_on": later_misses.at(k).mean(),
            }));
        }
        let pull = 2.0 * schedule.rate * slope - 1.0;
        let limit = (schedule.rule == StepRule::Inverse && pull > 0.0)
            .then(|| schedule.rate.powi(2) * response_variance / pull);
        limits.push(json!({ "rule": rule, "variance": scaled.deviation().powi(2), "limit": limit }));

        let spread = limit.unwrap_or(trial.steps as f64 * predicted.at(trial.steps));
        mse_figure.add(Style::Line, colour, rule, mse);
        mse_figure.add(Style::Dashed, colour, format!("{rule}: predicted"), predicted);
        figures.push(paths_figure(&mut runner, colour, rule, &oracle, &descent, Quantile::ERROR, root)?);
        // At a constant rate x stays on a lattice, and nothing converges.
        if schedule.rule == StepRule::Constant {
            continue;
        }
        let x = Scale::Linear.axis("√k (x − root)");
        let y = Scale::Linear.axis("density");
        let title = format!("Robbins–Monro: the scaled error at k = {}", trial.steps);
        let mut histogram = Figure::new(&numbered("histogram", colour), title, x, y);
        histogram.add(Style::Bars, colour, rule, scaled.histogram(Scale::Linear));
        // With too small a rate the start is never forgotten, and no normal curve fits.
        if limit.is_some() || schedule.rule != StepRule::Inverse {
            let label =
                format!("{}: N(0, {})", if limit.is_some() { "limit" } else { "predicted" }, significant(spread, 5));
            histogram.add(Style::Dashed, Series::NEUTRAL, label, bell(spread));
        }
        figures.push(histogram);
    }
    figures.insert(0, mse_figure);
    Ok(runner.findings.with([checkpoints, limits], figures))
}
