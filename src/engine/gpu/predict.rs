//! Prediction on a GPU: the layered plan's way forward, over one window of rows after another.

use std::sync::Arc;

use super::feed::{HEADER_PICKS, Table, upload_parameters, write_entry};
use super::plan::{Plan, byte_scale};
use super::program::Program;
use crate::Result;
use crate::engine::Pick;
use crate::gpu::{Buffer, Gpu, Origin};
use crate::network::{Control, Network};
use crate::rows::Inputs;

/// Each member's outputs on some rows.
pub fn predict(
    gpu: &Arc<Gpu>,
    network: &Network,
    members: &[&[f32]],
    inputs: &Inputs,
    rows: &[u32],
) -> Result<Vec<Vec<f32>>> {
    let plan = plan(gpu, network, members.len(), inputs, rows)?;
    let weights = upload_parameters(gpu, &plan.layout, members.iter().copied())?;
    run(gpu, plan, &weights, inputs, rows)
}

pub(super) fn plan(gpu: &Gpu, network: &Network, members: usize, inputs: &Inputs, rows: &[u32]) -> Result<Plan> {
    inputs.validate(network, rows.iter().copied())?;
    Plan::for_prediction(network, members, rows.len(), byte_scale(inputs), gpu.info().limits)
}

/// Predicts with weights that are already on the device.
pub(super) fn run(
    gpu: &Arc<Gpu>,
    plan: Plan,
    weights: &Buffer,
    inputs: &Inputs,
    rows: &[u32],
) -> Result<Vec<Vec<f32>>> {
    let (table, pass_rows, unused) = (Table::inputs(inputs), plan.pass_rows, gpu.buffer(0)?);
    let window_bytes = [pass_rows * table.padded_bytes, 0];
    let program = Program::new(gpu.clone(), plan, Origin::Planner, [weights, &unused, &unused], window_bytes, 1)?;
    let (members, last) = (program.plan.layout.members, program.plan.layout.output_layer());
    let mut script = vec![Pick::default(); Program::pass_picks(&program.plan.layout)];
    for entry in script.chunks_mut(HEADER_PICKS + pass_rows) {
        write_entry(entry, Control::default(), 0, (0..pass_rows as u32).map(|row| Pick { row, weight: 0.0 }));
    }

    let (outputs, padded) = (last.layer.outputs, 4 * last.out_quads);
    let mut results: Vec<Vec<f32>> = (0..members).map(|_| Vec::with_capacity(rows.len() * outputs)).collect();
    let mut in_flight = None;
    for rows in rows.chunks(pass_rows).map(Some).chain([None]) {
        let start = |rows: &[u32]| -> Result<_> {
            table.upload(gpu, &program.window[0], rows)?;
            program.run(&script);
            Ok((gpu.read(&program.work, 4 * last.values..4 * last.values + members * pass_rows * padded)?, rows.len()))
        };
        // The host copies one pass's results while the device works on the next.
        let Some((read, count)) = std::mem::replace(&mut in_flight, rows.map(start).transpose()?) else { continue };
        for (result, values) in results.iter_mut().zip(read()?.chunks(pass_rows * padded)) {
            values.chunks(padded).take(count).for_each(|row| result.extend_from_slice(&row[..outputs]));
        }
    }
    Ok(results)
}
