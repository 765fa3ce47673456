//! Training rows without their commonest values, so that one-hot columns, word counts and blank pixels cost nothing.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use crate::encode::cells::sample;
use crate::network::{Embedding, noise};
use crate::rows::Inputs;

/// How many rows show each input's median.
const SAMPLE_ROWS: usize = 63;
/// With more inputs, their covariance costs more than it saves, and only their variances are kept.
const MOST_CORRELATED: usize = 256;
/// About how many products of two inputs show their covariance.
const COVARIANCE_PRODUCTS: usize = 1 << 25;
const SHARE_ROWS: usize = 256;

pub struct SparseRows {
    /// The number of each row among the inputs.
    pub numbers: Vec<u32>,
    /// The inputs that are numbers, and then one for each index of each embedded category.
    pub width: usize,
    /// What has been subtracted from each number.
    pub medians: Vec<f32>,
    /// Each input that is then not zero, with its value. A row ends with the bias's input, which is number `width`.
    entries: Vec<(u32, f32)>,
    starts: Vec<usize>,
}

/// How the inputs vary over the rows.
pub struct Moments {
    pub means: DVector<f64>,
    pub variances: DVector<f64>,
    pub covariance: Option<DMatrix<f64>>,
}

impl SparseRows {
    /// Takes a sample of the `rows`, if they are more than the `most_rows` of their mean number of entries.
    pub fn new(inputs: &Inputs, embedding: &Embedding, rows: &[u32], most_rows: impl Fn(f64) -> f64) -> Self {
        let width = Self::width(embedding);
        let numeric = embedding.inputs - embedding.tables.len();
        let passed = |&row: &u32| {
            let mut values = vec![0.0; numeric];
            embedding.pass(&inputs.row(row), &mut values);
            values
        };
        let sampled = Vec::from_iter(sample(rows, SAMPLE_ROWS).map(passed));
        let median = |input: usize| {
            let mut values: Vec<f32> = sampled.iter().map(|row| row[input]).collect();
            *values.select_nth_unstable_by(sampled.len() / 2, f32::total_cmp).1
        };
        let medians: Vec<f32> = Vec::from_fn(numeric, median);
        let others = sampled.iter().flat_map(|row| row.iter().zip(&medians)).filter(|(value, median)| value != median);
        let most = most_rows((1 + embedding.tables.len()) as f64 + others.count() as f64 / sampled.len() as f64);
        // An even stride could fall in with an order of the rows.
        let is_taken = |row: &u32| f64::from(noise::bits(0, *row)) <= most / rows.len() as f64 * f64::from(u32::MAX);
        let numbers: Vec<u32> = rows.iter().copied().filter(is_taken).collect();
        let share = |rows: &[u32]| {
            let mut entries = Vec::new();
            let mut cells = vec![0.0; inputs.width];
            let mut values = vec![0.0; numeric];
            for &row in rows {
                inputs.gather(&[row], &mut cells);
                embedding.pass(&cells, &mut values);
                let own = (0..).zip(values.iter().zip(&medians)).filter(|(_, (value, median))| value != median);
                entries.extend(own.map(|(input, (value, median))| (input, value - median)));
                let mut first = numeric as u32;
                for placed in &embedding.tables {
                    entries.push((first + cells[placed.table.input] as u32, 1.0));
                    first += placed.table.rows as u32;
                }
                entries.push((width as u32, 1.0));
            }
            entries
        };
        let entries = numbers.par_chunks(SHARE_ROWS).map(share).collect::<Vec<_>>().concat();
        let ends = (1..).zip(&entries).filter(|(_, entry)| entry.0 as usize == width).map(|(end, _)| end);
        Self { starts: [0].into_iter().chain(ends).collect(), numbers, width, medians, entries }
    }

    pub fn width(embedding: &Embedding) -> usize {
        embedding.inputs + embedding.tables.iter().map(|placed| placed.table.rows - 1).sum::<usize>()
    }

    /// How many entries all rows have.
    pub fn values(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn row(&self, place: usize) -> &[(u32, f32)] {
        &self.entries[self.starts[place]..self.starts[place + 1]]
    }

    pub fn moments(&self) -> Moments {
        let width = self.width;
        let rows = self.numbers.len();
        let [mut means, mut squares] = [(); 2].map(|()| DVector::zeros(width));
        for &(input, value) in self.entries.iter().filter(|entry| (entry.0 as usize) < width) {
            means[input as usize] += f64::from(value) / rows as f64;
            squares[input as usize] += f64::from(value).powi(2) / rows as f64;
        }
        let variances: DVector<f64> = (squares - means.component_mul(&means)).map(|variance: f64| variance.max(0.0));
        let covariance = (width <= MOST_CORRELATED).then(|| {
            let mut products = DMatrix::<f64>::zeros(width + 1, width + 1);
            for place in (0..rows).step_by((self.values().pow(2) / rows).div_ceil(COVARIANCE_PRODUCTS)) {
                for (count, &(one, value)) in (1..).zip(self.row(place)) {
                    let column = &mut products.as_mut_slice()[one as usize * (width + 1)..];
                    self.row(place)[..count]
                        .iter()
                        .for_each(|&(other, own)| column[other as usize] += f64::from(value) * f64::from(own));
                }
            }
            let mean = |one: usize, other: usize| products[(one.min(other), one.max(other))] / products[(width, width)];
            let mut covariance =
                DMatrix::from_fn(width, width, |one, other| mean(one, other) - mean(one, width) * mean(other, width));
            // The sample may have missed an input's rare values.
            covariance.set_diagonal(&covariance.diagonal().sup(&variances));
            covariance
        });
        Moments { means, variances, covariance }
    }
}
