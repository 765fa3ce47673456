//! The stochastic subgradient method on a piecewise-linear function, beside the bound on its gap.

mod instance;
mod optimum;

use serde_json::json;

use self::instance::Instance;
use super::{STEPS, first_runs, numbered, steps_axis};
use crate::Result;
use crate::lab::descent::{Descent, Record};
use crate::lab::oracles::Piecewise;
use crate::lab::request::Request;
use crate::lab::runner::Outcome;
use crate::lab::tally::Tally;
use crate::lab::{Findings, Rule, Table};
use crate::plot::{Figure, Path, Scale, Style};

pub fn run(mut request: Request) -> Result<Findings> {
    let options = request.options;
    let trial = request.long_trial(100, STEPS)?;
    let variance = request.choose("noise", options.noise, 0.05);
    let epsilon = request.choose("epsilon", options.epsilon, 0.1);
    let instance = Instance::new(&mut request, trial.seed)?;
    let optimum = optimum::solve(&instance)?;
    let r_squared = optimum.point.norm_squared();
    let steepest = instance.slopes.row_iter().map(|slopes| slopes.norm_squared()).fold(0.0, f64::max);
    let g_squared = steepest + instance.slopes.ncols() as f64 * variance;
    let optimal_rate = if r_squared > 0.0 { (r_squared / g_squared / trial.steps as f64).sqrt() } else { 0.0 };
    let rules = request.rules(&[Rule::inverse(1.0)], Some(optimal_rate))?;
    let oracle = Piecewise::new(instance.lowered_by(optimum.value));
    let mut runner = request.start(rules.iter().map(|rule| trial.descent(rule.1, variance).work(&oracle)))?;

    if optimum.value >= instance.offsets.max() {
        runner.note("the start, x = 0, is a minimiser already, so every gap is 0 and the figures have none to show");
    }
    let findings = &mut runner.findings;
    findings.fact("pieces", instance.slopes.nrows(), "m");
    findings.fact("dimension", instance.slopes.ncols(), "n");
    findings.fact("optimum", optimum.value, "f*, from a linear programme");
    findings.fact("duality_gap", optimum.duality_gap, "how far that may be off");
    findings.fact("r_squared", r_squared, "R² = |x_1 - x*|²");
    findings.fact("g_squared", g_squared, "G² = max |a|² + n · noise");
    findings.fact("optimal_rate", optimal_rate, "R / (G sqrt(steps))");
    let mut checkpoints = Table::new(
        "checkpoints",
        "The gap is the least f so far, less f*. Theory: mean_gap <= least_mean <= bound,\n\
         where least_mean is the least mean f at any step so far, less f*.",
    );
    let mut markov = Table::new("markov", format!("Markov's inequality: Pr(gap >= {epsilon}) <= by_mean <= by_bound."));
    let figure =
        |name, title| Figure::new(name, title, steps_axis(Scale::Log), Scale::Log.axis("gap: best f so far − f*"));
    let mut figures = vec![
        figure("mean", "Noisy subgradients: the mean gap and its bound"),
        figure("run", "Subgradients: one run with noise and one without"),
    ];

    for (colour, (rule, schedule)) in rules.iter().enumerate() {
        let descent = trial.descent(*schedule, variance);
        let gap = |record: Record| record.note(Piecewise::BEST);
        let Outcome { curves: [gaps, misses], means, .. } =
            runner.descend(rule, &oracle, &descent, [&gap, &|record| (gap(record) >= epsilon).into()], [])?;
        let one_run = first_runs(&descent, 1);
        let noisy = runner.paths(&oracle, &one_run, Piecewise::BEST)?.remove(0);
        let noise_free = runner.paths(&oracle, &Descent { variance: 0.0, ..one_run }, Piecewise::BEST)?.remove(0);
        let least_means = means.into_iter().scan(f64::INFINITY, |least, mean| {
            *least = least.min(mean);
            Some(*least)
        });
        let bounds = descent.rates().scan([0.0; 2], |[sum, squares], rate| {
            (*sum, *squares) = (*sum + rate, *squares + rate * rate);
            Some((r_squared + g_squared * *squares) / (2.0 * *sum))
        });
        let least_means = Path::of_steps(&trial.marks, least_means);
        let bounds = Path::of_steps(&trial.marks, bounds);

        let x = Scale::Log.axis("gap");
        let y = Scale::Linear.axis("share of runs per decade");
        let mut histogram = Figure::new(
            &numbered("histogram", colour),
            format!("Noisy subgradients: the gaps with the rule {rule}"),
            x,
            y,
        );
        for (index, &k) in trial.checkpoints.iter().enumerate() {
            let gaps = gaps.at(k);
            let bound = bounds.at(k);
            checkpoints.push(json!({
                "rule": rule,
                "k": k,
                "noise_free_gap": noise_free.at(k),
                "mean_gap": gaps.mean(),
                "sd_gap": gaps.deviation(),
                "least_mean": least_means.at(k),
                "bound": bound,
            }));
            let [probability, by_mean, by_bound] = [misses.at(k).mean(), gaps.mean() / epsilon, bound / epsilon];
            markov
                .push(json!({ "rule": rule, "k": k, "chance": probability, "by_mean": by_mean, "by_bound": by_bound }));
            histogram.add(Style::Bars, index, format!("k = {k}"), gaps.histogram(Scale::Log));
        }
        figures[0].add(Style::Line, colour, format!("{rule}: mean ± sd"), gaps.path(Tally::mean)).band = gaps.band();
        figures[0].add(Style::Dashed, colour, format!("{rule}: bound"), bounds);
        figures[1].add(Style::Line, colour, format!("{rule}: noisy"), noisy);
        figures[1].add(Style::Dashed, colour, format!("{rule}: noise-free"), noise_free);
        figures.push(histogram);
    }
    Ok(runner.findings.with([checkpoints, markov], figures))
}
