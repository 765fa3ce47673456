//! The exact answers that the runs are compared with, in f64.

use std::f64::consts::{SQRT_2, TAU};

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::descent::spans;
use crate::plot::Path;

/// The widest matrix whose eigenvalues are found within a few seconds.
pub const MAX_SIDE: usize = 1024;
/// The values that one product of a least-squares fit takes in, and how many of those are taken side by side.
const BLOCK_VALUES: usize = 1 << 18;
const BLOCKS_AT_ONCE: usize = 16;

/// The pseudo-inverse of a product `A A'`.
pub fn pseudo_inverse(gram: DMatrix<f64>) -> DMatrix<f64> {
    let mut eigen = gram.symmetric_eigen();
    let rounding = 1e-14 * eigen.eigenvalues.max();
    eigen.eigenvalues.apply(|value| *value = if *value > rounding { value.recip() } else { 0.0 });
    eigen.recompose()
}

/// The `width` weights of least norm among those that fit best. `fill` writes a row's inputs and then its target.
pub fn least_squares(rows: usize, width: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Vec<f64> {
    let product = |rows: &std::ops::Range<usize>| {
        let mut block = DMatrix::zeros(width + 1, rows.len());
        block.as_mut_slice().chunks_mut(width + 1).zip(rows.clone()).for_each(|(values, row)| fill(row, values));
        &block * block.transpose()
    };
    let blocks = spans(rows, BLOCK_VALUES / (width + 1)).collect::<Vec<_>>();
    let mut sums = DMatrix::zeros(width + 1, width + 1);
    for blocks in blocks.chunks(BLOCKS_AT_ONCE) {
        blocks.par_iter().map(product).collect::<Vec<_>>().into_iter().for_each(|product| sums += product);
    }
    (pseudo_inverse(sums.view((0, 0), (width, width)).into()) * sums.column(width).rows(0, width)).data.into()
}

/// The best sum of `width` functions to follow a curve. `basis` gives the value at x of the one with a number.
pub fn fit_curve(Path(curve): &Path, width: usize, basis: impl Fn(f64, usize) -> f64 + Sync) -> Path {
    let fill = |row: usize, values: &mut [f64]| {
        values
            .iter_mut()
            .enumerate()
            .for_each(|(i, value)| *value = if i < width { basis(curve[row][0], i) } else { curve[row][1] });
    };
    let weights = least_squares(curve.len(), width, fill);
    curve.iter().map(|&[x, _]| [x, dot((0..width).map(|i| basis(x, i)), &weights)]).collect()
}

/// The RMS distance between two curves at the same x.
pub fn distance(one: &Path, other: &Path) -> f64 {
    root_mean_square(one.0.iter().zip(&other.0).map(|(one, other)| one[1] - other[1]))
}

pub fn dot(one: impl IntoIterator<Item = f64>, other: &[f64]) -> f64 {
    one.into_iter().zip(other).map(|(one, other)| one * other).sum()
}

pub fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

/// The density of N(0, variance).
pub fn normal_density(x: f64, variance: f64) -> f64 {
    (-x * x / (2.0 * variance)).exp() / (TAU * variance).sqrt()
}

/// The probability that N(0, variance) is further than `reach` from zero.
pub fn normal_beyond(reach: f64, variance: f64) -> f64 {
    libm::erfc(reach / (2.0 * variance).sqrt())
}

/// The mean size of N(0, variance).
pub fn normal_mean_size(variance: f64) -> f64 {
    (4.0 * variance / TAU).sqrt()
}

/// The number that N(0, 1) stays below with the probability `share`. From zero, Newton's method never overshoots it.
pub fn normal_quantile(share: f64) -> f64 {
    (0..40).fold(0.0, |x, _| x - (libm::erfc(-x / SQRT_2) / 2.0 - share) / normal_density(x, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_inputs_share_their_weight() {
        let weights = least_squares(200_000, 3, |row, values| {
            let x = (row % 7) as f64;
            values.copy_from_slice(&[x, x, 1.0, 4.0 * x - 3.0]);
        });
        assert!(weights.iter().zip([2.0, 2.0, -3.0]).all(|(got, want)| (got - want).abs() < 1e-9), "{weights:?}");
    }

    #[test]
    fn quantiles_match_the_tables() {
        for (share, want) in [(0.5, 0.0), (0.975, 1.959_963_985), (1e-6, -4.753_424_309)] {
            assert!((normal_quantile(share) - want).abs() < 1e-8, "{share}");
        }
    }
}
