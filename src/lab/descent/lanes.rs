//! Sixteen runs side by side, and the draws that an oracle can ask of them. Twin: `shaders/lab/descent.wgsl`.

use std::f64::consts::PI;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::Shape;
use crate::engine::cpu::line::{LANES, polynomial, transpose};
use crate::network::{Real, noise};

/// Rows of one width, which each lane can read a different one of.
pub struct Rows {
    pub width: usize,
    pub count: usize,
    /// A vector's worth of zeros follows the last row, so that a load may run past it.
    values: Vec<f32>,
}

impl Rows {
    pub fn new(width: usize, values: impl IntoIterator<Item = f32>) -> Self {
        let mut values = Vec::from_iter(values);
        values.reserve_exact(LANES);
        values.extend([0.0; LANES]);
        Self { width, count: (values.len() - LANES) / width, values }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }
}

/// A run in each lane.
pub struct Lanes<S: Simd> {
    pub simd: S,
    pub point: Vec<f32x16<S>>,
    pub notes: Vec<f32x16<S>>,
    /// What [`Self::draw_normals`] drew last. There is room for one more than the point has.
    pub normals: Vec<f32x16<S>>,
    /// What [`Self::gather`] read last, with as much room.
    pub row: Vec<f32x16<S>>,
    /// The key of each run's draws in this step.
    keys: [u32; LANES],
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub(super) fn load(simd: S, shape: Shape, states: &[[f32; LANES]]) -> Self {
        let mut point: Vec<_> = states.iter().map(|values| f32x16::load_array_ref(simd, values)).collect();
        let notes = point.split_off(shape.dimension);
        let room = vec![f32x16::splat(simd, 0.0); (shape.dimension + 1).next_multiple_of(LANES)];
        Self { simd, point, notes, normals: room.clone(), row: room, keys: [0; LANES] }
    }

    #[inline(always)]
    pub(super) fn begin_step(&mut self, step_key: u32, first_run: usize) {
        for (lane, key) in self.keys.iter_mut().enumerate() {
            *key = noise::bits(step_key, (first_run + lane) as u32);
        }
    }

    /// One value in every lane.
    #[inline(always)]
    pub fn all(&self, value: f32) -> f32x16<S> {
        f32x16::splat(self.simd, value)
    }

    /// Draws `count` standard normal numbers, by Box and Muller.
    #[inline(always)]
    pub fn draw_normals(&mut self, count: usize) {
        const SINE: [f64; 6] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
        const COSINE: [f64; 7] =
            [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0, 1.0 / 479_001_600.0];
        for first in (0..count).step_by(2) {
            let radius = SimdFloat::sqrt((self.all(1.0) - self.uniform(first)).ln() * -2.0);
            // The series are short for half the angle.
            let half = (self.uniform(first + 1) - 0.5) * PI as f32;
            let sine = half * polynomial(half * half, SINE);
            let cosine = polynomial(half * half, COSINE);
            let twice = (radius + radius) * sine;
            self.normals[first] = radius - twice * sine;
            self.normals[first + 1] = twice * cosine;
        }
    }

    /// For each lane one of `count` rows, each as likely.
    #[inline(always)]
    pub fn drawn_rows(&self, count: usize) -> f32x16<S> {
        (self.uniform(0) * count as f32).min((count - 1) as f32)
    }

    /// Reads into each lane the row that `numbers` has for it.
    #[inline(always)]
    pub fn gather(&mut self, rows: &Rows, numbers: f32x16<S>) {
        let numbers = numbers.to_int::<fearless_simd::i32x16<S>>().to_array();
        for first in (0..rows.width).step_by(LANES) {
            let mut square = [self.all(0.0); LANES];
            for (line, number) in square.iter_mut().zip(numbers) {
                *line = f32x16::from_slice(self.simd, &rows.values[number as usize * rows.width + first..][..LANES]);
            }
            self.row[first..][..LANES].copy_from_slice(&transpose(square));
        }
    }

    /// The product of the point and the row.
    #[inline(always)]
    pub fn dot(&self) -> f32x16<S> {
        let mut sum = self.all(0.0);
        for (&coordinate, &value) in self.point.iter().zip(&self.row) {
            sum = coordinate.mul_add(value, sum);
        }
        sum
    }

    /// Takes `pull` times the row from the point.
    #[inline(always)]
    pub fn descend_along_row(&mut self, pull: f32x16<S>) {
        for (coordinate, &value) in self.point.iter_mut().zip(&self.row) {
            *coordinate = value.mul_add(-pull, *coordinate);
        }
    }

    #[inline(always)]
    fn uniform(&self, index: usize) -> f32x16<S> {
        let mut draws = [0.0; LANES];
        for (draw, key) in draws.iter_mut().zip(self.keys) {
            *draw = noise::uniform(key, index as u32);
        }
        f32x16::load_array(self.simd, draws)
    }
}
