//! Brings a checkpoint of format 4 up to today's records.
//!
//! It has each recipe's settings, but not its name or its network. Those come from today's recipe that has the same
//! settings, so a change to a named recipe must keep its old values here.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::records::{self, Candidate, Fingerprint, Outcome, Population, Progress, Selection};
use crate::network::{Activation, Init};
use crate::train::config::{Batch, Distort, LINEAR, Options, Pinned, Recipe, Settings, budget, resolve};
use crate::train::data::{Holdout, Prepared};
use crate::{Error, Result};

#[derive(Deserialize)]
pub struct Run {
    pub identity: Identity,
    pub fingerprint: Arc<Fingerprint>,
    record: Record,
}

#[derive(Deserialize)]
pub struct Identity {
    pub command: String,
    pub flags: Map<String, Value>,
    /// Their networks are the default's stand-in.
    pub recipes: Vec<Settings>,
}

#[derive(Deserialize)]
struct Record {
    searching: Option<Searching>,
    contest: Selection,
    current: Option<Arc<Population>>,
    least: Option<f64>,
    seconds: f64,
}

#[derive(Deserialize)]
struct Searching {
    search: Search,
    steps: Option<u64>,
    is_open: bool,
    done: f64,
}

#[derive(Deserialize)]
struct Search {
    trials: Vec<Trial>,
    folds: (usize, usize),
    round: usize,
    entrants: Vec<usize>,
}

#[derive(Deserialize)]
struct Trial {
    family: usize,
    is_usual: bool,
    recipe: TrialRecipe,
    steps: u64,
    outcomes: Vec<Outcome>,
}

#[derive(Deserialize)]
struct TrialRecipe {
    hidden: Vec<usize>,
    activation: Activation,
    init: Init,
    bins: usize,
    distort: f64,
    smoothing: f64,
    batch: usize,
    tuning: Tuning,
}

#[derive(Deserialize)]
struct Tuning {
    rate: f64,
    decay: f64,
    dropout: f64,
}

impl Run {
    /// The data and the options must be those of the run.
    pub fn upgrade(self, data: &Prepared, options: &Options) -> Result<Progress> {
        let Record { searching, mut contest, current, least, seconds } = self.record;
        let search = searching.map(|searching| search(searching, data, options)).transpose()?;
        if search.is_none() {
            (contest.candidates, contest.skipped) = candidates(self.identity.recipes, data, options)?;
        }
        // Once the winner was known, the population was the linear baseline's, which is now solved.
        let population = current.filter(|_| !contest.is_decided);
        Ok(Progress { search, selection: Some(contest), population, best_loss: least, seconds })
    }
}

/// The stored recipes with their names and networks, and the names of those that the budget had no room for.
fn candidates(stored: Vec<Settings>, data: &Prepared, options: &Options) -> Result<(Vec<Candidate>, Vec<String>)> {
    let mut recipes = recipes(data, options);
    let mut candidates = Vec::new();
    let mut skipped = Vec::new();
    let mut left = budget::TOTAL;
    for (place, settings) in stored.iter().enumerate() {
        let with_network = |own: &Settings| {
            let mut settings = settings.clone();
            settings.setup.network = own.setup.network.clone();
            settings
        };
        // The budget has cut lengths, and the default rate has changed.
        let matches = |own: &Settings| {
            with_network(own) == Settings { steps: settings.steps, schedule: settings.schedule, ..own.clone() }
        };
        // Two recipes may differ in their networks alone. It is then the first that the budget had room for.
        let allowed = if options.has_length() { left } else { left.min(budget::RECIPE) };
        let fits = |own: &Settings| place == 0 || budget::shorten(&mut own.clone(), options, allowed);
        let found = (recipes.iter().position(|(_, own)| matches(own) && fits(own)))
            .or_else(|| recipes.iter().rposition(|(_, own)| matches(own)))
            .ok_or_else(|| Error::Settings("it has a recipe that perc lacks".into()))?;
        skipped.extend(recipes.drain(..found).map(|(name, _)| name));
        let (name, own) = recipes.remove(0);
        let settings = with_network(&own);
        left -= budget::cost(&settings);
        candidates.push(Candidate { name, settings, is_solved: false });
    }
    skipped.extend(recipes.into_iter().map(|(name, _)| name));
    Ok((candidates, skipped))
}

/// The names and settings of the recipes that format 4 offered to its budget.
fn recipes(data: &Prepared, options: &Options) -> Vec<(String, Settings)> {
    let mut recipes = Recipe::with_adam(options, data.problem());
    match (&options.from, &options.recipe) {
        (Some(model), _) if !options.plain => recipes = vec![recipes[0].fine_tuning(model)],
        (_, Some(name)) => recipes.retain(|recipe| recipe.name.eq_ignore_ascii_case(name)),
        _ if data.holdout == Holdout::Nothing => recipes.truncate(1),
        _ => recipes.retain(|recipe| recipe.name != LINEAR || options.hidden.as_ref().is_none_or(Vec::is_empty)),
    }
    let mut distinct: Vec<(String, Settings)> = Vec::new();
    for recipe in recipes {
        if let Ok(own) = data.settings(options, &recipe, &data.bins_of(options, &recipe))
            && distinct.iter().all(|(_, earlier)| *earlier != Settings { bins: earlier.bins, ..own.clone() })
        {
            distinct.push((recipe.name.into(), own));
        }
    }
    distinct
}

fn search(
    Searching { search, steps, is_open, done }: Searching,
    data: &Prepared,
    options: &Options,
) -> Result<records::Search> {
    let mut trials = Vec::new();
    for family in search.trials.chunk_by(|one, next| one.family == next.family) {
        let bins = data.bins_of(options, &family[0].recipe.upgrade());
        for Trial { family, is_usual, recipe, steps, outcomes } in family {
            let recipe = recipe.upgrade();
            let mut settings = data.settings(options, &recipe, &bins)?.with_steps(*steps);
            // A small full batch took the lower rate of a noisy one.
            settings.schedule =
                resolve::schedule(options, recipe.rate_factor * resolve::default_rate(&settings.setup, false))?;
            trials.push(records::Trial {
                family: *family,
                is_usual: *is_usual,
                pinned: Pinned::new(options, &recipe, &settings).0.into(),
                settings: settings.into(),
                outcomes: outcomes.clone(),
            });
        }
    }
    let Search { folds: (folds, fold_rows), round, entrants, .. } = search;
    Ok(records::Search { trials, folds, fold_rows, round, entrants, is_open, steps, done_seconds: done })
}

impl TrialRecipe {
    fn upgrade(&self) -> Recipe {
        let defaults = Options {
            hidden: Some(self.hidden.clone()),
            activations: vec![self.activation],
            init: Some(self.init),
            bins: Some(self.bins),
            distortion: Distort { strength: (self.distort > 0.0).then_some(self.distort), ..Distort::default() },
            smoothing: Some(self.smoothing),
            batch: Some(Batch::Rows(self.batch)),
            dropout: Some(self.tuning.dropout),
            ..Options::default()
        };
        Recipe { name: "trial", defaults, rate_factor: self.tuning.rate, decay_factor: self.tuning.decay }
    }
}
