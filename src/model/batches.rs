//! Answers for many rows at once, on any device.

use std::ops::Range;
use std::path::Path;

use super::blocks::Blocks;
use super::{Exam, Labelled, Model, Predictions, Threshold};
use crate::encode::{Choices, Data, Direct, Intake};
use crate::engine::{Device, Devices, Work};
use crate::rows::Inputs;
use crate::{Error, Observer, Result};

/// About how many inputs are made at a time, where bins add to them.
const BINNED_VALUES: usize = 1 << 24;
/// About how many outputs are worked out at a time.
const OUTPUTS_AT_ONCE: usize = 1 << 19;

impl Model {
    /// Some rows, in runs whose estimates take little memory.
    pub fn in_steps<'a>(&self, rows: &'a [u32]) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        rows.chunks((OUTPUTS_AT_ONCE / self.network.outputs()).max(256))
    }

    /// Answers for some `rows` of inputs, which an [`Intake`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Predictions> {
        self.predict_with(0..self.members.len(), source, inputs, rows, devices)
    }

    pub(super) fn predict_with(
        &self,
        members: Range<usize>,
        source: &Path,
        inputs: &Inputs,
        rows: &[u32],
        devices: &Devices,
    ) -> Result<Predictions> {
        let scorer = self.loss.scorer(&self.network)?;
        let bins = &self.encoder.bins;
        let width = self.network.inputs();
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
            Ok(Predictions::new(self.loss, scorer.outputs(), &scores).floored(&self.encoder.outputs))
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
        let members = 0..self.members.len();
        let rows = direct.matrix.rows;
        let memory = direct.matrix.memory_by_rows();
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
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub fn finite(predictions: Predictions, source: &Path, rows: &[u32]) -> Result<Predictions> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}
