//! The forward pass alone, for networks that are not in training.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::forward::Pass;
use super::parameters::Parameters;
use super::slab::Slab;
use super::sources::are_sparse;
use super::threads::team::{Team, ThreadScratch};
use crate::Result;
use crate::engine::WeightedSample;
use crate::network::{Architecture, StepParameters};
use crate::rows::Inputs;

/// The rows that a thread predicts at once.
const PREDICTED_ROWS: usize = 192;

/// Each member's outputs on the rows of its fold.
pub fn predict(network: &Architecture, members: &[&[f32]], inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
    inputs.validate(network, folds.iter().copied().flatten().copied())?;
    let sparse = are_sparse(inputs);
    let predict_one = |(member, weights): (usize, &&[f32])| {
        let samples = samples(folds[member % folds.len()].iter().copied());
        let slab_rows = samples.len().div_ceil(rayon::current_num_threads()).clamp(1, PREDICTED_ROWS);
        let parameters = Parameters::new(network, 1, &[weights]);
        let mut outputs = vec![0.0; samples.len() * network.outputs()];
        let shares = samples.par_chunks(slab_rows).zip(outputs.par_chunks_mut(slab_rows * network.outputs()));
        shares.enumerate().for_each_init(
            || Room::new(network, &parameters, slab_rows, sparse),
            |room, (number, (own, outputs))| {
                let next = samples.chunks(slab_rows).nth(number + 1).unwrap_or_default();
                room.forward_rows(&parameters, inputs, own, next, outputs);
            },
        );
        outputs
    };
    Ok(members.par_iter().enumerate().map(predict_one).collect())
}

fn samples(rows: impl Iterator<Item = u32>) -> Vec<WeightedSample> {
    rows.map(|row| WeightedSample { row, weight: 0.0 }).collect()
}

/// One thread's memory.
pub struct Room {
    slab: Slab,
    thread: ThreadScratch,
}

impl Room {
    fn new(network: &Architecture, parameters: &Parameters, rows: usize, sparse: bool) -> Self {
        let slab = Slab::new(Level::new(), network.embedding(), &parameters.layers, rows, sparse);
        Self { slab, thread: ThreadScratch::default() }
    }

    fn forward_rows(
        &mut self,
        parameters: &Parameters,
        inputs: &Inputs,
        samples: &[WeightedSample],
        next: &[WeightedSample],
        outputs: &mut [f32],
    ) {
        let pass = Pass {
            inputs,
            samples,
            next,
            step_parameters: StepParameters::default(),
            position: 0,
            hidden_units: 0,
            category_dropout: 0.0,
        };
        self.slab.forward(&mut Team::alone(&mut self.thread), parameters, &pass);
        self.slab.shape(outputs.len() / samples.len()).unpack(self.slab.logits(), outputs);
    }
}

/// An ensemble, for callers that bring their own threads and blocks of rows.
pub struct Forward {
    network: Architecture,
    members: Vec<Parameters>,
}

impl Forward {
    pub fn new(network: &Architecture, members: &[Vec<f32>]) -> Self {
        let members = members.iter().map(|weights| Parameters::new(network, 1, &[weights])).collect();
        Self { network: network.clone(), members }
    }

    /// One for blocks like this, and no longer.
    pub fn room(&self, block: &Inputs) -> Room {
        Room::new(&self.network, &self.members[0], block.rows(), are_sparse(block))
    }

    /// Hands the logits of each of some members to `take`, and meanwhile fetches the memory `ahead`.
    pub fn run(
        &self,
        members: Range<usize>,
        block: &Inputs,
        ahead: &[u8],
        room: &mut Room,
        mut take: impl FnMut(&[f32]),
    ) {
        let samples = samples(0..block.rows() as u32);
        let mut logits = vec![0.0; block.rows() * self.network.outputs()];
        room.thread.prefetcher.want([ahead].into_iter());
        for parameters in &self.members[members] {
            room.forward_rows(parameters, block, &samples, &[], &mut logits);
            take(&logits);
        }
    }
}
