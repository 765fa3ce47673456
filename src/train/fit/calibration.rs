//! Temperature scaling: the one factor on a classifier's logits that makes its probabilities truest.
//!
//! A network grows too sure of itself well before it stops getting better at telling classes apart. With the best
//! factor its loss shows the second alone, so training stops later, and the probabilities can be taken at their word.

use rayon::prelude::*;

use crate::network::{Activation, Loss};
use crate::train::config::Settings;

/// About how many logits it is fitted to.
const MOST_LOGITS: usize = 1 << 17;
const FACTORS: [f64; 2] = [0.2, 5.0];
const MOST_ROUNDS: usize = 12;

/// Whether a factor on the output layer's weights is one on the logits of a softmax.
pub fn applies(settings: &Settings) -> bool {
    settings.setup.loss == Loss::CrossEntropy
        && settings.setup.network.output_layer().activation == Activation::Identity
}

/// Multiplies each member's output layer.
pub fn apply(factor: f64, settings: &Settings, members: &mut [Vec<f32>]) {
    let last = settings.setup.network.output_layer().range();
    members.iter_mut().flat_map(|own| &mut own[last.clone()]).for_each(|weight| *weight *= factor as f32);
}

/// The further factor for members whose loss together is this `share` of their own. The mean of their probabilities is
/// less sure than they are, and more often right.
pub fn of_ensemble(share: f64) -> f64 {
    if share < 1.0 { (1.0 + 2.0 * (1.0 - share)).min(1.25) } else { 1.0 }
}

/// Each of the `rows` is some logits, the right class and a weight. The search begins at `start`.
pub fn fit(rows: &[(&[f32], usize, f64)], start: f64) -> f64 {
    let Some((first, ..)) = rows.first() else { return start };
    let sample: Vec<_> =
        rows.iter().step_by((rows.len() * first.len()).div_ceil(MOST_LOGITS).min(rows.len().div_ceil(500))).collect();
    // As if one more row had been a mistake. Otherwise a part without any would ask for certainty.
    let doubt = (sample.len() as f64 + 1.0).recip();
    let mut factor = start;
    for _ in 0..MOST_ROUNDS {
        let derivatives = |&&(logits, class, weight): &&(&[f32], usize, f64)| {
            let peak = logits.iter().copied().fold(f32::MIN, f32::max);
            let mut sums = [0.0; 4];
            for logit in logits.iter().map(|logit| logit - peak) {
                let mass = f64::from((factor as f32 * logit).exp());
                let logit = f64::from(logit);
                sums = [sums[0] + mass, sums[1] + mass * logit, sums[2] + mass * logit * logit, sums[3] + logit];
            }
            let aim = (1.0 - doubt) * f64::from(logits[class] - peak) + doubt * sums[3] / logits.len() as f64;
            let mean = sums[1] / sums[0];
            [weight * (mean - aim), weight * (sums[2] / sums[0] - mean * mean)]
        };
        let each: Vec<[f64; 2]> = sample.par_iter().with_min_len(512).map(derivatives).collect();
        let [derivative, curvature] = [0, 1].map(|order| each.iter().map(|row| row[order]).sum::<f64>());
        // Newton's step, held back where the loss is too flat to be trusted.
        let next = (factor - derivative / curvature).clamp(factor / 1.5, factor * 1.5).clamp(FACTORS[0], FACTORS[1]);
        if next.is_nan() {
            break;
        }
        if (std::mem::replace(&mut factor, next) / next - 1.0).abs() < 0.01 {
            break;
        }
    }
    factor
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factor_brings_the_probability_to_the_share_that_is_right() {
        for (margin, start) in [(4.0, 1.0), (0.5, 1.0), (1.0, 5.0)] {
            let logits = [margin, 0.0];
            let rows: Vec<_> = (0..1000).map(|row| (&logits[..], usize::from(row % 4 == 0), 1.0)).collect();
            let odds = (fit(&rows, start) * f64::from(margin)).exp();
            assert!((odds - 3.0).abs() < 0.02, "{odds}");
        }
    }
}
