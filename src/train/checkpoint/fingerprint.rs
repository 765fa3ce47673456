//! Tells whether a checkpoint is of the same data, and how the data has changed.

use rayon::prelude::*;

use super::records::Fingerprint;
use crate::encode::Answers;
use crate::network::noise;
use crate::rows::Inputs;
use crate::train::data::Prepared;
use crate::wording::{count, listed, quoted};

impl Fingerprint {
    pub fn of(data: &Prepared) -> Self {
        let encoder = &data.encoder;
        let hashes = hash_each_input(&data.examples.inputs);
        let column = |(feature, own): (&crate::encode::Feature, std::ops::Range<usize>)| {
            (Some(encoder.header.names[feature.column].clone()), digest(hashes[own].iter().copied()))
        };
        let images = encoder.pixels().map(|_| (None, digest(hashes.iter().copied())));
        let part =
            data.validation.iter().flat_map(|(inputs, answers)| [hash_each_input(inputs), vec![hash_answers(answers)]]);
        Self {
            rows: data.answers.rows(),
            classes: encoder.outputs.classes().unwrap_or_default().into(),
            answers: hash_answers(&data.answers),
            columns: encoder.features().map(column).chain(images).collect(),
            validation: digest(data.folds.iter().flatten().copied().chain(part.flatten())),
        }
    }

    /// The likeliest cause, since one change of the split moves the scale of every column.
    pub fn change(&self, earlier: &Self) -> Option<String> {
        let names = |own: &Self| {
            Vec::from_iter(own.columns.iter().map(|(name, _)| name.as_deref().map_or("pixels".into(), quoted)))
        };
        let now = names(self);
        let before = names(earlier);
        let lacking = |own: &[String], other: &[String]| {
            let other: foldhash::HashSet<_> = other.iter().collect();
            Vec::from_iter(own.iter().filter(|name| !other.contains(name)).cloned())
        };
        let changed = (0..now.len()).filter(|&place| self.columns.get(place) != earlier.columns.get(place));
        let inputs = [
            ("its inputs no longer include", lacking(&before, &now)),
            ("its inputs now include", lacking(&now, &before)),
            ("the values or the order have changed in", changed.map(|place| now[place].clone()).collect()),
        ];
        let inputs = inputs.into_iter().find(|(_, names)| !names.is_empty());
        let change = match inputs {
            _ if self.rows != earlier.rows => {
                format!("it had {}, and now has {}", count(earlier.rows, "row"), count(self.rows, "row"))
            }
            _ if self.classes != earlier.classes => "its classes are others".into(),
            _ if self.answers != earlier.answers => "its targets are others, or are in another order".into(),
            Some((what, names)) => format!("{what} {}", listed(names.into_iter(), 5)),
            None if self.validation != earlier.validation => "its validation rows are others".into(),
            None => return None,
        };
        Some(format!("the data has changed: {change}"))
    }
}

pub fn digest(words: impl Iterator<Item = u32>) -> u32 {
    words.fold(1, noise::bits)
}

fn hash_answers(answers: &Answers) -> u32 {
    match answers {
        Answers::Classes(classes) => digest(classes.iter().map(|class| class.unwrap_or(u32::MAX))),
        Answers::Numbers(targets) => digest(targets.iter().flatten().map(|&value| (value as f32).to_bits())),
    }
}

/// Each is a sum over the rows, so threads may take them in any order.
fn hash_each_input(inputs: &Inputs) -> Vec<u32> {
    let zeros = || vec![0_u32; inputs.width];
    let add_row = |(mut sums, mut cells): (Vec<u32>, Vec<f32>), row: u32| {
        inputs.read(row, 0, &mut cells);
        let key = noise::bits(1, row);
        sums.iter_mut().zip(&cells).for_each(|(sum, cell)| *sum = sum.wrapping_add(noise::bits(key, cell.to_bits())));
        (sums, cells)
    };
    let shares = (0..inputs.rows() as u32).into_par_iter().fold(|| (zeros(), vec![0.0; inputs.width]), add_row);
    let add =
        |one: Vec<u32>, other: Vec<u32>| one.iter().zip(other).map(|(one, other)| one.wrapping_add(other)).collect();
    shares.map(|(sums, _)| sums).reduce(zeros, add)
}
