//! Distortion on the CPU: the pictures of the next few steps are drawn first, and are then trained on like any rows.

use fearless_simd::Level;
use rayon::prelude::*;

use super::linalg::line::vectorized;
use crate::engine::{Pick, Setup, Steps};
use crate::network::{Distortion, Warper};
use crate::rows::{Examples, Inputs, Values};

/// About how many values are drawn at a time, so that they are still in cache when they are needed.
const STRETCH_VALUES: usize = 1 << 20;
/// And how many by one thread.
const SHARE_VALUES: usize = 1 << 15;

/// Calls `train` with the distorted examples of each stretch of `steps`, and with steps that pick those.
pub fn in_stretches(
    level: Level,
    setup: &Setup,
    distortion: Distortion,
    examples: &Examples,
    steps: &Steps,
    mut train: impl FnMut(&Examples, &Steps),
) {
    let (batch, width) = (setup.batch, examples.inputs.width);
    let most = STRETCH_VALUES.div_ceil(setup.members * batch * width);
    let share_rows = SHARE_VALUES.div_ceil(width);
    let warper = Warper::new(distortion);
    let mut floats = Vec::new();
    for first in (0..steps.count()).step_by(most) {
        let count = most.min(steps.count() - first);
        let original = |row: usize| {
            let (control, picks) = steps.get(first + row / batch % count, row / batch / count);
            (control.noise, picks[row % batch])
        };
        let rows = setup.members * count * batch;
        floats.resize(rows * width, 0.0);
        floats.par_chunks_mut(share_rows * width).enumerate().for_each_init(
            || (warper.clone(), vec![0.0; width]),
            |(warper, picture), (share, floats)| {
                vectorized!(level, _ => for (row, into) in (share * share_rows..).zip(floats.chunks_mut(width)) {
                    let (key, pick) = original(row);
                    if pick.weight != 0.0 {
                        examples.inputs.read(pick.row, 0, picture);
                        warper.apply(key, row % batch, picture, into);
                    }
                });
            },
        );
        let renumbered = Steps::new(setup, count, |step, member, picks| {
            let (control, own) = steps.get(first + step, member);
            for ((pick, own), row) in picks.iter_mut().zip(own).zip((member * count + step) * batch..) {
                *pick = Pick { row: row as u32, ..*own };
            }
            *control
        });
        let targets = examples.targets.of_rows((0..rows).map(|row| original(row).1.row), setup.network.outputs());
        let drawn = Examples { inputs: Inputs { width, values: Values::Floats(floats) }, targets };
        train(&drawn, &renumbered);
        floats = if let Values::Floats(floats) = drawn.inputs.values { floats } else { Vec::new() };
    }
}
