//! Signs in the data that a score will be better than the model is.

use std::ops::Range;

use foldhash::HashSet;
use rayon::prelude::*;

use crate::encode::{Answers, Encoder, Feature, Kind, Outputs, Part, Schema, Table};
use crate::network::noise;
use crate::option::{IGNORE, TIME_ORDER};
use crate::rows::Inputs;
use crate::wording::{count, listed, quoted, thousands};

/// How many rows show whether a column gives the target away, and the fewest that can.
const SAMPLE_ROWS: usize = 2000;
const FEWEST_PAIRS: usize = 30;
/// It does if rows that are alike in it differ in the target by less than this share of what any two rows do.
const CLASS_SHARE: f64 = 0.05;
const NUMBER_SHARE: f64 = 0.01;
const MOST_WARNINGS: usize = 5;

/// A warning of each column that tells the target by itself.
pub fn giveaways(encoder: &Encoder, table: &Table, inputs: &Inputs, answers: &Answers) -> Vec<String> {
    let features: Vec<_> = encoder.features().collect();
    if features.len() < 2 {
        return Vec::new();
    }
    let rows = sample(inputs, answers, &encoder.outputs);
    let answers = answers.of_rows(&rows);
    let warn = |(feature, own): &(&Feature, Range<usize>)| {
        let mut cells = vec![0.0; own.len()];
        let value = |(place, &row): (usize, &u32)| {
            inputs.read(row, own.start, &mut cells);
            (feature.decode(&cells), place)
        };
        let mut values: Vec<(f32, usize)> = rows.iter().enumerate().map(value).collect();
        values.sort_by(|one, other| one.0.total_cmp(&other.0));
        let alike = values.windows(2).filter(|pair| feature.reading.kind != Kind::Category || pair[0].0 == pair[1].0);
        tells(&answers, &alike.map(|pair| [pair[0].1, pair[1].1]).collect::<Vec<_>>()).then(|| {
            format!(
                "column {} alone all but gives the target away. If it is not known before the target is, pass {}.",
                quoted(&table.columns[feature.column].name),
                IGNORE.with(table.argument(feature.column))
            )
        })
    };
    features.par_iter().filter_map(warn).collect::<Vec<_>>().into_iter().take(MOST_WARNINGS).collect()
}

/// Different rows in a random order, as many of each class as it has up to an equal share.
fn sample(inputs: &Inputs, answers: &Answers, outputs: &Outputs) -> Vec<u32> {
    let all = [inputs.rows()];
    let sizes = if let Outputs::Classes { rows, .. } = outputs { &rows[..] } else { &all[..] };
    let share = (SAMPLE_ROWS / sizes.len()).max(4);
    let mut counts = vec![0_usize; sizes.len()];
    let mut seen = HashSet::default();
    let is_taken = |&row: &u32| {
        let class = answers.classes().get(row as usize).copied().flatten().unwrap_or(0) as usize;
        counts[class] += 1;
        // A copy of a row would vouch for every column.
        counts[class] % sizes[class].div_ceil(share).max(1) == 0 && seen.insert(inputs.bytes_of(row))
    };
    let mut rows: Vec<u32> = (0..inputs.rows() as u32).filter(is_taken).collect();
    // And a sorted file for every tie.
    rows.sort_by_key(|&row| noise::bits(0, row));
    rows
}

/// Whether these pairs of rows are far closer in a target than neighbours in the random order of `answers` are.
fn tells(answers: &Answers, pairs: &[[usize; 2]]) -> bool {
    // The sum of a distance over the pairs, and what it would be by chance.
    let sums = |distance: &dyn Fn(usize, usize) -> f64| {
        let usual = (1..answers.rows()).map(|row| distance(row - 1, row)).sum::<f64>() / (answers.rows() - 1) as f64;
        (pairs.iter().map(|&[one, other]| distance(one, other)).sum::<f64>(), usual * pairs.len() as f64)
    };
    if pairs.len() < FEWEST_PAIRS.max(answers.rows() / 2) {
        return false;
    }
    match answers {
        Answers::Classes(classes) => {
            // Even a perfect column must pass from each class to the next.
            let borders = (classes.iter().collect::<HashSet<_>>().len() - 1) as f64;
            let (own, usual) = sums(&|one, other| f64::from(classes[one] != classes[other]));
            usual >= 5.0 + 3.0 * borders && own - borders <= CLASS_SHARE * usual
        }
        Answers::Numbers(targets) => targets.iter().any(|values| {
            let (own, usual) = sums(&|one, other| (values[one] - values[other]).powi(2));
            own < NUMBER_SHARE * usual
        }),
    }
}

/// A warning of the rows of a part that have the inputs of a training row, going by their fingerprints.
pub fn repeats(part: Part, held: &[u64], training: &[u64]) -> Option<String> {
    let own: HashSet<&u64> = held.iter().collect();
    let met: HashSet<&u64> = training.iter().filter(|print| own.contains(print)).collect();
    let repeats = held.iter().filter(|print| met.contains(print)).count();
    (repeats > 0).then(|| {
        format!(
            "{} of {} {} the inputs of a training row, so the {part} score may be better than on new rows.",
            thousands(repeats),
            count(held.len(), &format!("{part} row")),
            if repeats == 1 { "repeats" } else { "repeat" },
        )
    })
}

/// A warning of the classes of a finished model that its new rows lack.
pub fn absent_classes(schema: &Schema) -> Option<String> {
    let absent: Vec<_> =
        schema.classes()?.iter().filter(|class| class.rows == 0).map(|class| quoted(&class.name)).collect();
    let advice = "Add some rows of each class, unless that is meant.";
    (!absent.is_empty()).then(|| {
        format!(
            "no new row is {}, which training on them makes the model forget. {advice}",
            listed(absent.into_iter(), 5)
        )
    })
}

pub fn no_forecast(column: String) -> String {
    format!(
        "the rows are in order of a date, and validation draws from all times, so its score is not a forecast's. \
         Pass {} to validate on the latest rows.",
        TIME_ORDER.with(&column)
    )
}
