//! Opens the device and compiles the kernels while the data is still being read.

use super::{Options, settle};
use crate::Result;
use crate::encode::Preview;
use crate::engine::gpu::Storage;
use crate::engine::{Devices, Work};

/// Leaves in `devices` what training on such data should need. If the guess is wrong, training compiles its own.
pub fn prepare(preview: &Preview, options: &Options, devices: &Devices) -> Result<()> {
    let (split, settings) = settle(&preview.labels, preview.width, options, &mut ())?;
    // Pictures of bytes nearly always use their whole range.
    let storage = Storage { byte_scale: preview.bytes.then_some(1.0 / 255.0), classes: true };
    let (setup, scored_rows) = (settings.setup(), split.scored().len());
    let work = Work::training(&setup, settings.steps);
    devices.start(work, &mut (), |device| device.compile(&setup, storage, options.plan, scored_rows)).map(drop)
}
