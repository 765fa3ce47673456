//! Made-up rows and weights, for the audit and the gradient check. Each is a pure function of a key.

use super::gpu::Storage;
use crate::network::{Architecture, PlacedTable, TableKind, noise};
use crate::rows::{Examples, Inputs, Targets, Values};

/// Floats are uniform in -1..1, or over a table that they are looked up in. Bytes stand for 0..1.
pub fn examples(network: &Architecture, storage: Storage, rows: usize, key: u32) -> Examples {
    let width = network.inputs();
    let outputs = network.outputs();
    let inputs = draws(key, 0, rows * width);
    let values = match storage.byte_scale {
        Some(scale) => {
            let most = scale.recip().clamp(1.0, 255.0);
            Values::Bytes { bytes: inputs.map(|draw| (draw * most + 0.5) as u8).collect(), scale }
        }
        None => {
            let mut floats: Vec<f32> = inputs.map(|draw| 2.0 * draw - 1.0).collect();
            for PlacedTable { table, .. } in &network.embedding().tables {
                for cell in floats[table.input..].iter_mut().step_by(width) {
                    let position = (0.5 + 0.6 * *cell).clamp(0.0, 1.0) * (table.rows - 1) as f32;
                    *cell = if table.kind == TableKind::Category { position.round() } else { position };
                }
            }
            Values::Floats(floats)
        }
    };
    let targets = match storage.classes {
        true => Targets::Classes(draws(key, 1, rows).map(|draw| (draw * outputs as f32) as u32).collect()),
        false => Targets::Numbers(draws(key, 1, rows * outputs).collect()),
    };
    Examples { inputs: Inputs { width, values }, targets }
}

/// They keep a signal's size. No bias is zero, where a kernel that ignored it would pass.
pub fn weights(network: &Architecture, member: usize, key: u32) -> Vec<f32> {
    let mut weights: Vec<f32> = draws(key, 2 + member as u32, network.parameters()).collect();
    weights[..network.embedding().parameters].iter_mut().for_each(|draw| *draw = 2.0 * *draw - 1.0);
    for layer in network.layers() {
        let reach = (3.0 / layer.rows() as f32).sqrt();
        weights[layer.range()].iter_mut().for_each(|draw| *draw = reach * (2.0 * *draw - 1.0));
    }
    weights
}

fn draws(key: u32, stream: u32, count: usize) -> impl Iterator<Item = f32> {
    (0..count as u32).map(move |index| noise::uniform(noise::bits(key, stream), index))
}
