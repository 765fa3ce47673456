//! Opens the device, and compiles and audits the kernels, while the data is still being read.

use crate::Result;
use crate::encode::{Preview, Task};
use crate::engine::Devices;
use crate::engine::gpu::Storage;
use crate::train::config::{Options, Problem, Settings, Shape, budget};
use crate::train::data::split;

/// Leaves in `devices` what training on such data should need. If the guess is wrong, training compiles its own.
pub fn prepare(preview: &Preview, share: Option<f64>, options: &Options, devices: &Devices) -> Result<()> {
    let task = Task::Classification;
    let shape = Shape::Images(preview.geometry);
    let whole = Problem { task, shape, inputs: preview.width, outputs: preview.classes, rows: preview.rows };
    let members = budget::members(options, whole, budget::MEMBERS)?;
    let held_out = match share {
        None if members > 1 => split::fold_rows(preview.rows, members) as usize,
        _ => split::held_out(preview.rows, share).min(preview.rows),
    };
    let rows = preview.rows - held_out;
    let settings = Settings::new(options, Problem { rows, ..whole })?.with_members(members);
    // Images of bytes nearly always use their whole range.
    let storage = Storage { byte_scale: preview.bytes.then_some(1.0 / 255.0), classes: true };
    let scored_rows = if held_out > 0 { held_out } else { rows };
    settings.check_memory(1, false)?;
    devices.choose(settings.work(), &mut ())?.audit(&settings.setup, storage, options.plan, scored_rows)
}
