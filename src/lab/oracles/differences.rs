//! Kiefer and Wolfowitz's slope of `exp(x) - 2x`, from a noisy value on each side of `x`.

use std::f32::consts::LN_2;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::lab::descent::{Constants, Lanes, NORMAL_PRODUCTS, Oracle, Shape, Turn};
use crate::network::Real;

/// Runs start at zero.
pub struct Differences;

impl Differences {
    /// `x - ln 2`
    pub const ERROR: usize = 0;
    /// Step k measures at `k^REACH_POWER` from `x`.
    pub const REACH_POWER: f64 = -1.0 / 6.0;
    /// `x` is kept within this of zero.
    pub const BOUND: f64 = 2.0;
}

#[inline(always)]
fn measure<S: Simd>(at: f32x16<S>, noise: f32x16<S>) -> f32x16<S> {
    at.exp() - at * 2.0 + noise
}

impl Oracle for Differences {
    const SHADER: &'static str = "lab/differences.wgsl";

    fn shape(&self) -> Shape {
        Shape { dimension: 1, notes: 1, products: 8 * NORMAL_PRODUCTS, sweeps: 0 }
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        lanes.draw_normals(2);
        let x = lanes.point[0];
        let reach = (lanes.all(turn.k).ln() * Self::REACH_POWER as f32).exp();
        let [above, below] = [lanes.normals[0] * turn.deviation, lanes.normals[1] * turn.deviation];
        let slope = (measure(x + reach, above) - measure(x - reach, below)) * (lanes.all(0.5) / reach);
        lanes.point[0] = slope.mul_add(-turn.rate, x).within(Self::BOUND);
        slope
    }

    #[inline(always)]
    fn look<S: Simd>(&self, lanes: &mut Lanes<S>) {
        lanes.notes[Self::ERROR] = lanes.point[0] - LN_2;
    }

    fn constants(&self) -> Constants<'_> {
        Constants {
            values: context! { reach_power => Self::REACH_POWER, bound => Self::BOUND },
            ..Constants::default()
        }
    }
}
