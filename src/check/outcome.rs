//! The result of one comparison.

use serde::Serialize;

use crate::engine::audit::worst;

/// One comparison.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// What was checked, such as a plan on a device.
    pub subject: String,
    pub case: String,
    /// What was compared.
    pub quantity: &'static str,
    /// The relative error. It is infinite where a value is not a number.
    pub error: f64,
    pub tolerance: f64,
    pub passed: bool,
}

impl Outcome {
    pub(super) fn new(subject: &str, case: &str, quantity: &'static str, error: f64, tolerance: f64) -> Self {
        Self { subject: subject.into(), case: case.into(), quantity, error, tolerance, passed: error <= tolerance }
    }
}

/// The largest difference, as a share of the largest wanted value.
pub fn relative_error<T: Copy + Into<f64>>(got: &[T], want: &[T]) -> f64 {
    let differences = got.iter().zip(want).map(|(&got, &want)| (got.into() - want.into()).abs());
    let scale = want.iter().fold(f64::MIN_POSITIVE, |scale, &want| scale.max(want.into().abs()));
    if got.len() == want.len() { worst(differences) / scale } else { f64::INFINITY }
}
