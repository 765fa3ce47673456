//! Prediction on the CPU. Each block of rows is encoded, binned and run through all members while it is in cache.

use std::ops::Range;
use std::sync::Mutex;

use super::{Ensemble, Estimates, OUTPUT_PRODUCTS};
use crate::engine::cpu::Forward;
use crate::locks::locked;
use crate::rows::{Inputs, Values};
use crate::{Observer, Result};

/// The most rows that a thread takes from their cells to their estimates. They are whole tiles of a product.
const BLOCK_ROWS: usize = 192;
const TILE_ROWS: usize = 12;
/// The inputs and the weights that a core's cache holds together.
const BLOCK_VALUES: usize = 1 << 15;
const CACHED_WEIGHTS: usize = 1 << 17;
/// The fewest multiply-adds that repay waking a thread.
const THREAD_PRODUCTS: usize = 1 << 22;
/// Each thread should get so many blocks, so that all end together.
const TURNS: usize = 4;

/// What is to be answered block by block.
pub struct Blocks<'a, Fill> {
    pub members: Range<usize>,
    pub rows: usize,
    /// The memory of the rows, if they lie one after another.
    pub memory: &'a [u8],
    /// It writes a block's inputs without their bins, and may keep notes.
    pub fill: Fill,
}

impl Ensemble {
    /// It also returns each thread's notes.
    pub(super) fn predict_blocks<Notes: Default + Send>(
        &self,
        Blocks { members, rows, memory, fill }: Blocks<'_, impl Fn(Range<usize>, &mut [f32], &mut Notes) + Sync>,
        observer: &dyn Observer,
    ) -> Result<(Estimates, Vec<Notes>)> {
        let logit_network = self.loss.logit_network(&self.network)?;
        let forward = self.packed.0.get_or_init(|| Forward::new(&logit_network, &self.members).into());
        let width = logit_network.inputs();
        let plain_width = self.encoder.plain_width();
        let outputs = logit_network.outputs();
        let (threads, block_rows) = self.cut(rows, members.len());
        let mut estimates = vec![0.0; rows * outputs];
        let row_bytes = memory.len() / rows.max(1);
        let spans = (0..rows).step_by(block_rows).map(|first| first..rows.min(first + block_rows));
        let blocks = Mutex::new(spans.zip(estimates.chunks_mut(block_rows * outputs)));
        let next_block = || locked(&blocks).next();
        let all_notes = Mutex::new(Vec::new());

        let work = |observer: &dyn Observer| -> Result<()> {
            let mut cells = Vec::new();
            let mut room = None;
            let mut notes = Notes::default();
            let mut upcoming = None;
            let mut scratch = vec![0.0; outputs];
            while let Some((span, estimates)) = upcoming.take().or_else(next_block) {
                observer.proceed().inspect_err(|_| locked(&blocks).by_ref().for_each(drop))?;
                // Until the end is near, a thread takes its next block early and fetches it while it multiplies.
                upcoming = (span.start + TURNS * threads * block_rows < rows).then(next_block).flatten();
                let ahead = upcoming.as_ref().map_or(0..0, |(next, _)| next.start * row_bytes..next.end * row_bytes);
                cells.resize(span.len() * width, 0.0);
                fill(span, &mut cells, &mut notes);
                self.encoder.bins.fill(&mut cells, plain_width);
                let inputs = Inputs { width, values: Values::Floats(cells) };
                let room = room.get_or_insert_with(|| forward.room(&inputs));
                forward.run(members.clone(), &inputs, &memory[ahead], room, |logits| {
                    for (logits, means) in logits.chunks(outputs).zip(estimates.chunks_mut(outputs)) {
                        self.loss.add_estimates(logits, members.len(), &mut scratch, means);
                    }
                });
                cells = if let Values::Floats(cells) = inputs.values { cells } else { Vec::new() };
            }
            locked(&all_notes).push(notes);
            Ok(())
        };
        // This thread starts at once, while any others wake.
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| drop(work(&()))));
            work(observer)
        })?;
        let notes = std::mem::take(&mut *locked(&all_notes));
        Ok((Estimates::of_estimates(self.loss, outputs, estimates).floored(&self.encoder.outputs), notes))
    }

    /// The threads that so many rows repay, and the rows of a block.
    fn cut(&self, rows: usize, members: usize) -> (usize, usize) {
        let weights = members * self.network.products();
        let products = rows * (weights + members * OUTPUT_PRODUCTS * self.network.outputs());
        let threads = (products / THREAD_PRODUCTS).clamp(1, rayon::current_num_threads());
        // Large weights come from afar once for each block, so it should be long.
        let cached = if weights > CACHED_WEIGHTS { BLOCK_ROWS } else { BLOCK_VALUES / self.network.layers()[0].inputs };
        let share = if threads == 1 { rows } else { rows.div_ceil(TURNS * threads) };
        (threads, cached.min(share).clamp(1, BLOCK_ROWS).next_multiple_of(TILE_ROWS))
    }
}
