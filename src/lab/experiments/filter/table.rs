//! The filter along the rows of the user's table. It predicts each row before it learns from it.

use std::ops::Range;

use serde_json::json;

use super::{Variant, title};
use crate::encode::{self, Amount, Choices, DataSet, Encoder, Form, Outputs, SchemaInference, Task};
use crate::error::require;
use crate::lab::algebra::{MAX_SIDE, dot, least_squares, root_mean_square};
use crate::lab::descent::Rows;
use crate::lab::experiments::steps_axis;
use crate::lab::options::MAX_STEPS;
use crate::lab::oracles::Samples;
use crate::lab::request::{Request, Trial, even_marks, log_marks};
use crate::lab::{Findings, Rule, Table};
use crate::network::{Activation, Loss, StepRule};
use crate::plot::{Figure, Path, Scale, Series, Style};
use crate::wording::{count, printable, thousands};
use crate::{Error, Observer, Result};

pub fn run(mut request: Request, loss: Loss, source: &dyn DataSet) -> Result<Findings> {
    let options = request.options;
    let table = Encoded::new(source, &options.data, request.observer)?;
    let rows = &table.rows;
    let samples = Samples::Table(&table.rows);
    let spread = table.target.scale.spread;
    let steps = request.choose("steps", options.steps, rows.count as u64);
    let trial = Trial { runs: 1, steps, seed: 0, checkpoints: request.checkpoints(steps)?, marks: vec![steps] };
    // 1/k stalls where inputs are correlated, as a table's mostly are.
    let variants = Variant::all(&mut request, loss, &[Rule::inverse(1.0), Rule::new(StepRule::InverseSqrt, 0.1, 0.0)])?;
    let descent = |variant: &Variant| trial.descent(variant.schedule, 0.0);
    let mut runner = request.start(variants.iter().map(|variant| descent(variant).work(&variant.oracle(samples))))?;

    let row = |row: usize| rows.row(row % rows.count).iter().map(|&value| f64::from(value));
    let fill = |number, values: &mut [f64]| values.iter_mut().zip(row(number)).for_each(|(to, value)| *to = value);
    let hindsight = least_squares(rows.count, rows.width - 1, fill);
    let errors_of = |weights: &[f64]| -> Vec<f64> {
        let weights = [weights, &[-1.0]].concat();
        (0..steps as usize).map(|step| spread * dot(row(step), &weights)).collect()
    };
    let hindsight_errors = errors_of(&hindsight);
    let guess_errors = errors_of(&vec![0.0; hindsight.len()]);

    if steps > rows.count as u64 {
        runner.note(&format!(
            "after step {} the rows repeat, so later errors are on rows that were learnt",
            thousands(rows.count)
        ));
    }
    runner.findings.fact("target", &table.target.name, "");
    runner.findings.fact("rows", rows.count, "in the order of the file");
    runner.findings.fact("inputs", rows.width - 2, "encoded as for training, besides a constant");
    let mut checkpoints = Table::new(
        "checkpoints",
        "The errors of the steps from one k to the next, each made before that step's update, in the target's units.\n\
         Beside them the RMSE there of least squares on all rows, and of the target's mean.",
    );
    let mut weights = Table::new("weights", "The weights at the end, in the units of the table.");
    for name in table.inputs.iter().map(|input| input.0.as_str()).chain(["(constant)"]) {
        weights.push(json!({ "input": name }));
    }
    let mut add_weights = |name: &str, scaled: &[f64]| {
        for (row, weight) in weights.rows.iter_mut().zip(table.unscaled(scaled)) {
            row.insert(name.into(), json!(weight));
        }
    };
    let target = printable(&table.target.name);
    let windows = log_marks(steps, 6);
    let x = steps_axis(Scale::Log);
    let y = Scale::Log.axis(format!("RMSE of {target}"));
    let mut errors_figure = Figure::new("errors", title(loss, "the error before each update"), x, y);
    let x = steps_axis(Scale::Linear);
    let y = Scale::Linear.axis(format!("prediction − {target}"));
    let mut run_figure = Figure::new("run", title(loss, "the errors along the table"), x, y);
    let rmse = |errors: &[f64], steps: Range<usize>| root_mean_square(errors[steps].iter().copied());
    let curve = |errors: &[f64]| between(&windows).map(|steps| [steps.end as f64, rmse(errors, steps)]).collect();

    for (colour, variant @ Variant { name, .. }) in variants.iter().enumerate() {
        let outcome = runner.descend(name, &variant.oracle(samples), &descent(variant), [], [])?;
        let errors: Vec<f64> = outcome.means.into_iter().map(|error| spread * error).collect();
        for steps in between(&trial.checkpoints) {
            checkpoints.push(json!({
                "rule": name,
                "k": steps.end,
                "mae": errors[steps.clone()].iter().map(|error| error.abs()).sum::<f64>() / steps.len() as f64,
                "rmse": rmse(&errors, steps.clone()),
                "least_squares": rmse(&hindsight_errors, steps.clone()),
                "constant": rmse(&guess_errors, steps),
            }));
        }
        add_weights(name, &outcome.first_point);
        errors_figure.add(Style::Line, colour, name, curve(&errors));
        run_figure.add(Style::Thin, colour, name, Path::of_steps(&even_marks(steps, 600), errors.into_iter()));
    }
    add_weights("least_squares", &hindsight);
    errors_figure.add(Style::Dashed, Series::NEUTRAL, "least squares on all rows", curve(&hindsight_errors));
    errors_figure.add(Style::Thin, Series::NEUTRAL, "the target's mean", curve(&guess_errors));
    Ok(runner.findings.with([checkpoints, weights], [errors_figure, run_figure]))
}

/// The steps from each mark to the next, counted from 0.
fn between(marks: &[u64]) -> impl Iterator<Item = Range<usize>> {
    std::iter::once(&0).chain(marks).zip(marks).map(|(&before, &mark)| before as usize..mark as usize)
}

/// A table as the trainer would encode it.
struct Encoded {
    /// Each row's inputs, a constant 1 and its target.
    rows: Rows,
    /// Each input's name and scale.
    inputs: Vec<(String, encode::Scale)>,
    target: Amount,
}

impl Encoded {
    fn new(source: &dyn DataSet, choices: &Choices, observer: &mut dyn Observer) -> Result<Self> {
        let choices =
            &Choices { task: choices.task.or(Some(Task::Regression)), form: Some(Form::Table), ..choices.clone() };
        let mut inference = SchemaInference::new(source.training(&choices.hints())?, choices, observer)?;
        inference.trainable()?;
        let path = inference.schema.source.clone();
        let rows = inference.schema.rows;
        if rows > MAX_STEPS {
            let problem = format!("has {}, and the limit is {}", count(rows, "row"), thousands(MAX_STEPS));
            return Err(Error::file(&path, problem, "Use its first rows."));
        }
        let (encoder, inputs, answers) = Encoder::fit(
            &mut inference,
            &(0..rows as u32).collect::<Vec<_>>(),
            choices,
            encode::ManyCategories::OneHot,
            Activation::Identity,
            observer,
        )?;
        // A filter is linear, and its weights are reported in the table's units.
        let inputs = if encoder.has_wild_values() {
            encoder.unclipped().encode_again(&inference.table, choices)?
        } else {
            inputs
        };
        let amounts = if let Outputs::Numbers(amounts) = &encoder.outputs { &amounts[..] } else { &[] };
        require!(amounts.len() == 1, "a filter predicts one number, so give one --target and no --task");
        if inputs.width > MAX_SIDE {
            let problem = format!("gives {}, and the limit is {}", count(inputs.width, "input"), thousands(MAX_SIDE));
            return Err(Error::file(&path, problem, "Lower --max-categories, or --ignore some columns."));
        }
        let mut values = crate::memory::matrix::<f32>(&path, rows, inputs.width + 2)?;
        for (row, values) in values.chunks_mut(inputs.width + 2).enumerate() {
            let (cells, rest) = values.split_at_mut(inputs.width);
            let mut target = [0.0];
            inputs.read(row as u32, 0, cells);
            answers.read(row, 0.0, &mut target);
            rest.copy_from_slice(&[1.0, target[0] as f32]);
        }
        Ok(Self {
            rows: Rows::new(inputs.width + 2, values),
            inputs: encoder.describe_inputs(),
            target: amounts[0].clone(),
        })
    }

    /// The weights that give the same predictions from the table's own numbers. The constant's is last.
    fn unscaled(&self, scaled: &[f64]) -> Vec<f64> {
        let encode::Scale { centre, spread } = self.target.scale;
        let mut weights: Vec<f64> =
            scaled.iter().zip(&self.inputs).map(|(weight, input)| weight * spread / input.1.spread).collect();
        let shift = dot(self.inputs.iter().map(|input| input.1.centre), &weights);
        weights.push(centre + spread * scaled[self.inputs.len()] - shift);
        weights
    }
}
