//! How much of the examples the device holds at a time.

use super::feed::Table;
use super::plan::Plan;
use super::program::Program;
use crate::engine::WeightedSample;

/// The most that one upload of the script holds, unless a single pass needs more.
const SCRIPT_BYTES: usize = 2 << 20;
/// Likewise for a window of streamed examples.
const STREAM_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    /// Whether each script brings its own examples. If not, they are all on the device.
    pub is_streamed: bool,
    pub script_passes: usize,
    /// Of the inputs and of the targets.
    pub bytes: [usize; 2],
}

impl Window {
    /// The largest that keeps each buffer within `room`, for `rows` rows of these tables. It has at least one pass.
    pub fn within(room: usize, plan: &Plan, tables: [Table<'_>; 2], rows: usize) -> Self {
        let row_bytes = tables[0].padded_bytes.max(tables[1].padded_bytes);
        let script_passes =
            (SCRIPT_BYTES.min(room / 2) / size_of::<WeightedSample>() / Program::pass_samples(&plan.layout)).max(1);
        let of_rows = |rows: usize| tables.map(|table| rows * table.padded_bytes);
        let pass_rows = plan.layout.members * plan.pass_rows;
        if rows * row_bytes <= room {
            return Self { is_streamed: false, script_passes, bytes: of_rows(rows) };
        }
        let script_passes = (room.min(STREAM_BYTES) / (pass_rows * row_bytes)).clamp(1, script_passes);
        Self { is_streamed: true, script_passes, bytes: of_rows(script_passes * pass_rows) }
    }
}
