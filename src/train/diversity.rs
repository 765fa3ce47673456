//! What averaging its members gains an ensemble.
//!
//! A fold shows only how one member does alone, which undersells a recipe whose members err in different ways. The
//! gain is how far they stray from their mean (Krogh and Vedelsby, 1995), and measuring that needs no answers.

use crate::model::Predictions;
use crate::network::Loss;

/// How much less the loss of the members' mean is than their mean loss. `members` are their scores on some rows, and
/// `holders` has, for each row, the member that held it out.
///
/// That one is passed over, or what the others had learnt by heart would count as a gain. They agree more on a row
/// that they have met than on a new one, so the estimate is on the low side.
pub fn gain(loss: Loss, outputs: usize, members: &[Vec<f32>], holders: &[usize]) -> f64 {
    let alone: Vec<_> =
        members.iter().map(|scores| Predictions::new(loss, outputs, std::slice::from_ref(scores))).collect();
    let (mut gradient, others) = (vec![0.0; outputs], (members.len() - 1) as f64);
    let gain_at = |(row, &holder): (usize, &usize)| {
        let estimates =
            || alone.iter().enumerate().filter(|(member, _)| *member != holder).map(|(_, own)| own.row(row));
        let mean: Vec<f64> =
            (0..outputs).map(|output| estimates().map(|own| own[output]).sum::<f64>() / others).collect();
        let mut miss = |estimates: &[f64]| {
            let scores: Vec<f64> = estimates.iter().map(|&estimate| loss.score(estimate)).collect();
            loss.evaluate(&scores, &mean, &mut gradient)
        };
        estimates().map(&mut miss).sum::<f64>() / others - miss(&mean)
    };
    holders.iter().enumerate().map(gain_at).sum::<f64>() / holders.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_the_square_loss_it_is_the_variance_of_the_other_members() {
        let members = [vec![9.0, 1.0], vec![1.0, 9.0], vec![3.0, 1.0]];
        assert_eq!(gain(Loss::Square, 1, &members, &[0, 1]), 0.5);
    }
}
