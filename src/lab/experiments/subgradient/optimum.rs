//! The least value of a piecewise-linear function, with a proof.
//!
//! The dual programme weighs the pieces so that their slopes cancel, and makes the weighted offset greatest. It has
//! only a constraint for each dimension, and its prices are a minimiser. Any weights that cancel give a lower bound
//! and any point an upper one, so the solver need not be trusted.

use microlp::{ComparisonOp, OptimizationDirection, Problem};
use nalgebra::{DMatrix, DVector};

use super::Instance;
use crate::{Error, Result};

/// How far the two bounds may differ, and the slopes be from cancelling, as a share of the terms that make them.
const TOLERANCE: f64 = 1e-7;
/// How often the programme is solved, each time about the last point and in a finer unit.
const ROUNDS: usize = 4;
/// The solver sees no piece as lying more units than this below the highest.
const DEEPEST: f64 = 1e6;

pub struct Optimum {
    /// The function's value at the point.
    pub value: f64,
    pub point: DVector<f64>,
    pub duality_gap: f64,
}

pub fn solve(Instance { source, slopes, offsets }: &Instance) -> Result<Optimum> {
    let unsolved = |cause: String| {
        let remedy =
            "Pieces that nearly repeat, or numbers of very different sizes, can cause this. Remove or rescale them.";
        Error::file(source, format!("its minimum could not be proved: {cause}"), remedy)
    };
    let explain = |failure| match failure {
        microlp::Error::Infeasible => Error::file(
            source,
            "the function is unbounded below: in some direction every piece falls",
            "A row is a_1, ..., a_n and then b. Add pieces that rise in that direction, or --ignore any other column.",
        ),
        other => unsolved(other.to_string()),
    };
    // The solver's tolerances are absolute, so it gets values of about 1.
    let units = DVector::from_iterator(slopes.ncols(), slopes.column_iter().map(|column| size(column.iter(), 0.5)));
    let top = offsets.max();
    let scaled = DMatrix::from_fn(slopes.nrows(), slopes.ncols(), |i, j| slopes[(i, j)] / units[j]);
    let lowered = offsets.add_scalar(-top);
    let mut point = DVector::zeros(slopes.ncols());
    let mut height_unit = size(lowered.iter(), 0.5);
    let least_depth = size(lowered.iter(), 0.0);
    for _ in 0..ROUNDS {
        let heights = &scaled * &point + &lowered;
        let depths = heights.add_scalar(-heights.max()) / height_unit;
        let [weights, shift] = solve_dual(&scaled, &depths).map_err(explain)?;
        point += shift * height_unit;

        let upper = (&scaled * &point + &lowered).max();
        let duality_gap = (upper - lowered.dot(&weights)).abs();
        let slope_sizes = scaled.abs().tr_mul(&weights);
        // Only the pieces that have a weight set the tolerance, however far off the others are.
        let terms = slope_sizes.dot(&point.abs()) + lowered.abs().dot(&weights) + least_depth;
        let imbalance = scaled.tr_mul(&weights).component_div(&slope_sizes.add_scalar(0.01)).amax();
        if duality_gap <= TOLERANCE * terms && imbalance <= TOLERANCE {
            return Ok(Optimum { value: top + upper, point: point.component_div(&units), duality_gap });
        }
        height_unit = duality_gap.max(TOLERANCE * terms);
    }
    Err(unsolved(format!("the duality gap is still about {height_unit:.1e}")))
}

/// A quantile of the sizes of those values that are not zero, or 1 if all are.
fn size<'a>(values: impl Iterator<Item = &'a f64>, share: f64) -> f64 {
    let mut sizes: Vec<f64> = values.map(|value| value.abs()).filter(|&size| size > 0.0).collect();
    sizes.sort_unstable_by(f64::total_cmp);
    sizes.get((share * sizes.len() as f64) as usize).copied().unwrap_or(1.0)
}

/// The weights of the pieces, and a minimiser.
fn solve_dual(slopes: &DMatrix<f64>, offsets: &DVector<f64>) -> std::result::Result<[DVector<f64>; 2], microlp::Error> {
    let mut dual = Problem::new(OptimizationDirection::Maximize);
    // A steep piece is scaled down, and its weight up.
    let shrinks: Vec<f64> = slopes.row_iter().map(|piece| piece.amax().max(1.0).recip()).collect();
    let share = |(offset, shrink): (&f64, &f64)| dual.add_var((offset * shrink).max(-DEEPEST), (0.0, f64::INFINITY));
    let shares: Vec<_> = offsets.iter().zip(&shrinks).map(share).collect();
    let scaled = || shares.iter().copied().zip(shrinks.iter().copied());
    for column in slopes.column_iter() {
        let terms = scaled().zip(&column).map(|((share, shrink), slope)| (share, slope * shrink));
        dual.add_constraint(terms.filter(|term| term.1 != 0.0), ComparisonOp::Eq, 0.0);
    }
    dual.add_constraint(scaled(), ComparisonOp::Eq, 1.0);
    let outcome = dual.solve()?;
    let found = outcome.solution().and_then(|solution| Some((solution, solution.duals()?)));
    let (solution, prices) = found.ok_or_else(|| microlp::Error::InternalError("the solver gave up".into()))?;
    let weights = DVector::from_iterator(
        shares.len(),
        scaled().map(|(share, shrink)| shrink * solution.var_value(share).max(0.0)),
    );
    Ok([&weights / weights.sum(), -DVector::from_column_slice(&prices[..slopes.ncols()])])
}
