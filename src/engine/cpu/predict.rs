//! The way forward alone, for networks that are not in training.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::forward::Pass;
use super::linalg::matrix::{Layers, Matrix};
use super::slab::Slab;
use super::sources::are_sparse;
use super::threads::team::{Desk, Team};
use crate::Result;
use crate::engine::Pick;
use crate::network::{Control, Network};
use crate::rows::Inputs;

/// The rows that a thread predicts at once.
const PREDICTED_ROWS: usize = 192;

/// Each member's outputs on the rows of its fold.
pub fn predict(network: &Network, members: &[&[f32]], inputs: &Inputs, folds: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
    inputs.validate(network, folds.iter().copied().flatten().copied())?;
    let sparse = are_sparse(inputs);
    let predict_one = |(member, weights): (usize, &&[f32])| {
        let picks = picks(folds[member % folds.len()].iter().copied());
        let slab_rows = picks.len().div_ceil(rayon::current_num_threads()).clamp(1, PREDICTED_ROWS);
        let layers = Matrix::layers(network, 1, &[weights]);
        let mut outputs = vec![0.0; picks.len() * network.outputs()];
        let shares = picks.par_chunks(slab_rows).zip(outputs.par_chunks_mut(slab_rows * network.outputs()));
        shares.enumerate().for_each_init(
            || Room::new(&layers, slab_rows, sparse),
            |room, (number, (own, outputs))| {
                let next = picks.chunks(slab_rows).nth(number + 1).unwrap_or_default();
                room.score(&layers, inputs, own, next, outputs);
            },
        );
        outputs
    };
    Ok(members.par_iter().enumerate().map(predict_one).collect())
}

fn picks(rows: impl Iterator<Item = u32>) -> Vec<Pick> {
    rows.map(|row| Pick { row, weight: 0.0 }).collect()
}

/// One thread's memory.
pub struct Room {
    slab: Slab,
    desk: Desk,
}

impl Room {
    fn new(layers: &Layers, rows: usize, sparse: bool) -> Self {
        Self { slab: Slab::new(Level::new(), layers, rows, sparse), desk: Desk::default() }
    }

    fn score(&mut self, layers: &Layers, inputs: &Inputs, picks: &[Pick], next: &[Pick], outputs: &mut [f32]) {
        let pass = Pass { inputs, picks, next, control: Control::default(), position: 0, hidden_units: 0 };
        self.slab.forward(&mut Team::alone(&mut self.desk), layers, &pass);
        self.slab.shape(outputs.len() / picks.len()).unpack(self.slab.scores(), outputs);
    }
}

/// An ensemble, for callers that bring their own threads and blocks of rows.
pub struct Forward {
    members: Vec<Layers>,
    outputs: usize,
}

impl Forward {
    pub fn new(network: &Network, members: &[Vec<f32>]) -> Self {
        let members = members.iter().map(|weights| Matrix::layers(network, 1, &[weights])).collect();
        Self { members, outputs: network.outputs() }
    }

    /// One for blocks like this, and no longer.
    pub fn room(&self, block: &Inputs) -> Room {
        Room::new(&self.members[0], block.rows(), are_sparse(block))
    }

    /// Hands the scores of each of some members to `take`, and meanwhile fetches the memory `ahead`.
    pub fn run(
        &self,
        members: Range<usize>,
        block: &Inputs,
        ahead: &[u8],
        room: &mut Room,
        mut take: impl FnMut(&[f32]),
    ) {
        let picks = picks(0..block.rows() as u32);
        let mut scores = vec![0.0; block.rows() * self.outputs];
        room.desk.ahead.want([ahead].into_iter());
        for layers in &self.members[members] {
            room.score(layers, block, &picks, &[], &mut scores);
            take(&scores);
        }
    }
}
