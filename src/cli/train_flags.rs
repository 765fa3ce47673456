//! The flags that `train` and `tune` share.

use std::path::PathBuf;
use std::time::Duration;

use crate::encode::Choices;
use crate::engine::gpu::PlanChoice;
use crate::engine::{DeviceChoice, Precision};
use crate::network::{Activation, Init, Loss, Method, StepRule};
use crate::train::{Batch, ClassWeights, Distort, Earlier, Options, Sampling};
use clap::builder::BoolishValueParser;

use super::flags::{FileFlags, IntakeFlags, StudyFlags};
use super::named;

const DISTORTION: &str = "Distortion of pictures (off unless asked for)";

#[derive(clap::Args)]
pub struct TrainFlags {
    /// A table, a folder of pictures, arrays, - for standard input, or one of digits, mnist and fashion-mnist
    pub data: PathBuf,

    /// Rows to score at the end [default: DATA's own test part]
    #[arg(long, value_name = "DATA", help_heading = "Data")]
    pub test: Option<PathBuf>,
    #[command(flatten)]
    pub own: OptionFlags,

    /// Where to save the model [default: DATA's name, with .safetensors]
    #[arg(short, long, value_name = "MODEL", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Also write a page with learning curves, mistakes and the inputs that matter
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    pub report: Option<PathBuf>,

    /// How often to save the run as MODEL.checkpoint, or `never`. Ctrl-C saves it too
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = interval, help_heading = "Checkpoints")]
    pub checkpoint_every: Interval,
    /// Go on from the checkpoint, or start afresh if there is none
    #[arg(long, help_heading = "Checkpoints")]
    resume: bool,
    /// Start afresh, and give up the checkpoint that is there
    #[arg(long, conflicts_with = "resume", help_heading = "Checkpoints")]
    restart: bool,
}

// Those that name no file.
#[derive(clap::Args)]
pub struct OptionFlags {
    /// The share of the rows to hold out, or `none` [default: DATA's own validation part, or a fold for each member]
    #[arg(long, value_name = "SHARE", value_parser = share, help_heading = "Data")]
    validation: Option<f64>,
    /// Keep the rows that share this column's value together, on one side of each split
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    group: Option<String>,
    /// Validate on the rows that are latest by this column
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    time_order: Option<String>,

    #[command(flatten)]
    study: StudyFlags,
    #[command(flatten)]
    pub files: FileFlags,
    #[command(flatten)]
    intake: IntakeFlags,

    /// Train this recipe alone [default: for a table, the best of several]
    #[arg(long, value_name = "NAME", help_heading = "Network")]
    recipe: Option<String>,
    /// One network with the first recipe's settings: no ensemble, no bins and no comparison
    #[arg(long, help_heading = "Network")]
    single: bool,
    /// The widths of the hidden layers, or `none` [default: by recipe]
    #[arg(long, value_name = "WIDTHS", value_parser = widths, help_heading = "Network")]
    hidden: Option<Widths>,
    /// One for all hidden layers, or one for each [default: by recipe, mostly relu]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = named::<Activation>(), ignore_case = true)]
    #[arg(help_heading = "Network")]
    activation: Vec<Activation>,
    /// The output layer's activation [default: identity, or sigmoid where the loss calls for it]
    #[arg(long, value_name = "NAME", value_parser = named::<Activation>(), ignore_case = true)]
    #[arg(hide_possible_values = true, help_heading = "Network")]
    output_activation: Option<Activation>,
    /// Whether layers have a bias: one answer for all, or one for each, the output included [default: yes]
    #[arg(long, value_name = "yes|no", value_delimiter = ',', value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true, help_heading = "Network")]
    bias: Vec<bool>,
    /// The spread of the first weights: auto, he, glorot, lecun, small or a standard deviation [default: by recipe]
    #[arg(long, value_name = "NAME|X", help_heading = "Network")]
    init: Option<Init>,
    /// Give each number of a table about this many further inputs, a ramp for each stretch [default: by recipe]
    #[arg(long, value_name = "N", help_heading = "Network")]
    bins: Option<usize>,
    /// Train this many networks at once, and average their answers [default: 8, or fewer for large data]
    #[arg(long, value_name = "M", help_heading = "Network")]
    members: Option<usize>,

    /// The textbook's defaults: one network, and SGD at a constant rate on all rows, with nothing added
    #[arg(long, help_heading = "Training")]
    plain: bool,
    /// [default: cross-entropy for classes, square for numbers]
    #[arg(long, value_name = "NAME", value_parser = named::<Loss>(), ignore_case = true, help_heading = "Training")]
    loss: Option<Loss>,
    /// The share of each label that is spread over all classes [default: 0.1 for pictures]
    #[arg(long, value_name = "SHARE", help_heading = "Training")]
    smoothing: Option<f64>,
    /// [default: adam]
    #[arg(long, value_name = "NAME", value_parser = named::<Method>(), ignore_case = true, help_heading = "Training")]
    optimizer: Option<Method>,
    /// The momentum, or Adam's beta 1 [default: 0.9]
    #[arg(long, value_name = "X", help_heading = "Training")]
    momentum: Option<f64>,
    /// The learning rate: the schedule's a [default: suited to the optimizer, loss and batch]
    #[arg(long, value_name = "X", help_heading = "Training")]
    rate: Option<f64>,
    /// How the rate changes with the step k: inverse is a/(b+k), and inverse-sqrt a/sqrt(b+k) [default: linear]
    #[arg(long, value_name = "NAME", value_parser = named::<StepRule>(), ignore_case = true, help_heading = "Training")]
    schedule: Option<StepRule>,
    /// The inverse schedules' b [default: 0]
    #[arg(long, value_name = "B", help_heading = "Training")]
    rate_offset: Option<f64>,
    /// The share of the steps in which a linear or cosine rate rises [default: 0.05]
    #[arg(long, value_name = "SHARE", help_heading = "Training")]
    warmup: Option<f64>,
    /// Weight decay, as in AdamW [default: by recipe and optimizer]
    #[arg(long, value_name = "X", help_heading = "Training")]
    decay: Option<f64>,
    /// The chance that a hidden unit is dropped [default: by recipe]
    #[arg(long, value_name = "CHANCE", help_heading = "Training")]
    dropout: Option<f64>,
    /// The rows of a step [default: by recipe]
    #[arg(long, value_name = "N|full", help_heading = "Training")]
    batch: Option<Batch>,
    /// How batches are drawn [default: shuffle]
    #[arg(long, value_name = "NAME", value_parser = named::<Sampling>(), ignore_case = true, help_heading = "Training")]
    sampling: Option<Sampling>,
    /// Passes over the rows [default: by recipe and the size of the data]
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<u64>,
    /// The length of the run in steps, in place of --epochs
    #[arg(long, value_name = "N", help_heading = "Training")]
    steps: Option<u64>,
    /// Keep the weights of least validation loss, and stop once it only rises [default: yes]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(help_heading = "Training")]
    early_stopping: Option<bool>,
    /// How much each class's rows count: balanced, or weights such as yes=5,no=1 [default: all the same]
    #[arg(long, value_name = "WEIGHTS", allow_hyphen_values = true, help_heading = "Training")]
    class_weights: Option<ClassWeights>,
    /// Decides the split, the first weights, the batches, the dropout and the distortion
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Training")]
    seed: u64,

    /// Shift, turn, stretch and bend each picture afresh for every batch. 1 suits handwriting
    #[arg(long, value_name = "STRENGTH", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    #[arg(help_heading = DISTORTION)]
    distort: Option<f64>,
    /// The most that a picture moves along each axis [--distort: 3.6% of its side]
    #[arg(long, value_name = "PIXELS", help_heading = DISTORTION)]
    shift: Option<f64>,
    /// The most that it turns either way [--distort: 12]
    #[arg(long, value_name = "DEGREES", help_heading = DISTORTION)]
    turn: Option<f64>,
    /// The most that each axis grows or shrinks [--distort: 0.15]
    #[arg(long, value_name = "SHARE", help_heading = DISTORTION)]
    stretch: Option<f64>,
    /// How far a smooth random field typically moves a pixel [--distort: 4.2% of the side]
    #[arg(long, value_name = "PIXELS", help_heading = DISTORTION)]
    elastic: Option<f64>,

    /// auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto", help_heading = "Device")]
    device: DeviceChoice,
    /// How a GPU takes a step
    #[arg(long, default_value = "auto", value_parser = named::<PlanChoice>(), ignore_case = true, help_heading = "Device")]
    plan: PlanChoice,
    /// mixed multiplies in f16, on the matrix units of a GPU that has them. It is for wide layers
    #[arg(long, default_value = "f32", value_parser = named::<Precision>(), ignore_case = true, help_heading = "Device")]
    precision: Precision,
}

#[derive(Clone)]
pub struct Interval(pub Option<Duration>);

fn interval(text: &str) -> Result<Interval, &'static str> {
    let time = (!text.eq_ignore_ascii_case("never")).then(|| super::time(text)).transpose();
    time.map(Interval).or(Err("expected a time such as 30s, 0.5s or 10m, or `never`"))
}

/// A list that is one value to clap, since it may be empty.
#[derive(Clone)]
struct Widths(Vec<usize>);

fn widths(text: &str) -> Result<Widths, &'static str> {
    if ["none", "0", ""].contains(&text.to_lowercase().as_str()) {
        return Ok(Widths(Vec::new()));
    }
    let widths: Result<_, _> = text.split(',').map(|width| width.trim().parse()).collect();
    widths.map(Widths).or(Err("expected widths such as 256,128, or `none`"))
}

fn share(text: &str) -> Result<f64, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        Ok(0.0)
    } else {
        text.parse().or(Err("expected a share such as 0.2, or `none`"))
    }
}

impl TrainFlags {
    pub fn earlier(&self) -> Earlier {
        match (self.resume, self.restart) {
            (true, _) => Earlier::Resume,
            (_, true) => Earlier::Replace,
            _ => Earlier::Refuse,
        }
    }
}

impl OptionFlags {
    pub fn options(&self) -> Options {
        let Self { distort: strength, shift, turn, stretch, elastic, .. } = *self;
        let data = self.study.choices(self.intake.choices(self.files.choices()));
        Options {
            data: Choices { group: self.group.clone(), time_order: self.time_order.clone(), ..data },
            recipe: self.recipe.clone(),
            bins: self.bins,
            distortion: Distort { strength, shift, turn, stretch, elastic },
            class_weights: self.class_weights.clone(),
            early_stopping: self.early_stopping,
            plain: self.plain,
            single: self.single,
            hidden: self.hidden.clone().map(|widths| widths.0),
            activations: self.activation.clone(),
            output_activation: self.output_activation,
            biases: self.bias.clone(),
            init: self.init,
            loss: self.loss,
            smoothing: self.smoothing,
            method: self.optimizer,
            momentum: self.momentum,
            rate: self.rate,
            rule: self.schedule,
            offset: self.rate_offset,
            warmup: self.warmup,
            decay: self.decay,
            dropout: self.dropout,
            batch: self.batch,
            sampling: self.sampling,
            epochs: self.epochs,
            steps: self.steps,
            validation: self.validation,
            members: self.members,
            seed: self.seed,
            device: self.device.clone(),
            plan: self.plan,
            precision: self.precision,
            ..Options::default()
        }
    }
}
