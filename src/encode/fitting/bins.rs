//! Finds the edges of bins, and adds their inputs to many rows.

use std::path::Path;

use rayon::prelude::*;

use super::feature::MIN_FREQUENCY;
use crate::encode::cells::sample;
use crate::encode::{Bins, Knots};
use crate::rows::{Inputs, Values};
use crate::{Result, memory};

/// How many rows show where a number's values lie.
const SAMPLE_ROWS: usize = 1 << 15;
/// The rows that a thread takes at a time.
const SHARE_ROWS: usize = 64;

impl Bins {
    /// Cuts each of the inputs that are `numbers` into about `count` bins, from these rows alone.
    pub(crate) fn fit(numbers: &[usize], count: usize, inputs: &Inputs, rows: &[u32], rounds: bool) -> Self {
        let fit = |&input: &usize| {
            let mut values: Vec<f32> =
                sample(rows, SAMPLE_ROWS).map(|&row| inputs.read_down([row], input)[0]).collect();
            values.sort_unstable_by(f32::total_cmp);
            let mut edges = quantiles(&values, count);
            // Where one value fills most rows, the plain quantiles would all fall on it.
            let mut distinct = values.clone();
            distinct.dedup();
            edges.extend(quantiles(&distinct, count.div_ceil(2)));
            if rounds {
                edges.iter_mut().for_each(|edge| *edge = rounded(*edge, &values, values.len() / count / 8));
            }
            edges.sort_unstable_by(f32::total_cmp);
            edges.dedup();
            (edges.len() > 2).then_some(Knots { input, edges })
        };
        Self(numbers.par_iter().filter(|_| count > 0).filter_map(fit).collect())
    }

    /// Some rows of `inputs`, which were made from `source`, each followed by its positions.
    pub(crate) fn append(&self, source: &Path, inputs: &Inputs, rows: &[u32]) -> Result<Inputs> {
        let width = inputs.width + self.width();
        let mut room = memory::matrix(source, rows.len(), width)?;
        room.par_chunks_mut(SHARE_ROWS * width).zip(rows.par_chunks(SHARE_ROWS)).for_each(|(cells, rows)| {
            inputs.gather(rows, cells);
            self.fill(cells, inputs.width);
        });
        Ok(Inputs { width, values: Values::Floats(room) })
    }
}

/// An edge on a grid about as wide as the `rows` sorted values around it, unless enough rows share its value.
fn rounded(edge: f32, sorted: &[f32], rows: usize) -> f32 {
    let first = sorted.partition_point(|&value| value < edge);
    let end = sorted.partition_point(|&value| value <= edge);
    let reach = rows.max(MIN_FREQUENCY) / 2;
    let width = sorted[(end - 1 + reach).min(sorted.len() - 1)] - sorted[first.saturating_sub(reach)];
    let grid = width.log2().floor().exp2();
    if end - first >= MIN_FREQUENCY || !grid.is_normal() { edge } else { (edge / grid).round() * grid + 0.0 }
}

/// The ends of `count` equal shares of some sorted values.
fn quantiles(sorted: &[f32], count: usize) -> Vec<f32> {
    let count = count.min(sorted.len());
    (0..=count).map(|share| sorted[(share * (sorted.len() - 1) + count / 2) / count]).collect()
}
