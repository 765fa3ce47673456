//! Some rows of a batch, and all that is computed from them on the way to the loss and back.

use fearless_simd::Level;

use super::embedding::Embedded;
use super::linalg::line::Line;
use super::linalg::matrix::{Layers, Matrix};
use super::linalg::panels::Shape;
use super::sources::{Gathered, Sources};
use crate::network::Embedding;

pub const MOST_ROWS: usize = 1024;

pub struct Slab {
    pub level: Level,
    /// How many rows it holds now.
    pub rows: usize,
    /// Its rows in the embedding layer, if there is one.
    pub embedded: Option<Embedded>,
    /// Or else the inputs of each slice of the first layer.
    pub inputs: Vec<Gathered>,
    /// The same for the next row, in a slab that turns over: see `online.rs`.
    pub next_inputs: Vec<Gathered>,
    /// The sums of each slice, unless they can go straight into the values.
    pub partials: Vec<Vec<Line>>,
    /// Each layer's values.
    pub values: Vec<Vec<Line>>,
    /// Each layer's derivatives after the forward pass, and its deltas after the backward pass. Empty for prediction.
    pub deltas: Vec<Vec<Line>>,
}

impl Slab {
    /// A slab for the forward pass alone.
    pub fn new(level: Level, embedding: &Embedding, layers: &Layers, capacity: usize, sparse: bool) -> Self {
        let gathered = |slice: &Matrix| Gathered::new(Shape { rows: capacity, columns: slice.layer.inputs }, sparse);
        let zeros = |columns| Shape { rows: capacity, columns }.zeros();
        Self {
            level,
            rows: 0,
            embedded: (!embedding.is_empty()).then(|| Embedded::new(embedding, capacity)),
            inputs: layers[0].iter().filter(|_| embedding.is_empty()).map(gathered).collect(),
            next_inputs: Vec::new(),
            partials: Vec::new(),
            values: layers.iter().map(|slices| zeros(slices[0].layer.outputs)).collect(),
            deltas: vec![Vec::new(); layers.len()],
        }
    }

    /// Adds the memory that training needs.
    pub fn for_training(self, turns_over: bool) -> Self {
        let slices = self.inputs.len();
        Self {
            next_inputs: if turns_over { self.inputs.clone() } else { Vec::new() },
            partials: if turns_over || slices > 1 { vec![self.values[0].clone(); slices] } else { Vec::new() },
            deltas: self.values.clone(),
            embedded: self.embedded.map(Embedded::for_training),
            ..self
        }
    }

    pub fn shape(&self, columns: usize) -> Shape {
        Shape { rows: self.rows, columns }
    }

    pub fn logits(&self) -> &[Line] {
        &self.values[self.values.len() - 1]
    }

    /// The inputs of `matrix`, which is one `slice` of layer number `index`.
    pub fn sources(&self, index: usize, slice: usize, matrix: &Matrix) -> Sources<'_> {
        let shape = self.shape(matrix.layer.inputs);
        match (index, &self.embedded) {
            (0, Some(embedded)) => embedded.sources(self.rows),
            (0, None) => self.inputs[slice].sources(shape),
            _ => Sources::new(shape, &self.values[index - 1]),
        }
    }
}
