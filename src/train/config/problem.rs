//! The sizes of a data set, which are all that recipes know of it.

use serde::{Deserialize, Serialize};

use crate::encode::{Geometry, Task};
use crate::network::{MAX_WIDTH, NUMBER_WIDTH};

/// The most bins of the recipes with Adam: in a row, and over all rows.
const RAMPS: usize = 4096;
const BINNED_VALUES: usize = 1 << 28;

/// What a network is to learn from, and to answer.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub task: Task,
    pub shape: Shape,
    /// Those of the first dense layer. Recipes see them without the numbers' embeddings.
    pub inputs: usize,
    pub outputs: usize,
    /// The rows that batches are drawn from.
    pub rows: usize,
}

impl Problem {
    /// As many of the `wanted` bins as a default may ask for.
    pub fn affordable_bins(self, wanted: usize) -> usize {
        let room = RAMPS.min(BINNED_VALUES / self.rows.max(1));
        (2..=wanted).rev().find(|&bins| self.most_ramps(bins) <= room).unwrap_or(0)
    }

    /// About the same with the embeddings that so many bins give.
    pub fn with_bins(self, bins: usize) -> Self {
        let numbers = if let (Shape::Table { numbers }, 1..) = (self.shape, bins) { numbers } else { 0 };
        Self { inputs: MAX_WIDTH.min(self.inputs + NUMBER_WIDTH * numbers), ..self }
    }

    /// Their edges are those of two sets of quantiles.
    fn most_ramps(self, bins: usize) -> usize {
        if let Shape::Table { numbers } = self.shape { numbers * (bins + bins.div_ceil(2)) } else { 0 }
    }
}

/// What kind of thing a row is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// So many of its columns are numbers, dates or times, and can have bins.
    Table { numbers: usize },
    /// Some arrays have no width and height.
    Images(Option<Geometry>),
}

impl Shape {
    pub fn is_table(self) -> bool {
        matches!(self, Self::Table { .. })
    }

    /// That of images which have a width and a height to be warped along.
    pub fn warpable(self) -> Option<Geometry> {
        if let Self::Images(geometry) = self { geometry.filter(|own| own.width.min(own.height) > 1) } else { None }
    }
}
