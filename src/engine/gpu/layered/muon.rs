//! Muon's step for a hidden layer, as the products of `cpu/muon.rs`. The layers take turns in one part of the work buffer.

use minijinja::{Value, context};
use serde::Serialize;

use super::groups_for;
use crate::engine::gpu::layout::LayerLayout;
use crate::gpu::Kernel;
use crate::network::muon;

/// Each member's matrix, one after another.
#[derive(Clone, Copy, Debug, Serialize)]
struct Factor {
    start: usize,
    row_quads: usize,
    quads: usize,
    /// Whether the sum runs along its rows.
    turned: bool,
}

/// The templates' `muon`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MuonProduct {
    factors: [Factor; 2],
    /// `None` for the last, which steps the weights.
    into: Option<usize>,
    gain: f32,
    /// If it squares a Gram matrix: the number of the round that follows, and where that goes.
    round: Option<(usize, usize)>,
}

impl MuonProduct {
    /// Those of a layer whose momentum is at `start`, in order.
    pub fn all(layer: &LayerLayout, members: usize, start: usize) -> [Self; 7] {
        let momentum = Factor { start, row_quads: layer.in_quads + 1, quads: layer.out_quads, turned: false };
        let turned = Factor { turned: true, ..momentum };
        let side = momentum.row_quads.min(momentum.quads);
        let [gram, square, first, second] = [0, 1, 2, 3].map(|number| {
            let start = start + 4 * members * (momentum.row_quads * momentum.quads + number * side * side);
            Factor { start, row_quads: side, quads: side, turned: false }
        });
        let gain = muon::gain(&layer.layer);
        let product = |factors, into: Factor| Self { factors, into: Some(into.start), gain, round: None };
        let round = |number, into: Factor| Self { round: Some((number, into.start)), ..product([gram; 2], square) };
        let is_wide = momentum.row_quads < momentum.quads;
        [
            product([if is_wide { turned } else { momentum }; 2], gram),
            round(0, first),
            product([gram, first], second),
            product([second, first], gram),
            round(1, second),
            product([first, second], square),
            Self { into: None, ..product(if is_wide { [square, momentum] } else { [turned, square] }, square) },
        ]
    }

    /// The room that they take for one member.
    pub fn quads(layer: &LayerLayout) -> usize {
        let rows = layer.in_quads + 1;
        4 * (rows * layer.out_quads + 4 * rows.min(layer.out_quads).pow(2))
    }

    /// In quads: the result's rows and columns, then the sum's length.
    pub fn size(&self) -> [usize; 3] {
        let [[depth, rows], [_, columns]] =
            self.factors.map(|own| if own.turned { [own.quads, own.row_quads] } else { [own.row_quads, own.quads] });
        [rows, columns, depth]
    }

    /// The kernel that follows it, if any does.
    pub fn polynomial(&self, members: usize, values: &Value) -> Option<Kernel> {
        let (round, into) = self.round?;
        let Factor { start: gram, quads, .. } = self.factors[0];
        let coefficients = muon::ROUNDS[round].to_vec();
        let epsilon = muon::EPSILON;
        let values =
            context! { round, coefficients, epsilon, quads, gram, square => self.into, into, ..values.clone() };
        Some(Kernel::render("muon/polynomial.wgsl", values, [groups_for(4 * quads * quads), members, 1]))
    }
}
