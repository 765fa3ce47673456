//! Answers for many rows at once, on any device.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use super::{Exam, Labelled, Model, Predictions, Threshold};
use crate::encode::{Choices, Data, Direct, Intake};
use crate::engine::cpu::Forward;
use crate::engine::{Device, Devices, Work};
use crate::locks::locked;
use crate::rows::{Inputs, Values};
use crate::{Error, Observer, Result};

/// About how many inputs are made at a time, where bins add to them.
const BINNED_VALUES: usize = 1 << 24;
/// About how many outputs are worked out at a time.
const OUTPUTS_AT_ONCE: usize = 1 << 19;
/// The most rows that a thread takes from their cells to their estimates. They are whole tiles of a product.
const BLOCK_ROWS: usize = 192;
const TILE_ROWS: usize = 12;
/// The inputs and the weights that a core's cache holds together.
const BLOCK_VALUES: usize = 1 << 15;
const CACHED_WEIGHTS: usize = 1 << 17;
/// The fewest multiply-adds that repay waking a thread.
const THREAD_PRODUCTS: usize = 1 << 22;

/// The members as the CPU multiplies them, from their first use on. It is no part of what a model is.
#[derive(Clone, Default)]
pub struct Packed(OnceLock<Arc<Forward>>);

impl PartialEq for Packed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
}

/// What is to be answered block by block.
struct Blocks<'a, Fill> {
    members: Range<usize>,
    rows: usize,
    /// The memory of the rows, if they lie one after another.
    memory: &'a [u8],
    /// It writes a block's inputs without their bins, and may keep notes.
    fill: Fill,
}

impl Model {
    /// Some rows, in runs whose estimates take little memory.
    pub fn in_steps<'a>(&self, rows: &'a [u32]) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        rows.chunks((OUTPUTS_AT_ONCE / self.network.outputs()).max(256))
    }

    /// Answers for some `rows` of inputs, which an [`Intake`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Predictions> {
        self.predict_with(0..self.members.len(), (source, inputs), rows, devices)
    }

    pub(super) fn predict_with(
        &self,
        members: Range<usize>,
        (source, inputs): (&Path, &Inputs),
        rows: &[u32],
        devices: &Devices,
    ) -> Result<Predictions> {
        let (scorer, bins, width) = (self.loss.scorer(&self.network)?, &self.encoder.bins, self.network.inputs());
        inputs.validate_rows(width - bins.width(), rows.iter().copied())?;
        let work = Work::predicting(&scorer, members.len(), rows.len());
        if let Device::Cpu = devices.choose(work, &mut ())? {
            let fill = |block: Range<usize>, into: &mut [f32], (): &mut ()| inputs.gather(&rows[block], into);
            let is_run = rows.windows(2).all(|pair| pair[0] + 1 == pair[1]);
            let memory =
                rows.first().filter(|_| is_run).map(|&first| inputs.memory(first, 0..rows.len() * inputs.width));
            let blocks = Blocks { members, rows: rows.len(), memory: memory.unwrap_or_default(), fill };
            return finite(self.predict_blocks(blocks, &())?.0, source, rows);
        }
        let members: Vec<&[f32]> = self.members[members].iter().map(Vec::as_slice).collect();
        let predict = |inputs: &Inputs, rows: &[u32]| -> Result<Predictions> {
            let scores = devices.run(work, |device| device.predict(&scorer, &members, inputs, rows))?;
            Ok(Predictions::new(self.loss, scorer.outputs(), &scores))
        };
        if bins.width() == 0 {
            return finite(predict(inputs, rows)?, source, rows);
        }
        let mut all = Predictions::new(self.loss, scorer.outputs(), &[]);
        for rows in rows.chunks(BINNED_VALUES.div_ceil(width)) {
            let binned = bins.append(source, inputs, rows)?;
            all.append(predict(&binned, &binned.every_row())?);
        }
        finite(all, source, rows)
    }

    /// Scores labelled rows.
    pub fn evaluate(
        &self,
        mut data: Data,
        choices: &Choices,
        threshold: Option<Threshold>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Exam> {
        let source = data.source().to_path_buf();
        let (inputs, answers) = Intake::new(&self.encoder, choices).examples(&mut data, observer)?;
        let data = Labelled { source, table: data.table, inputs, answers, units: Vec::new() };
        self.examine(data, threshold, devices).inspect(|_| devices.tell_fault(observer))
    }

    pub(crate) fn examine(&self, data: Labelled, threshold: Option<Threshold>, devices: &Devices) -> Result<Exam> {
        let rows = data.inputs.every_row();
        let predictions = self.predict(&data.source, &data.inputs, &rows, devices)?.with_threshold(threshold);
        Ok(Exam::new(data, vec![rows], predictions, &self.encoder.outputs))
    }

    /// Answers for the rows of a matrix, unless they need a GPU or the long way through `intake` after all.
    pub fn predict_directly(
        &self,
        direct: &Direct<'_>,
        mut intake: Intake<'_>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Option<Predictions>> {
        let (members, rows, memory) = (0..self.members.len(), direct.matrix.rows, direct.matrix.memory_by_rows());
        let Device::Cpu = devices.choose(Work::predicting(&self.network, members.len(), rows), &mut ())? else {
            return Ok(None);
        };
        let fill = |rows, into: &mut [f32], seen: &mut _| direct.encode(rows, into, seen);
        let (predictions, seen) = self.predict_blocks(Blocks { members, rows, memory, fill }, observer)?;
        if !direct.hand_over(seen, &mut intake) || predictions.overflow().is_some() {
            return Ok(None);
        }
        intake.finish(observer).map(|()| Some(predictions))
    }

    /// On the CPU, each block of rows is encoded, binned and run through all members while it is in cache.
    /// It also returns each thread's notes.
    fn predict_blocks<Notes: Default + Send>(
        &self,
        Blocks { members, rows, memory, fill }: Blocks<'_, impl Fn(Range<usize>, &mut [f32], &mut Notes) + Sync>,
        observer: &dyn Observer,
    ) -> Result<(Predictions, Vec<Notes>)> {
        let (scorer, width, outputs) =
            (self.loss.scorer(&self.network)?, self.network.inputs(), self.network.outputs());
        let (forward, plain_width) =
            (self.packed.0.get_or_init(|| Forward::new(&scorer, &self.members).into()), self.encoder.plain_width());
        let (threads, block_rows) = cut(rows, width, members.len() * scorer.parameters());
        let (mut estimates, row_bytes) = (vec![0.0; rows * outputs], memory.len() / rows.max(1));
        let blocks = Mutex::new((0..).step_by(block_rows).zip(estimates.chunks_mut(block_rows * outputs)));
        let (next_block, all_notes) = (|| locked(&blocks).next(), Mutex::new(Vec::new()));
        let work = |observer: &dyn Observer| {
            let (mut cells, mut room, mut notes, mut scratch) =
                (Vec::new(), None, Notes::default(), vec![0.0; outputs]);
            let (mut upcoming, mut outcome) = (next_block(), Ok(()));
            while let Some((first, estimates)) = upcoming.take() {
                // A thread fetches its next block while it multiplies, where there are enough to share out evenly.
                upcoming = (first + 4 * threads * block_rows < rows).then(next_block).flatten();
                let ahead = upcoming
                    .as_ref()
                    .map(|(first, own)| &memory[first * row_bytes..][..own.len() / outputs * row_bytes]);
                cells.resize(estimates.len() / outputs * width, 0.0);
                fill(first..first + estimates.len() / outputs, &mut cells, &mut notes);
                self.encoder.bins.fill_rows(&mut cells, plain_width);
                let inputs = Inputs { width, values: Values::Floats(cells) };
                let room = room.get_or_insert_with(|| forward.room(&inputs));
                forward.run(members.clone(), (&inputs, ahead.unwrap_or_default()), room, |scores| {
                    for (scores, means) in scores.chunks(outputs).zip(estimates.chunks_mut(outputs)) {
                        self.loss.add_estimates(scores, members.len(), &mut scratch, means);
                    }
                });
                cells = if let Values::Floats(cells) = inputs.values { cells } else { Vec::new() };
                outcome =
                    outcome.and_then(|()| observer.proceed()).inspect_err(|_| locked(&blocks).by_ref().for_each(drop));
                upcoming = upcoming.or_else(next_block);
            }
            locked(&all_notes).push(notes);
            outcome
        };
        // This thread starts at once, while any others wake.
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| drop(work(&()))));
            work(observer)
        })?;
        let notes = std::mem::take(&mut *locked(&all_notes));
        Ok((Predictions::of_estimates(self.loss, outputs, estimates), notes))
    }
}

/// The threads and the rows of a block, for rows that each have so many inputs and take so many multiply-adds.
fn cut(rows: usize, width: usize, products: usize) -> (usize, usize) {
    let threads = (rows * products / THREAD_PRODUCTS).clamp(1, rayon::current_num_threads());
    // Large weights come from afar once for each block, so it should be long.
    let most = if products > CACHED_WEIGHTS { BLOCK_ROWS } else { (BLOCK_VALUES / width).min(BLOCK_ROWS) };
    let blocks = if threads == 1 { 1 } else { 4 * threads };
    (threads, most.min(rows.div_ceil(blocks)).max(1).next_multiple_of(TILE_ROWS))
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub fn finite(predictions: Predictions, source: &Path, rows: &[u32]) -> Result<Predictions> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}
