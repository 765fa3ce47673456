//! What one pass over a column shows, under one way of reading it.

use crate::encode::Column;
use crate::encode::cells::range;
use crate::encode::encoder::{Reading, UNREADABLE};

pub struct Survey {
    pub reading: Reading,
    /// How many cells are blank or a code, and how many are unreadable.
    pub missing: usize,
    pub unreadable: usize,
    /// The least and the greatest value.
    pub range: [f64; 2],
    /// The values of the first chunk that has any.
    pub sample: Vec<f64>,
}

impl Survey {
    /// `None` as soon as over a share `strays` of the cells that are not missing must be unreadable.
    pub fn new(reading: Reading, column: &Column, strays: f64) -> Option<Self> {
        let rows = column.rows();
        let mut values = Vec::new();
        let mut survey = Self { reading, missing: 0, unreadable: 0, range: range(&[]), sample: Vec::new() };
        for chunk in &column.chunks {
            values.clear();
            survey.reading.read(chunk, &mut values);
            survey.missing += values.iter().filter(|value| value.is_nan()).count();
            let mut own = range(&values);
            if own[1] == UNREADABLE {
                survey.unreadable += values.iter().filter(|&&value| value == UNREADABLE).count();
                values.retain(|&value| value != UNREADABLE);
                own = range(&values);
            }
            if survey.unreadable as f64 > strays * (rows - survey.missing) as f64 {
                return None;
            }
            survey.range = [survey.range[0].min(own[0]), survey.range[1].max(own[1])];
            if survey.sample.is_empty() {
                survey.sample.extend(values.iter().filter(|value| !value.is_nan()));
            }
        }
        Some(survey)
    }

    /// However many cells are unreadable.
    pub fn of_all(reading: Reading, column: &Column) -> Self {
        Self::new(reading, column, 1.0).expect("no more cells are unreadable than there are")
    }
}
