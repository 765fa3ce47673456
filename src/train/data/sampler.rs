//! Which rows each step takes: a pure function of the member's seed and the step number.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::engine::WeightedSample;
use crate::network::noise::{self, Purpose};
use crate::train::config::Sampling;

/// The rows that batches are drawn from.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Pools {
    /// Member `m` draws from list number `m % rows.len()`.
    pub rows: Vec<Arc<[u32]>>,
    /// What each row of the examples counts for, unless all count the same.
    pub weights: Option<Arc<[f32]>>,
}

impl Pools {
    pub fn of(rows: &[u32]) -> Self {
        Self { rows: vec![rows.into()], weights: None }
    }
}

pub struct Sampler {
    rows: Arc<[u32]>,
    sampling: Sampling,
    seed: u64,
    /// The epoch that `order` is of.
    epoch: Option<u64>,
    order: Vec<u32>,
}

impl Sampler {
    pub fn new(rows: Arc<[u32]>, sampling: Sampling, seed: u64) -> Self {
        Self { rows, sampling, seed, epoch: None, order: Vec::new() }
    }

    /// Fills the batch of step number `step`. The weights make its loss a mean, however short it is.
    pub fn fill(&mut self, step: u64, batch: &mut [WeightedSample]) {
        let epoch_steps = self.rows.len().div_ceil(batch.len());
        let epoch = step / epoch_steps as u64;
        let position = (step % epoch_steps as u64) as usize;
        if self.epoch.replace(epoch) != Some(epoch) {
            let mut random = noise::stream(self.seed, Purpose::Order, epoch);
            self.order.clear();
            if self.sampling == Sampling::Replacement {
                let mut draw = || self.rows[random.random_range(0..self.rows.len() as u32) as usize];
                self.order.resize_with(epoch_steps * batch.len(), &mut draw);
            } else {
                self.order.extend_from_slice(&self.rows);
                // A full batch's order does not matter, and memory is faster read in order.
                if epoch_steps > 1 {
                    self.order.shuffle(&mut random);
                }
            }
        }
        let rows = &self.order[position * batch.len()..];
        let weight = (rows.len().min(batch.len()) as f32).recip();
        batch.fill(WeightedSample { row: rows[0], weight: 0.0 });
        batch.iter_mut().zip(rows).for_each(|(sample, &row)| *sample = WeightedSample { row, weight });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sampler(sampling: Sampling, seed: u64) -> Sampler {
        Sampler::new((100..110).collect(), sampling, seed)
    }

    fn batch(sampler: &mut Sampler, step: u64) -> Vec<WeightedSample> {
        let mut batch = vec![WeightedSample::default(); 4];
        sampler.fill(step, &mut batch);
        batch
    }

    fn rows(sampler: &mut Sampler, steps: std::ops::Range<u64>) -> Vec<u32> {
        steps
            .flat_map(|step| batch(sampler, step))
            .filter(|sample| sample.weight > 0.0)
            .map(|sample| sample.row)
            .collect()
    }

    #[test]
    fn an_epoch_takes_each_row_once_in_a_fresh_order() {
        let mut sampler = sampler(Sampling::Shuffle, 1);
        let mut first = rows(&mut sampler, 0..3);
        let second = rows(&mut sampler, 3..6);
        assert_ne!(first, second);
        first.sort_unstable();
        assert_eq!(first, (100..110).collect::<Vec<_>>());
    }

    #[test]
    fn a_short_batch_is_a_mean_of_its_own_rows() {
        let weights: Vec<f32> =
            batch(&mut sampler(Sampling::Shuffle, 1), 2).iter().map(|sample| sample.weight).collect();
        assert_eq!(weights, [0.5, 0.5, 0.0, 0.0]);
    }

    #[test]
    fn a_step_does_not_depend_on_those_before_it() {
        for sampling in [Sampling::Shuffle, Sampling::Replacement] {
            let mut used = sampler(sampling, 1);
            rows(&mut used, 0..20);
            assert_eq!(batch(&mut used, 7), batch(&mut sampler(sampling, 1), 7));
            assert_ne!(batch(&mut used, 7), batch(&mut sampler(sampling, 2), 7));
        }
    }

    #[test]
    fn replacement_is_uniform_and_repeats_rows() {
        let rows = rows(&mut sampler(Sampling::Replacement, 1), 0..2500);
        for row in 100..110 {
            assert!((880..1120).contains(&rows.iter().filter(|&&other| other == row).count()), "row {row}");
        }
        assert!((880..1120).contains(&rows.windows(2).filter(|pair| pair[0] == pair[1]).count()));
    }

    /// A library update that changes these changes every model of a given seed.
    #[test]
    fn the_order_is_pinned() {
        assert_eq!(rows(&mut sampler(Sampling::Shuffle, 1), 0..1), [103, 106, 107, 101]);
    }
}
