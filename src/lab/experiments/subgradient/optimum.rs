//! The least value of a piecewise-linear function, with a proof.
//!
//! The dual programme weighs the pieces so that their slopes cancel, and makes the weighted offset greatest. It has
//! only a constraint for each dimension, and its prices are a minimiser. Any weights that cancel give a lower bound
//! and any point an upper one, so the solver need not be trusted.

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use nalgebra::DVector;

use super::Instance;
use crate::{Error, Result};

/// How far the two bounds may differ, and the slopes be from cancelling, for values of about 1.
const TOLERANCE: f64 = 1e-7;

pub struct Optimum {
    /// The function's value at the point.
    pub value: f64,
    pub point: DVector<f64>,
    pub duality_gap: f64,
}

pub fn solve(Instance { source, slopes, offsets }: &Instance) -> Result<Optimum> {
    // The solver's tolerances are absolute, so it gets values of about 1.
    let unit = |size: f64| if size > 0.0 { size } else { 1.0 };
    let column_units = DVector::from_iterator(slopes.ncols(), slopes.column_iter().map(|column| unit(column.amax())));
    let (top, height_unit) = (offsets.max(), unit(offsets.max() - offsets.min()));
    let lowered = offsets.add_scalar(-top);

    let mut dual = Problem::new(OptimizationDirection::Maximize);
    let shares: Vec<_> =
        lowered.iter().map(|offset| dual.add_var(offset / height_unit, (0.0, f64::INFINITY))).collect();
    for (column, unit) in slopes.column_iter().zip(&column_units) {
        let terms = shares.iter().zip(&column).filter(|(_, slope)| **slope != 0.0);
        dual.add_constraint(terms.map(|(&share, slope)| (share, slope / unit)), ComparisonOp::Eq, 0.0);
    }
    dual.add_constraint(shares.iter().map(|&share| (share, 1.0)), ComparisonOp::Eq, 1.0);

    let unsolved = |cause: String| {
        let remedy =
            "Pieces that nearly repeat, or numbers of very different sizes, can cause this. Remove or rescale them.";
        Error::file(source, format!("its minimum could not be proved: {cause}"), remedy)
    };
    let outcome = dual.solve().map_err(|failure| match failure {
        microlp::Error::Infeasible => Error::file(
            source,
            "the function is unbounded below: in some direction every piece falls",
            "Add pieces that rise in that direction. A row is a_1, ..., a_n and then b, and f is the greatest a·x + b.",
        ),
        other => unsolved(other.to_string()),
    })?;
    let found = outcome.solution().and_then(|solution| Some((solution, solution.duals()?)));
    let (solution, prices) = found.ok_or_else(|| unsolved("the solver gave up".into()))?;

    let point = DVector::from_fn(slopes.ncols(), |column, _| -prices[column] * height_unit / column_units[column]);
    let weights = DVector::from_iterator(shares.len(), shares.iter().map(|&share| solution.var_value(share).max(0.0)));
    let weights = &weights / weights.sum();
    let upper = (slopes * &point + &lowered).max();
    let (duality_gap, imbalance) =
        ((upper - lowered.dot(&weights)).abs(), slopes.tr_mul(&weights).component_div(&column_units));
    if !(duality_gap <= TOLERANCE * height_unit && imbalance.amax() <= TOLERANCE) {
        return Err(unsolved(format!(
            "the duality gap is {duality_gap:.1e}, and slopes cancel to {:.1e}",
            imbalance.amax()
        )));
    }
    Ok(Optimum { value: top + upper, point, duality_gap })
}
