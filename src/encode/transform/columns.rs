//! A table as inputs, and what is unlike training in a new one.

use std::path::Path;

use rayon::prelude::*;

use super::conversion::Conversion;
use crate::encode::cells::range;
use crate::encode::encoder::{Code, Feature, Lookup, Oddities, Reading, Tails};
use crate::encode::schema::conventions;
use crate::encode::spelling::words;
use crate::encode::{Choices, Column, Kind, Table};
use crate::option::{ALLOW_DRIFT, DATE_ORDER};
use crate::rows::{Inputs, Values};
use crate::wording::{count, quoted, thousands};
use crate::{Error, Result, memory};

/// Drift is an unknown share that exceeds training's by this much, and by what chance may add, in this many rows.
const DRIFT: f64 = 0.3;
pub(super) const DRIFT_ROWS: usize = 20;
/// So many features write so many rows together, whose memory stays in cache meanwhile.
const BAND: usize = 16;
const TILE_ROWS: usize = 128;

/// A feature at work on one file.
struct Encoding<'a> {
    feature: &'a Feature,
    /// The feature's, with this file's decimal mark or order of dates.
    reading: Reading,
    conversion: Conversion,
    remark: Option<String>,
    lookup: Option<Lookup<'a>>,
    missing: usize,
    /// A count, and the first cell that shows it.
    strange: (usize, String),
    far_out: (usize, String),
}

impl Encoding<'_> {
    /// The missing cells so far, unless training has taught the model what they mean.
    fn new_gaps(&self) -> usize {
        if self.feature.marks_missing { 0 } else { self.missing }
    }

    /// Replaces `values` with those of one of a column's chunks.
    fn read(&self, column: &Column, chunk: usize, values: &mut Vec<f64>) {
        values.clear();
        match &self.lookup {
            Some(lookup) => lookup.read(&column.chunks[chunk], &self.reading.missing, column.mark, values),
            None => self.reading.read(&column.chunks[chunk], values),
        }
        self.conversion.apply(values);
    }
}

/// Encodes a file's rows, batch after batch, and keeps count of what it meets.
pub struct Columns<'a> {
    encodings: Vec<Encoding<'a>>,
    settled: bool,
}

impl<'a> Columns<'a> {
    pub fn new(features: &'a [Feature]) -> Self {
        let encoding = |feature: &'a Feature| {
            let (remark, missing, strange, far_out) = Default::default();
            Encoding {
                feature,
                reading: feature.reading.clone(),
                conversion: Conversion::Nothing,
                remark,
                lookup: feature.lookup(),
                missing,
                strange,
                far_out,
            }
        };
        Self { encodings: features.iter().map(encoding).collect(), settled: false }
    }

    /// The training column of each feature.
    pub fn wanted(&self) -> impl Iterator<Item = usize> + Clone {
        self.encodings.iter().map(|encoding| encoding.feature.column)
    }

    /// Adopts a new file's conventions. `places` are the features' columns in it.
    pub fn settle(&mut self, table: &Table, places: &[usize], choices: &Choices) -> Result<()> {
        for (encoding, &column) in self.encodings.iter_mut().zip(places) {
            let Encoding { feature, reading, conversion, remark, .. } = encoding;
            let kind = &mut reading.kind;
            // An earlier batch may have been read in another unit.
            match (&mut *kind, &feature.reading.kind) {
                (Kind::Number { unit, .. }, Kind::Number { unit: own, .. }) if !reading.legacy => unit.clone_from(own),
                (_, Kind::Time) => *kind = Kind::Time,
                _ => {}
            }
            if feature.is_zero_or_one() && table.columns[column].texts().any(|text| words::boolean(text).is_some()) {
                *kind = Kind::Boolean;
            }
            let before = kind.clone();
            let own = conventions::settle(kind, table, column, choices)?;
            *remark = remark.take().or(own.filter(|_| !self.settled));
            if self.settled
                && *kind != before
                && let Kind::Date { order: Some(order), .. } = before
            {
                let problem =
                    format!("its later dates are not in the order {order}, which the earlier ones were read in");
                return Err(table.fault(column, None, problem, format!("Pass {DATE_ORDER}.")));
            }
            if let Code::Scaled { scale, .. } = &feature.code {
                *conversion = Conversion::find(reading, scale.bounds, table, column, choices)?;
            }
        }
        self.settled = true;
        Ok(())
    }

    /// The least and the greatest value of each feature, once the columns are settled.
    pub fn ranges(&self, table: &Table, places: &[usize]) -> Vec<[f64; 2]> {
        let own = |(encoding, &place): (&Encoding, &usize)| {
            let mut values = encoding.reading.values(&table.columns[place]);
            encoding.conversion.apply(&mut values);
            range(&values)
        };
        self.encodings.iter().zip(places).map(own).collect()
    }

    pub fn encode(&mut self, table: &Table, places: &[usize]) -> Result<Inputs> {
        let width = self.encodings.iter().map(|encoding| encoding.feature.width()).sum();
        let mut floats = memory::matrix(&table.source, table.rows(), width)?;
        let chunk_rows = table.chunk_rows();
        let encode_chunk = |(chunk, rows): (usize, &mut [f32])| {
            let mut oddities = vec![Oddities::default(); places.len()];
            let mut start = 0;
            let mut values = vec![Vec::new(); BAND.min(places.len())];
            for ((encodings, places), oddities) in
                self.encodings.chunks(BAND).zip(places.chunks(BAND)).zip(oddities.chunks_mut(BAND))
            {
                for ((encoding, &place), values) in encodings.iter().zip(places).zip(&mut values) {
                    encoding.read(&table.columns[place], chunk, values);
                }
                let band_start = start;
                for (first, rows) in (0..).step_by(TILE_ROWS).zip(rows.chunks_mut(TILE_ROWS * width)) {
                    start = band_start;
                    for ((Encoding { feature, .. }, values), odd) in encodings.iter().zip(&values).zip(&mut *oddities) {
                        let own = start..start + feature.width();
                        let values = &values[first..][..rows.len() / width];
                        let inputs = rows.chunks_exact_mut(width).map(|row| &mut row[own.clone()]);
                        feature.encode(values, chunk_rows[chunk].start + first, inputs, odd);
                        start = own.end;
                    }
                }
            }
            oddities
        };
        let oddities: Vec<Vec<Oddities>> =
            table.cut(&mut floats, width).into_par_iter().enumerate().map(encode_chunk).collect();
        let describe = |feature: usize, row: usize| {
            format!("{} on {}", quoted(&table.cell(places[feature], row).to_string()), table.places([row].into_iter()))
        };
        oddities.into_iter().for_each(|oddities| self.count(oddities, describe));
        Ok(Inputs { width, values: Values::Floats(floats) })
    }

    /// Adds up what each feature met in some rows. `describe` shows a feature's cell in one of them.
    pub fn count(&mut self, oddities: Vec<Oddities>, describe: impl Fn(usize, usize) -> String) {
        for (feature, (encoding, odd)) in self.encodings.iter_mut().zip(oddities).enumerate() {
            encoding.missing += odd.missing;
            for ((total, first), (count, row)) in
                [(&mut encoding.strange, odd.strange), (&mut encoding.far_out, odd.far_out)]
            {
                if *total == 0 && count > 0 {
                    *first = describe(feature, row);
                }
                *total += count;
            }
        }
    }

    /// Fails if a column of the `rows` rows so far is far less known than in training.
    pub fn check_drift(&self, source: &Path, names: &[String], rows: usize) -> Result<()> {
        let has_drifted = |encoding: &&Encoding| {
            let unknown = (encoding.new_gaps() + encoding.strange.0) as f64 / rows as f64;
            rows >= DRIFT_ROWS && unknown > encoding.feature.unknown + DRIFT + (rows as f64).sqrt().recip()
        };
        let Some(encoding) = self.encodings.iter().find(has_drifted) else { return Ok(()) };
        let Encoding { feature, strange: (strange, first), .. } = encoding;
        let missing = &encoding.new_gaps();
        let what =
            if missing > strange { "missing".into() } else { format!("{}, such as {first}", strangeness(feature)) };
        let cells = thousands(*missing.max(strange));
        let rows = thousands(rows);
        let usual = 100.0 * feature.unknown;
        let problem = format!("{cells} of its {rows} cells are {what}, against {usual:.0}% in training");
        let remedy =
            format!("Check that it is the same column, written in the same way. {ALLOW_DRIFT} goes on regardless.");
        Err(Error::at(source, &format!("column {}", quoted(&names[feature.column])), problem, remedy))
    }

    /// What the user should know of the rows so far.
    pub fn notes(&self, names: &[String]) -> Vec<String> {
        let mut notes = Vec::new();
        for encoding @ Encoding { feature, remark, strange, far_out, .. } in &self.encodings {
            let name = quoted(&names[feature.column]);
            notes.extend(remark.iter().map(|remark| format!("in column {name}, {remark}")));
            let mut note = |(cells, first): &(usize, String), what: &str, outcome: &str| {
                let are = if *cells == 1 { "is" } else { "are" };
                let example = if first.is_empty() { String::new() } else { format!(", such as {first}") };
                notes.extend((*cells > 0).then(|| {
                    format!("in column {name}, {} {are} {what}{example}, and {outcome}.", count(*cells, "cell"))
                }));
            };
            let (for_strange, for_missing) = match feature.code {
                Code::OneHot { others: true, .. } => ("counted among the rare ones", "taken as no category"),
                Code::Index { .. } => ("counted among the rare ones", "counted among the rare ones"),
                Code::OneHot { .. } => ("taken as no category", "taken as no category"),
                Code::Scaled { .. } => ("taken as missing", "taken as the mean"),
            };
            note(strange, strangeness(feature), for_strange);
            let extrapolates = matches!(&feature.code, Code::Scaled { scale, .. } if scale.tails == Tails::Linear);
            note(
                far_out,
                "far outside the range of training",
                if extrapolates { "the linear model extrapolates" } else { "clipped" },
            );
            note(&(encoding.new_gaps(), String::new()), "missing where training had no gap", for_missing);
        }
        notes
    }
}

fn strangeness(feature: &Feature) -> &'static str {
    match (&feature.reading.kind, &feature.code) {
        (_, Code::OneHot { others: true, .. } | Code::Index { .. }) => "of a rare or unseen category",
        (Kind::Category, _) => "of an unseen category",
        (Kind::Number { .. }, _) => "unreadable as a number",
        (Kind::Boolean, _) => "neither true nor false",
        (Kind::Date { .. }, _) => "unreadable as a date",
        (Kind::Time, _) => "unreadable as a time",
    }
}
