//! The plots of a page. None holds a user's text.

use crate::encode::Amount;
use crate::model::{Check, Evaluation, History};
use crate::plot::{Figure, Path, Scale, Series, Style};

/// The most rows that a plot has a dot for, and how many groups of rows show a calibration.
const SPECKS: usize = 1000;
const GROUPS: usize = 10;
const FEWEST_IN_GROUP: usize = 10;

pub fn learning(History { kept_step, checks }: &History) -> Figure {
    let losses = || checks.iter().flat_map(|check| [check.training, check.validation]).flatten();
    let is_steep = losses().fold(0.0, f64::max) > 20.0 * losses().fold(f64::INFINITY, f64::min);
    let scale = if is_steep { Scale::Log } else { Scale::Linear };
    let mut figure = Figure::new("learning", "", Scale::Linear.axis("epoch"), scale.axis("loss"));
    let path = |loss: &dyn Fn(&Check) -> Option<f64>| -> Path {
        checks.iter().filter_map(|check| Some([check.epoch, loss(check)?])).collect()
    };
    figure.add(Style::Joined, 0, "training", path(&|check| check.training));
    if checks.iter().any(|check| check.validation.is_some()) {
        figure.add(Style::Joined, 1, "validation", path(&|check| check.validation));
        figure.add(
            Style::Crosses,
            Series::NEUTRAL,
            "kept",
            path(&|check| check.validation.filter(|_| check.step == *kept_step)),
        );
    }
    figure
}

/// Of the probability of class number `class`, or else of each row's answer.
pub fn calibration(evaluation: &Evaluation, class: Option<usize>) -> Figure {
    let pair = |(row, answer): (usize, &Option<u32>)| {
        let class = class.unwrap_or_else(|| evaluation.predictions.class(row));
        [
            evaluation.predictions.probabilities(row).nth(class).unwrap_or_default(),
            f64::from(*answer == Some(class as u32)),
        ]
    };
    let mut figure = Figure::new(
        "calibration",
        "",
        Scale::Linear.axis("the model's probability"),
        Scale::Linear.axis("how often it came true"),
    );
    figure.add(Style::Dashed, Series::NEUTRAL, "ideal", Path(vec![[0.0; 2], [1.0; 2]]));
    // Most probabilities of a good model are near 0 or 1, so groups of equal size would hide all the others.
    let mut groups = vec![Vec::new(); GROUPS];
    for pair in evaluation.answers.classes().iter().enumerate().map(pair) {
        groups[((pair[0] * GROUPS as f64) as usize).min(GROUPS - 1)].push(pair);
    }
    let mut merged: Vec<Vec<[f64; 2]>> = Vec::new();
    for group in groups.into_iter().filter(|group| !group.is_empty()) {
        match merged.last_mut().filter(|last| last.len() < FEWEST_IN_GROUP) {
            Some(last) => last.extend(group),
            None => merged.push(group),
        }
    }
    figure.add(Style::Joined, 0, "groups of rows", merged.iter().map(|group| mean(group)).collect());
    figure
}

/// The residuals of one target, and its calibration. `values` are its scaled answers.
pub fn regression(evaluation: &Evaluation, output: usize, values: &[f64], amount: &Amount) -> [Figure; 2] {
    let pair = |(row, &value): (usize, &f64)| {
        [evaluation.predictions.row(row)[output], value].map(|own| amount.scale.undo(own))
    };
    let mut pairs: Vec<[f64; 2]> = values.iter().enumerate().map(pair).collect();
    pairs.sort_by(|one, other| one[0].total_cmp(&other[0]));
    let ends = [pairs[0][0], pairs[pairs.len() - 1][0]];
    let specks = Path(pairs.iter().copied().step_by(pairs.len().div_ceil(SPECKS)).collect());
    let means: Path = pairs.chunks(pairs.len().div_ceil(GROUPS)).map(mean).collect();
    [("actual \u{2212} predicted", 1.0), ("actual", 0.0)].map(|(label, tilt)| {
        let tilted = |path: &Path| path.0.iter().map(|&[x, y]| [x, y - tilt * x]).collect();
        let mut figure = Figure::new("regression", "", Scale::Linear.axis("predicted"), Scale::Linear.axis(label));
        figure.add(Style::Specks, 0, "rows", tilted(&specks));
        figure.add(Style::Dashed, Series::NEUTRAL, "ideal", tilted(&Path(ends.map(|end| [end; 2]).into())));
        figure.add(Style::Joined, 1, "means of tenths", tilted(&means));
        figure
    })
}

fn mean(pairs: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|axis| pairs.iter().map(|pair| pair[axis]).sum::<f64>() / pairs.len() as f64)
}
