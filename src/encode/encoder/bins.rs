//! The bins of a table's numbers. Each such number gives one more input: its position among its bins' edges, which
//! the embedding layer looks up.
//!
//! A network learns a sharp bend in a number slowly, and a row of a table at once.

use serde::{Deserialize, Serialize};

/// The edges of one input's bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Knots {
    pub input: usize,
    /// They rise, and are scaled as the input is.
    pub edges: Vec<f32>,
}

impl Knots {
    /// It is `k` at edge number `k`, runs in a line between two edges, and is level outside them all.
    #[inline(always)]
    fn position(&self, value: f32) -> f32 {
        let edges = &self.edges;
        let bin = edges[1..edges.len() - 1].partition_point(|&edge| edge <= value);
        bin as u32 as f32 + ((value - edges[bin]) / (edges[bin + 1] - edges[bin])).clamp(0.0, 1.0)
    }
}

/// Those of all the inputs that have any. Their positions follow the other inputs, in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bins(pub Vec<Knots>);

impl Bins {
    /// How many inputs they add.
    pub fn width(&self) -> usize {
        self.0.len()
    }

    /// Writes the positions of some rows, which each start with `plain_width` other inputs.
    pub fn fill(&self, rows: &mut [f32], plain_width: usize) {
        for (place, knots) in (plain_width..).zip(&self.0) {
            for row in rows.chunks_exact_mut(plain_width + self.width()) {
                row[place] = knots.position(row[knots.input]);
            }
        }
    }

    /// Whether those of a file can follow so many other inputs.
    pub(crate) fn are_sound(&self, plain_width: usize) -> bool {
        let is_sound = |Knots { input, edges }: &Knots| {
            *input < plain_width && edges.len() >= 2 && edges.is_sorted_by(|low, high| low < high)
        };
        self.0.iter().all(is_sound)
    }
}
