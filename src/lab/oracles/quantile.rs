//! Robbins and Monro's search for a quantile: `x -= s (1[theta <= x] - share)`, where theta is the noise.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::lab::descent::{Constants, Lanes, NORMAL_PRODUCTS, Oracle, Shape, Turn};

/// Runs start at zero.
pub struct Quantile {
    pub share: f64,
    /// The quantile itself, which only the notes know.
    pub root: f64,
    pub epsilon: f64,
}

impl Quantile {
    /// `x - root`
    pub const ERROR: usize = 0;
    /// The last step that ended more than `epsilon` from the root.
    pub const LAST_MISS: usize = 1;
}

impl Oracle for Quantile {
    const SHADER: &'static str = "lab/quantile.wgsl";

    fn shape(&self) -> Shape {
        Shape { dimension: 1, notes: 2, products: 4 * NORMAL_PRODUCTS, sweeps: 0 }
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        lanes.draw_normals(1);
        let is_below = (lanes.normals[0] * turn.deviation).simd_le(lanes.point[0]);
        let response = is_below.select(lanes.all(1.0), lanes.all(0.0)) - self.share as f32;
        lanes.point[0] = response.mul_add(-turn.rate, lanes.point[0]);
        lanes.notes[Self::ERROR] = lanes.point[0] - self.root as f32;
        let is_near = lanes.notes[Self::ERROR].abs().simd_le(self.epsilon as f32);
        lanes.notes[Self::LAST_MISS] = is_near.select(lanes.notes[Self::LAST_MISS], lanes.all(turn.k));
        response
    }

    fn constants(&self) -> Constants<'_> {
        let Self { share, root, epsilon } = *self;
        Constants { values: context! { share, root, epsilon }, ..Constants::default() }
    }
}
