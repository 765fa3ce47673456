//! Every choice of a training run: the user's flags, and a recipe's defaults for the rest.

use serde::{Deserialize, Serialize};

use super::linear::Solution;
use super::recipes::FEWEST_STEPS;
use super::{Batch, Options, Recipe, Sampling};
use crate::Result;
use crate::encode::{Geometry, Task};
use crate::engine::{Precision, Setup, Work};
use crate::error::require;
use crate::network::{Activation, Distortion, Init, Layer, Loss, Method, Network, Optimizer, Schedule, StepRule};

/// The batch that the usual rates are for.
const BATCH: usize = 128;

/// What a network is to learn from, and to answer.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub task: Task,
    pub shape: Shape,
    pub inputs: usize,
    pub outputs: usize,
    /// The rows that batches are drawn from.
    pub rows: usize,
}

/// What kind of thing a row is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// So many of its columns are numbers, dates or times, and can have bins.
    Table { numbers: usize },
    /// Some arrays have no width and height.
    Pictures(Option<Geometry>),
}

impl Shape {
    pub(super) fn is_table(self) -> bool {
        matches!(self, Self::Table { .. })
    }

    pub(super) fn geometry(self) -> Option<Geometry> {
        if let Self::Pictures(geometry) = self { geometry } else { None }
    }
}

/// All that shapes a model's weights, besides the data and the device.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    pub network: Network,
    /// About how many bins each number has.
    pub bins: usize,
    pub init: Init,
    pub loss: Loss,
    pub smoothing: f64,
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub decay: f64,
    pub dropout: f64,
    pub distortion: Option<Distortion>,
    /// Empty if all classes count the same.
    pub class_weights: Vec<f64>,
    /// Whether the model keeps the weights of least validation loss.
    pub early_stopping: bool,
    pub batch: usize,
    pub sampling: Sampling,
    pub steps: u64,
    /// The rows that batches are drawn from.
    pub training_rows: usize,
    pub members: usize,
    pub precision: Precision,
    pub seed: u64,
    /// Whether the first weights are those of an earlier model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub continued: bool,
    /// That of a linear model, once it is solved. Nothing about steps then applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solution: Option<Solution>,
}

impl Settings {
    /// With the defaults of `--plain`, or else of the first recipe.
    pub fn new(options: &Options, problem: Problem) -> Result<Self> {
        Self::of_recipe(options, &Recipe::all(options, problem).remove(0), problem)
    }

    /// What depends on the rows themselves, the class weights and early stopping, is left off.
    pub(super) fn of_recipe(options: &Options, recipe: &Recipe, problem: Problem) -> Result<Self> {
        options.validate()?;
        let (classifies, training_rows) = (problem.task == Task::Classification, problem.rows);
        let loss = options.loss.or(options.from.as_ref().map(|model| model.loss)).unwrap_or(if classifies {
            Loss::CrossEntropy
        } else {
            Loss::Square
        });
        require!(
            classifies || !matches!(loss, Loss::CrossEntropy | Loss::Logistic),
            "--loss {loss} is for classes, and the target is a number. Give square, half-square or absolute, or \
             --task classification."
        );
        require!(
            classifies || options.smoothing.unwrap_or(0.0) == 0.0,
            "--smoothing is for classes, and the target is a number"
        );
        let network = match &options.from {
            Some(model) => model.network.clone(),
            None => network(options, recipe, loss, problem)?,
        };
        let method = options.method.unwrap_or(if options.plain { Method::Sgd } else { Method::Adam });
        require!(
            method != Method::Sgd || options.momentum.is_none(),
            "--momentum needs --optimizer momentum, nesterov or adam"
        );
        let optimizer =
            Optimizer { method, momentum: options.momentum.unwrap_or(if method == Method::Sgd { 0.0 } else { 0.9 }) };

        let sampling = options.sampling.unwrap_or(Sampling::Shuffle);
        let batch = match options.batch {
            Some(Batch::Full) => training_rows,
            Some(Batch::Rows(rows)) if sampling == Sampling::Replacement => rows,
            Some(Batch::Rows(rows)) => rows.min(training_rows),
            None => recipe.batch.min(training_rows),
        }
        .max(1);
        let epoch_steps = training_rows.div_ceil(batch).max(1) as u64;
        let is_exact = is_exact(batch, sampling, training_rows) && options.legacy_encoder().is_none();
        // Plain descent needs many steps, and those on a few rows cost little.
        let fewest_steps = FEWEST_STEPS * if is_exact && options.plain { BATCH / batch } else { 1 }.max(1) as u64;
        let epochs = options.epochs.unwrap_or(recipe.epochs.max(fewest_steps.div_ceil(epoch_steps)));
        let has_hidden_units = network.hidden_units() > 0;
        require!(has_hidden_units || options.dropout.unwrap_or(0.0) == 0.0, "--dropout needs a hidden layer");

        require!(
            problem.shape.is_table() || options.bins.unwrap_or(0) == 0,
            "--bins is for tables, and these are pictures. See --form."
        );

        let settings = Self {
            init: options.init.unwrap_or(recipe.init),
            loss,
            smoothing: options.smoothing.unwrap_or(if loss == Loss::CrossEntropy { recipe.smoothing } else { 0.0 }),
            optimizer,
            schedule: schedule(
                options,
                two_digits(recipe.tuning.rate * default_rate(&network, loss, optimizer, batch, is_exact)),
            )?,
            // A step shrinks weights by rate times decay, and Adam's rates are far smaller than the others'.
            decay: options
                .decay
                .unwrap_or(two_digits(recipe.tuning.decay * if method == Method::Adam { 0.05 } else { 1e-4 })),
            dropout: options.dropout.unwrap_or(if has_hidden_units { recipe.tuning.dropout } else { 0.0 }),
            distortion: options.distortion.resolve(recipe.distort, problem.shape.geometry())?,
            bins: options.bins.unwrap_or(recipe.bins),
            class_weights: Vec::new(),
            early_stopping: false,
            batch,
            sampling,
            steps: options.steps.unwrap_or(epochs.saturating_mul(epoch_steps)),
            training_rows,
            members: options.members.unwrap_or(1),
            precision: options.precision,
            seed: options.seed,
            continued: options.from.is_some(),
            solution: None,
            network,
        };
        settings.setup().validate().map(|()| settings)
    }

    /// The part that engines compile.
    pub fn setup(&self) -> Setup {
        let Self { loss, smoothing, optimizer, batch, members, precision, distortion, .. } = *self;
        Setup { network: self.network.clone(), loss, smoothing, optimizer, batch, members, precision, distortion }
    }

    /// The rate that these settings get by default.
    pub(super) fn usual_rate(&self) -> f64 {
        let is_exact = is_exact(self.batch, self.sampling, self.training_rows);
        default_rate(&self.network, self.loss, self.optimizer, self.batch, is_exact)
    }

    /// As JSON, where a solved model has no value for what only steps have.
    pub(crate) fn json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self);
        for field in ["init", "optimizer", "schedule", "decay", "batch", "sampling", "steps"]
            .into_iter()
            .filter(|_| self.solution.is_some())
        {
            json[field].take();
        }
        json
    }

    /// Whether the outputs are a function of a weighted sum of the inputs.
    pub(super) fn is_linear(&self) -> bool {
        self.network.hidden_units() == 0 && self.bins == 0
    }

    /// What a model file records of them. It has the network in an entry of its own.
    pub(super) fn record(&self) -> serde_json::Value {
        let mut record = self.json();
        if let Some(fields) = record.as_object_mut() {
            fields.shift_remove("network");
        }
        record
    }

    /// The epochs that so many steps make.
    pub fn epoch_of(&self, steps: u64) -> f64 {
        steps as f64 / self.epoch_steps() as f64
    }

    pub(super) fn epoch_steps(&self) -> u64 {
        self.training_rows.div_ceil(self.batch).max(1) as u64
    }

    /// Refuses `variants` of it if the host has no room for their state and its copies. The counts bound measured peaks.
    pub(super) fn check_memory(&self, variants: usize, has_checkpoints: bool) -> Result<()> {
        let copies = if has_checkpoints { 11 + 5 * self.optimizer.moments() } else { 5 + 2 * self.optimizer.moments() };
        let advice =
            if has_checkpoints { ", or pass --checkpoint-every never, which needs under half as much" } else { "" };
        let bytes = copies * variants * self.members * self.network.parameters() * size_of::<f32>();
        crate::memory::check_network(bytes, format!("Use narrower layers or fewer members{advice}."))
    }

    pub(super) fn work(&self) -> Work {
        Work::training(&self.setup(), self.steps)
    }
}

fn network(
    options: &Options,
    recipe: &Recipe,
    loss: Loss,
    Problem { task, inputs, outputs, .. }: Problem,
) -> Result<Network> {
    let hidden = options.hidden.as_deref().unwrap_or(&recipe.hidden);
    require!(
        !hidden.is_empty() || options.activations.is_empty(),
        "--activation is for hidden layers, and there are none. The output layer's flag is --output-activation."
    );
    let mut activations =
        for_each_layer("activation", &options.activations, recipe.activation, hidden.len(), "hidden layer")?;
    let sigmoid_output = match loss {
        Loss::CrossEntropy => false,
        Loss::Logistic => true,
        Loss::Square | Loss::HalfSquare | Loss::Absolute => {
            task == Task::Classification && activations.last() == Some(&Activation::Sigmoid)
        }
    };
    activations.push(options.output_activation.unwrap_or(if sigmoid_output {
        Activation::Sigmoid
    } else {
        Activation::Identity
    }));
    let biases = for_each_layer("bias", &options.biases, true, activations.len(), "layer, the output included")?;
    let widths = hidden.iter().copied().chain([outputs]);
    let layers =
        widths.zip(activations).zip(biases).map(|((outputs, activation), bias)| Layer { outputs, activation, bias });
    Network::new(inputs, &layers.collect::<Vec<_>>())
}

/// Spreads a flag's values over `count` layers.
fn for_each_layer<T: Copy>(flag: &str, given: &[T], default: T, count: usize, layer: &str) -> Result<Vec<T>> {
    require!(
        given.len() <= 1 || given.len() == count,
        "--{flag} has {} values. Give one, or one for each {layer}: {count} here.",
        given.len()
    );
    Ok((0..count).map(|index| *given.get(index).or(given.first()).unwrap_or(&default)).collect())
}

fn schedule(options: &Options, default_rate: f64) -> Result<Schedule> {
    let rule = options.rule.unwrap_or(if options.plain { StepRule::Constant } else { StepRule::Linear });
    let warms_up = matches!(rule, StepRule::Linear | StepRule::Cosine);
    let inverse = matches!(rule, StepRule::Inverse | StepRule::InverseSqrt);
    require!(warms_up || options.warmup.is_none(), "--warmup needs --schedule linear or cosine");
    require!(inverse || options.offset.is_none(), "--rate-offset needs --schedule inverse or inverse-sqrt");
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
fn default_rate(network: &Network, loss: Loss, optimizer: Optimizer, batch: usize, is_exact: bool) -> f64 {
    // Smaller batches have noisier gradients.
    let noise = if is_exact { 1.0 } else { (batch.min(BATCH) as f64 / BATCH as f64).sqrt() };
    let rate = if optimizer.method == Method::Adam {
        3e-3 * noise
    } else {
        let sigmoid_output = network.output_layer().activation == Activation::Sigmoid;
        let base = match loss {
            Loss::CrossEntropy | Loss::Logistic => 0.1,
            // The sigmoid's slope, at most 1/4, shrinks these losses' gradients.
            Loss::Square | Loss::HalfSquare | Loss::Absolute if sigmoid_output => 0.8,
            // Nothing bounds their gradients, and their curvature grows with the number of inputs.
            Loss::Square => (1.5 / network.inputs() as f64).min(0.02),
            Loss::HalfSquare | Loss::Absolute => (3.0 / network.inputs() as f64).min(0.04),
        };
        // Momentum lengthens each step, though it also steadies it.
        base * noise * (1.0 - optimizer.momentum).sqrt()
    };
    two_digits(rate)
}

pub(super) fn two_digits(rate: f64) -> f64 {
    format!("{rate:.1e}").parse().unwrap_or(rate)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(inputs: usize, outputs: usize, rows: usize) -> Problem {
        Problem { task: Task::Classification, shape: Shape::Pictures(None), inputs, outputs, rows }
    }

    #[test]
    fn plain_is_the_textbook_and_flags_still_win() {
        let plain = Settings::new(&Options { plain: true, ..Options::default() }, classes(784, 10, 60_000)).unwrap();
        assert_eq!((plain.optimizer.method, plain.schedule.rule), (Method::Sgd, StepRule::Constant));
        assert_eq!([plain.smoothing, plain.decay, plain.dropout], [0.0; 3]);

        let options = Options { plain: true, method: Some(Method::Adam), dropout: Some(0.5), ..Options::default() };
        let flagged = Settings::new(&options, classes(784, 10, 60_000)).unwrap();
        assert_eq!((flagged.optimizer.method, flagged.dropout, flagged.decay), (Method::Adam, 0.5, 0.0));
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
        let network = Settings::new(&options, classes(6, 3, 100)).unwrap().network;
        let layers: Vec<_> =
            network.layers().iter().map(|layer| (layer.outputs, layer.activation, layer.bias)).collect();
        assert_eq!(layers, [(5, Activation::Tanh, true), (4, Activation::Gelu, false), (3, Activation::Sigmoid, true)]);
    }

    #[test]
    fn a_small_set_gets_more_epochs_and_a_batch_that_it_can_fill() {
        let [small, large] = [50, 60_000].map(|rows| Settings::new(&Options::default(), classes(4, 2, rows)).unwrap());
        assert_eq!((small.batch, small.steps), (50, 1000));
        assert_eq!((large.batch, large.epoch_of(large.steps)), (128, 30.0));
    }
}
