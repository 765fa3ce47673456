//! A member's weights and moments, as the CPU engine keeps them.

use super::embedding::TableState;
use super::linalg::matrix::{Layers, Matrix};
use crate::network::Architecture;

pub struct Parameters {
    pub tables: Vec<TableState>,
    pub layers: Layers,
}

impl Parameters {
    /// `state` is the flat weights, and then the moments that are used. The first layer is cut into `slices`.
    pub fn new(network: &Architecture, slices: usize, state: &[&[f32]]) -> Self {
        let tables = network.embedding().tables.iter().map(|&placed| TableState::new(placed, state)).collect();
        Self { tables, layers: Matrix::layers(network, slices, state) }
    }

    /// One part of the state, in the flat layout.
    pub fn flatten(&self, network: &Architecture, part: usize) -> Vec<f32> {
        let mut flat = vec![0.0; network.parameters()];
        for TableState { placed, state, .. } in self.tables.iter().filter(|table| !table.state[part].is_empty()) {
            flat[placed.range()].copy_from_slice(&bytemuck::cast_slice(&state[part])[..placed.range().len()]);
        }
        for matrix in self.layers.iter().flatten().filter(|matrix| !matrix.state[part].is_empty()) {
            matrix.shape().unpack(&matrix.state[part], &mut flat[matrix.layer.range()]);
        }
        flat
    }
}
