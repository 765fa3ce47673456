//! The short way from a matrix to inputs: row by row and in SIMD, with no table in between.
//!
//! It serves images that need no matching, and tables whose every feature is a plain number.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::{Transform, Work};
use crate::encode::cells::range;
use crate::encode::encoder::{Code, Oddities, Pixels};
use crate::encode::matrix::with_values;
use crate::encode::spelling::{number, units};
use crate::encode::{Encoder, Feature, Kind, Matrix, Number, Table};
use crate::wording::quoted;

/// An encoder at work on one matrix.
pub struct Direct<'a> {
    pub matrix: Matrix<'a>,
    /// The inputs of a row, bins included.
    width: usize,
    pixels: Option<&'a Pixels>,
    /// Each with its column in the matrix, and its inputs.
    features: Vec<(&'a Feature, usize, Range<usize>)>,
    /// Features whose columns follow each other, as their inputs do.
    runs: Vec<Range<usize>>,
    /// For each feature: its bounds, its centre, and one over its spread.
    scales: [Vec<f64>; 4],
}

/// What a thread has met.
#[derive(Default)]
pub struct Seen {
    /// The least and the greatest pixel of each block.
    ends: Vec<f64>,
    /// One for each feature, or none if nothing was odd.
    oddities: Vec<Oddities>,
}

impl<'a> Direct<'a> {
    /// `header` is a table of the matrix's names, if it has any. `None` if it must take the long way.
    pub fn new(encoder: &'a Encoder, matrix: Matrix<'a>, header: Option<&Table>) -> Option<Self> {
        let pixels = encoder.pixels();
        let mut features = Vec::new();
        let mut scales = [const { Vec::new() }; 4];
        let columns = encoder.features().map(|(feature, _)| feature.column);
        let places = match header.filter(|_| encoder.header.named) {
            Some(table) if pixels.is_none_or(|pixels| !pixels.columns.is_empty()) => {
                let wanted: Vec<usize> = pixels.map_or_else(|| columns.collect(), |pixels| pixels.columns.clone());
                encoder.header.locate(table, wanted.into_iter()).ok()?
            }
            _ if matrix.width != encoder.row_width() => return None,
            _ if pixels.is_some() => (0..matrix.width).collect(),
            _ => columns.map(|column| encoder.place_of(column)).collect(),
        };
        if pixels.is_some_and(|pixels| pixels.transposed || !places.iter().copied().eq(0..matrix.width)) {
            return None;
        }
        for ((feature, inputs), place) in encoder.features().zip(places) {
            let Code::Scaled { scale, periods } = &feature.code else { return None };
            let [low, high] = scale.usual();
            let scale = scale.scale;
            let is_plain = matches!(&feature.reading.kind, Kind::Number { unit, .. } if units::ratio(unit).is_none())
                && feature.reading.missing.codes.is_empty();
            if !is_plain || !periods.is_empty() || !scale.spread.recip().is_normal() {
                return None;
            }
            scales.iter_mut().zip([low, high, scale.centre, scale.spread.recip()]).for_each(|(all, own)| all.push(own));
            features.push((feature, place, inputs));
        }
        let runs = features.chunk_by(|one, next| one.1 + 1 == next.1 && one.2.len() == 1).scan(0, |end, run| {
            *end += run.len();
            Some(*end - run.len()..*end)
        });
        Some(Self { matrix, width: encoder.width(), pixels, runs: runs.collect(), features, scales })
    }

    /// Writes some rows' inputs, and leaves the room for their bins.
    pub fn encode(&self, rows: Range<usize>, into: &mut [f32], seen: &mut Seen) {
        with_values!(self.matrix, values => {
            let values = self.matrix.block(values, rows.clone());
            match self.pixels {
                Some(pixels) => dispatch!(Level::new(), _ => Self::images(pixels, &values, into, seen)),
                None => dispatch!(Level::new(), _ => self.table(rows.start, &values, into, seen)),
            }
        });
    }

    #[inline(always)]
    fn images<T: Number>(pixels: &Pixels, values: &[T], into: &mut [f32], seen: &mut Seen) {
        let offset = pixels.offset;
        let factor = pixels.span.recip();
        // Integers that rise as the floats do. Their least and greatest are found in SIMD.
        let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
        let [mut low, mut high] = [i32::MAX, i32::MIN];
        for (input, &value) in into.iter_mut().zip(values) {
            *input = ((value.into() - offset) * factor) as f32;
            let key = ordered((value.into() as f32).to_bits() as i32);
            (low, high) = (low.min(key), high.max(key));
        }
        let [low, high] = [low, high].map(|key| f64::from(f32::from_bits(ordered(key) as u32)));
        seen.ends.extend([low, high].map(|end| if end.is_nan() { f64::INFINITY } else { end }));
    }

    #[inline(always)]
    fn table<T: Number>(&self, first: usize, values: &[T], into: &mut [f32], seen: &mut Seen) {
        let rows = values.chunks_exact(self.matrix.width).zip(into.chunks_exact_mut(self.width));
        for (row, (cells, inputs)) in (first..).zip(rows) {
            let mut is_usual = true;
            for run in &self.runs {
                let (_, column, own) = &self.features[run.start];
                let count = run.len();
                inputs[self.features[run.end - 1].2.end - 1] = 0.0;
                let cells = &cells[*column..][..count];
                let inputs = &mut inputs[own.start..][..count];
                let [low, high, centre, factor] = &self.scales;
                let low = &low[run.start..][..count];
                let high = &high[run.start..][..count];
                let centre = &centre[run.start..][..count];
                let factor = &factor[run.start..][..count];
                for index in 0..count {
                    let value: f64 = cells[index].into();
                    inputs[index] = ((value - centre[index]) * factor[index]) as f32;
                    is_usual &= (low[index] <= value) & (value <= high[index]);
                }
            }
            if !is_usual {
                self.mend(row, cells, inputs, seen);
            }
        }
    }

    /// Encodes anew the cells of a row that are missing or far out.
    #[cold]
    fn mend<T: Number>(&self, row: usize, cells: &[T], inputs: &mut [f32], seen: &mut Seen) {
        seen.oddities.resize(self.features.len(), Oddities::default());
        for (index, (feature, column, own)) in self.features.iter().enumerate() {
            let value: f64 = cells[*column].into();
            if !(self.scales[0][index]..=self.scales[1][index]).contains(&value) {
                let value = if value.is_finite() { value } else { f64::NAN };
                let inputs = &mut inputs[own.clone()];
                feature.encode(&[value], row, [inputs].into_iter(), &mut seen.oddities[index]);
            }
        }
    }

    /// Adds what was seen to a transform's account. `false` if the images need matching after all.
    pub fn hand_over(&self, seen: Vec<Seen>, transform: &mut Transform<'_>) -> bool {
        transform.rows += self.matrix.rows;
        match &mut transform.work {
            Work::Images(matcher) => {
                matcher.accepts(range(&Vec::from_iter(seen.into_iter().flat_map(|seen| seen.ends))))
            }
            Work::Table(columns) => {
                let describe = |feature: usize, row: usize| {
                    let value = number::written(self.matrix.get(row, self.features[feature].1));
                    format!("{} on row {}", quoted(&value), row + 1)
                };
                seen.into_iter().for_each(|seen| columns.count(seen.oddities, describe));
                true
            }
        }
    }
}
