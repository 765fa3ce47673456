//! The training loss of several linear models at once, and its gradient, in one pass over the rows.
//!
//! Weights have a row for each input and then one for the bias. Along a row lie the outputs of each member in turn,
//! padded with zeros to whole lines. Shapes alone fix the order of every sum.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use rayon::prelude::*;

use super::rows::SparseRows;
use crate::engine::cpu::line::{LANES, Line, transposed, vectorized};
use crate::network::{Loss, Real};
use crate::train::data::Prepared;

/// The most parts that the rows are cut into, each with a gradient of its own.
const MOST_SHARES: usize = 16;

pub struct Objective<'a> {
    rows: &'a SparseRows,
    loss: Loss,
    members: usize,
    outputs: usize,
    /// For each block of rows, with a row in each lane: the target of each output, and the rows' weights for each member.
    targets: Vec<Line>,
    row_weights: Vec<Line>,
}

impl<'a> Objective<'a> {
    /// Each member has the rows of its pool, whose weights add up to 1.
    pub fn new(data: &Prepared, rows: &'a SparseRows, loss: Loss) -> Self {
        let members = data.pools.rows.len();
        let outputs = data.encoder.outputs.width();
        let blocks = rows.numbers.len().div_ceil(LANES);
        let mut targets = Line::zeros(blocks * outputs);
        let mut own = vec![0.0; outputs];
        for (place, &row) in rows.numbers.iter().enumerate() {
            data.answers.read(row as usize, 0.0, &mut own);
            for (line, &target) in targets[place / LANES * outputs..].iter_mut().zip(&own) {
                line.0[place % LANES] = target as f32;
            }
        }
        let mut row_weights = Line::zeros(blocks * members);
        for (member, pool) in data.pools.rows.iter().enumerate() {
            let weight =
                |row: &u32| if pool.binary_search(row).is_ok() { data.weight(&data.answers, *row) } else { 0.0 };
            let weights: Vec<f64> = rows.numbers.iter().map(weight).collect();
            let total: f64 = weights.iter().sum();
            for (place, weight) in weights.iter().enumerate() {
                row_weights[place / LANES * members + member].0[place % LANES] = (weight / total) as f32;
            }
        }
        Self { rows, loss, members, outputs, targets, row_weights }
    }

    /// The length of a row of weights.
    pub fn lanes(&self) -> usize {
        (self.members * self.outputs).next_multiple_of(LANES)
    }

    /// The sum of the members' mean losses, and its gradient.
    pub fn evaluate(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let lines: Vec<Line> =
            weights.as_chunks().0.iter().map(|line| Line(line.map(|weight| weight as f32))).collect();
        let blocks = self.rows.numbers.len().div_ceil(LANES);
        let shares = (self.rows.values() / (8 * self.rows.width)).min(blocks / 32).clamp(1, MOST_SHARES);
        let share = |share: usize| {
            let own = share * blocks / shares..(share + 1) * blocks / shares;
            let mut gradient = Line::zeros(lines.len());
            (vectorized!(Level::new(), simd => self.accumulate(simd, own.clone(), &lines, &mut gradient)), gradient)
        };
        let mut loss = 0.0;
        let mut gradient = vec![0.0; weights.len()];
        for (own_loss, own) in (0..shares).into_par_iter().map(share).collect::<Vec<_>>() {
            loss += own_loss;
            gradient
                .iter_mut()
                .zip(bytemuck::cast_slice::<_, f32>(&own))
                .for_each(|(sum, &term)| *sum += f64::from(term));
        }
        (loss, gradient)
    }

    /// Adds the gradient of some blocks, and returns their loss.
    #[inline(always)]
    fn accumulate<S: Simd>(&self, simd: S, blocks: Range<usize>, weights: &[Line], gradient: &mut [Line]) -> f64 {
        let pitch = self.lanes() / LANES;
        let zero = f32x16::splat(simd, 0.0);
        let mut total = 0.0;
        // A block's logits, which become their gradients: row by row, and with a row in each lane.
        let mut by_row = Line::zeros(LANES * pitch);
        let mut by_output = Line::zeros(LANES * pitch);
        for block in blocks {
            let places = block * LANES..self.rows.numbers.len().min((block + 1) * LANES);
            for (place, logits) in places.clone().zip(by_row.chunks_mut(pitch)) {
                for (line, logits) in logits.iter_mut().enumerate() {
                    // Two sums hide the latency of one.
                    let mut sums = [zero; 2];
                    let (pairs, rest) = self.rows.row(place).as_chunks::<2>();
                    for pair in pairs {
                        for (sum, &(input, value)) in sums.iter_mut().zip(pair) {
                            *sum = weights[input as usize * pitch + line]
                                .load(simd)
                                .times_plus(f32x16::splat(simd, value), *sum);
                        }
                    }
                    for &(input, value) in rest {
                        sums[0] = weights[input as usize * pitch + line]
                            .load(simd)
                            .times_plus(f32x16::splat(simd, value), sums[0]);
                    }
                    logits.store(sums[0] + sums[1]);
                }
            }
            for line in 0..pitch {
                for (to, own) in
                    by_output[line * LANES..].iter_mut().zip(transposed(simd, &by_row[line..], pitch, places.len()))
                {
                    to.store(own);
                }
            }
            let mut losses = zero;
            for (member, logits) in by_output.chunks_mut(self.outputs).take(self.members).enumerate() {
                let weight = self.row_weights[block * self.members + member].load(simd);
                let log_mass = self.loss.log_mass(
                    logits[0].load(simd),
                    logits.iter().map(
                        #[inline(always)]
                        |line| line.load(simd),
                    ),
                );
                for (logit, target) in logits.iter_mut().zip(&self.targets[block * self.outputs..]) {
                    let (loss, derivative) = self.loss.with_gradient(logit.load(simd), target.load(simd), log_mass);
                    losses = loss.times_plus(weight, losses);
                    logit.store(derivative * weight);
                }
            }
            let mut each = Line::default();
            each.store(losses);
            total += each.0.into_iter().map(f64::from).sum::<f64>();
            for line in 0..pitch {
                for (place, own) in places.clone().zip(transposed(simd, &by_output[line * LANES..], 1, LANES)) {
                    for &(input, value) in self.rows.row(place) {
                        let sum = &mut gradient[input as usize * pitch + line];
                        sum.store(own.times_plus(f32x16::splat(simd, value), sum.load(simd)));
                    }
                }
            }
        }
        total
    }
}
