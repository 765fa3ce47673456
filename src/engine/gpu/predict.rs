//! Prediction on a GPU: the layered plan's forward pass, over one window of rows after another.

use std::sync::Arc;

use super::feed::{HEADER_SAMPLES, Table, upload_parameters, write_entry};
use super::layout::{Layout, QUAD_BYTES};
use super::plan::{Plan, byte_scale, fits};
use super::program::Program;
use crate::engine::WeightedSample;
use crate::gpu::{Buffer, Gpu, Origin};
use crate::network::{Architecture, StepParameters};
use crate::rows::Inputs;
use crate::{Error, Result};

/// Each member's outputs on the rows of its fold.
pub fn predict(
    gpu: &Arc<Gpu>,
    network: &Architecture,
    members: &[&[f32]],
    inputs: &Inputs,
    folds: &[&[u32]],
) -> Result<Vec<Vec<f32>>> {
    let layout = Layout::new(network, members.len(), 0, 0, false);
    fits("the weights", layout.weight_quads(), gpu.info().limits)?;
    run(gpu, network, members.len(), &upload_parameters(gpu, &layout, members.iter().copied())?, inputs, folds)
}

/// A program with as many rows a pass as the device has room for.
fn program(
    gpu: &Arc<Gpu>,
    network: &Architecture,
    members: usize,
    weights: &Buffer,
    inputs: &Inputs,
    folds: &[&[u32]],
) -> Result<Program> {
    let mut limits = gpu.info().limits;
    let unused = gpu.buffer(0)?;
    let plan_within = |limits| Plan::for_prediction(network, members, longest(folds), byte_scale(inputs), limits);
    let mut plan = plan_within(limits)?;
    loop {
        let window_bytes = [folds.len() * plan.pass_rows * Table::inputs(inputs).padded_bytes, 0];
        limits.binding_bytes = plan.work_quads * QUAD_BYTES / 2;
        match Program::new(gpu.clone(), plan, Origin::Planner, [weights, &unused, &unused], window_bytes, 1) {
            Err(error @ Error::Gpu { .. }) => plan = plan_within(limits).map_err(|_| error)?,
            program => return program,
        }
    }
}

fn longest(folds: &[&[u32]]) -> usize {
    folds.iter().map(|rows| rows.len()).max().unwrap_or(0)
}

/// Predicts with weights that are already on the device.
pub(super) fn run(
    gpu: &Arc<Gpu>,
    network: &Architecture,
    members: usize,
    weights: &Buffer,
    inputs: &Inputs,
    folds: &[&[u32]],
) -> Result<Vec<Vec<f32>>> {
    inputs.validate(network, folds.iter().copied().flatten().copied())?;
    let folds = &folds[..folds.len().min(members)];
    let mut program = program(gpu, network, members, weights, inputs, folds)?;
    let table = Table::inputs(inputs);
    let pass_rows = program.plan.pass_rows;
    let last = program.plan.layout.output_layer().clone();
    let mut script = vec![WeightedSample::default(); Program::pass_samples(&program.plan.layout)];
    for (entry, fold) in script.chunks_mut(HEADER_SAMPLES + pass_rows).zip((0..folds.len()).cycle()) {
        let samples =
            (fold * pass_rows..(fold + 1) * pass_rows).map(|row| WeightedSample { row: row as u32, weight: 0.0 });
        write_entry(entry, StepParameters::default(), 0, samples);
    }

    let outputs = last.layer.outputs;
    let padded = 4 * last.out_quads;
    let mut results: Vec<Vec<f32>> = (0..members).map(|_| Vec::with_capacity(longest(folds) * outputs)).collect();
    let mut in_flight = None;
    for first in (0..longest(folds)).step_by(pass_rows).map(Some).chain([None]) {
        let start = |first: usize| -> Result<_> {
            let mut window = Vec::new();
            for (fold, rows) in folds.iter().enumerate() {
                window.resize(fold * pass_rows, 0);
                window.extend(rows.iter().skip(first).take(pass_rows));
            }
            table.upload(gpu, &program.window[0], &window)?;
            program.run(&script)?;
            Ok((gpu.read(&program.work, 4 * last.values..4 * last.values + members * pass_rows * padded)?, first))
        };
        // The host copies one pass's results while the device works on the next.
        let Some((read, first)) = std::mem::replace(&mut in_flight, first.map(start).transpose()?) else { continue };
        for ((result, values), rows) in
            results.iter_mut().zip(read()?.chunks(pass_rows * padded)).zip(folds.iter().cycle())
        {
            let own = values.chunks(padded).take(rows.len().saturating_sub(first));
            own.for_each(|row| result.extend_from_slice(&row[..outputs]));
        }
    }
    Ok(results)
}
