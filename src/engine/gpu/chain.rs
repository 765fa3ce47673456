//! Spreads layers over the registers of one workgroup, for `shaders/common/chain.wgsl`.

use serde::Serialize;

use super::layout::{LayerLayout, Layout, QUAD_BYTES};
use crate::gpu::Limits;

/// The registers that a workgroup can count on, and that one thread can.
const GROUP_REGISTERS: usize = 65_536;
const THREAD_REGISTERS: usize = 224;
/// What a thread needs besides its weights.
const SPARE_REGISTERS: usize = 48;
/// A block costs a thread about as long as adding this many partial sums.
const BLOCK_COST: usize = 24;

/// One layer's threads, and the 4 x 4 blocks of weights that each holds.
#[derive(Clone, Copy, Debug, Serialize)]
struct Grid {
    layer: usize,
    along_inputs: usize,
    along_outputs: usize,
    input_blocks: usize,
    output_blocks: usize,
    /// The partial sums of one row, forward or back, whichever are more.
    row_scratch: usize,
    /// The places of its inputs and deltas in `signal`.
    sources: usize,
    deltas: usize,
}

impl Grid {
    fn new(index: usize, layer: &LayerLayout, input_blocks: usize, output_blocks: usize) -> Self {
        let along_inputs = layer.in_quads.div_ceil(input_blocks);
        let along_outputs = layer.out_quads.div_ceil(output_blocks);
        let back = if index > 0 { along_outputs * (layer.in_quads | 1) } else { 0 };
        let row_scratch = (along_inputs * layer.out_quads).max(back);
        Self {
            layer: index,
            along_inputs,
            along_outputs,
            input_blocks,
            output_blocks,
            row_scratch,
            sources: 0,
            deltas: 0,
        }
    }

    fn blocks(&self) -> usize {
        self.input_blocks * self.output_blocks
    }

    /// The length of a thread's work, which is what a small kernel's time depends on.
    fn cost(&self) -> usize {
        BLOCK_COST * self.blocks() + self.along_inputs + self.along_outputs
    }
}

/// A workgroup and its job.
#[derive(Clone, Copy)]
pub struct Workgroup {
    pub rows: usize,
    pub threads: usize,
    /// The first of the layers that it holds: 0 or 1.
    pub first_layer: usize,
    /// How many moments each weight has, if the workgroup updates the layers. It must then hold them all.
    pub moments: Option<usize>,
}

/// The grids of the layers, and the workgroup memory that they need.
#[derive(Debug, Serialize)]
pub struct Chain {
    chain: Vec<Grid>,
    group_rows: usize,
    threads: usize,
    signal_quads: usize,
    scratch_quads: usize,
}

impl Chain {
    /// `None` if the layers do not fit.
    pub fn new(
        layout: &Layout,
        Workgroup { rows, threads, first_layer, moments }: Workgroup,
        limits: Limits,
    ) -> Option<Self> {
        let updates = moments.is_some();
        let widest = layout.layers.iter().map(|layer| layer.out_quads).max()?;
        // An update needs every layer's inputs and deltas. Without one, the layers take turns in one place.
        let all: usize = layout.layers.iter().map(|layer| layer.in_quads + layer.out_quads).sum();
        let inputs = if first_layer == 0 { layout.layers[0].in_quads } else { 0 };
        let signal_quads = rows * if updates { all } else { widest.max(inputs) };
        let loss_quads = rows * (layout.output_layer().out_quads + layout.sharers / 2);
        let room = (limits.workgroup_bytes / QUAD_BYTES).checked_sub(signal_quads + loss_quads)?;
        let registers = (GROUP_REGISTERS / threads).min(THREAD_REGISTERS).saturating_sub(SPARE_REGISTERS);
        let budget = registers / 16 / (1 + moments.unwrap_or(0));
        if rows * widest > threads || layout.layers.len() > budget + first_layer {
            return None;
        }

        let with_best = |rank: fn(&Grid) -> (usize, usize)| {
            let best_grid = |(index, layer)| {
                let shapes =
                    (1..=budget).flat_map(|inputs| (1..=budget / inputs).map(move |outputs| (inputs, outputs)));
                shapes
                    .map(|(input_blocks, output_blocks)| Grid::new(index, layer, input_blocks, output_blocks))
                    .filter(|grid| grid.along_inputs * grid.along_outputs <= threads && rows * grid.row_scratch <= room)
                    .min_by_key(rank)
            };
            let chain: Option<Vec<_>> = layout.layers.iter().enumerate().skip(first_layer).map(best_grid).collect();
            chain.filter(|chain| chain.iter().map(Grid::blocks).sum::<usize>() <= budget)
        };
        let mut chain =
            with_best(|grid| (grid.cost(), 0)).or_else(|| with_best(|grid| (grid.blocks(), grid.cost())))?;
        let mut next = 0;
        for (grid, layer) in chain.iter_mut().zip(&layout.layers).filter(|_| updates) {
            (grid.sources, grid.deltas) = (next, next + rows * layer.in_quads);
            next = grid.deltas + rows * layer.out_quads;
        }
        let scratch_quads = chain.iter().map(|grid| rows * grid.row_scratch).max().unwrap_or(1);
        Some(Self { chain, group_rows: rows, threads, signal_quads, scratch_quads })
    }

    /// The length of a thread's work for one row.
    pub fn cost(&self) -> usize {
        self.chain.iter().map(Grid::cost).sum()
    }
}
