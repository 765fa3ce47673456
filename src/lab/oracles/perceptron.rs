//! Rosenblatt's rule: `w += s y x` when the sign of `w . x` is not the label `y`. Zero counts as positive.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::lab::descent::{Constants, Lanes, Oracle, Rows, Shape, Turn};

/// Runs start at zero, and a step returns 1 for a mistake.
pub struct Perceptron<'a> {
    /// Each point and then its label, 1 or -1.
    pub points: &'a Rows,
    /// Whether the points come in order. Otherwise each is drawn.
    pub cyclic: bool,
}

impl Perceptron<'_> {
    pub const MISTAKES: usize = 0;
}

impl Oracle for Perceptron<'_> {
    const SHADER: &'static str = "lab/perceptron.wgsl";

    fn shape(&self) -> Shape {
        Shape { dimension: self.points.width - 1, notes: 1, products: 150 + 10 * self.points.width, sweeps: 2 }
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        let count = self.points.count;
        let rows =
            if self.cyclic { lanes.all(((turn.k as usize - 1) % count) as f32) } else { lanes.drawn_rows(count) };
        lanes.gather(self.points, rows);
        let label = lanes.row[lanes.point.len()];
        let wrong = (lanes.dot().simd_ge(0.0) ^ label.simd_gt(0.0)).select(lanes.all(1.0), lanes.all(0.0));
        lanes.descend_along_row(wrong * label * -turn.rate);
        lanes.notes[Self::MISTAKES] += wrong;
        wrong
    }

    fn constants(&self) -> Constants<'_> {
        let values = context! { points => self.points.count, cyclic => self.cyclic };
        Constants { values, rows: self.points.values(), ..Constants::default() }
    }
}
