//! Limited-memory BFGS with a preconditioner, for a smooth convex function.

use std::collections::VecDeque;

use nalgebra::DVector;

use crate::Result;

/// How many steps shape the next.
const MEMORY: usize = 8;
/// It has converged once a full step promises less than this share of the value, or than f32 sums can show.
const TOLERANCE: f64 = 1e-5;
const FLOOR: f64 = 1e-13;
/// A step must bring this share of the decrease that its gradient promises.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MOST_BACKTRACKS: usize = 8;

pub type Vector = DVector<f64>;

/// A point, and the function's value and gradient there.
pub struct Iterate {
    pub point: Vector,
    pub value: f64,
    pub gradient: Vector,
}

/// Moves `at` toward the minimum in about `most` evaluations, and returns whether it got there.
///
/// `precondition` multiplies by a guess at the inverse Hessian.
pub fn minimize(
    at: &mut Iterate,
    most: usize,
    mut evaluate: impl FnMut(Vector) -> Result<Iterate>,
    precondition: impl Fn(&Vector) -> Vector,
) -> Result<bool> {
    // Each step, and the change of the gradient over it.
    let mut history = VecDeque::<(Vector, Vector)>::new();
    let mut scale = 1.0;
    let mut evaluations = 0;
    while evaluations < most {
        let mut direction = -&at.gradient;
        let mut alphas = Vec::new();
        for (step, change) in history.iter().rev() {
            alphas.push(step.dot(&direction) / step.dot(change));
            direction.axpy(-alphas[alphas.len() - 1], change, 1.0);
        }
        direction = precondition(&direction) * scale;
        for ((step, change), alpha) in history.iter().zip(alphas.iter().rev()) {
            direction.axpy(alpha - change.dot(&direction) / step.dot(change), step, 1.0);
        }
        let promise = -at.gradient.dot(&direction);
        if promise <= TOLERANCE * at.value + FLOOR {
            return Ok(true);
        }
        let (mut length, mut backtracks) = (1.0, 0);
        let next = loop {
            let next = evaluate(&at.point + &direction * length)?;
            evaluations += 1;
            if next.value <= at.value - SUFFICIENT_DECREASE * length * promise {
                break next;
            }
            backtracks += 1;
            // Only rounding is left.
            if backtracks == MOST_BACKTRACKS {
                return Ok(true);
            }
            // The least point of the parabola through what is known. `max` replaces a NaN.
            length *= (0.5 * length * promise / (next.value - at.value + length * promise)).clamp(0.01, 0.5).max(0.01);
        };
        let step = &next.point - &at.point;
        let change = &next.gradient - &at.gradient;
        if step.dot(&change) > 0.0 {
            scale = step.dot(&change) / change.dot(&precondition(&change));
            history.drain(..(history.len() + 1).saturating_sub(MEMORY));
            history.push_back((step, change));
        }
        *at = next;
    }
    Ok(false)
}
