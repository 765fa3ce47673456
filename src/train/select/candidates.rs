//! Which recipes a run trains: the usual ones, under the user's options and within the budget.

use crate::encode::{Bins, Outputs};
use crate::engine::Setup;
use crate::network::{Activation, Loss};
use crate::train::checkpoint::records;
use crate::train::config::{EMBEDDINGS, LINEAR, Options, Recipe, Settings, budget};
use crate::train::data::{Holdout, Prepared};
use crate::train::fit::Variants;
use crate::wording::listed;
use crate::{Error, Result};

/// The options that say how to step toward a linear model, which is otherwise solved.
const STEP_OPTIONS: &str =
    "plain init optimizer momentum beta2 lasso rate schedule rate-offset warmup decay batch sampling";

/// The embeddings of numbers can learn a class of fewer rows by heart, so a network without them competes.
const FEW_ROWS: usize = 300;

/// A recipe, worked out for some data and options.
#[derive(Clone)]
pub struct Candidate {
    pub name: String,
    pub settings: Settings,
    pub bins: Bins,
    /// Whether it is a linear model that is solved, and takes no steps.
    pub is_solved: bool,
}

impl Candidate {
    pub fn new(data: &Prepared, options: &Options, recipe: &Recipe) -> Result<Self> {
        Self::with_bins(data, options, recipe, data.bins_of(options, recipe))
    }

    pub(super) fn with_bins(data: &Prepared, options: &Options, recipe: &Recipe, bins: Bins) -> Result<Self> {
        let settings = data.settings(options, recipe, &bins)?;
        Ok(Self { name: recipe.name.into(), is_solved: can_be_solved(&settings, options), settings, bins })
    }

    /// The linear model that the summary shows. It has the defaults and no bins, whatever the options.
    pub fn baseline(data: &Prepared, options: &Options) -> Option<Self> {
        let defaults = Options { seed: options.seed, ..Options::default() };
        let recipe = Recipe::linear(data.problem());
        (!options.is_one_network()).then(|| Self::with_bins(data, &defaults, &recipe, Bins::default()).ok())?
    }

    pub fn variants(&self) -> Variants {
        Variants { settings: vec![self.settings.clone()], bins: self.bins.clone() }
    }

    pub fn cost(&self) -> f64 {
        budget::cost(&self.settings)
    }

    /// Whether the two would train the same model.
    fn repeats(&self, other: &Self) -> bool {
        let is_alike = self.settings == Settings { bins: self.settings.bins, ..other.settings.clone() };
        (self.is_solved && other.is_solved) || (is_alike && self.bins == other.bins)
    }

    pub fn record(&self) -> records::Candidate {
        records::Candidate { name: self.name.clone(), settings: self.settings.clone(), is_solved: self.is_solved }
    }

    pub fn restore(record: &records::Candidate, data: &Prepared) -> Self {
        let records::Candidate { name, settings, is_solved } = record.clone();
        Self { name, bins: data.bins(settings.bins), settings, is_solved }
    }
}

/// Whether it is ridge or logistic regression, and no option says how to step toward that.
fn can_be_solved(settings: &Settings, options: &Options) -> bool {
    let Setup { network, loss, smoothing, augmentation, .. } = &settings.setup;
    let layer = network.output_layer();
    let is_alone = options.recipe.is_some() || options.hidden.is_some();
    settings.is_linear()
        && matches!(loss, Loss::CrossEntropy | Loss::Square | Loss::HalfSquare)
        && (layer.activation, layer.bias, *smoothing, *augmentation) == (Activation::Identity, true, 0.0, None)
        && !settings.continued
        && !options.by_name().keys().any(|given| STEP_OPTIONS.split(' ').any(|name| name == given))
        && !(options.has_length() && is_alone)
}

/// Those that compete, of which there is at least one, and the names of those that the budget has no room for.
pub fn within_budget(data: &Prepared, options: &Options) -> Result<(Vec<Candidate>, Vec<String>)> {
    let is_budgeted = !options.plain && options.time.is_none() && data.problem().shape.is_table();
    let mut candidates = Vec::new();
    let mut skipped = Vec::new();
    let mut seen: Vec<Candidate> = Vec::new();
    let mut left = budget::TOTAL;
    let mut recipes = recipes(data, options)?.into_iter();
    while let Some(recipe) = recipes.next() {
        // The first shows what is wrong with the options. They merely rule out the others.
        let mut candidate = match Candidate::new(data, options, &recipe) {
            Err(_) if !seen.is_empty() => continue,
            candidate => candidate?,
        };
        if seen.iter().any(|other| other.repeats(&candidate)) {
            continue;
        }
        seen.push(candidate.clone());
        let is_followed = recipes.len() > 0 && !options.has_length();
        let allowed = if is_followed { left.min(budget::RECIPE) } else { left };
        if let Some(first) = budget::timed(options).filter(|_| candidates.is_empty() && !candidate.is_solved) {
            let steps = (candidate.settings.steps as f64 * (first / candidate.cost()).min(1.0)) as u64;
            let own = Options { steps: Some(steps.max(1)), time: None, ..options.clone() };
            candidate = Candidate::with_bins(data, &own, &recipe, candidate.bins)?;
        }
        let fits = !is_budgeted || budget::shorten(&mut candidate.settings, options, allowed);
        if candidates.is_empty() || fits || candidate.is_solved {
            left -= candidate.cost();
            candidates.push(candidate);
        } else {
            skipped.push(candidate.name);
        }
    }
    Ok((candidates, skipped))
}

/// Those that the options and the validation rows allow a choice between.
pub fn recipes(data: &Prepared, options: &Options) -> Result<Vec<Recipe>> {
    let problem = data.problem();
    // A model is fine-tuned as gently as ever, and a run of format 4 goes on with the recipes that it had.
    let mut recipes = match &options.recipe {
        _ if options.from.is_some() || data.encoder.legacy => Recipe::with_adam(options, problem),
        Some(_) => Recipe::named(options, problem),
        None => Recipe::all(options, problem),
    };
    if let Some(model) = options.from.as_ref().filter(|_| !options.plain) {
        return Ok(vec![recipes[0].fine_tuning(model)]);
    }
    if let Some(name) = &options.recipe {
        let names = listed(recipes.iter().map(|recipe| recipe.name.into()), usize::MAX);
        let unknown = || Error::Settings(format!("this data has no recipe {name}, only {names}"));
        return Ok(vec![
            recipes.into_iter().find(|recipe| recipe.name.eq_ignore_ascii_case(name)).ok_or_else(unknown)?,
        ]);
    }
    let has_few =
        matches!(&data.encoder.outputs, Outputs::Classes { rows, .. } if rows.iter().any(|&rows| rows < FEW_ROWS));
    if has_few && recipes[0].name == EMBEDDINGS && options.bins.is_none() && options.time.is_none() {
        recipes.push(recipes[0].changed("no bins", Options { bins: Some(0), ..Options::default() }));
    }
    match options.hidden.as_deref() {
        Some([]) if options.bins.unwrap_or(0) == 0 && recipes.len() > 1 => recipes.retain(|own| own.name == LINEAR),
        Some([_, ..]) => recipes.retain(|own| own.name != LINEAR),
        _ => {}
    }
    if data.holdout == Holdout::Nothing {
        recipes.truncate(1);
    }
    Ok(recipes)
}
