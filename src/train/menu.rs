//! Which recipes a run trains: the usual ones, under the user's flags and within the budget.

use super::holdout::Holdout;
use super::prepared::Prepared;
use super::progress::Lineup;
use super::recipes::LINEAR;
use super::{Options, Problem, Recipe, Settings, budget};
use crate::encode::Bins;
use crate::engine::Work;
use crate::network::{Activation, Loss};
use crate::wording::listed;
use crate::{Error, Result};

const STEP_FLAGS: [&str; 11] = [
    "plain",
    "init",
    "optimizer",
    "momentum",
    "rate",
    "schedule",
    "rate-offset",
    "warmup",
    "decay",
    "batch",
    "sampling",
];

/// A recipe, worked out for some data and flags.
#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub settings: Settings,
    pub bins: Bins,
    /// Whether it is a linear model that is solved, and takes no steps.
    pub is_solved: bool,
}

impl Entry {
    pub fn new(data: &Prepared, options: &Options, recipe: &Recipe) -> Result<Self> {
        let bins = bins(data, options, recipe.bins);
        let settings = settings(data, options, recipe, &bins)?;
        Ok(Self { name: recipe.name.clone(), is_solved: can_be_solved(&settings, options), settings, bins })
    }

    pub fn lineup(&self) -> Lineup {
        Lineup { variants: vec![self.settings.clone()], bins: self.bins.clone() }
    }

    pub fn seconds(&self) -> f64 {
        budget::seconds(&self.settings)
    }

    /// Whether the two would train the same model.
    fn repeats(&self, other: &Self) -> bool {
        let are_solved = self.is_solved && other.is_solved;
        are_solved
            || self.bins == other.bins
                && self.settings == Settings { bins: self.settings.bins, ..other.settings.clone() }
    }
}

/// `usual` is about how many each number gets, unless a flag or an earlier model says otherwise.
pub fn bins(data: &Prepared, options: &Options, usual: usize) -> Bins {
    match &options.from {
        Some(model) => model.encoder.bins.clone(),
        None => data.encoder.fit_bins(options.bins.unwrap_or(usual), &data.examples.inputs, &data.trained_rows),
    }
}

/// Whether it is ridge or logistic regression, and no flag says how to step toward that.
fn can_be_solved(settings: &Settings, options: &Options) -> bool {
    let (layer, flags) = (settings.network.output_layer(), options.flags());
    let is_alone = options.recipe.is_some() || options.hidden.is_some();
    settings.is_linear()
        && matches!(settings.loss, Loss::CrossEntropy | Loss::Square | Loss::HalfSquare)
        && (layer.activation, layer.bias, settings.smoothing, settings.distortion)
            == (Activation::Identity, true, 0.0, None)
        && !settings.continued
        && !STEP_FLAGS.iter().any(|flag| flags.contains_key(*flag))
        && (budget::is_open(options) || !is_alone)
}

pub fn settings(data: &Prepared, options: &Options, recipe: &Recipe, bins: &Bins) -> Result<Settings> {
    let problem = Problem { inputs: data.encoder.width() + bins.width(), ..data.problem() };
    let settings = Settings::of_recipe(options, recipe, problem)?;
    let settings = Settings {
        members: data.members,
        bins: if bins.width() > 0 { settings.bins } else { 0 },
        class_weights: data.class_weights.clone(),
        early_stopping: data.holdout != Holdout::Nothing && options.early_stopping.unwrap_or(!options.plain),
        ..settings
    };
    settings.setup().validate().map(|()| settings)
}

pub struct Menu {
    /// Those that compete. There is at least one.
    pub entries: Vec<Entry>,
    /// The names of those that the budget has no room for.
    pub skipped: Vec<String>,
    /// The linear model that the summary shows. It has the defaults, whatever the flags. A solved entry stands in for it.
    pub baseline: Option<Entry>,
    pub seconds_left: f64,
}

impl Menu {
    pub fn new(data: &Prepared, options: &Options) -> Result<Self> {
        let mut menu =
            Self { entries: Vec::new(), skipped: Vec::new(), baseline: None, seconds_left: budget::TOTAL_SECONDS };
        let is_budgeted = !options.plain && data.problem().shape.is_table();
        let mut seen: Vec<Entry> = Vec::new();
        let mut recipes = recipes(data, options)?.into_iter();
        while let Some(recipe) = recipes.next() {
            // The first shows what is wrong with the flags. They merely rule out the others.
            let mut entry = match Entry::new(data, options, &recipe) {
                Err(_) if !seen.is_empty() => continue,
                entry => entry?,
            };
            if seen.iter().any(|other| other.repeats(&entry)) {
                continue;
            }
            seen.push(entry.clone());
            let is_followed = recipes.len() > 0 && budget::is_open(options);
            let allowed = if is_followed { menu.seconds_left.min(budget::RECIPE_SECONDS) } else { menu.seconds_left };
            let fits = !is_budgeted || budget::shorten(&mut entry.settings, options, allowed);
            if menu.entries.is_empty() || fits || entry.is_solved {
                menu.seconds_left -= entry.seconds();
                menu.entries.push(entry);
            } else {
                menu.skipped.push(entry.name);
            }
        }
        let defaults = Options { seed: options.seed, ..Options::default() };
        if !options.is_one_network() {
            menu.baseline = Entry::new(data, &defaults, &Recipe::linear(data.problem())).ok();
        }
        Ok(menu)
    }

    pub fn work(&self) -> Work {
        self.stepped().map(|entry| entry.settings.work()).sum()
    }

    /// The time that a linear model may take.
    pub fn linear_seconds(&self, is_candidate: bool) -> f64 {
        budget::linear_seconds(self.stepped().map(Entry::seconds).sum(), is_candidate)
    }

    fn stepped(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_solved)
    }
}

/// Those that the flags and the validation rows allow a choice between.
pub fn recipes(data: &Prepared, options: &Options) -> Result<Vec<Recipe>> {
    let mut recipes = Recipe::all(options, data.problem());
    if let Some(model) = options.from.as_ref().filter(|_| !options.plain) {
        return Ok(vec![recipes.remove(0).continuing(model)]);
    }
    if let Some(name) = &options.recipe {
        let names = listed(recipes.iter().map(|recipe| recipe.name.clone()), usize::MAX);
        let recipe = recipes.into_iter().find(|recipe| recipe.name.eq_ignore_ascii_case(name));
        return Ok(vec![
            recipe.ok_or_else(|| Error::Settings(format!("this data has no recipe {name}, only {names}")))?,
        ]);
    }
    match options.hidden.as_deref() {
        Some([]) if options.bins.unwrap_or(0) == 0 && options.legacy_encoder().is_none() && recipes.len() > 1 => {
            recipes.retain(|recipe| recipe.name == LINEAR);
        }
        Some([_, ..]) => recipes.retain(|recipe| recipe.name != LINEAR),
        _ => {}
    }
    recipes.truncate(if data.holdout == Holdout::Nothing { 1 } else { recipes.len() });
    Ok(recipes)
}
