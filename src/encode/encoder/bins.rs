//! Piecewise-linear bins: further inputs that each follow one stretch of a number's range.
//!
//! A network learns a sharp bend in a number slowly, and the weight of a ramp at once.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::encode::cells::sample;
use crate::rows::{Inputs, Values};
use crate::{Result, memory};

/// How many rows show where a number's values lie.
const SAMPLE_ROWS: usize = 1 << 15;

/// How far a ramp rises, about zero. Many ramps of a greater rise would drown the other inputs. Model files rely on it.
const RISE: f32 = 0.5;

/// The ramps of one input. Each rises in a line from one edge to the next, and is level outside them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ramps {
    pub input: usize,
    /// They rise, and are scaled as the input is.
    pub edges: Vec<f32>,
}

/// The ramps of all the inputs that have any. They follow the other inputs, in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bins(pub Vec<Ramps>);

impl Bins {
    /// Cuts each of the inputs that are `numbers` into about `count` bins, from these rows alone.
    pub(super) fn fit(numbers: &[usize], count: usize, inputs: &Inputs, rows: &[u32]) -> Self {
        let fit = |&input: &usize| {
            let mut values: Vec<f32> =
                sample(rows, SAMPLE_ROWS).map(|&row| inputs.read_down([row], input)[0]).collect();
            values.sort_unstable_by(f32::total_cmp);
            let mut edges = quantiles(&values, count);
            // Where one value fills most rows, the plain quantiles would all fall on it.
            values.dedup();
            edges.extend(quantiles(&values, count.div_ceil(2)));
            edges.sort_unstable_by(f32::total_cmp);
            edges.dedup();
            (edges.len() > 2).then_some(Ramps { input, edges })
        };
        Self(numbers.par_iter().filter(|_| count > 0).filter_map(fit).collect())
    }

    /// How many inputs they add.
    pub fn width(&self) -> usize {
        self.0.iter().map(|ramps| ramps.edges.len().saturating_sub(1)).sum()
    }

    /// Some rows of `inputs`, which were made from `source`, each followed by its ramps.
    pub(crate) fn append(&self, source: &Path, inputs: &Inputs, rows: &[u32]) -> Result<Inputs> {
        let width = inputs.width + self.width();
        let mut room = memory::matrix(source, rows.len(), width)?;
        room.par_chunks_mut(width).zip(rows).with_min_len(64).for_each(|(cells, &row)| {
            let (plain, mut rest) = cells.split_at_mut(inputs.width);
            inputs.read(row, 0, plain);
            for Ramps { input, edges } in &self.0 {
                let own = rest.split_off_mut(..edges.len() - 1).unwrap_or_default();
                for ((ramp, low), high) in own.iter_mut().zip(edges).zip(&edges[1..]) {
                    *ramp = RISE * (((plain[*input] - low) / (high - low)).clamp(0.0, 1.0) - 0.5);
                }
            }
        });
        Ok(Inputs { width, values: Values::Floats(room) })
    }

    /// Whether those of a file can follow so many other inputs.
    pub(super) fn are_sound(&self, plain_width: usize) -> bool {
        let is_sound = |Ramps { input, edges }: &Ramps| {
            *input < plain_width && edges.len() >= 2 && edges.is_sorted_by(|low, high| low < high)
        };
        self.0.iter().all(is_sound)
    }
}

/// The ends of `count` equal shares of some sorted values.
fn quantiles(sorted: &[f32], count: usize) -> Vec<f32> {
    let count = count.min(sorted.len());
    (0..=count).map(|share| sorted[(share * (sorted.len() - 1) + count / 2) / count]).collect()
}
