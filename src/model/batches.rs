//! Answers for many rows at once, on any device.

use std::ops::Range;
use std::path::Path;

use super::blocks::Blocks;
use super::{Ensemble, Estimates, Evaluation, Labelled, Threshold};
use crate::encode::{Choices, Data, Direct, Transform};
use crate::engine::{Device, Devices, Work};
use crate::rows::Inputs;
use crate::{Error, Observer, Result};

/// About how many outputs are worked out at a time.
const OUTPUTS_AT_ONCE: usize = 1 << 19;

impl Ensemble {
    /// Some rows, in runs whose estimates take little memory.
    pub fn in_steps<'a>(&self, rows: &'a [u32]) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        rows.chunks((OUTPUTS_AT_ONCE / self.network.outputs()).max(256))
    }

    /// Answers for some `rows` of inputs, which a [`Transform`] made from `source`.
    pub fn predict(&self, source: &Path, inputs: &Inputs, rows: &[u32], devices: &Devices) -> Result<Estimates> {
        self.predict_with(0..self.members.len(), source, inputs, rows, devices)
    }

    pub(super) fn predict_with(
        &self,
        members: Range<usize>,
        source: &Path,
        inputs: &Inputs,
        rows: &[u32],
        devices: &Devices,
    ) -> Result<Estimates> {
        let logit_network = self.loss.logit_network(&self.network)?;
        let bins = &self.encoder.bins;
        let width = self.network.inputs();
        inputs.validate_rows(width - bins.width(), rows.iter().copied())?;
        let work = Work::predicting(&logit_network, members.len(), rows.len());
        if let Device::Cpu = devices.choose(work, &mut ())? {
            let fill = |block: Range<usize>, into: &mut [f32], (): &mut ()| inputs.gather(&rows[block], into);
            let is_run = rows.windows(2).all(|pair| pair[0] + 1 == pair[1]);
            let memory =
                rows.first().filter(|_| is_run).map(|&first| inputs.memory(first, 0..rows.len() * inputs.width));
            let blocks = Blocks { members, rows: rows.len(), memory: memory.unwrap_or_default(), fill };
            return finite(self.predict_blocks(blocks, &())?.0, source, rows);
        }
        let members: Vec<&[f32]> = self.members[members].iter().map(Vec::as_slice).collect();
        let predict = |inputs: &Inputs, rows: &[u32]| -> Result<Estimates> {
            let logits = devices.run(work, |device| device.predict(&logit_network, &members, inputs, rows))?;
            Ok(Estimates::new(self.loss, logit_network.outputs(), &logits).floored(&self.encoder.outputs))
        };
        if bins.width() == 0 {
            return finite(predict(inputs, rows)?, source, rows);
        }
        let binned = bins.append(source, inputs, rows)?;
        finite(predict(&binned, &binned.every_row())?, source, rows)
    }

    /// Scores labelled rows.
    pub fn evaluate(
        &self,
        mut data: Data,
        choices: &Choices,
        threshold: Option<Threshold>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Evaluation> {
        let source = data.source().to_path_buf();
        let (inputs, answers) = Transform::new(&self.encoder, choices).examples(&mut data, observer)?;
        let data = Labelled { source, table: data.table, inputs, answers, units: Vec::new() };
        self.evaluate_encoded(data, threshold, devices).inspect(|_| devices.tell_fault(observer))
    }

    pub(crate) fn evaluate_encoded(
        &self,
        data: Labelled,
        threshold: Option<Threshold>,
        devices: &Devices,
    ) -> Result<Evaluation> {
        let rows = data.inputs.every_row();
        let predictions = self.predict(&data.source, &data.inputs, &rows, devices)?.with_threshold(threshold);
        Ok(Evaluation::new(data, vec![rows], predictions, &self.encoder.outputs))
    }

    /// Answers for the rows of a matrix, unless they need a GPU or the long way through `transform` after all.
    pub fn predict_directly(
        &self,
        direct: &Direct<'_>,
        mut transform: Transform<'_>,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Option<Estimates>> {
        let members = 0..self.members.len();
        let rows = direct.matrix.rows;
        let memory = direct.matrix.memory_by_rows();
        let Device::Cpu = devices.choose(Work::predicting(&self.network, members.len(), rows), &mut ())? else {
            return Ok(None);
        };
        let fill = |rows, into: &mut [f32], seen: &mut _| direct.encode(rows, into, seen);
        let (predictions, seen) = self.predict_blocks(Blocks { members, rows, memory, fill }, observer)?;
        if !direct.hand_over(seen, &mut transform) || predictions.overflow().is_some() {
            return Ok(None);
        }
        transform.finish(observer).map(|()| Some(predictions))
    }
}

/// Fails if one of these `rows` of `source` made the network overflow.
pub fn finite(predictions: Estimates, source: &Path, rows: &[u32]) -> Result<Estimates> {
    let Some(row) = predictions.overflow() else { return Ok(predictions) };
    let problem = format!("row {} makes the network overflow", rows[row] + 1);
    Err(Error::file(source, problem, "Scale its values as those of training are scaled."))
}
