//! The embedding layer's kernels, and what they are told of its tables. See `shaders/embedding/tables.wgsl`.

use minijinja::{Value, context};

use crate::engine::gpu::layout::{Layout, quads};
use crate::gpu::{Kernel, MOST_GROUPS};
use crate::network::{Optimizer, PlacedTable, RAMP_RISE};

/// The rows of a table that a workgroup takes.
const BLOCK_ROWS: usize = 128;

pub struct Tables {
    /// The start of the script.
    pub entries: Vec<[u32; 2]>,
    /// The templates' `embedding`.
    pub values: Value,
    blocks: usize,
}

impl Tables {
    /// `summed` is where the work buffer has room for the rows of all members' tables.
    pub fn new(layout: &Layout, optimizer: Optimizer, summed: usize) -> Self {
        let embedding = layout.network.embedding();
        let mut entries = Vec::new();
        for (&PlacedTable { table, first_output, .. }, &start) in embedding.tables.iter().zip(&layout.table_starts) {
            let factors = [table.gain(), optimizer.table_factor(&table)].map(|factor| factor.to_bits() as usize);
            entries.extend([
                [table.kind as usize, table.input],
                [table.rows, table.width],
                [start, first_output],
                factors,
            ]);
        }
        let tables = || embedding.tables.iter().map(|placed| placed.table).enumerate();
        let first_output = entries.len();
        entries.extend(
            embedding.passed.iter().cloned().flatten().filter(|_| !embedding.is_empty()).map(|input| [input, 0]),
        );
        let passed = entries.len() - first_output;
        entries.extend(tables().flat_map(|(number, table)| (0..table.width).map(move |column| [number, column])));
        let first_block = entries.len();
        for (number, table) in tables().filter(|(_, table)| table.parameters() > 0) {
            entries.extend((0..table.rows.div_ceil(BLOCK_ROWS) * quads(table.width)).map(|block| [number, block]));
        }
        let blocks = entries.len() - first_block;
        let values = context! {
            inputs => embedding.inputs,
            block_rows => BLOCK_ROWS,
            ramp_rise => RAMP_RISE,
            first_output,
            passed,
            first_block,
            blocks,
            summed,
        };
        Self { entries: entries.into_iter().map(|entry| entry.map(|word| word as u32)).collect(), values, blocks }
    }

    /// A kernel with a workgroup for each block, if there are any.
    pub fn kernel(&self, template: &'static str, values: &Value, members: usize) -> Option<Kernel> {
        let folds = self.blocks.div_ceil(MOST_GROUPS);
        (folds > 0).then(|| Kernel::render(template, values.clone(), [self.blocks.div_ceil(folds), members, folds]))
    }
}
