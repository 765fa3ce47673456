//! What a search draws its trials from. Each draw is a pure function of the seed and the population's number.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::network::noise::{self, Purpose};
use crate::network::{Activation, Method};
use crate::train::config::resolve::two_digits;
use crate::train::config::{MANY_ROWS, Options, Problem, Recipe};

/// The strengths of augmentation that populations of images take in turn.
const STRENGTHS: [Option<f64>; 3] = [None, Some(0.5), Some(1.0)];
const DROPOUTS: [f64; 8] = [0.0, 0.0, 0.05, 0.1, 0.1, 0.2, 0.3, 0.4];
/// How many times the first recipe's weights a drawn shape may have, where there are rows enough to gain from more.
const GROWTH: usize = 4;

const MUON_DROPOUTS: [f64; 4] = [0.0, 0.0, 0.0, 0.05];

fn is_muon(recipe: &Recipe) -> bool {
    recipe.defaults.method == Some(Method::Muon)
}

/// The recipes of the first populations, from those that `perc train` would start with.
pub fn usual(mut recipes: Vec<Recipe>) -> Vec<Recipe> {
    if is_muon(&recipes[0]) {
        // Some tables do better with their numbers as they are.
        let own = &recipes[0];
        let hidden = Some(own.hidden().iter().map(|units| (units * 3 / 2).next_multiple_of(16)).collect());
        let wider = own.changed(own.name, Options { hidden, ..Options::default() });
        return vec![wider.clone(), wider.changed(own.name, Options { bins: Some(0), ..Options::default() })];
    }
    // A short search should spend its few populations on networks.
    recipes.sort_by_key(|recipe| recipe.hidden().is_empty());
    recipes
}

/// The shape and encoding of population number `number`. The first are the `usual` recipes.
pub fn recipe(usual: &[Recipe], problem: Problem, seed: u64, number: usize) -> Recipe {
    let base = usual.get(number).unwrap_or(&usual[0]);
    let mut random = noise::stream(seed, Purpose::Search, 2 * number as u64);
    let mut one_of = |choices: &[usize]| choices.choose(&mut random).copied().unwrap_or_default();
    if is_muon(base) && number >= usual.len() {
        let changes = Options {
            hidden: Some(vec![(base.hidden()[0] * one_of(&[3, 3, 4]) / 3).next_multiple_of(16); one_of(&[2, 3, 3, 4])]),
            activations: vec![[Activation::Relu, Activation::Gelu][one_of(&[0, 1, 1])]],
            bins: base.defaults.bins.map(|bins| bins / one_of(&[1, 1, 4, 16])),
            lasso: Some(one_of(&[0, 3, 6, 12]) as f64 / 10.0),
            ..Options::default()
        };
        return base.changed(base.name, changes);
    }
    let strength = problem.shape.warpable().and(STRENGTHS[number % STRENGTHS.len()]);
    let mut drawn = Options::default();
    // Each strength first gets the usual shape, so that it is judged on its own.
    if number >= usual.len() && (strength.is_none() || number >= STRENGTHS.len()) {
        let mut hidden = vec![base.hidden()[0] * one_of(&[1, 2, 4]) / 2; one_of(&[1, 2, 2, 3])];
        drawn.activations = vec![[Activation::Relu, Activation::Gelu][one_of(&[0, 1])]];
        drawn.bins = Some(if problem.shape.is_table() { problem.affordable_bins(one_of(&[0, 4, 16, 64])) } else { 0 });
        let growth = if problem.rows < MANY_ROWS { 1 } else { GROWTH };
        while weights(&hidden, problem) > growth * weights(usual[0].hidden(), problem) && hidden[0] > 8 {
            hidden.iter_mut().for_each(|width| *width = *width * 3 / 4 / 8 * 8);
        }
        drawn.hidden = Some(hidden);
    }
    if strength.is_some() {
        drawn.distortion.strength = strength;
        // Augmentation does dropout's work, and takes longer to learn from.
        drawn.dropout = Some(0.0);
        drawn.epochs = base.defaults.epochs.map(|epochs| 2 * epochs);
    }
    base.changed(base.name, drawn)
}

/// Those of its bins are left out.
fn weights(hidden: &[usize], problem: Problem) -> usize {
    [&[problem.inputs], hidden, &[problem.outputs]]
        .concat()
        .array_windows()
        .map(|[inputs, outputs]| inputs * outputs)
        .sum()
}

/// The trials of that population: its `own` recipe, and then others with a decay about that of the `usual` one.
pub fn trials(own: &Recipe, usual: &Recipe, seed: u64, number: usize) -> impl Iterator<Item = Recipe> {
    let mut random = noise::stream(seed, Purpose::Search, 2 * number as u64 + 1);
    let draw = move || {
        let [rate, decay] = [-1.0..1.0, -1.3..0.7].map(|range| random.random_range(range));
        // Muon's recipe is near its best on most tables, and its narrow layers bear little dropout.
        let (rate, decay, dropouts) =
            if is_muon(own) { (0.5 * rate, 0.0, &MUON_DROPOUTS[..]) } else { (rate, decay, &DROPOUTS[..]) };
        let rate_factor = two_digits(own.rate_factor * 3_f64.powf(rate));
        let decay_factor = two_digits(usual.decay_factor * 10_f64.powf(decay));
        let dropout = dropouts.choose(&mut random).copied();
        Recipe { rate_factor, decay_factor, ..own.changed(own.name, Options { dropout, ..Options::default() }) }
    };
    std::iter::once(own.clone()).chain(std::iter::repeat_with(draw))
}
