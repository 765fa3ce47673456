//! The distribution of some values, in memory that does not grow with their number.

use crate::plot::{Path, Scale};

/// A bucket is the f32 numbers that share their sign, exponent and first ten bits, so it is under 0.1% wide.
const DROPPED_BITS: u32 = 13;
/// The buckets of one sign and exponent.
const PAGE: usize = 1 << 10;
/// A histogram leaves out this share at each end, where one stray would set the scale.
const TAIL: f64 = 0.001;
/// Nor does it reach further past a quartile than this many times the distance between the two.
const FENCE: f64 = 5.0;

/// The moments are exact. Quantiles and histograms take each bucket as evenly filled.
pub struct Tally {
    /// How many values were finite. All else but `lost` is about those.
    count: f64,
    /// How many were not. They rank above the rest.
    lost: f64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    scatter: f64,
    range: [f64; 2],
    /// A page is empty until it is needed.
    pages: Vec<Vec<u32>>,
}

impl Tally {
    pub fn new() -> Self {
        let range = [f64::INFINITY, f64::NEG_INFINITY];
        let pages = vec![Vec::new(); (1 << (32 - DROPPED_BITS)) / PAGE];
        Self { count: 0.0, lost: 0.0, mean: 0.0, scatter: 0.0, range, pages }
    }

    pub fn add(&mut self, values: impl Iterator<Item = f64>) {
        let mut count = 0.0;
        let mut origin = 0.0;
        let mut sum = 0.0;
        let mut squares = 0.0;
        for value in values {
            if !(value as f32).is_finite() {
                self.lost += 1.0;
                continue;
            }
            // Sums about one of the values lose no digits to a large mean.
            origin = if count == 0.0 { value } else { origin };
            (count, sum, squares) = (count + 1.0, sum + (value - origin), squares + (value - origin).powi(2));
            self.range = [self.range[0].min(value), self.range[1].max(value)];
            let bucket = (rank(value as f32) >> DROPPED_BITS) as usize;
            let page = &mut self.pages[bucket / PAGE];
            if page.is_empty() {
                page.resize(PAGE, 0);
            }
            page[bucket % PAGE] += 1;
        }
        if count > 0.0 {
            let shift = origin + sum / count - self.mean;
            let share = count / (self.count + count);
            self.scatter += (squares - sum * sum / count).max(0.0) + shift * shift * self.count * share;
            (self.count, self.mean) = (self.count + count, self.mean + shift * share);
        }
    }

    /// NaN if any value was lost, as are the other moments.
    pub fn mean(&self) -> f64 {
        if self.lost == 0.0 { self.mean } else { f64::NAN }
    }

    /// The mean of the finite values, and their share of all.
    pub fn of_finite(&self) -> [f64; 2] {
        [if self.count > 0.0 { self.mean } else { f64::NAN }, self.count / (self.count + self.lost)]
    }

    pub fn lost(&self) -> usize {
        self.lost as usize
    }

    pub fn mean_square(&self) -> f64 {
        self.mean().powi(2) + self.scatter / self.count
    }

    /// It divides by one less than the count, and is zero for a single value.
    pub fn deviation(&self) -> f64 {
        if self.lost == 0.0 { (self.scatter / (self.count - 1.0).max(1.0)).sqrt() } else { f64::NAN }
    }

    pub fn greatest(&self) -> f64 {
        if self.lost == 0.0 { self.range[1] } else { f64::NAN }
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.ranked(share * (self.count + self.lost - 1.0))
    }

    /// The edges of some bins that are even on `scale`, each with the density from there to the next.
    pub fn histogram(&self, scale: Scale) -> Path {
        let [low, lower, upper, high] =
            [TAIL, 0.25, 0.75, 1.0 - TAIL].map(|share| self.ranked(share * (self.count - 1.0)));
        // Rounding may leave a few values at zero, which has no logarithm.
        let low = if scale == Scale::Linear { low } else { low.max(1e-6 * high) };
        let [mut low, lower, upper, mut high] = [low, lower, upper, high].map(|end| scale.forward(end));
        if upper > lower {
            [low, high] = [low.max(lower - FENCE * (upper - lower)), high.min(upper + FENCE * (upper - lower))];
        }
        if !(low.is_finite() && high.is_finite()) {
            return Path::default();
        }
        let bins = (2.5 * self.count.cbrt()).min(80.0).ceil();
        // Equal values get one bin about them.
        let width = if high > low { (high - low) / bins } else { 0.01 * low.abs().max(1.0) };
        let (first, bins) = if high > low { (low, bins) } else { (low - width / 2.0, 1.0) };
        let edge = |bin: u32| scale.back(first + f64::from(bin) * width);
        let density = |bin| (self.below(edge(bin + 1)) - self.below(edge(bin))) / (self.count + self.lost) / width;
        Path((0..=bins as u32).map(|bin| [edge(bin), if bin < bins as u32 { density(bin) } else { 0.0 }]).collect())
    }

    /// The value at a place in their order, from 0. A place between two values lies between them.
    fn ranked(&self, place: f64) -> f64 {
        let whole = |mut place: f64| {
            for ([low, high], count) in self.buckets() {
                if place < count {
                    return low + (high - low) * (place + 0.5) / count;
                }
                place -= count;
            }
            f64::NAN
        };
        whole(place.floor()) * (1.0 - place.fract()) + whole(place.ceil()) * place.fract()
    }

    fn below(&self, limit: f64) -> f64 {
        let share = |[low, high]: [f64; 2]| if limit >= high { 1.0 } else { ((limit - low) / (high - low)).max(0.0) };
        self.buckets().map(|(ends, count)| share(ends) * count).sum()
    }

    /// The ends and the count of each bucket that has values, in order.
    fn buckets(&self) -> impl Iterator<Item = ([f64; 2], f64)> {
        let counts = self.pages.iter().enumerate().flat_map(|(page, counts)| (page * PAGE..).zip(counts));
        counts.filter(|(_, count)| **count > 0).map(|(bucket, &count)| {
            let end =
                |bucket: usize| f64::from(of_rank((bucket as u32) << DROPPED_BITS)).clamp(self.range[0], self.range[1]);
            ([end(bucket), end(bucket + 1)], count.into())
        })
    }
}

const SIGN: u32 = 1 << 31;

/// A number's place among all f32 numbers.
fn rank(value: f32) -> u32 {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | SIGN }
}

fn of_rank(rank: u32) -> f32 {
    f32::from_bits(if rank & SIGN == 0 { !rank } else { rank & !SIGN })
}

/// A tally for each mark of a descent.
pub struct Curve {
    marks: Vec<u64>,
    pub tallies: Vec<Tally>,
}

impl Curve {
    pub fn new(marks: &[u64]) -> Self {
        Self { marks: marks.into(), tallies: marks.iter().map(|_| Tally::new()).collect() }
    }

    /// `k` must be a mark.
    pub fn at(&self, k: u64) -> &Tally {
        &self.tallies[self.marks.partition_point(|&mark| mark < k)]
    }

    pub fn path(&self, statistic: impl Fn(&Tally) -> f64) -> Path {
        Path(self.marks.iter().zip(&self.tallies).map(|(&k, tally)| [k as f64, statistic(tally)]).collect())
    }

    /// From one standard deviation below the mean to one above.
    pub fn band(&self) -> Vec<[f64; 2]> {
        self.tallies.iter().map(|tally| [-1.0, 1.0].map(|side| tally.mean() + side * tally.deviation())).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::network::noise::{self, Purpose};

    fn tally_of(values: &[f64], piece: usize) -> Tally {
        let mut tally = Tally::new();
        values.chunks(piece).for_each(|piece| tally.add(piece.iter().copied()));
        tally
    }

    #[test]
    fn it_agrees_with_the_sorted_values_however_they_are_cut() {
        let mut random = noise::stream(1, Purpose::Examples, 0);
        for (count, piece, centre) in
            [(2, 1, 0.0), (101, 7, 0.0), (5000, 4096, 0.0), (5000, 100, 1e7), (999, 999, -3.0)]
        {
            let mut values: Vec<f64> =
                (0..count).map(|_| centre + random.random_range(-2.0..3.0_f64).powi(3)).collect();
            let tally = tally_of(&values, piece);
            values.sort_by(f64::total_cmp);
            let mean = values.iter().sum::<f64>() / count as f64;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1) as f64;
            assert!((tally.mean() - mean).abs() < 1e-6 && (tally.deviation() / variance.sqrt() - 1.0).abs() < 1e-9);
            assert_eq!(tally.greatest(), values[count - 1]);
            let middle = [values[(count - 1) / 2], values[count / 2]];
            let slack = 1e-3 * middle[0].abs().max(middle[1].abs());
            assert!((tally.median() - (middle[0] + middle[1]) / 2.0).abs() < slack, "{count}: {}", tally.median());
        }
    }

    #[test]
    fn a_histogram_is_a_density_on_its_scale() {
        let even: Vec<f64> = (0..10_000).map(|place| f64::from(place) / 5000.0 - 1.0).collect();
        let powers: Vec<f64> = even.iter().map(|&power| 10_f64.powf(power)).collect();
        for (values, scale) in [(even, Scale::Linear), (powers, Scale::Log)] {
            let Path(bins) = tally_of(&values, 999).histogram(scale);
            assert!(
                bins.len() > 20 && bins[..bins.len() - 1].iter().all(|bin| (bin[1] - 0.5).abs() < 0.01),
                "{bins:?}"
            );
        }
        let heavy: Vec<f64> = (1..1000).map(|place| (f64::from(place) / 1000.0 * std::f64::consts::PI).tan()).collect();
        assert!(tally_of(&heavy, 999).histogram(Scale::Linear).0.iter().all(|bin| bin[0].abs() < 12.0));
        let Path(bins) = tally_of(&[3.0; 5], 5).histogram(Scale::Linear);
        assert!(((bins[1][0] - bins[0][0]) * bins[0][1] - 1.0).abs() < 1e-9, "{bins:?}");
    }

    #[test]
    fn a_lost_value_spoils_the_mean_and_ranks_last() {
        let tally = tally_of(&[f64::NAN, 2.0, 1.0, f64::INFINITY, 2.0], 2);
        assert!(tally.mean().is_nan() && tally.deviation().is_nan() && tally.quantile(0.9).is_nan());
        assert_eq!(tally.median(), 2.0);
        assert!((tally.of_finite()[0] - 5.0 / 3.0).abs() < 1e-12 && tally.of_finite()[1] == 0.6);
        assert!(tally_of(&[f64::NAN], 1).histogram(Scale::Log).0.is_empty());
    }
}
