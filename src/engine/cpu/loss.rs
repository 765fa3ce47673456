//! The loss of a slab's rows, sixteen at a time with one in each lane, since most networks have few outputs.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};

use super::linalg::line::{LANES, Line, transposed, vectorized};
use super::linalg::panels::{PANEL_LINES, Shape};
use super::slab::Slab;
use super::threads::team::Team;
use crate::engine::{Setup, WeightedSample};
use crate::network::{Real, class_targets};
use crate::rows::Targets;

/// An output's loss takes as long as this many products.
const OUTPUT_WORK: usize = 48;

/// For each group of sixteen rows, a line with each output's gradient, and then a line of weighted losses.
pub struct LossGradients {
    lines: Vec<Line>,
    group_lines: usize,
}

impl LossGradients {
    pub fn new(outputs: usize, capacity: usize) -> Self {
        let group_lines = outputs.next_multiple_of(LANES) + 1;
        Self { lines: Line::zeros(capacity.div_ceil(LANES) * group_lines), group_lines }
    }

    /// Returns the weighted loss of the slab's logits, and turns the output layer's derivatives into its deltas.
    pub fn evaluate(
        &mut self,
        team: &mut Team<'_>,
        setup: &Setup,
        targets: &Targets,
        samples: &[WeightedSample],
        slab: &mut Slab,
    ) -> f64 {
        let level = slab.level;
        let shape = slab.shape(setup.network.outputs());
        let group_lines = self.group_lines;
        let groups = samples.len().div_ceil(LANES);
        let logits = slab.logits();
        let each = groups.div_ceil(team.items_for(groups * shape.columns * OUTPUT_WORK));
        let shares = self.lines[..groups * group_lines].chunks_mut(each * group_lines).enumerate();
        team.share(shares, |(share, lines), _| {
            vectorized!(level, simd => for (group, lines) in (share * each..).zip(lines.chunks_mut(group_lines)) {
                let first = group * LANES;
                for (line, columns) in lines.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let start = shape.start(line / PANEL_LINES, first) + line % PANEL_LINES;
                    let square = transposed(simd, &logits[start..], shape.pitch(), samples.len() - first);
                    for lane in 0..LANES {
                        columns[lane].store(square[lane]);
                    }
                }
                evaluate_group(simd, setup, targets, &samples[first..samples.len().min(first + LANES)], lines);
            });
        });
        if let Some(derivatives) = slab.deltas.last_mut() {
            self.pass_back(team, level, shape, derivatives);
        }
        team.lap(("loss", None));
        let losses = self.lines.chunks(group_lines).take(groups).map(|group| group[group_lines - 1].0);
        losses.map(|losses| f64::from(losses.iter().sum::<f32>())).sum()
    }

    /// Multiplies the output layer's derivatives by the gradients.
    fn pass_back(&self, team: &mut Team<'_>, level: Level, shape: Shape, derivatives: &mut [Line]) {
        team.share(shape.shares([derivatives], team.items_for(8 * shape.used_lines())), |share, _| {
            vectorized!(level, simd => for block in share.blocks(LANES) {
                let gradients = &self.lines[block.rows.start / LANES * self.group_lines + block.columns.start..];
                for line in 0..block.width() {
                    let square = transposed(simd, &gradients[line * LANES..], 1, LANES);
                    for (index, row) in block.rows.clone().enumerate() {
                        let derivative = &mut block.lines[0][index * block.pitch + line];
                        derivative.store(derivative.load(simd) * square[row % LANES]);
                    }
                }
            });
        });
    }
}

/// Replaces each output's line of logits by its weighted gradient, and writes the weighted losses in the last line.
#[inline(always)]
pub fn evaluate_group<S: Simd>(
    simd: S,
    setup: &Setup,
    targets: &Targets,
    samples: &[WeightedSample],
    lines: &mut [Line],
) {
    let loss = setup.loss;
    let outputs = setup.network.outputs();
    let zero = f32x16::splat(simd, 0.0);
    let mut weights = Line::default();
    let mut answers = Line::default();
    for (lane, sample) in samples.iter().enumerate() {
        weights.0[lane] = sample.weight;
        if let Targets::Classes(classes) = targets {
            answers.0[lane] = classes[sample.row as usize] as f32;
        }
    }
    // Padding counts for nothing, even where it has overflowed.
    let weights = weights.load(simd);
    let [wrong, right] = class_targets(outputs, setup.smoothing);
    let padding = weights.simd_eq(zero);
    let log_mass = loss.log_mass(lines[0].load(simd), lines[..outputs].iter().map(|line| line.load(simd)));
    let mut total = zero;
    for (output, line) in lines[..outputs].iter_mut().enumerate() {
        let target = match targets {
            Targets::Classes(_) => answers.load(simd).simd_eq(output as f32).select(zero.like(right), zero.like(wrong)),
            Targets::Numbers(numbers) => {
                for (answer, sample) in answers.0.iter_mut().zip(samples) {
                    *answer = numbers[sample.row as usize * outputs + output];
                }
                answers.load(simd)
            }
        };
        let (share, gradient) = loss.with_gradient(line.load(simd), target, log_mass);
        line.store(padding.select(zero, weights * gradient));
        total += share;
    }
    lines[lines.len() - 1].store(padding.select(zero, weights * total));
}
