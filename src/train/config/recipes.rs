//! Recipes: named sets of defaults, which fill in whatever the user's options leave open.
//!
//! `docs/accuracy.md` tells how their figures were chosen.

use super::resolve::{MUON_RATE, two_digits};
use super::{Batch, Options, Problem, Shape};
use crate::encode::Task;
use crate::model::Ensemble;
use crate::network::Activation::{Gelu, Relu};
use crate::network::{Init, Method, NUMBER_WIDTH};

/// A small data set gets more epochs, to reach this many steps.
pub const FEWEST_STEPS: u64 = 1000;
/// Data with fewer rows gains nothing from wide layers or long runs.
pub const MANY_ROWS: usize = 2000;
/// A table's steps times its multiple of the usual decay.
const DECAY_STEPS: f64 = 25_000.0;
/// The share of a recipe's rate at which a finished model is fine-tuned.
const FINE_TUNING_RATE: f64 = 0.3;
/// A linear model has nothing left to learn after so many rows.
const LINEAR_SAMPLES: usize = 3_000_000;
pub const EMBEDDINGS: &str = "embeddings";
pub const LINEAR: &str = "linear";
const CATEGORY_DROPOUT: f64 = 0.1;
/// The rows up to which the default recipe takes all its epochs. Beyond them its time grows more slowly than they do.
const FULL_ROWS: f64 = 30_000.0;
/// The most parameters that it gives the numbers' embeddings, and the fewest rows for each number that it embeds.
const NUMBER_PARAMETERS: usize = 1 << 17;
const ROWS_A_NUMBER: usize = 2;
/// Muon's own products outweigh all else in a layer that is so many times wider than the batch is long.
const MUON_WIDTH: usize = 8;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub name: &'static str,
    /// A run takes the `epochs`, or the `steps` if those are more.
    pub defaults: Options,
    /// Multiples of the optimizer's usual rate and decay.
    pub rate_factor: f64,
    pub decay_factor: f64,
}

impl Recipe {
    /// Those that the options leave to choose from. The first always runs.
    pub fn all(options: &Options, problem: Problem) -> Vec<Self> {
        let mut recipes = Self::with_adam(options, problem);
        if options.plain || !problem.shape.is_table() {
            return recipes;
        }
        let own = Self::embeddings(options, problem);
        let Options { hidden, batch, .. } = options.clone().merged(&own.defaults);
        let batch = if let Some(Batch::Rows(rows)) = batch { rows } else { problem.rows };
        let suits = hidden.into_iter().flatten().max().is_some_and(|widest| widest <= MUON_WIDTH * batch);
        if options.method.map_or(suits, |method| method == Method::Muon) {
            recipes[0] = Self { name: if options.single { "single" } else { own.name }, ..own };
        }
        recipes.truncate(2);
        recipes
    }

    /// Those that `--recipe` can name.
    pub fn named(options: &Options, problem: Problem) -> Vec<Self> {
        problem
            .shape
            .is_table()
            .then(|| Self::embeddings(options, problem))
            .into_iter()
            .chain(Self::usual(problem))
            .collect()
    }

    /// Those of format 4, whose checkpoints rely on their values. The first stands in where Muon does not suit.
    pub fn with_adam(options: &Options, problem: Problem) -> Vec<Self> {
        if options.plain {
            return vec![Self::plain()];
        }
        let usual = Self::usual(problem);
        if options.single {
            return vec![usual[0].changed("single", Options { bins: Some(0), ..Options::default() })];
        }
        usual
    }

    /// The default for tables: a narrow network and a short run, which longer ones follow where they gain.
    fn embeddings(options: &Options, problem: Problem) -> Self {
        let Problem { rows, inputs, outputs, .. } = problem;
        let numbers = if let Shape::Table { numbers } = problem.shape { numbers.max(1) } else { 1 };
        let affordable_bins =
            if ROWS_A_NUMBER * numbers > rows { 0 } else { NUMBER_PARAMETERS / NUMBER_WIDTH / numbers };
        let bins = (rows / 64).clamp(32, 256).min(affordable_bins);
        let excess = (rows as f64 / FULL_ROWS).max(1.0);
        let width = ((32.0 * excess.powf(0.3)) as usize / 16 * 16).max((2 * outputs).next_multiple_of(16).min(128));
        // A list with a value for each layer says how many there are.
        let depth =
            [options.activations.len(), options.biases.len().saturating_sub(1)].into_iter().find(|&depth| depth > 1);
        let depth = depth.unwrap_or(3);
        // Muon takes a whole step on any batch, so an epoch should not end in a tiny one.
        let epoch_steps = rows.div_ceil((rows / 20).clamp(48, (512.0 * excess.powf(0.3)) as usize)).max(1);
        // A lower rate or another optimizer needs more steps, and a run that nothing follows cannot be so short.
        let is_muon = options.method.is_none_or(|method| method == Method::Muon);
        let rate = if is_muon { options.rate.unwrap_or(MUON_RATE) } else { 0.0 };
        let slowness = (MUON_RATE / 2.0 / rate).clamp(1.0, 10.0);
        let is_only_run = options.single || options.validation == Some(0.0);
        let length = slowness * if is_only_run { 1.4 } else { 1.0 };
        let defaults = Options {
            hidden: Some(vec![width; depth]),
            activations: vec![Gelu],
            bins: Some(if bins < 4 { 0 } else { bins }),
            init: Some(Init::Lecun),
            method: Some(Method::Muon),
            batch: Some(Batch::Rows(rows.div_ceil(epoch_steps).max(1))),
            epochs: Some((6.0 * length / excess.powf(0.25)).round() as u64),
            steps: Some((100.0 * length) as u64),
            smoothing: Some(0.0),
            dropout: Some(0.0),
            category_dropout: Some(CATEGORY_DROPOUT),
            // The more inputs there are, the likelier it is that most are useless.
            lasso: Some(two_digits(0.6 * ((inputs as f64 - 10.0) / 20.0).clamp(0.0, 1.0))),
            ..Options::default()
        };
        // One network has no others to even out its mistakes.
        let decay_factor = if options.single && problem.task == Task::Classification { 2.0 } else { 1.0 };
        Self { name: EMBEDDINGS, defaults, rate_factor: 1.0, decay_factor }
    }

    fn usual(problem: Problem) -> Vec<Self> {
        if !problem.shape.is_table() {
            return vec![Self::images()];
        }
        let is_long = problem.rows >= MANY_ROWS;
        let width = if is_long { 128 } else { 64 };
        let bins = problem.affordable_bins(8);
        let fine_bins = problem.affordable_bins((problem.rows / 64).clamp(24, 128));
        let batch = (problem.rows / 64).next_power_of_two().clamp(32, 256);
        // Decay acts once a step, so a short run needs more of it.
        let decay = (DECAY_STEPS / (40.0 * problem.rows as f64 / batch as f64).max(FEWEST_STEPS as f64)).max(1.0);
        // A short table has no `large` for a boundary that winds.
        let needs_smooth = problem.task == Task::Regression || !is_long;

        #[rustfmt::skip]
        let table = [
            // applies     name         hidden          activation, bins  batch          epochs, smoothing, dropout, rate, decay
            (true,         "bins",      vec![width; 2], Relu, bins,      batch,         40, 0.0, 0.1, 2.0, decay),
            (true,         "gentle",    vec![width; 2], Gelu, 0,         batch,         40, 0.0, 0.1, 2.0, decay / 2.0),
            (needs_smooth, "smooth",    vec![64; 3],    Gelu, 0,         batch.min(64), 60, 0.0, 0.0, 3.0, 0.0),
            (!is_long,     "fine-bins", vec![64; 3],    Relu, fine_bins, batch,         40, 0.0, 0.1, 2.0, decay),
            (is_long,      "fine-bins", vec![64; 3],    Relu, fine_bins, batch,         80, 0.0, 0.1, 2.0, decay / 2.0),
            (is_long,      "large",     vec![256; 3],   Gelu, 0,         batch,         80, 0.1, 0.1, 2.0, decay / 2.0),
        ];
        let mut recipes = Vec::new();
        for (applies, name, hidden, activation, bins, batch, epochs, smoothing, dropout, rate, decay) in table {
            let defaults = Options {
                hidden: Some(hidden),
                activations: vec![activation],
                bins: Some(bins),
                init: Some(Init::Small),
                batch: Some(Batch::Rows(batch)),
                epochs: Some(epochs),
                smoothing: Some(smoothing),
                dropout: Some(dropout),
                category_dropout: Some(CATEGORY_DROPOUT),
                ..Options::default()
            };
            recipes.extend(applies.then_some(Self { name, defaults, rate_factor: rate, decay_factor: decay }));
        }
        recipes.insert(1, Self::linear(problem));
        recipes
    }

    fn plain() -> Self {
        let defaults = Options {
            hidden: Some(vec![256, 128]),
            activations: vec![Relu],
            bins: Some(0),
            init: Some(Init::Auto),
            batch: Some(Batch::Rows(128)),
            epochs: Some(30),
            smoothing: Some(0.0),
            dropout: Some(0.0),
            ..Options::default()
        };
        Self { name: "plain", defaults, rate_factor: 1.0, decay_factor: 0.0 }
    }

    fn images() -> Self {
        let own = Options { smoothing: Some(0.1), dropout: Some(0.1), ..Options::default() };
        Self { decay_factor: 1.0, ..Self::plain().changed("pictures", own) }
    }

    pub fn linear(problem: Problem) -> Self {
        let epochs = if problem.shape.is_table() { (LINEAR_SAMPLES / problem.rows.max(1)).clamp(1, 15) } else { 1 };
        let own = Options {
            hidden: Some(Vec::new()),
            init: Some(Init::Small),
            epochs: Some(epochs as u64),
            ..Options::default()
        };
        Self { rate_factor: 6.0, decay_factor: 1.0, ..Self::plain().changed(LINEAR, own) }
    }

    /// For one pass over each of many parts. Its rate never falls, and so is lower.
    pub fn incremental(problem: Problem) -> Self {
        let hidden = Self::usual(problem).remove(0).defaults.hidden;
        let own = Options { hidden, category_dropout: Some(CATEGORY_DROPOUT), ..Options::default() };
        Self { rate_factor: 0.5, ..Self::plain().changed("incremental", own) }
    }

    /// The same length and batch, to fine-tune a model: gently, and with the noise that it was trained with.
    pub fn fine_tuning(&self, model: &Ensemble) -> Self {
        let share =
            |name: &str| model.settings[name].as_f64().filter(|share| (0.0..0.99).contains(share)).unwrap_or(0.0);
        let own = Options {
            init: Some(Init::Auto),
            bins: Some(model.settings["bins"].as_u64().unwrap_or(0) as usize),
            smoothing: Some(share("smoothing")),
            dropout: Some(share("dropout")),
            category_dropout: Some(share("category_dropout")),
            ..Options::default()
        };
        Self { rate_factor: self.rate_factor * FINE_TUNING_RATE, decay_factor: 1.0, ..self.changed("continued", own) }
    }

    /// With these `changes` in place of its own defaults.
    pub fn changed(&self, name: &'static str, changes: Options) -> Self {
        Self { name, defaults: changes.merged(&self.defaults), ..*self }
    }

    pub fn hidden(&self) -> &[usize] {
        self.defaults.hidden.as_deref().unwrap_or_default()
    }
}
