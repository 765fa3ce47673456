//! SGD on one drawn equation of a linear system: `w -= s (a . w - y) a`.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use minijinja::context;

use crate::lab::descent::{Constants, Lanes, Oracle, Rows, Shape, Turn};

/// A step returns the residual of its equation.
pub struct Equations<'a> {
    /// Each equation's `a` and then its `y`. One more row holds the solution of least norm, which only the notes know.
    pub rows: &'a Rows,
    /// Writes the first point of a run.
    pub start: &'a (dyn Fn(usize, &mut [f32]) + Sync),
}

impl Equations<'_> {
    /// `|A w - y|`
    pub const RESIDUAL: usize = 0;
    /// The square of the distance from the solution of least norm.
    pub const DISTANCE: usize = 1;

    fn count(&self) -> usize {
        self.rows.count - 1
    }
}

impl Oracle for Equations<'_> {
    const SHADER: &'static str = "lab/equations.wgsl";

    fn shape(&self) -> Shape {
        let width = self.rows.width;
        Shape { dimension: width - 1, notes: 2, products: 150 + 10 * width, sweeps: self.count() + 3 }
    }

    fn start(&self, run: usize, state: &mut [f32]) {
        (self.start)(run, &mut state[..self.rows.width - 1]);
    }

    #[inline(always)]
    fn step<S: Simd>(&self, lanes: &mut Lanes<S>, turn: &Turn) -> f32x16<S> {
        lanes.gather(self.rows, lanes.drawn_rows(self.count()));
        let error = lanes.dot() - lanes.row[lanes.point.len()];
        lanes.descend_along_row(error * turn.rate);
        error
    }

    #[inline(always)]
    fn look<S: Simd>(&self, lanes: &mut Lanes<S>) {
        let mut squares = lanes.all(0.0);
        let mut distance = lanes.all(0.0);
        for equation in 0..self.count() {
            let row = self.rows.row(equation);
            let mut error = lanes.all(-row[lanes.point.len()]);
            for (weight, &coefficient) in lanes.point.iter().zip(row) {
                error = weight.mul_add(coefficient, error);
            }
            squares = error.mul_add(error, squares);
        }
        for (&weight, &least) in lanes.point.iter().zip(self.rows.row(self.count())) {
            distance = (weight - least).mul_add(weight - least, distance);
        }
        (lanes.notes[Self::RESIDUAL], lanes.notes[Self::DISTANCE]) = (squares.sqrt(), distance);
    }

    fn constants(&self) -> Constants<'_> {
        Constants { values: context! { equations => self.count() }, rows: self.rows.values(), ..Constants::default() }
    }
}
