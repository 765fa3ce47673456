//! The command line. Each command parses its flags, calls the library and prints.

mod bench;
mod check;
mod console;
mod devices;
mod errand;
mod eval;
mod flags;
mod inspect;
mod interrupts;
mod lab;
mod page;
mod predict;
mod repeat;
mod train;
mod train_flags;
mod tune;

use std::backtrace::Backtrace;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use perc::engine::DeviceChoice;
use perc::gpu::Adapter;
use perc::model::Model;

use self::console::Console;

const EXAMPLES: &str = "\
Examples:
  perc train digits                       a small built-in set, which needs no download
  perc train houses.csv --target price    any table; writes houses.safetensors
  perc train photos/                      a folder of pictures for each class
  perc tune houses.csv --target price     search for better settings
  perc inspect houses.csv                 how each column is read
  perc eval houses.safetensors sold.csv
  perc predict houses.safetensors new.csv > answers.csv
  perc lab                                the classic experiments of stochastic gradient descent

`perc COMMAND --help` has more.";

/// Train multilayer perceptrons on any GPU, or on the CPU
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print the result as one JSON value
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    Train(Box<train::Train>),
    Tune(Box<tune::Tune>),
    Eval(eval::Eval),
    Predict(predict::Predict),
    Inspect(Box<inspect::Inspect>),
    Check(check::Check),
    Devices(devices::Devices),
    Bench(bench::Bench),
    Lab(Box<lab::Lab>),
}

impl Command {
    fn run(self, console: &mut Console) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(console),
            Self::Tune(command) => command.run(console),
            Self::Eval(command) => command.run(console),
            Self::Predict(command) => command.run(console),
            Self::Inspect(command) => command.run(console),
            Self::Check(command) => command.run(console),
            Self::Devices(command) => command.run(console),
            Self::Bench(command) => command.run(console),
            Self::Lab(command) => command.run(console),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut console = Console::new(cli.json);
    interrupts::watch();
    // The readers turn a decoder's panic into an error, so a panic is told only if it comes all the way up.
    static PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|info| {
        _ = PANIC.lock().map(|mut last| *last = format!("{info}\n{}", Backtrace::capture()))
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| cli.command.run(&mut console))).unwrap_or_else(|_| {
        Err(anyhow::anyhow!("a fault in perc: {}", PANIC.lock().map(|last| last.clone()).unwrap_or_default()))
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Whoever closed the pipe, such as `head`, has all that they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    console.tell(&format!("error: {error:#}"));
    // A run that diverged would do so again.
    if !matches!(error.downcast_ref(), Some(perc::Error::Diverged { .. })) {
        interrupts::say_farewell();
    }
    ExitCode::from(match error.downcast_ref() {
        Some(perc::Error::Settings(_)) => 2,
        Some(perc::Error::Cancelled) => interrupts::INTERRUPTED,
        _ => 1,
    })
}

/// Parses one of an enum's names, and lists them in the help.
fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let unit = if text.ends_with(|last: char| last.is_ascii_digit()) { "s" } else { "" };
    let zero = if text.starts_with('.') { "0" } else { "" };
    let time = format!("{zero}{text}{unit}").to_lowercase().parse::<jiff::SignedDuration>().ok();
    time.filter(jiff::SignedDuration::is_positive)
        .map(|time| time.unsigned_abs())
        .ok_or("expected a time such as 60s, 5m or 1.5h")
}

fn load_model(path: &Path, console: &mut Console) -> perc::Result<Model> {
    let model = Model::load(path)?;
    if model.is_unfinished() {
        let step = model.history().kept_step;
        console
            .tell(&format!("note: {} is a checkpoint. Its best model so far is that of step {step}.", path.display()));
    }
    Ok(model)
}

/// The adapter of a command that examines devices. For those, `auto` takes any adapter, and does without if none.
fn adapter_beside_cpu(choice: &DeviceChoice, console: &mut Console) -> perc::Result<Option<Adapter>> {
    match choice {
        DeviceChoice::Cpu => Ok(None),
        DeviceChoice::Auto => {
            let adapter =
                choice.adapter().inspect_err(|_| console.tell("note: no GPU was found, so this is the CPU alone"));
            Ok(adapter.ok())
        }
        DeviceChoice::Gpu | DeviceChoice::Named(_) => choice.adapter().map(Some),
    }
}
