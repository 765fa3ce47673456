//! Some rows of a batch, and all that is computed from them on the way to the loss and back.

use std::ops::Range;

use fearless_simd::Level;

use super::line::{LANES, Line};
use super::matrix::Layers;
use super::panels::Shape;
use super::product::Term;

pub const MOST_ROWS: usize = 1024;
/// A product's sum is taken this many panels at a time, so that their weights stay in cache for all rows.
pub const DEPTH_PANELS: usize = 16;

pub struct Slab {
    pub level: Level,
    /// How many rows it holds now.
    pub rows: usize,
    /// The inputs of each slice of the first layer.
    pub inputs: Vec<Vec<Line>>,
    /// The same for the next row, in a slab that turns over: see `online.rs`.
    pub next_inputs: Vec<Vec<Line>>,
    /// The sums of each slice, unless they can go straight into the values.
    pub partials: Vec<Vec<Line>>,
    /// Each layer's values.
    pub values: Vec<Vec<Line>>,
    /// Each layer's slopes after the way forward, and its deltas after the way back. Empty for prediction.
    pub deltas: Vec<Vec<Line>>,
}

impl Slab {
    /// A slab for the way forward alone.
    pub fn new(level: Level, layers: &Layers, capacity: usize) -> Self {
        let zeros = |columns| Shape { rows: capacity, columns }.zeros();
        Self {
            level,
            rows: 0,
            inputs: layers[0].iter().map(|slice| zeros(slice.layer.inputs)).collect(),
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
            ..self
        }
    }

    pub fn shape(&self, columns: usize) -> Shape {
        Shape { rows: self.rows, columns }
    }

    pub fn scores(&self) -> &[Line] {
        &self.values[self.values.len() - 1]
    }

    /// The inputs of one slice of layer number `index`.
    pub fn sources(&self, index: usize, slice: usize) -> &[Line] {
        if index == 0 { &self.inputs[slice] } else { &self.values[index - 1] }
    }
}

/// The panels of a matrix, as many at a time as one product sums over.
pub fn stretches(shape: Shape) -> impl Iterator<Item = Range<usize>> {
    (0..shape.panels()).step_by(DEPTH_PANELS).map(move |first| first..shape.panels().min(first + DEPTH_PANELS))
}

/// One panel of `left`, from some row on, times `right`.
pub fn rows_term<'a>(
    shape: Shape,
    left: &'a [Line],
    (panel, row): (usize, usize),
    right: &'a [Line],
    pitch: usize,
) -> Term<'a> {
    let (left, depth) = (bytemuck::cast_slice(&left[shape.start(panel, row)..]), shape.columns_of(panel).len());
    Term { left, row_stride: LANES * shape.pitch(), depth_stride: 1, right, pitch, depth }
}
