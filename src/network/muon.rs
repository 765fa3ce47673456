//! Muon's step for a matrix (Jordan and others, 2024): its momentum, with all singular values brought near 1.
//!
//! This is the definition. The engines take the same rounds on the matrix's Gram matrix, which is smaller.

use super::Placed;

/// A round of Newton–Schulz turns each singular value `s` into `a s + b s³ + c s⁵`. Each is the best such polynomial
/// for what the last one leaves, and the two bring all values from 0.06 to 1 within 18% of 1.
pub const ROUNDS: [[f32; 3]; 2] = [[6.435_337, -16.852_804, 11.875_511], [2.407_825, -1.737_885, 0.413_917]];
/// Added to the sum of the singular values' fourth powers, which they are first scaled by.
pub const EPSILON: f32 = 1e-30;

/// What makes the entries of a layer's step about as large as those of Adam's.
pub fn gain(layer: &Placed) -> f32 {
    0.2 * (layer.rows().max(layer.outputs) as f32).sqrt()
}

/// The multiply-adds of a layer's step.
pub fn products(layer: &Placed) -> f64 {
    let short = layer.rows().min(layer.outputs) as f64;
    let long = layer.rows().max(layer.outputs) as f64;
    short * short * (2.0 * long + 5.0 * short)
}

/// Turns a layer's momentum, row after row, into the direction of its step.
pub fn orthogonalize(layer: &Placed, matrix: &mut [f64]) {
    let columns = layer.outputs;
    let gram = |matrix: &[f64]| {
        let cell = |at: usize| matrix.chunks(columns).map(|row| row[at / columns] * row[at % columns]).sum();
        Vec::<f64>::from_fn(columns * columns, cell)
    };
    let times = |left: &[f64], right: &[f64]| {
        let row = |at: usize| left[at - at % columns..][..columns].iter();
        let column = |at: usize| right[at % columns..].iter().step_by(columns);
        Vec::<f64>::from_fn(left.len(), |at| row(at).zip(column(at)).map(|(one, other)| one * other).sum())
    };
    let size = (gram(matrix).iter().map(|cell| cell * cell).sum::<f64>() + f64::from(EPSILON)).powf(0.25);
    matrix.iter_mut().for_each(|cell| *cell /= size);
    for [a, b, c] in ROUNDS.map(|round| round.map(f64::from)) {
        let gram = gram(matrix);
        let cubes = times(matrix, &gram);
        let fifths = times(&cubes, &gram);
        for (at, cell) in matrix.iter_mut().enumerate() {
            *cell = a * *cell + b * cubes[at] + c * fifths[at];
        }
    }
    matrix.iter_mut().for_each(|cell| *cell *= f64::from(gain(layer)));
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::network::{Activation, Architecture, Layer, noise};

    #[test]
    fn singular_values_come_near_one_at_any_scale() {
        for (inputs, outputs, scale) in [(40, 7, 1e-4), (5, 30, 1e3)] {
            let layer = Layer { outputs, activation: Activation::Relu, bias: false };
            let layer = Architecture::new(inputs, &[layer]).unwrap().layers()[0];
            let draw = |at: usize| scale * (f64::from(noise::uniform(1, at as u32)) - 0.3);
            let mut matrix = Vec::from_fn(inputs * outputs, draw);
            orthogonalize(&layer, &mut matrix);
            let values = DMatrix::from_row_slice(inputs, outputs, &matrix).singular_values() / f64::from(gain(&layer));
            assert!(values.iter().all(|value| (value - 1.0).abs() < 0.18), "{values}");
        }
    }
}
