//! Where everything lives on the device, counted in quads: groups of four floats.
//!
//! `shaders/common/layers.wgsl` reads these places. Weights and both moments share one layout.

use serde::Serialize;

use crate::network::{Architecture, Placed, PlacedTable};

pub const QUAD_BYTES: usize = 16;
/// One thread sums this many quads of outputs sooner than several can meet at a barrier.
const LONE_QUADS: usize = 8;

/// The quads that hold `width` values.
pub fn quads(width: usize) -> usize {
    width.div_ceil(4)
}

/// A layer's padded sizes, and the starts of its arrays.
#[derive(Clone, Debug, Serialize)]
pub struct LayerLayout {
    #[serde(flatten)]
    pub layer: Placed,
    pub in_quads: usize,
    pub out_quads: usize,
    /// In a member's weights.
    pub weights: usize,
    /// In the work buffer, each as `[member][row][quad]`.
    pub sources: usize,
    pub values: usize,
    pub deltas: usize,
}

/// The places of a population's arrays.
#[derive(Clone, Debug, Serialize)]
pub struct Layout {
    #[serde(skip)]
    pub network: Architecture,
    /// Where each table begins in a member's weights. They come first, with their rows padded.
    #[serde(skip)]
    pub table_starts: Vec<usize>,
    /// The length of a row of the examples.
    pub input_quads: usize,
    /// Where the deltas of the embedding layer's outputs are in the work buffer, if it learns.
    pub embedded_deltas: Option<usize>,
    pub members: usize,
    /// The rows of a pass, padding included.
    pub rows: usize,
    pub layers: Vec<LayerLayout>,
    /// Whether there is room for deltas.
    pub training: bool,
    /// The size of one member's weights.
    pub member_quads: usize,
    /// The end of these arrays in the work buffer, where a plan may keep its own.
    pub kept: usize,
    /// How many threads share the sum over one row's outputs.
    pub sharers: usize,
}

impl Layout {
    /// The work buffer begins with `staged` copies of a pass's inputs.
    pub fn new(network: &Architecture, members: usize, rows: usize, staged: usize, training: bool) -> Self {
        let (mut member_quads, mut sources) = (0, 0);
        let embedding = network.embedding();
        let mut table_starts = Vec::new();
        for PlacedTable { table, .. } in &embedding.tables {
            table_starts.push(member_quads);
            member_quads += table.parameters() / table.width * quads(table.width);
        }
        let embedded = members * rows * quads(embedding.outputs);
        let embedded_deltas = (training && embedding.parameters > 0).then_some(staged * embedded);
        let mut kept = embedded_deltas.map_or(staged * embedded, |start| start + embedded);
        let mut place = |&layer: &Placed| {
            let in_quads = quads(layer.inputs);
            let out_quads = quads(layer.outputs);
            let array = members * rows * out_quads;
            let values = kept;
            let deltas = kept + array;
            let placed = LayerLayout { layer, in_quads, out_quads, weights: member_quads, sources, values, deltas };
            member_quads += 4 * (in_quads + 1) * out_quads;
            (sources, kept) = (values, if training { deltas + array } else { deltas });
            placed
        };
        let layers = network.layers().iter().map(&mut place).collect();
        let output_quads = quads(network.outputs());
        let sharers = if output_quads <= LONE_QUADS { 1 } else { (output_quads / 2).next_power_of_two().min(32) };
        Self {
            network: network.clone(),
            table_starts,
            input_quads: quads(network.inputs()),
            embedded_deltas,
            members,
            rows,
            layers,
            training,
            member_quads,
            kept,
            sharers,
        }
    }

    pub fn output_layer(&self) -> &LayerLayout {
        &self.layers[self.layers.len() - 1]
    }

    /// The size of all members' weights.
    pub fn weight_quads(&self) -> usize {
        self.members * self.member_quads
    }

    /// About how many multiply-adds a pass takes.
    pub fn products(&self) -> usize {
        4 * self.weight_quads() * self.rows * if self.training { 3 } else { 1 }
    }

    /// One member's flat parameters as the device holds them.
    pub fn pad(&self, flat: &[f32]) -> Vec<f32> {
        let mut padded = vec![0.0; 4 * self.member_quads];
        for (from, to, length) in self.weight_rows() {
            padded[to..][..length].copy_from_slice(&flat[from..][..length]);
        }
        padded
    }

    /// The inverse of [`Self::pad`].
    pub fn unpad(&self, padded: &[f32]) -> Vec<f32> {
        let mut flat = Vec::with_capacity(self.output_layer().layer.range().end);
        self.weight_rows().for_each(|(_, from, length)| flat.extend_from_slice(&padded[from..][..length]));
        flat
    }

    /// For each row of weights in turn: its flat start, its padded start and its length, in floats.
    fn weight_rows(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let table_rows = |(&PlacedTable { table, start, .. }, &padded): (&PlacedTable, &usize)| {
            let width = table.width;
            (0..table.parameters() / width)
                .map(move |row| (start + row * width, 4 * (padded + row * quads(width)), width))
        };
        let layer_rows = self.layers.iter().flat_map(|&LayerLayout { layer, in_quads, out_quads, weights, .. }| {
            (0..layer.rows()).map(move |input| {
                let padded_row = if input < layer.inputs { input } else { 4 * in_quads };
                (layer.index(input, 0), 4 * (weights + padded_row * out_quads), layer.outputs)
            })
        });
        self.network.embedding().tables.iter().zip(&self.table_starts).flat_map(table_rows).chain(layer_rows)
    }
}
