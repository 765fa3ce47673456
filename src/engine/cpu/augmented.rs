//! Augmentation on the CPU: the images of the next few steps are drawn first, and are then trained on like any rows.

use fearless_simd::Level;
use rayon::prelude::*;

use super::linalg::line::vectorized;
use crate::engine::{Setup, Steps, WeightedSample};
use crate::network::{Augmentation, Warper};
use crate::rows::{Examples, Inputs, Values};

/// About how many values are drawn at a time, so that they are still in cache when they are needed.
const STRETCH_VALUES: usize = 1 << 20;
/// And how many by one thread.
const SHARE_VALUES: usize = 1 << 15;

/// Calls `train` with the augmented examples of each stretch of `steps`, and with steps that pick those.
pub fn in_stretches(
    level: Level,
    setup: &Setup,
    augmentation: Augmentation,
    examples: &Examples,
    steps: &Steps,
    mut train: impl FnMut(&Examples, &Steps),
) {
    let (batch, width) = (setup.batch, examples.inputs.width);
    let most = STRETCH_VALUES.div_ceil(setup.members * batch * width);
    let share_rows = SHARE_VALUES.div_ceil(width);
    let warper = Warper::new(augmentation);
    let mut floats = Vec::new();
    for first in (0..steps.count()).step_by(most) {
        let count = most.min(steps.count() - first);
        let original = |row: usize| {
            let (step_parameters, samples) = steps.get(first + row / batch % count, row / batch / count);
            (step_parameters.noise, samples[row % batch])
        };
        let rows = setup.members * count * batch;
        floats.resize(rows * width, 0.0);
        floats.par_chunks_mut(share_rows * width).enumerate().for_each_init(
            || (warper.clone(), vec![0.0; width]),
            |(warper, image), (share, floats)| {
                vectorized!(level, _ => for (row, into) in (share * share_rows..).zip(floats.chunks_mut(width)) {
                    let (key, sample) = original(row);
                    if sample.weight != 0.0 {
                        examples.inputs.read(sample.row, 0, image);
                        warper.apply(key, row % batch, image, into);
                    }
                });
            },
        );
        let renumbered = Steps::new(setup, count, |step, member, samples| {
            let (step_parameters, own) = steps.get(first + step, member);
            for ((sample, own), row) in samples.iter_mut().zip(own).zip((member * count + step) * batch..) {
                *sample = WeightedSample { row: row as u32, ..*own };
            }
            *step_parameters
        });
        let targets = examples.targets.of_rows((0..rows).map(|row| original(row).1.row), setup.network.outputs());
        let drawn = Examples { inputs: Inputs { width, values: Values::Floats(floats) }, targets };
        train(&drawn, &renumbered);
        floats = if let Values::Floats(floats) = drawn.inputs.values { floats } else { Vec::new() };
    }
}
