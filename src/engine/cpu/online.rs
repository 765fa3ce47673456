//! The first layer when a step is one row. Its time is then that of moving its weights, so one walk over them both
//! updates them and starts the next row, as the GPU's fused plan does.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::forward::Pass;
use super::gradient::Update;
use super::linalg::line::{LANES, Line, vectorized};
use super::linalg::matrix::Matrix;
use super::linalg::panels::PANEL_LINES;
use super::slab::Slab;
use super::threads::prefetcher::Prefetcher;
use super::threads::team::Team;
use crate::network::Method;

impl Slab {
    /// Updates the first layer for the row that the slab holds, and leaves the partial sums of the row of `next`.
    pub fn turn_over(&mut self, team: &mut Team<'_>, slices: &mut [Matrix], update: Update, next: &Pass<'_>) {
        let level = self.level;
        let deltas = &self.deltas[0];
        let buffers = self.inputs.iter_mut().zip(&mut self.next_inputs).zip(&mut self.partials);
        team.share(slices.iter_mut().zip(buffers), |(matrix, ((inputs, next_inputs), sums)), team| {
            next.gather(team, level, matrix, next_inputs);
            let walk = Walk {
                update,
                inputs: bytemuck::cast_slice(&inputs.lines),
                next: bytemuck::cast_slice(&next_inputs.lines),
                deltas,
            };
            vectorized!(level, simd => match update.optimizer.method {
                Method::Sgd => walk.all_panels(simd, Method::Sgd, matrix, sums, &mut team.thread.prefetcher),
                method => walk.all_panels(simd, method, matrix, sums, &mut team.thread.prefetcher),
            });
            std::mem::swap(inputs, next_inputs);
            team.lap(("update and forward", Some(0)));
        });
    }
}

/// The panels of one row lie end to end, so each of these is a plain list.
#[derive(Clone, Copy)]
struct Walk<'a> {
    update: Update,
    inputs: &'a [f32],
    next: &'a [f32],
    deltas: &'a [Line],
}

impl Walk<'_> {
    #[inline(always)]
    fn all_panels<S: Simd>(
        self,
        simd: S,
        method: Method,
        matrix: &mut Matrix,
        sums: &mut [Line],
        prefetcher: &mut Prefetcher,
    ) {
        for panel in 0..matrix.shape().panels() {
            let sums = &mut sums[panel * PANEL_LINES..];
            match matrix.shape().width_of(panel) {
                1 => self.one_panel::<S, 1>(simd, method, matrix, panel, sums, prefetcher),
                2 => self.one_panel::<S, 2>(simd, method, matrix, panel, sums, prefetcher),
                3 => self.one_panel::<S, 3>(simd, method, matrix, panel, sums, prefetcher),
                _ => self.one_panel::<S, 4>(simd, method, matrix, panel, sums, prefetcher),
            }
        }
    }

    #[inline(always)]
    fn one_panel<S: Simd, const WIDTH: usize>(
        self,
        simd: S,
        method: Method,
        matrix: &mut Matrix,
        panel: usize,
        into: &mut [Line],
        prefetcher: &mut Prefetcher,
    ) {
        let shape = matrix.shape();
        let inputs = matrix.layer.inputs;
        let mut state = matrix.state.each_mut().map(Vec::as_mut_slice);
        let [mut sums, mut deltas] = [[f32x16::splat(simd, 0.0); WIDTH]; 2];
        for (delta, line) in deltas.iter_mut().zip(&self.deltas[panel * PANEL_LINES..][..WIDTH]) {
            *delta = line.load(simd);
        }
        for row in 0..shape.rows {
            if row % LANES == 0 {
                prefetcher.advance(2);
            }
            let (input, next) = if row < inputs { (self.inputs[row], self.next[row]) } else { (1.0, 1.0) };
            for j in 0..WIDTH {
                let at = shape.start(panel, row) + j;
                let weight = match self.update.step_parameters.rate {
                    0.0 => state[0][at].load(simd),
                    _ => self.update.one_line(method, &mut state, at, deltas[j] * input),
                };
                sums[j] = weight.mul_add(next, sums[j]);
            }
        }
        for (line, sum) in into.iter_mut().zip(sums) {
            line.store(sum);
        }
    }
}
