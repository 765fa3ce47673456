//! Holds out a validation part with the same mix of classes as the whole.

use rand::seq::SliceRandom;

use crate::network::noise::{self, Purpose};

/// With fewer rows, a validation score would be noise and every row is needed.
const FEWEST_ROWS: usize = 20;
const SHARE: f64 = 0.1;
/// The default share stops at this many rows, which already measure an accuracy to within about a point.
const MOST_ROWS: usize = 5000;

/// Row numbers, each in order.
#[derive(Debug, PartialEq)]
pub struct Split {
    pub training: Vec<u32>,
    pub validation: Vec<u32>,
}

impl Split {
    /// The rows that give the run's score: those held out, or else the others.
    pub fn scored(&self) -> &[u32] {
        if self.validation.is_empty() { &self.training } else { &self.validation }
    }

    /// `classes` is each row's class, and `share` the part to hold out. Every class keeps a row in training.
    pub fn new(classes: &[u32], share: Option<f64>, seed: u64) -> Self {
        let rows = classes.len();
        let wanted = held_out(rows, share);

        let mut order: Vec<u32> = (0..rows as u32).collect();
        order.shuffle(&mut noise::stream(seed, Purpose::Split, 0));
        let mut sizes = vec![0; classes.iter().max().map_or(0, |&last| last as usize + 1)];
        classes.iter().for_each(|&class| sizes[class as usize] += 1);
        // The k-th row of a class of n has the place (k + 1/2) / n in a queue, so any start of the queue is stratified.
        // The first of each class stays out of it, and places beyond `reach` are never needed.
        let (reach, mut seen) = ((wanted + 2 * sizes.len()) as f64 / rows as f64, vec![0; sizes.len()]);
        let enter = |row: u32| {
            let class = classes[row as usize] as usize;
            seen[class] += 1;
            let place = (f64::from(seen[class]) - 1.5) / f64::from(sizes[class]);
            (0.0..=reach).contains(&place).then_some((place, class, row))
        };
        let mut queue: Vec<(f64, usize, u32)> = order.into_iter().filter_map(enter).collect();
        queue.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let mut held_out = vec![false; rows];
        queue.iter().take(wanted).for_each(|&(.., row)| held_out[row as usize] = true);
        let (validation, training) = (0..rows as u32).partition(|&row| held_out[row as usize]);
        Self { training, validation }
    }
}

/// How many of so many rows should be held out.
pub fn held_out(rows: usize, share: Option<f64>) -> usize {
    let share = share.unwrap_or(SHARE.min(MOST_ROWS as f64 / rows as f64));
    if rows < FEWEST_ROWS || share == 0.0 { 0 } else { ((share * rows as f64).round() as usize).max(1) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows that are sorted by class, with this many of each.
    fn sorted(counts: &[usize]) -> Vec<u32> {
        counts.iter().zip(0..).flat_map(|(&count, class)| vec![class; count]).collect()
    }

    fn held_out(counts: &[usize], share: Option<f64>) -> Vec<usize> {
        let classes = sorted(counts);
        let split = Split::new(&classes, share, 0);
        assert_eq!(split.training.len() + split.validation.len(), classes.len());
        let count = |class| split.validation.iter().filter(|&&row| classes[row as usize] == class).count();
        (0..counts.len() as u32).map(count).collect()
    }

    #[test]
    fn the_part_keeps_the_mix_of_classes() {
        assert_eq!(held_out(&[600, 300, 100], None), [60, 30, 10]);
        assert_eq!(held_out(&[600, 300, 100], Some(0.25)), [150, 75, 25]);
        assert_eq!(held_out(&[60_000, 40_000], None), [3000, 2000]);
    }

    #[test]
    fn a_class_too_rare_to_split_stays_in_training() {
        assert_eq!(held_out(&[97, 1, 2], None), [10, 0, 0]);
        assert_eq!(held_out(&[97, 1, 2], Some(0.99)), [96, 0, 1]);
    }

    #[test]
    fn nothing_is_held_out_of_few_rows_or_on_request() {
        assert_eq!(held_out(&[10, 9], Some(0.5)), [0, 0]);
        assert_eq!(held_out(&[10, 10], None), [1, 1]);
        assert_eq!(held_out(&[500, 500], Some(0.0)), [0, 0]);
    }

    #[test]
    fn the_seed_decides_the_rows() {
        let [first, again, other] = [1, 1, 2].map(|seed| Split::new(&sorted(&[100, 100]), None, seed));
        assert_eq!(first, again);
        assert_ne!(first, other);
    }
}
