//! What the 95% intervals of all scores share.

/// A normal variable lies within this many deviations of its mean 95 times in 100.
pub const REACH: f64 = 1.959_963_984_540_054;

/// How many times greater a score's variance is than if rows were independent. `pulls` are each row's on the score.
pub fn design_effect(pulls: impl Iterator<Item = f64>, units: &[u32]) -> f64 {
    let mut pairs: Vec<(&u32, f64)> = units.iter().zip(pulls).collect();
    pairs.sort_by_key(|&(unit, _)| unit);
    let sums: Vec<f64> =
        pairs.chunk_by(|one, other| one.0 == other.0).map(|unit| unit.iter().map(|pair| pair.1).sum()).collect();
    let (together, apart): (f64, f64) =
        (sums.iter().map(|sum| sum * sum).sum(), pairs.iter().map(|pair| pair.1 * pair.1).sum());
    // A variance from few units is on the low side, and uncertain itself.
    let caution = 1.0 + 4.0 / sums.len() as f64;
    if sums.len() < pairs.len() { (caution * together / apart).max(1.0) } else { 1.0 }
}

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
