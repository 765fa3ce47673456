//! `perc train`

use std::path::PathBuf;
use std::time::Instant;

use clap::builder::BoolishValueParser;
use perc::data::{Source, Store};
use perc::engine::gpu::PlanChoice;
use perc::engine::{DeviceChoice, Precision};
use perc::files::Destination;
use perc::network::{Activation, Init, Loss, Method, StepRule};
use perc::train::{Batch, Options, Sampling, Training};
use perc::{report, wording};

use super::flags::{FileFlags, IntakeFlags, StudyFlags};
use super::{Console, named};

const EXAMPLES: &str = "\
Examples:
  perc train digits
  perc train mnist --epochs 4 --output quick.safetensors
  perc train houses.csv --target price --ignore street
  perc train photos/ --size 32 --hidden 512,256 --dropout 0.2 --members 4
  perc train mnist --plain --hidden 30 --activation sigmoid --output-activation sigmoid \\
      --loss half-square --batch 1 --sampling replacement --rate 0.3 --epochs 5

Environment:
  PERC_DATA    the folder that mnist and fashion-mnist are kept in
  PERC_MIRROR  an address to download them from, laid out like that folder";

/// Train a model, score it and save it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Train {
    /// A table, a folder of pictures, arrays, - for standard input, or one of digits, mnist and fashion-mnist
    data: PathBuf,

    /// Rows to score at the end [default: DATA's own test part]
    #[arg(long, value_name = "DATA", help_heading = "Data")]
    test: Option<PathBuf>,
    /// The share of the rows to hold out, or `none` [default: DATA's own validation part, or 0.1, up to 5,000 rows]
    #[arg(long, value_name = "SHARE", value_parser = share, help_heading = "Data")]
    validation: Option<f64>,

    #[command(flatten)]
    study: StudyFlags,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    intake: IntakeFlags,

    /// The widths of the hidden layers, or `none` [default: 256,128]
    #[arg(long, value_name = "WIDTHS", value_parser = widths, help_heading = "Network")]
    hidden: Option<Widths>,
    /// One for all hidden layers, or one for each [default: relu]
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
    /// The spread of the first weights: auto, he, glorot, lecun or a standard deviation [default: auto]
    #[arg(long, value_name = "NAME|X", help_heading = "Network")]
    init: Option<Init>,
    /// Train this many networks at once, and average their answers [default: 1]
    #[arg(long, value_name = "M", help_heading = "Network")]
    members: Option<usize>,

    /// The textbook's defaults: SGD at a constant rate on all rows, with no smoothing, dropout or decay
    #[arg(long, help_heading = "Training")]
    plain: bool,
    /// [default: cross-entropy for classes, square for numbers]
    #[arg(long, value_name = "NAME", value_parser = named::<Loss>(), ignore_case = true, help_heading = "Training")]
    loss: Option<Loss>,
    /// The share of each label that is spread over all classes [default: 0.1 for cross-entropy]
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
    /// Weight decay, as in AdamW [default: 0.05 for adam, else 0.0001]
    #[arg(long, value_name = "X", help_heading = "Training")]
    decay: Option<f64>,
    /// The chance that a hidden unit is dropped [default: 0.1]
    #[arg(long, value_name = "CHANCE", help_heading = "Training")]
    dropout: Option<f64>,
    /// The rows of a step [default: 128]
    #[arg(long, value_name = "N|full", help_heading = "Training")]
    batch: Option<Batch>,
    /// How batches are drawn [default: shuffle]
    #[arg(long, value_name = "NAME", value_parser = named::<Sampling>(), ignore_case = true, help_heading = "Training")]
    sampling: Option<Sampling>,
    /// Passes over the rows [default: 30, or more to reach 1,000 steps]
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<u64>,
    /// The length of the run in steps, in place of --epochs
    #[arg(long, value_name = "N", help_heading = "Training")]
    steps: Option<u64>,
    /// Decides the split, the first weights, the batches and the dropout
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Training")]
    seed: u64,

    /// auto, gpu, cpu, or part of a name that `perc devices` lists
    #[arg(long, default_value = "auto", help_heading = "Device")]
    device: DeviceChoice,
    /// How a GPU takes a step
    #[arg(long, default_value = "auto", value_parser = named::<PlanChoice>(), ignore_case = true, help_heading = "Device")]
    plan: PlanChoice,
    /// mixed multiplies in f16, on the matrix units of a GPU that has them. It is for wide layers
    #[arg(long, default_value = "f32", value_parser = named::<Precision>(), ignore_case = true, help_heading = "Device")]
    precision: Precision,

    /// Where to save the model [default: DATA's name, with .safetensors]
    #[arg(short, long, value_name = "MODEL", help_heading = "Output")]
    output: Option<PathBuf>,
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

impl Train {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let (start, store, options) = (Instant::now(), Store::from_env(), self.options());
        options.validate()?;
        let mut locate = |data: &PathBuf| Source::locate(data, &store, &self.files.read_options(), console);
        let mut source = locate(&self.data)?;
        if let Some(test) = &self.test {
            source = source.with_test(locate(test)?);
        }
        let output = self.output.unwrap_or_else(|| format!("{}.safetensors", source.name()).into());
        let destination = Destination::new(&output, "--output", source.files())?;

        let training = Training::new(&source, &options, console)?;
        let settings = training.settings();
        let (steps, device) = (wording::count(settings.steps as usize, "step"), training.device());
        console
            .tell(&format!("training {} for {steps} at rate {} on {device}", settings.network, settings.schedule.rate));
        let trained = training.run(console)?;
        let previous = destination.save(&trained.model.to_bytes())?;

        let seconds = start.elapsed().as_secs_f64();
        let json = serde_json::json!({
            "device": trained.device,
            "plan": trained.plan,
            "rows": trained.schema.rows,
            "data": report::schema_json(&trained.schema, &[]),
            "classes": trained.model.encoder().outputs.classes(),
            "settings": trained.settings,
            "seconds": seconds,
            "training": trained.training,
            "validation": trained.validation,
            "test": trained.test,
            "model": output.to_string_lossy(),
        });
        console.result(&json, &report::summary(&trained, seconds, &output, previous))
    }

    fn options(&self) -> Options {
        Options {
            data: self.study.choices(self.intake.choices(self.files.choices())),
            plain: self.plain,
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
        }
    }
}
