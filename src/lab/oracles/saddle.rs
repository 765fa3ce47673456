//! A noisy gradient of `f(x) = (x_1^2 - 1)^2 / 4 + (x_2^2 + ... + x_d^2) / 2`, which has a strict saddle at zero.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::lab::descent::{Constants, Lanes, NORMAL_PRODUCTS, Oracle, Shape, Turn};

/// Runs start at `(0, 1, ..., 1)`, and a step returns the new `x_1`.
pub struct Saddle {
    pub dimension: usize,
}

impl Saddle {
    /// `f(x)`
    pub const HEIGHT: usize = 0;
    /// The first step that ended with `|x_1| >= ESCAPED`, or zero.
    pub const ESCAPE: usize = 1;
    pub const ESCAPED: f64 = 0.5;
}

impl Oracle for Saddle {
    const SHADER: &'static str = "lab/saddle.wgsl";

    fn shape(&self) -> Shape {
        Shape {
            dimension: self.dimension,
            notes: 2,
            products: (NORMAL_PRODUCTS + 10) * (self.dimension + 2),
            sweeps: 2,
        }
    }

    fn start(&self, _run: usize, state: &mut [f32]) {
        state[1..self.dimension].fill(1.0);
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        lanes.draw_normals(self.dimension);
        for (i, (at, normal)) in lanes.point.iter_mut().zip(&lanes.normals).enumerate() {
            let slope = if i == 0 { *at * at.mul_add(*at, -1.0) } else { *at };
            *at = normal.mul_add(turn.deviation, slope).mul_add(-turn.rate, *at);
        }
        let first = lanes.point[0];
        let escape = lanes.notes[Self::ESCAPE];
        let escapes = escape.simd_eq(0.0) & first.abs().simd_ge(Self::ESCAPED as f32);
        lanes.notes[Self::ESCAPE] = escapes.select(lanes.all(turn.k), escape);
        first
    }

    #[inline(always)]
    fn look<S: Simd>(&self, lanes: &mut Lanes<S>) {
        let off_the_floor = lanes.point[0].mul_add(lanes.point[0], -1.0);
        let mut height = off_the_floor * off_the_floor * 0.25;
        for &at in &lanes.point[1..] {
            height = at.mul_add(at * 0.5, height);
        }
        lanes.notes[Self::HEIGHT] = height;
    }

    fn constants(&self) -> Constants<'_> {
        Constants { values: context! { escape => Self::ESCAPED }, ..Constants::default() }
    }
}
