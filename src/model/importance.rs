//! Which inputs matter: how much the loss rises when one column, or one patch of the image, is shuffled among rows.

use rand::seq::SliceRandom;

use super::predictions::OUTPUT_PRODUCTS;
use super::{Ensemble, Estimates, Evaluation};
use crate::encode::Geometry;
use crate::engine::Devices;
use crate::network::noise::{self, Purpose};
use crate::rows::{Inputs, Values};
use crate::{Observer, Result};

/// The rows that are shuffled are as many as about this many multiply-adds allow, within these bounds.
const PRODUCTS: usize = 100_000_000_000;
const ROWS: [usize; 2] = [64, 2000];
/// Of a wider table, the columns with the largest first weights are tried.
const MOST_COLUMNS: usize = 256;
/// Along each side of an image.
const PATCHES: usize = 10;

pub struct Importance {
    pub source: Source,
    /// In the mean loss. Below zero, it is probability.
    pub rise: f64,
}

/// What some inputs come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A column, by its place in training.
    Column(usize),
    /// The pixels with these x and y.
    Patch([std::ops::Range<usize>; 2]),
}

impl Ensemble {
    /// The most important first. Rows that are neither a table's nor of a known width and height give nothing.
    pub fn importance(
        &self,
        evaluation: &Evaluation,
        devices: &Devices,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Importance>> {
        let sources = self.sources();
        let data = &evaluation.data;
        let judges = self.members.len() / evaluation.folds.len();
        let products = judges * (self.network.products() + OUTPUT_PRODUCTS * self.network.outputs());
        let every =
            evaluation.metrics.rows.div_ceil((PRODUCTS / products / sources.len().max(1)).clamp(ROWS[0], ROWS[1]));
        let folds: Vec<Vec<u32>> =
            evaluation.folds.iter().map(|fold| fold.iter().copied().step_by(every).collect()).collect();
        let rows = folds.concat();
        let width = data.inputs.width;
        let (cells, answers): (Vec<f32>, _) =
            (rows.iter().flat_map(|&row| data.inputs.row(row)).collect(), data.answers.of_rows(&rows));
        let loss = |cells: Vec<f32>| -> Result<f64> {
            let inputs = Inputs { width, values: Values::Floats(cells) };
            let mut all = Estimates::new(self.loss, self.network.outputs(), &[]);
            for (first, fold) in (0..self.members.len()).step_by(judges).zip(&folds) {
                let own: Vec<u32> = (all.rows() as u32..).take(fold.len()).collect();
                all.append(self.predict_with(first..first + judges, &data.source, &inputs, &own, devices)?);
            }
            Ok(all.mean_loss(&answers, 0.0))
        };

        let before = loss(cells.clone())?;
        let mut order = (0..rows.len()).collect::<Vec<_>>();
        order.shuffle(&mut noise::stream(0, Purpose::Order, 0));
        let mut all = Vec::new();
        for (source, inputs) in sources {
            observer.proceed()?;
            let mut shuffled = cells.clone();
            for (row, other) in order.iter().enumerate() {
                inputs.iter().for_each(|input| shuffled[row * width + input] = cells[other * width + input]);
            }
            all.push(Importance { source, rise: loss(shuffled)? - before });
        }
        all.sort_by(|one, other| other.rise.total_cmp(&one.rise));
        Ok(all)
    }

    /// Each with its inputs.
    fn sources(&self) -> Vec<(Source, Vec<usize>)> {
        if let Some(Geometry { width, height, channels }) =
            self.encoder.pixels().and_then(|pixels| Geometry::of(&pixels.shape))
        {
            let cuts = |side: usize| {
                let size = side.div_ceil(PATCHES);
                (0..side).step_by(size).map(move |start| start..side.min(start + size))
            };
            let patch = |[xs, ys]: [std::ops::Range<usize>; 2]| {
                let inputs = ys
                    .clone()
                    .flat_map(|y| (y * width + xs.start) * channels..(y * width + xs.end) * channels)
                    .collect();
                (Source::Patch([xs, ys]), inputs)
            };
            return cuts(height).flat_map(|ys| cuts(width).map(move |xs| [xs, ys.clone()])).map(patch).collect();
        }
        let first = self.network.layers()[0];
        let size = |inputs: &std::ops::Range<usize>| -> f32 {
            let rows = self.network.embedding().outputs_of(inputs.clone());
            let weights =
                |&row: &usize| self.members.iter().flat_map(move |own| &own[first.index(row, 0)..][..first.outputs]);
            rows.iter().flat_map(weights).map(|weight| weight * weight).sum()
        };
        let mut columns: Vec<_> =
            self.encoder.features().map(|(feature, inputs)| (size(&inputs), feature.column, inputs)).collect();
        columns.sort_by(|one, other| other.0.total_cmp(&one.0));
        columns
            .into_iter()
            .take(MOST_COLUMNS)
            .map(|(_, column, inputs)| (Source::Column(column), inputs.collect()))
            .collect()
    }
}
