//! A layer's weights, as the CPU engine keeps them.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};

use super::line::{LANES, Line, vectorized};
use super::panels::Shape;
use crate::network::{Architecture, Placed};

/// Each layer's matrix. The first layer's may be cut into slices of its inputs, and then is several.
pub type Layers = Vec<Vec<Matrix>>;

/// The weights on some inputs of a layer.
pub struct Matrix {
    /// The layer that these weights would make alone.
    pub layer: Placed,
    /// Which of the whole layer's inputs they are on.
    pub inputs: Range<usize>,
    /// The weights and the two moments. One that is not used is empty.
    pub state: [Vec<Line>; 3],
}

impl Matrix {
    /// `state` is the flat weights, and then the moments that are used.
    pub fn layers(network: &Architecture, slices: usize, state: &[&[f32]]) -> Layers {
        let cut = |(index, whole): (usize, &Placed)| {
            let height = whole.inputs.div_ceil(if index == 0 { slices } else { 1 }).next_multiple_of(LANES);
            let slice = |first: usize| Self::new(whole, first..whole.inputs.min(first + height), state);
            (0..whole.inputs).step_by(height).map(slice).collect()
        };
        network.layers().iter().enumerate().map(cut).collect()
    }

    fn new(whole: &Placed, inputs: Range<usize>, state: &[&[f32]]) -> Self {
        let bias = whole.bias && inputs.end == whole.inputs;
        let start = whole.index(inputs.start, 0);
        let mut matrix = Self {
            layer: Placed { inputs: inputs.len(), bias, start, ..*whole },
            inputs,
            state: [const { Vec::new() }; 3],
        };
        for (part, flat) in state.iter().enumerate() {
            matrix.state[part] = matrix.shape().pack(&flat[matrix.layer.range()]);
        }
        matrix
    }

    pub fn shape(&self) -> Shape {
        Shape::of(&self.layer)
    }

    pub fn weights(&self) -> &[Line] {
        &self.state[0]
    }

    /// The group lasso's step. `norms` has room for each input's. Reference: `reference::shrink_inputs`.
    pub fn shrink_inputs(&mut self, level: Level, share: f32, norms: &mut [f32]) {
        let shape = self.shape();
        let inputs = self.layer.inputs;
        let rows = |panel: usize| shape.start(panel, 0)..shape.start(panel, inputs);
        let panels = (0..shape.panels()).map(|panel| (rows(panel), shape.width_of(panel)));
        let weights = &mut self.state[0];
        norms.fill(0.0);
        vectorized!(level, simd => for (rows, width) in panels.clone() {
            for (norm, row) in norms.iter_mut().zip(weights[rows].chunks_exact(shape.pitch())) {
                let mut squares = f32x16::splat(simd, 0.0);
                for line in &row[..width] {
                    squares = line.load(simd).mul_add(line.load(simd), squares);
                }
                *norm += squares.reduce_sum();
            }
        });
        norms.iter_mut().for_each(|norm| *norm = norm.sqrt());
        let amount = share * norms.iter().sum::<f32>() / norms.len() as f32;
        vectorized!(level, simd => for (rows, width) in panels.filter(|_| amount > 0.0) {
            for (norm, row) in norms.iter().zip(weights[rows].chunks_exact_mut(shape.pitch())) {
                let kept = 1.0 - amount / norm.max(amount);
                for line in &mut row[..width] {
                    line.store(line.load(simd) * kept);
                }
            }
        });
    }
}
