//! What a search draws its trials from. Each draw is a pure function of the seed and the population's number.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::recipes::MANY_ROWS;
use super::settings::two_digits;
use super::{Problem, Recipe, Tuning, budget};
use crate::network::Activation;
use crate::network::noise::{self, Purpose};

/// The strengths of distortion that populations of pictures take in turn.
const STRENGTHS: [f64; 3] = [0.0, 0.5, 1.0];

/// How many times the first recipe's weights a drawn shape may have, where there are rows enough to gain from more.
const GROWTH: usize = 4;

/// The shape and encoding of population number `number`. The first are the `usual` recipes.
pub fn recipe(usual: &[Recipe], problem: Problem, seed: u64, number: usize) -> Recipe {
    let mut recipe = usual.get(number).unwrap_or(&usual[0]).clone();
    if problem.shape.geometry().is_some_and(|own| own.width.min(own.height) > 1) {
        recipe.distort = STRENGTHS[number % STRENGTHS.len()];
    }
    // Each strength first gets the usual shape, so that it is judged on its own.
    if number >= usual.len() && (recipe.distort == 0.0 || number >= STRENGTHS.len()) {
        let mut random = noise::stream(seed, Purpose::Search, 2 * number as u64);
        let mut one_of = |choices: &[usize]| choices.choose(&mut random).copied().unwrap_or_default();
        recipe.hidden = vec![recipe.hidden[0] * one_of(&[1, 2, 4]) / 2; one_of(&[1, 2, 2, 3])];
        recipe.activation = [Activation::Relu, Activation::Gelu][one_of(&[0, 1])];
        recipe.bins = if problem.shape.is_table() { budget::bins(one_of(&[0, 4, 16, 64]), problem) } else { 0 };
        let growth = if problem.rows < MANY_ROWS { 1 } else { GROWTH };
        while weights(&recipe, problem) > growth * weights(&usual[0], problem) && recipe.hidden[0] > 8 {
            recipe.hidden.iter_mut().for_each(|width| *width = *width * 3 / 4 / 8 * 8);
        }
    }
    if recipe.distort > 0.0 {
        // Distortion does dropout's work, and takes longer to learn from.
        (recipe.epochs, recipe.tuning.dropout) = (2 * recipe.epochs, 0.0);
    }
    recipe
}

/// Those of its bins are left out.
fn weights(recipe: &Recipe, problem: Problem) -> usize {
    let widths = [&[problem.inputs], &recipe.hidden[..], &[problem.outputs]].concat();
    widths.windows(2).map(|pair| pair[0] * pair[1]).sum()
}

/// The tunings of that population: the recipe's own, and then others about the `usual` one.
pub fn tunings(own: Tuning, usual: Tuning, seed: u64, number: usize) -> impl Iterator<Item = Tuning> {
    let mut random = noise::stream(seed, Purpose::Search, 2 * number as u64 + 1);
    let draw = move || Tuning {
        rate: two_digits(own.rate * 3_f64.powf(random.random_range(-1.0..1.0))),
        decay: two_digits(usual.decay * 10_f64.powf(random.random_range(-1.3..0.7))),
        dropout: [0.0, 0.0, 0.05, 0.1, 0.1, 0.2, 0.3, 0.4].choose(&mut random).copied().unwrap_or_default(),
    };
    std::iter::once(own).chain(std::iter::repeat_with(draw))
}
