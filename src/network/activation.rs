//! Activation functions. Their twins are in `shaders/common/activation.wgsl`.

use serde::{Deserialize, Serialize};

use super::Real;

/// The derivative of the leaky ReLU below zero.
pub const LEAK: f64 = 0.01;
/// The square root of 2 / pi.
pub const GELU_SCALE: f64 = 0.797_884_560_802_865_4;
pub const GELU_CUBIC: f64 = 0.044_715;

/// What a layer applies to each of its sums.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Activation {
    /// `1 / (1 + exp(-z))`
    Sigmoid,
    /// `max(z, 0)`
    Relu,
    /// `max(z, z / 100)`
    LeakyRelu,
    /// `tanh(z)`
    Tanh,
    /// In its tanh form, since WGSL has no error function.
    Gelu,
    /// `z`
    Identity,
}

impl Activation {
    /// The value and the derivative at `z`. At a kink the derivative is the one on the left.
    #[inline(always)]
    pub(crate) fn apply<T: Real>(self, z: T) -> (T, T) {
        let zero = z.like(0.0);
        let one = z.like(1.0);
        match self {
            Self::Sigmoid => {
                let value = one / (one + (-z).exp());
                (value, value * (one - value))
            }
            Self::Relu => (z.at_least(zero), z.if_at_most(zero, zero, one)),
            Self::LeakyRelu => {
                let derivative = z.if_at_most(zero, z.like(LEAK), one);
                (z * derivative, derivative)
            }
            Self::Tanh => tanh(z),
            Self::Gelu => {
                // Beyond 10 the gate is shut or open to the last bit, and the cube could overflow.
                let near = z.within(10.0);
                let half = z.like(0.5);
                let scale = z.like(GELU_SCALE);
                let cubic = z.like(GELU_CUBIC) * near * near;
                let (tanh, tanh_derivative) = tanh(scale * near * (one + cubic));
                let gate = half * (one + tanh);
                (z * gate, gate + half * near * tanh_derivative * scale * (one + z.like(3.0) * cubic))
            }
            Self::Identity => (z, one),
        }
    }
}

#[inline(always)]
fn tanh<T: Real>(z: T) -> (T, T) {
    let value = z.tanh();
    (value, z.like(1.0) - value * value)
}

#[cfg(test)]
mod tests {
    use super::Activation::*;

    #[test]
    fn values_match_their_definitions() {
        let cases = [
            (Sigmoid, 1.0, 0.731_058_578_6),
            (Relu, -2.0, 0.0),
            (Relu, 2.0, 2.0),
            (LeakyRelu, -2.0, -0.02),
            (Tanh, 0.5, 0.462_117_157_3),
            (Gelu, 1.0, 0.841_191_990_6),
            (Identity, -3.0, -3.0),
        ];
        for (activation, z, want) in cases {
            let got: f64 = activation.apply(z).0;
            assert!((got - want).abs() < 1e-9, "{activation}({z}) = {got}");
        }
    }
}
