//! One step of an adaptive linear filter: `w -= s L'(e) x`, with the error `e = w . x - y`.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;
use minijinja::value::Serde;

use crate::lab::descent::{Constants, Lanes, NORMAL_PRODUCTS, Oracle, Rows, Shape, Turn};
use crate::network::{Loss, Real};

/// A step returns its error.
pub struct Filter<'a> {
    /// Square for least mean squares, and absolute for the sign rule.
    pub loss: Loss,
    /// Whether a rate is at most `1 / (2 |x|^2)`, which would bring the error to zero.
    pub capped: bool,
    pub samples: Samples<'a>,
}

/// Where `x` and `y` come from.
#[derive(Clone, Copy)]
pub enum Samples<'a> {
    /// `x` is normal with the covariance `CORRELATION^|i - j|`, and `y` is `best . x` and noise.
    /// The point is then `w - best`, which f32 holds more exactly than `w`.
    Normal { best: &'a [f64] },
    /// Rows of `x` and then `y`, in order, and over again after the last.
    Table(&'a Rows),
}

impl Filter<'_> {
    /// The last step's error.
    pub const ERROR: usize = 0;
    /// How far the mean square error is above its least. Only normal samples have it.
    pub const EXCESS: usize = 1;
    /// The greatest excess after any of the first `PEAK_STEPS` steps.
    pub const PEAK: usize = 2;
    pub const PEAK_STEPS: u16 = 100;
    /// That of neighbouring inputs.
    pub const CORRELATION: f64 = 0.5;

    /// Puts `x` and then `y` in the row.
    #[inline(always)]
    fn sample<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) {
        let dimension = lanes.point.len();
        if let Samples::Table(rows) = self.samples {
            for (to, &value) in lanes.row.iter_mut().zip(rows.row((turn.k as usize - 1) % rows.count)) {
                *to = f32x16::splat(lanes.simd, value);
            }
            return;
        }
        lanes.draw_normals(dimension + 1);
        let kept = Self::CORRELATION as f32;
        let fresh = (1.0 - Self::CORRELATION * Self::CORRELATION).sqrt() as f32;
        lanes.row[0] = lanes.normals[0];
        for i in 1..dimension {
            lanes.row[i] = lanes.row[i - 1].mul_add(kept, lanes.normals[i] * fresh);
        }
        lanes.row[dimension] = lanes.normals[dimension] * turn.deviation;
    }
}

/// The quadratic form of the covariance, in one pass: `carried` sums the earlier weights, each times its covariance.
#[inline(always)]
fn excess<S: Simd>(lanes: &Lanes<S>) -> f32x16<S> {
    let mut carried = lanes.all(0.0);
    let mut sum = lanes.all(0.0);
    for &weight in &lanes.point {
        sum = weight.mul_add(carried.mul_add(2.0, weight), sum);
        carried = (carried + weight) * Filter::CORRELATION as f32;
    }
    sum
}

impl Oracle for Filter<'_> {
    const SHADER: &'static str = "lab/filter.wgsl";

    fn shape(&self) -> Shape {
        let (dimension, notes, each) = match self.samples {
            Samples::Normal { best } => (best.len(), 3, NORMAL_PRODUCTS + 20),
            Samples::Table(rows) => (rows.width - 1, 1, 10),
        };
        Shape { dimension, notes, products: each * (dimension + 1), sweeps: 3 }
    }

    fn start(&self, _run: usize, state: &mut [f32]) {
        if let Samples::Normal { best } = self.samples {
            state.iter_mut().zip(best).for_each(|(away, &best)| *away = -best as f32);
        }
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        self.sample(lanes, turn);
        let zero = lanes.all(0.0);
        let dimension = lanes.point.len();
        let error = lanes.dot() - lanes.row[dimension];
        let mut rate = lanes.all(turn.rate);
        if self.capped {
            let mut size = zero;
            for &input in &lanes.row[..dimension] {
                size = input.mul_add(input, size);
            }
            rate = rate.min(lanes.all(0.5) / size);
        }
        lanes.descend_along_row(rate * self.loss.with_gradient(error, zero, zero).1);
        lanes.notes[Self::ERROR] = error;
        if let Samples::Normal { .. } = self.samples {
            lanes.notes[Self::EXCESS] = excess(lanes);
            if turn.k <= Self::PEAK_STEPS.into() {
                lanes.notes[Self::PEAK] = lanes.notes[Self::PEAK].at_least(lanes.notes[Self::EXCESS]);
            }
        }
        error
    }

    fn constants(&self) -> Constants<'_> {
        let table = if let Samples::Table(rows) = self.samples { Some(rows) } else { None };
        let values = context! {
            loss => Serde(self.loss),
            capped => self.capped,
            peak_steps => Self::PEAK_STEPS,
            correlation => Self::CORRELATION,
            table_rows => table.map(|rows| rows.count),
        };
        Constants { values, rows: table.map_or_default(Rows::values), ..Constants::default() }
    }
}
