//! What the host sends to the kernels: weights, a window of examples, and a script of passes over it.

use bytemuck::Pod;
use rayon::prelude::*;

use super::layout::{Layout, QUAD_BYTES, quads};
use crate::Result;
use crate::engine::WeightedSample;
use crate::gpu::{Buffer, Gpu};
use crate::network::StepParameters;
use crate::rows::{Inputs, Targets, Values};

/// Rows are gathered in pieces of this size.
const PIECE_BYTES: usize = 32 << 20;
/// The fewest bytes that are worth another thread.
const THREAD_BYTES: usize = 1 << 19;

/// What comes before a member's samples in the script. `load_step_parameters` in `shaders/common/bindings.wgsl` reads it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    step_parameters: StepParameters,
    first_row: u32,
    loss_scale: f32,
}

/// A header's size, counted in samples.
pub const HEADER_SAMPLES: usize = size_of::<Header>() / size_of::<WeightedSample>();

/// Writes one member's part of a pass: a header, `picks`, and padding to the end of `entry`.
pub fn write_entry(
    entry: &mut [WeightedSample],
    step_parameters: StepParameters,
    first_row: usize,
    samples: impl ExactSizeIterator<Item = WeightedSample>,
) {
    let (header, rows) = entry.split_at_mut(HEADER_SAMPLES);
    let (rows, padding) = rows.split_at_mut(samples.len());
    rows.iter_mut().zip(samples).for_each(|(row, sample)| *row = sample);
    // Padding repeats a row of the pass, since another could overflow, and infinity times zero is NaN.
    padding.fill(WeightedSample { weight: 0.0, ..rows[0] });
    let fields = Header { step_parameters, first_row: first_row as u32, loss_scale: loss_scale(rows) };
    header.copy_from_slice(bytemuck::cast_slice(&[fields]));
}

/// What mixed precision multiplies a pass's deltas by: the power of 2 that makes its heaviest row weigh about 256.
/// That row's own deltas then keep all the digits of f16 from 2e-7 to 128, whatever the size of the batch.
fn loss_scale(samples: &[WeightedSample]) -> f32 {
    let exponent = |weight: f32| weight.to_bits() & f32::INFINITY.to_bits();
    256.0 / f32::from_bits(samples.iter().fold(exponent(1e-20), |largest, sample| largest.max(exponent(sample.weight))))
}

/// A buffer with each member's flat parameters, padded.
pub fn upload_parameters<'a>(gpu: &Gpu, layout: &Layout, members: impl Iterator<Item = &'a [f32]>) -> Result<Buffer> {
    let buffer = gpu.buffer(layout.weight_quads() * QUAD_BYTES)?;
    for (member, flat) in members.enumerate() {
        gpu.write(&buffer, member * layout.member_quads * QUAD_BYTES, &layout.pad(flat))?;
    }
    Ok(buffer)
}

/// A matrix on the host, and the length that its rows are padded to on the device.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    bytes: &'a [u8],
    row_bytes: usize,
    pub padded_bytes: usize,
}

impl<'a> Table<'a> {
    pub fn inputs(inputs: &'a Inputs) -> Self {
        match &inputs.values {
            Values::Bytes { bytes, .. } => Self::new(bytes, inputs.width, 4 * quads(inputs.width)),
            Values::Floats(floats) => Self::new(floats, inputs.width, 4 * quads(inputs.width)),
        }
    }

    pub fn targets(targets: &'a Targets, outputs: usize) -> Self {
        match targets {
            Targets::Classes(classes) => Self::new(classes, 1, 1),
            Targets::Numbers(numbers) => Self::new(numbers, outputs, 4 * quads(outputs)),
        }
    }

    fn new<T: Pod>(cells: &'a [T], width: usize, padded_width: usize) -> Self {
        let row_bytes = width * size_of::<T>();
        let padded_bytes = padded_width * size_of::<T>();
        Self { bytes: bytemuck::cast_slice(cells), row_bytes, padded_bytes }
    }

    /// Copies `rows` to the start of `window`, in that order.
    pub fn upload(&self, gpu: &Gpu, window: &Buffer, rows: &[u32]) -> Result<()> {
        let piece_rows = (PIECE_BYTES / self.padded_bytes).max(1);
        let mut gathered = Vec::new();
        for (piece, rows) in rows.chunks(piece_rows).enumerate() {
            let adjacent = self.row_bytes == self.padded_bytes && rows.windows(2).all(|pair| pair[0] + 1 == pair[1]);
            let bytes = if adjacent { self.rows_from(rows[0], rows.len()) } else { self.gather(rows, &mut gathered) };
            gpu.write(window, piece * piece_rows * self.padded_bytes, bytes)?;
        }
        Ok(())
    }

    fn rows_from(&self, first: u32, count: usize) -> &[u8] {
        &self.bytes[first as usize * self.row_bytes..][..count * self.row_bytes]
    }

    fn gather<'b>(&self, rows: &[u32], into: &'b mut Vec<u8>) -> &'b [u8] {
        into.resize(rows.len() * self.padded_bytes, 0);
        let slots = into.par_chunks_mut(self.padded_bytes).zip(rows).with_min_len(THREAD_BYTES / self.padded_bytes);
        slots.for_each(|(slot, &row)| slot[..self.row_bytes].copy_from_slice(self.rows_from(row, 1)));
        into
    }
}
