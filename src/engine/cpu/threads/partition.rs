//! How a step is cut into parts for threads. That decides the order of its sums, so it depends on shapes alone.
//!
//! Memory that one core has written is slow for another to read. So a small batch on wide layers stays whole, and
//! threads share out its weights. A large batch on narrow layers is cut into streams, which exchange only gradients.

use crate::engine::Setup;
use crate::engine::cpu::linalg::panels::Shape;
use crate::engine::cpu::slab::MOST_ROWS;

/// The most streams or slices, counted over a population.
const MOST_PARTS: usize = 16;
/// The fewest rows that repay a stream's own gradient.
const FEWEST_STREAM_ROWS: usize = 128;
/// A slab's rows times the network's units: what fits a core's cache, and the most that memory is spent on.
const CACHED_VALUES: usize = 1 << 16;
const MOST_VALUES: usize = 1 << 25;
/// The most slices of the first layer, and the least work, in products of a line and a number, that repays one.
const MOST_SLICES: usize = 8;
const SLICE_WORK: usize = 1 << 15;

#[derive(Clone, Copy)]
pub struct Partition {
    /// The rows of a batch that each stream takes.
    pub stream_rows: usize,
    /// How many of those it takes at a time.
    pub slab_rows: usize,
    /// How many slices the first layer's inputs are cut into.
    pub slices: usize,
}

impl Partition {
    pub fn new(setup: &Setup) -> Self {
        let network = &setup.network;
        let most_parts = MOST_PARTS / setup.members;
        let units = network.embedding().outputs + network.hidden_units() + network.outputs();
        // With this many rows, there are as many values as weights.
        let even_rows = (network.products() / units).max(FEWEST_STREAM_ROWS);
        let streams = (setup.batch / even_rows).min(most_parts).max(1);
        let stream_rows = setup.batch.div_ceil(1 << streams.ilog2());
        let most_rows = (CACHED_VALUES / units).max(2 * even_rows).min(MOST_ROWS).min(MOST_VALUES / units);
        let slab_rows = stream_rows.div_ceil(stream_rows.div_ceil(most_rows.max(1)));

        // Slices spare threads the exchange of inputs, and cost them an exchange of sums.
        let first = &network.layers()[0];
        let repaid = if setup.batch == 1 { MOST_SLICES } else { (2 * first.inputs / first.outputs).isqrt() };
        let slices = repaid.min(Shape::of(first).work(slab_rows) / SLICE_WORK).min(most_parts);
        let slices = if streams == 1 && setup.is_dense() { 1 << slices.clamp(1, MOST_SLICES).ilog2() } else { 1 };
        Self { stream_rows, slab_rows, slices }
    }
}
