//! Opens the device and compiles the kernels while the data is still being read.

use super::{Options, Problem, Settings, split};
use crate::Result;
use crate::encode::{Preview, Task};
use crate::engine::gpu::Storage;
use crate::engine::{Devices, Work};

/// Leaves in `devices` what training on such data should need. If the guess is wrong, training compiles its own.
pub fn prepare(preview: &Preview, share: Option<f64>, options: &Options, devices: &Devices) -> Result<()> {
    let held_out = split::held_out(preview.rows, share).min(preview.rows);
    let (task, rows) = (Task::Classification, preview.rows - held_out);
    let settings = Settings::new(options, Problem { task, inputs: preview.width, outputs: preview.classes, rows })?;
    // Pictures of bytes nearly always use their whole range.
    let storage = Storage { byte_scale: preview.bytes.then_some(1.0 / 255.0), classes: true };
    let (setup, scored_rows) = (settings.setup(), if held_out > 0 { held_out } else { rows });
    let work = Work::training(&setup, settings.steps);
    devices.start(work, &mut (), |device| device.compile(&setup, storage, options.plan, scored_rows)).map(drop)
}
