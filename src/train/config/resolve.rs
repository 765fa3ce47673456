//! Resolves the user's options and a recipe's defaults into settings, and refuses options that contradict each other.

use super::recipes::FEWEST_STEPS;
use super::{Batch, Distort, Options, Problem, Recipe, Sampling, Settings};
use crate::encode::{Geometry, Task};
use crate::engine::Setup;
use crate::error::require;
use crate::network::{
    ADAM_BETA2, Activation, Architecture, Augmentation, Layer, Loss, Method, Optimizer, Schedule, StepRule,
};
use crate::option::{
    ACTIVATION, BETA2, BIAS, BINS, DISTORT, DROPOUT, ELASTIC, FORM, LOSS, MOMENTUM, OPTIMIZER, OUTPUT_ACTIVATION,
    OptionName, RATE_OFFSET, SCHEDULE, SHIFT, SIZE, SMOOTHING, STRETCH, TASK, TURN, WARMUP,
};
use crate::{Error, Result};

/// The batch that the usual rates are for.
const BATCH: usize = 128;
/// Muon's usual rate, down to a batch of so many rows.
pub const MUON_RATE: f64 = 0.04;
const MUON_BATCH: usize = 32;
/// Its runs are short, and the gradients change too fast for a long memory.
const MUON_BETA2: f64 = 0.95;
/// Its usual decay times its rate and its steps, so that a run of any length shrinks the weights as much.
const MUON_DECAY: f64 = 0.9;

impl Settings {
    /// With the defaults of `--plain`, or else of the first recipe.
    pub fn new(options: &Options, problem: Problem) -> Result<Self> {
        Self::of_recipe(options, &Recipe::all(options, problem).remove(0), problem)
    }

    /// What depends on the rows themselves, the class weights and early stopping, is left off.
    pub fn of_recipe(given: &Options, recipe: &Recipe, problem: Problem) -> Result<Self> {
        given.validate()?;
        let options = given.clone().merged(&recipe.defaults);
        let setup = setup(given, &options, problem)?;
        let has_hidden_units = setup.network.hidden_units() > 0;
        require!(has_hidden_units || given.dropout.unwrap_or(0.0) == 0.0, "{DROPOUT} needs a hidden layer");
        require!(
            problem.shape.is_table() || given.bins.unwrap_or(0) == 0,
            "{BINS} is for tables, and these are images. See {FORM}."
        );

        let sampling = options.sampling.unwrap_or_default();
        let is_exact = is_exact(setup.batch, sampling, problem.rows);
        let epoch_steps = problem.rows.div_ceil(setup.batch).max(1) as u64;
        // Plain descent needs many steps, and those on a few rows cost little.
        let fewest_steps = FEWEST_STEPS * if is_exact && options.plain { BATCH / setup.batch } else { 1 }.max(1) as u64;
        let fewest_steps = recipe.defaults.steps.unwrap_or(fewest_steps);
        let epochs = given.epochs.or(options.epochs.max(Some(fewest_steps.div_ceil(epoch_steps)))).unwrap_or(1);
        let steps = given.steps.unwrap_or(epochs.saturating_mul(epoch_steps));
        // A step shrinks weights by rate times decay, and Adam's rates are far smaller than the others'.
        let usual_decay = match setup.optimizer.method {
            Method::Muon => MUON_DECAY / (MUON_RATE * steps.max(100) as f64),
            Method::Adam => 0.05,
            Method::Sgd | Method::Momentum | Method::Nesterov => 1e-4,
        };
        let settings = Self {
            bins: options.bins.unwrap_or(0),
            init: options.init.unwrap_or_default(),
            schedule: schedule(&options, recipe.rate_factor * default_rate(&setup, is_exact))?,
            decay: options.decay.unwrap_or(two_digits(recipe.decay_factor * usual_decay)),
            dropout: options.dropout.filter(|_| has_hidden_units).unwrap_or(0.0),
            sampling,
            steps,
            training_rows: problem.rows,
            seed: options.seed,
            continued: options.from.is_some(),
            setup,
            ..Self::default()
        };
        settings.setup.validate().map(|()| settings)
    }

    /// The rate that these settings get by default.
    pub fn usual_rate(&self) -> f64 {
        default_rate(&self.setup, is_exact(self.setup.batch, self.sampling, self.training_rows))
    }
}

/// A value that does not apply is an error if it is among the `given` options, and is passed over if a recipe added it.
fn setup(given: &Options, options: &Options, problem: Problem) -> Result<Setup> {
    let classifies = problem.task == Task::Classification;
    let usual_loss = if classifies { Loss::CrossEntropy } else { Loss::Square };
    let loss = options.loss.or(options.from.as_ref().map(|model| model.loss)).unwrap_or(usual_loss);
    require!(
        classifies || !matches!(loss, Loss::CrossEntropy | Loss::Logistic),
        "{} is for classes, and the target is a number. Give square, half-square or absolute, or \
         {}.",
        LOSS.with(loss),
        TASK.with("classification")
    );
    require!(
        classifies || given.smoothing.unwrap_or(0.0) == 0.0,
        "{SMOOTHING} is for classes, and the target is a number"
    );
    require!(
        options.hidden.as_ref().is_none_or(|hidden| !hidden.is_empty()) || given.activations.is_empty(),
        "{ACTIVATION} is for hidden layers, and there are none. The output layer's option is {OUTPUT_ACTIVATION}."
    );
    let network = match &options.from {
        Some(model) => model.network.clone(),
        None => network(options, loss, problem)?,
    };
    let method = options.method.unwrap_or(if options.plain { Method::Sgd } else { Method::Adam });
    require!(
        method != Method::Sgd || given.momentum.is_none(),
        "{MOMENTUM} needs {}, nesterov, adam or muon",
        OPTIMIZER.with("momentum")
    );
    require!(method.is_adaptive() || given.beta2.is_none(), "{BETA2} needs {} or muon", OPTIMIZER.with("adam"));
    let batch = match options.batch {
        Some(Batch::Rows(rows)) if given.batch.is_some() && options.sampling == Some(Sampling::Replacement) => rows,
        Some(Batch::Rows(rows)) => rows.min(problem.rows),
        Some(Batch::Full) | None => problem.rows,
    };
    Ok(Setup {
        network,
        loss,
        smoothing: if loss == Loss::CrossEntropy { options.smoothing } else { given.smoothing }.unwrap_or(0.0),
        optimizer: Optimizer {
            method,
            momentum: if method == Method::Sgd { 0.0 } else { options.momentum.unwrap_or(0.9) },
            beta2: options.beta2.unwrap_or(if method == Method::Muon { MUON_BETA2 } else { ADAM_BETA2 }),
        },
        batch: batch.max(1),
        members: options.members.unwrap_or(1),
        precision: options.precision,
        augmentation: augmentation(options.distortion, problem.shape.warpable())?,
        category_dropout: options.category_dropout.unwrap_or(0.0),
        lasso: options.lasso.unwrap_or(0.0),
    })
}

/// There is none if nothing would move.
fn augmentation(options: Distort, geometry: Option<Geometry>) -> Result<Option<Augmentation>> {
    let Distort { strength, shift, turn, stretch, elastic } = options;
    let strength = strength.unwrap_or(0.0);
    if [shift, turn, stretch, elastic].iter().all(|kind| kind.unwrap_or(strength) == 0.0) {
        return Ok(None);
    }
    let Some(Geometry { width, height, channels }) = geometry else {
        return Err(Error::Settings(format!(
            "{DISTORT}, {SHIFT}, {TURN}, {STRETCH} and {ELASTIC} are for images that have a width and a height. \
             See {FORM} and {SIZE}."
        )));
    };
    let side = width.min(height) as f64;
    let or_usual = |given: Option<f64>, usual: f64| given.unwrap_or(two_digits(strength * usual));
    Ok(Some(Augmentation {
        width,
        height,
        channels,
        shift: or_usual(shift, 0.036 * side),
        turn: or_usual(turn, 12.0),
        stretch: or_usual(stretch, 0.15),
        elastic: or_usual(elastic, 0.042 * side),
    }))
}

fn network(options: &Options, loss: Loss, Problem { task, inputs, outputs, .. }: Problem) -> Result<Architecture> {
    let hidden = options.hidden.as_deref().unwrap_or_default();
    let mut activations =
        for_each_layer(ACTIVATION, &options.activations, Activation::Relu, hidden.len(), "hidden layer")?;
    let sigmoid_output = match loss {
        Loss::CrossEntropy => false,
        Loss::Logistic => true,
        Loss::Square | Loss::HalfSquare | Loss::Absolute => {
            task == Task::Classification && activations.last() == Some(&Activation::Sigmoid)
        }
    };
    let usual_output = if sigmoid_output { Activation::Sigmoid } else { Activation::Identity };
    activations.push(options.output_activation.unwrap_or(usual_output));
    let biases = for_each_layer(BIAS, &options.biases, true, activations.len(), "layer, the output included")?;
    let widths = hidden.iter().copied().chain([outputs]);
    let layers =
        widths.zip(activations).zip(biases).map(|((outputs, activation), bias)| Layer { outputs, activation, bias });
    Architecture::new(inputs, &layers.collect::<Vec<_>>())
}

/// Spreads an option's values over `count` layers.
fn for_each_layer<T: Copy>(name: OptionName<'_>, given: &[T], default: T, count: usize, layer: &str) -> Result<Vec<T>> {
    require!(
        given.len() <= 1 || given.len() == count,
        "{name} has {} values. Give one, or one for each {layer}: {count} here.",
        given.len()
    );
    Ok((0..count).map(|index| *given.get(index).or(given.first()).unwrap_or(&default)).collect())
}

pub fn schedule(options: &Options, default_rate: f64) -> Result<Schedule> {
    let default_rate = two_digits(default_rate);
    let rule = options.rule.unwrap_or(if options.plain { StepRule::Constant } else { StepRule::Linear });
    let warms_up = matches!(rule, StepRule::Linear | StepRule::Cosine);
    let inverse = matches!(rule, StepRule::Inverse | StepRule::InverseSqrt);
    require!(warms_up || options.warmup.is_none(), "{WARMUP} needs {} or cosine", SCHEDULE.with("linear"));
    require!(inverse || options.offset.is_none(), "{RATE_OFFSET} needs {} or inverse-sqrt", SCHEDULE.with("inverse"));
    let warmup = options.warmup.unwrap_or(if warms_up { 0.05 } else { 0.0 });
    let unit = Schedule { rule, rate: 1.0, offset: options.offset.unwrap_or(0.0), warmup };
    // An inverse rule's first step takes the default rate, whatever its offset.
    let default_rate = if inverse { default_rate / unit.rate_at(0, 1) } else { default_rate };
    Ok(Schedule { rate: options.rate.unwrap_or(default_rate), ..unit })
}

/// Whether every batch has each row once, so that gradients have no noise.
fn is_exact(batch: usize, sampling: Sampling, rows: usize) -> bool {
    batch >= rows && sampling == Sampling::Shuffle
}

/// A rate that is safe for this network.
pub fn default_rate(setup: &Setup, is_exact: bool) -> f64 {
    let Setup { ref network, loss, optimizer, batch, .. } = *setup;
    // Smaller batches have noisier gradients.
    let noise = |enough: usize| if is_exact { 1.0 } else { (batch.min(enough) as f64 / enough as f64).sqrt() };
    let rate = if optimizer.method == Method::Muon {
        MUON_RATE * noise(MUON_BATCH)
    } else if optimizer.method == Method::Adam {
        3e-3 * noise(BATCH)
    } else {
        let sigmoid_output = network.output_layer().activation == Activation::Sigmoid;
        let base = match loss {
            Loss::CrossEntropy | Loss::Logistic => 0.1,
            // The sigmoid's derivative, at most 1/4, shrinks these losses' gradients.
            Loss::Square | Loss::HalfSquare | Loss::Absolute if sigmoid_output => 0.8,
            // Nothing bounds their gradients, and their curvature grows with the number of inputs.
            Loss::Square => (1.5 / network.layers()[0].inputs as f64).min(0.02),
            Loss::HalfSquare | Loss::Absolute => (3.0 / network.layers()[0].inputs as f64).min(0.04),
        };
        // Momentum lengthens each step, though it also steadies it.
        base * noise(BATCH) * (1.0 - optimizer.momentum).sqrt()
    };
    two_digits(rate)
}

pub fn two_digits(rate: f64) -> f64 {
    format!("{rate:.1e}").parse().unwrap_or(rate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::Shape;

    fn classes(inputs: usize, outputs: usize, rows: usize) -> Problem {
        Problem { task: Task::Classification, shape: Shape::Images(None), inputs, outputs, rows }
    }

    #[test]
    fn plain_is_the_textbook_and_flags_still_win() {
        let plain = Settings::new(&Options { plain: true, ..Options::default() }, classes(784, 10, 60_000)).unwrap();
        assert_eq!((plain.setup.optimizer.method, plain.schedule.rule), (Method::Sgd, StepRule::Constant));
        assert_eq!([plain.setup.smoothing, plain.decay, plain.dropout], [0.0; 3]);

        let options = Options { plain: true, method: Some(Method::Adam), dropout: Some(0.5), ..Options::default() };
        let flagged = Settings::new(&options, classes(784, 10, 60_000)).unwrap();
        assert_eq!((flagged.setup.optimizer.method, flagged.dropout, flagged.decay), (Method::Adam, 0.5, 0.0));
    }

    #[test]
    fn each_layer_takes_its_own_activation_and_bias() {
        let options = Options {
            hidden: Some(vec![5, 4]),
            activations: vec![Activation::Tanh, Activation::Gelu],
            output_activation: Some(Activation::Sigmoid),
            biases: vec![true, false, true],
            ..Options::default()
        };
        let network = Settings::new(&options, classes(6, 3, 100)).unwrap().setup.network;
        let layers: Vec<_> =
            network.layers().iter().map(|layer| (layer.outputs, layer.activation, layer.bias)).collect();
        assert_eq!(layers, [(5, Activation::Tanh, true), (4, Activation::Gelu, false), (3, Activation::Sigmoid, true)]);
    }

    #[test]
    fn a_small_set_gets_more_epochs_and_a_batch_that_it_can_fill() {
        let [small, large] = [50, 60_000].map(|rows| Settings::new(&Options::default(), classes(4, 2, rows)).unwrap());
        assert_eq!((small.setup.batch, small.steps), (50, 1000));
        assert_eq!((large.setup.batch, large.epoch_of(large.steps)), (128, 30.0));
    }
}
