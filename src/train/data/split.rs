//! Which rows are held out: one part for all members, or a fold for each. Each has the whole's mix of classes.

use rand::seq::SliceRandom;

use crate::network::noise::{self, Purpose};

/// With fewer rows, a validation score would be noise and every row is needed.
const FEWEST_ROWS: usize = 20;
const SHARE: f64 = 0.1;
/// A fold is no larger than this share, so that few members still train on most rows.
const FOLD_SHARE: f64 = 0.125;
/// A short stretch of time says little, however many its rows.
const LATER_SHARE: f64 = 0.2;
/// A default share stops at this many rows, which already measure an accuracy to within about a point.
const MOST_ROWS: usize = 5000;

/// The held-out rows.
#[derive(Debug, PartialEq)]
pub struct Split {
    rows: usize,
    /// None, one for all members, or one for each. They do not overlap, and each is in order.
    pub folds: Vec<Vec<u32>>,
}

impl Split {
    pub fn none(rows: usize) -> Self {
        Self { rows, folds: Vec::new() }
    }

    /// Draws up to `count` folds of `each` rows. `classes` is each row's class, and `units` the first row of those
    /// that it must stay with.
    pub fn drawn(classes: &[u32], units: &[u32], count: usize, each: f64, seed: u64) -> Self {
        let rows = classes.len();
        let queue = queue(classes, units, count, seed);
        let mut left = queue.iter().map(|&(_, size)| size).sum::<f64>().min(count as f64 * each);
        let mut fold_of = vec![count; rows];
        let mut fold = 0;
        let mut filled = 0.0;
        for (place, &(unit, size)) in queue.iter().enumerate() {
            // Each fold aims at its share of what is left, so that a large unit does not starve the next.
            let is_full = filled + size / 2.0 > left / (count - fold) as f64 || queue.len() - place < count - fold;
            if is_full && filled > 0.0 {
                (fold, left, filled) = (fold + 1, left - filled, 0.0);
            }
            if fold == count {
                break;
            }
            (fold_of[unit], filled) = (fold, filled + size);
        }
        let mut folds = vec![Vec::new(); count];
        for (row, &first) in (0..).zip(units) {
            folds.get_mut(fold_of[first as usize]).into_iter().for_each(|fold| fold.push(row));
        }
        folds.retain(|fold| (1..rows).contains(&fold.len()));
        Self { rows, folds }
    }

    /// Holds out about the latest `share`. Rows of one time stay together.
    pub fn later(times: &[f64], share: Option<f64>) -> Self {
        let rows = times.len();
        let mut sorted = times.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let wanted = held_out(rows, share.or(Some(LATER_SHARE.min(MOST_ROWS as f64 / rows as f64))));
        let start = sorted[rows.saturating_sub(wanted)..].iter().find(|&&time| time > sorted[0]);
        let later = |&start: &f64| (0..).zip(times).filter(|&(_, &time)| time >= start).map(|(row, _)| row).collect();
        Self { rows, folds: start.map(later).into_iter().collect() }
    }

    /// For each fold the rows outside it, or else all rows.
    pub fn training(&self) -> Vec<Vec<u32>> {
        let outside = |fold: &[u32]| {
            let mut held = fold.iter().peekable();
            (0..self.rows as u32).filter(|row| held.next_if_eq(&row).is_none()).collect()
        };
        if self.folds.is_empty() { vec![outside(&[])] } else { self.folds.iter().map(|fold| outside(fold)).collect() }
    }
}

/// The units that may be held out, each with its rows. Any stretch of the queue has the whole's mix of classes.
fn queue(classes: &[u32], units: &[u32], folds: usize, seed: u64) -> Vec<(usize, f64)> {
    // Units of several classes make one more stratum.
    let mixed = classes.iter().max().map_or(0, |&last| last as usize + 1);
    let (mut strata, mut sizes): (Vec<usize>, _) =
        (classes.iter().map(|&class| class as usize).collect(), vec![0.0; units.len()]);
    let [mut class_rows, mut stratum_rows, mut seen] = [(); 3].map(|()| vec![0.0; mixed + 1]);
    for (&first, &class) in units.iter().zip(classes) {
        sizes[first as usize] += 1.0;
        class_rows[class as usize] += 1.0;
        if class != classes[first as usize] {
            strata[first as usize] = mixed;
        }
    }
    units.iter().for_each(|&first| stratum_rows[strata[first as usize]] += 1.0);
    let mut order: Vec<u32> = (0..units.len() as u32).filter(|&row| sizes[row as usize] > 0.0).collect();
    order.shuffle(&mut noise::stream(seed, Purpose::Split, 0));
    // A unit's place is the share of its stratum that lies before its middle.
    let enter = |unit: usize| {
        let stratum = strata[unit];
        let size = sizes[unit];
        seen[stratum] += size;
        // A member must keep a row of each class, and something at all.
        let is_last = seen[stratum] == if stratum == mixed { units.len() as f64 } else { class_rows[stratum] };
        let is_needed = is_last && (folds == 1 || seen[stratum] == size);
        (!is_needed).then_some(((seen[stratum] - size / 2.0) / stratum_rows[stratum], stratum, unit))
    };
    let mut queue: Vec<(f64, usize, usize)> = order.into_iter().map(|unit| unit as usize).filter_map(enter).collect();
    queue.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    queue.into_iter().map(|(.., unit)| (unit, sizes[unit])).collect()
}

/// How many of so many rows should be held out from all members.
pub fn held_out(rows: usize, share: Option<f64>) -> usize {
    let share = share.unwrap_or(SHARE.min(MOST_ROWS as f64 / rows as f64));
    if rows < FEWEST_ROWS || share == 0.0 { 0 } else { ((share * rows as f64).round() as usize).max(1) }
}

/// How many each of several members should hold out.
pub fn fold_rows(rows: usize, members: usize) -> f64 {
    (rows as f64 * FOLD_SHARE.min((members as f64).recip())).min(MOST_ROWS as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rows that are sorted by class, with this many of each, and each a unit of its own.
    fn sorted(counts: &[usize]) -> (Vec<u32>, Vec<u32>) {
        let classes: Vec<u32> = counts.iter().zip(0..).flat_map(|(&count, class)| vec![class; count]).collect();
        let units = (0..classes.len() as u32).collect();
        (classes, units)
    }

    /// Each fold's rows of each class.
    fn mixes(counts: &[usize], folds: usize, each: f64) -> Vec<Vec<usize>> {
        let (classes, units) = sorted(counts);
        let mix = |fold: &Vec<u32>| {
            let count = |class| fold.iter().filter(|&&row| classes[row as usize] == class).count();
            (0..counts.len() as u32).map(count).collect()
        };
        Split::drawn(&classes, &units, folds, each, 0).folds.iter().map(mix).collect()
    }

    #[test]
    fn each_fold_keeps_the_mix_of_classes() {
        assert_eq!(mixes(&[600, 300, 100], 1, 100.0), [[60, 30, 10]]);
        assert_eq!(mixes(&[600, 300, 100], 4, 250.0), [[150, 75, 25]; 4]);
        assert_eq!(mixes(&[60_000, 40_000], 3, fold_rows(100_000, 3)), [[3000, 2000]; 3]);
    }

    #[test]
    fn a_class_too_rare_to_split_stays_in_training() {
        assert_eq!(mixes(&[97, 1, 2], 1, 10.0), [[10, 0, 0]]);
        assert_eq!(mixes(&[97, 1, 2], 1, 99.0), [[96, 0, 1]]);
        assert_eq!(mixes(&[98, 1, 2], 2, 50.5), [[49, 0, 1]; 2]);
    }

    #[test]
    fn nothing_is_held_out_of_few_rows_or_on_request() {
        assert_eq!([held_out(19, Some(0.5)), held_out(20, None), held_out(1000, Some(0.0))], [0, 2, 0]);
    }

    #[test]
    fn the_seed_decides_the_rows() {
        let (classes, units) = sorted(&[100, 100]);
        let [first, again, other] = [1, 1, 2].map(|seed| Split::drawn(&classes, &units, 1, 20.0, seed));
        assert_eq!(first, again);
        assert_ne!(first, other);
    }

    #[test]
    fn a_unit_is_never_parted_and_no_member_meets_its_own_fold() {
        for (seed, kinds) in (0..40).zip([2, 3, 7, 50].into_iter().cycle()) {
            let units: Vec<u32> = (0..200).map(|row| if row < kinds { row } else { row * row % kinds }).collect();
            let split = Split::drawn(&[0; 200], &units, 8, 25.0, seed);
            assert!(split.folds.len() >= 2 && split.folds.concat().len() == 200, "{split:?}");
            for (fold, training) in split.folds.iter().zip(split.training()) {
                assert_eq!(fold.len() + training.len(), 200);
                assert!(
                    fold.iter().all(|&held| training.iter().all(|&row| units[row as usize] != units[held as usize]))
                );
            }
        }
    }

    #[test]
    fn groups_of_many_classes_or_of_unequal_size_still_make_every_fold() {
        let classes: Vec<u32> = (0..240).map(|row| row * 7 % 39).collect();
        let equal: Vec<u32> = (0..240).map(|row| row / 40 * 40).collect();
        let unequal: Vec<u32> = (0..240).map(|row| if row < 150 { 0 } else { row / 3 * 3 }).collect();
        for (units, folds) in [(equal, 6), (unequal, 8)] {
            for seed in 0..10 {
                let split = Split::drawn(&classes, &units, 8, 30.0, seed);
                assert_eq!((split.folds.len(), split.folds.concat().len()), (folds, 240), "{split:?}");
            }
        }
    }

    #[test]
    fn the_later_part_starts_with_a_new_time() {
        let times: Vec<f64> = (0..30).rev().map(|row| f64::from(row / 4)).collect();
        assert_eq!(Split::later(&times, Some(0.1)).folds, [[0, 1, 2, 3, 4, 5]]);
        assert_eq!(Split::later(&times, Some(0.99)).training(), [[26, 27, 28, 29]]);
        assert!(Split::later(&[5.0; 30], None).folds.is_empty());
    }
}
