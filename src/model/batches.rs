//! Answers for many rows at once, on any device.

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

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
/// The rows that a thread takes from their cells to their estimates, within the inputs that its cache holds.
const BLOCK_ROWS: [usize; 2] = [12, 192];
const BLOCK_VALUES: usize = 1 << 16;
/// The fewest multiply-adds that repay waking a thread.
const THREAD_PRODUCTS: usize = 1 << 22;

impl Model {
    /// Some rows, in runs whose estimates take little memory.
    pub fn in_steps<'a>(&self, rows: &'a [u32]) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        rows.chunks((OUTPUTS_AT_ONCE / self.network.outputs()).max(256))
    }

    /// Answers for some `rows` of inputs, which an [`Intake`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Predictions> {
        self.predict_with(&self.members, (source, inputs), rows, devices)
    }

    pub(super) fn predict_with(
        &self,
        members: &[Vec<f32>],
        (source, inputs): (&Path, &Inputs),
        rows: &[u32],
        devices: &Devices,
    ) -> Result<Predictions> {
        let (scorer, bins, width) = (self.loss.scorer(&self.network)?, &self.encoder.bins, self.network.inputs());
        let members: Vec<&[f32]> = members.iter().map(Vec::as_slice).collect();
        let work = Work::predicting(&scorer, members.len(), rows.len());
        let predict = |inputs: &Inputs, rows: &[u32]| -> Result<Predictions> {
            let scores = devices.run(work, |device| device.predict(&scorer, &members, inputs, rows))?;
            Ok(Predictions::new(self.loss, scorer.outputs(), &scores))
        };
        if bins.width() == 0 {
            return finite(predict(inputs, rows)?, source, rows);
        }
        inputs.validate_rows(width - bins.width(), rows.iter().copied())?;
        if let Device::Cpu = devices.choose(work, &mut ())? {
            let fill = |block: Range<usize>, into: &mut [f32], (): &mut ()| {
                for (&row, cells) in rows[block].iter().zip(into.chunks_mut(width)) {
                    inputs.read(row, 0, &mut cells[..inputs.width]);
                }
            };
            return finite(self.predict_blocks(&members, rows.len(), fill, &())?.0, source, rows);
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

    /// Answers for the `rows` of a matrix, unless they need a GPU or the long way through `intake` after all.
    pub fn predict_directly(
        &self,
        (direct, rows): (&Direct<'_>, usize),
        mut intake: Intake<'_>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Option<Predictions>> {
        let members: Vec<&[f32]> = self.members.iter().map(Vec::as_slice).collect();
        let work = Work::predicting(&self.network, members.len(), rows);
        let Device::Cpu = devices.choose(work, &mut ())? else { return Ok(None) };
        let (predictions, seen) =
            self.predict_blocks(&members, rows, |rows, into, seen| direct.encode(rows, into, seen), observer)?;
        if !direct.hand_over(seen, &mut intake) || predictions.overflow().is_some() {
            return Ok(None);
        }
        intake.finish(observer).map(|()| Some(predictions))
    }

    /// On the CPU, each block of rows is encoded, binned and run through all members while it is in cache.
    ///
    /// `fill` writes a block's inputs without their bins, and may keep notes, which are returned for each thread.
    fn predict_blocks<Notes: Default + Send>(
        &self,
        members: &[&[f32]],
        rows: usize,
        fill: impl Fn(Range<usize>, &mut [f32], &mut Notes) + Sync,
        observer: &dyn Observer,
    ) -> Result<(Predictions, Vec<Notes>)> {
        let (width, outputs, plain_width) = (self.network.inputs(), self.network.outputs(), self.encoder.plain_width());
        let forward = Forward::new(&self.loss.scorer(&self.network)?, members);
        let threads = match rows * members.len() * self.network.parameters() / THREAD_PRODUCTS {
            0 | 1 => 1,
            useful => useful.min(rayon::current_num_threads()),
        };
        let [fewest, most] = BLOCK_ROWS;
        let block_rows = (BLOCK_VALUES / width)
            .clamp(4 * fewest, most)
            .min(rows.div_ceil(4 * threads).max(1))
            .next_multiple_of(fewest);
        let mut estimates = vec![0.0; rows * outputs];
        let blocks = Mutex::new((0..).step_by(block_rows).zip(estimates.chunks_mut(block_rows * outputs)));
        let all_notes = Mutex::new(Vec::new());
        let work = |observer: &dyn Observer| {
            let (mut cells, mut room, mut notes, mut scratch) =
                (Vec::new(), None, Notes::default(), vec![0.0; outputs]);
            let next = || locked(&blocks).next();
            while let Some((first, estimates)) = next() {
                let count = estimates.len() / outputs;
                cells.resize(count * width, 0.0);
                fill(first..first + count, &mut cells, &mut notes);
                self.encoder.bins.fill_rows(&mut cells, plain_width);
                let inputs = Inputs { width, values: Values::Floats(cells) };
                forward.run(&inputs, room.get_or_insert_with(|| forward.room(&inputs)), |scores| {
                    for (scores, means) in scores.chunks(outputs).zip(estimates.chunks_mut(outputs)) {
                        self.loss.add_estimates(scores, members.len(), &mut scratch, means);
                    }
                });
                cells = if let Values::Floats(cells) = inputs.values { cells } else { Vec::new() };
                if observer.cancelled() {
                    locked(&blocks).by_ref().for_each(drop);
                }
            }
            locked(&all_notes).push(notes);
        };
        if threads == 1 {
            work(observer);
        } else {
            // This thread starts at once, while the others wake.
            rayon::in_place_scope(|scope| {
                (1..threads).for_each(|_| scope.spawn(|_| work(&())));
                work(observer);
            });
        }
        let notes = std::mem::take(&mut *locked(&all_notes));
        observer.proceed().map(|()| (Predictions::of_estimates(self.loss, outputs, estimates), notes))
    }
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub fn finite(predictions: Predictions, source: &Path, rows: &[u32]) -> Result<Predictions> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}
