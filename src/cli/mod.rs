//! The command line. Each command parses its flags, calls the library and prints.

mod bench;
mod check;
mod completions;
mod console;
mod devices;
mod errand;
mod eval;
mod export;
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
use std::ffi::OsString;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::str::FromStr;
use std::sync::Mutex;
use std::time::Duration;

use crate::engine::DeviceChoice;
use crate::gpu::Adapter;
use crate::model::Model;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};

use self::console::Console;
use self::train_flags::OptionFlags;
use crate::data::ReadOptions;
use crate::train::Options;

const EXAMPLES: &str = "\
Examples:
  perc train digits                       a small built-in set, which needs no download
  perc train houses.csv --target price    any table; writes houses.safetensors
  perc train photos/                      a folder of pictures for each class
  perc tune houses.csv --target price     search for better settings
  perc inspect houses.csv                 how each column is read
  perc eval houses.safetensors sold.csv
  perc predict houses.safetensors new.csv > answers.csv
  perc export houses.safetensors          writes houses.onnx
  perc lab                                the classic experiments of stochastic gradient descent

`perc COMMAND --help` has more.";

/// Train multilayer perceptrons on any GPU, or on the CPU
#[derive(Parser)]
#[command(name = "perc", bin_name = "perc", version, after_help = EXAMPLES, max_term_width = 110)]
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
    Export(export::Export),
    Check(check::Check),
    Devices(devices::Devices),
    Bench(bench::Bench),
    Lab(Box<lab::Lab>),
    Completions(completions::Completions),
}

impl Command {
    fn run(self, console: &mut Console) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(console),
            Self::Tune(command) => command.run(console),
            Self::Eval(command) => command.run(console),
            Self::Predict(command) => command.run(console),
            Self::Inspect(command) => command.run(console),
            Self::Export(command) => command.run(console),
            Self::Completions(command) => command.run(console),
            Self::Check(command) => command.run(console),
            Self::Devices(command) => command.run(console),
            Self::Bench(command) => command.run(console),
            Self::Lab(command) => command.run(console),
        }
    }
}

/// Reads flags of `perc train`, without DATA, as other languages' bindings may want to.
pub fn options(flags: &[String]) -> crate::Result<(Options, ReadOptions)> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true, allow_negative_numbers = true)]
    struct Flags {
        #[command(flatten)]
        own: OptionFlags,
    }
    let problem = |error: clap::Error| {
        let text = error.to_string();
        let lines = text.trim_start_matches("error: ").lines().take_while(|line| !line.starts_with(['U', 'F']));
        crate::Error::Settings(lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"))
    };
    let Flags { own } = Flags::try_parse_from(flags).map_err(problem)?;
    Ok((own.options(), own.files.read_options()))
}

/// Runs a command, given with the program's name first, and returns its exit code.
///
/// It takes over the process's signals and panics, so the process should then end.
pub fn main(words: Vec<OsString>) -> u8 {
    let cli = Cli::parse_from(&words);
    let mut console = Console::new(cli.json, words);
    interrupts::watch();
    // The readers turn a decoder's panic into an error, so a panic is told only if it comes all the way up.
    static PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|info| {
        _ = PANIC.lock().map(|mut last| *last = format!("{info}\n{}", Backtrace::capture()))
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| cli.command.run(&mut console))).unwrap_or_else(|_| {
        Err(anyhow::anyhow!("a fault in perc: {}", PANIC.lock().map(|last| last.clone()).unwrap_or_default()))
    });
    let Err(error) = outcome else { return 0 };
    // Whoever closed the pipe, such as `head`, has all that they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    console.tell(&format!("error: {error:#}"));
    // A run that diverged would do so again.
    if !matches!(error.downcast_ref(), Some(crate::Error::Diverged { .. })) {
        interrupts::say_farewell();
    }
    match error.downcast_ref() {
        Some(crate::Error::Settings(_)) => 2,
        Some(crate::Error::Cancelled) => interrupts::INTERRUPTED,
        _ => 1,
    }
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

fn load_model(path: &Path, console: &mut Console) -> crate::Result<Model> {
    let model = Model::load(path)?;
    if model.is_unfinished() {
        let step = model.history().kept_step;
        console
            .tell(&format!("note: {} is a checkpoint. Its best model so far is that of step {step}.", path.display()));
    }
    Ok(model)
}

/// The adapter of a command that examines devices. For those, `auto` takes any adapter, and does without if none.
fn adapter_beside_cpu(choice: &DeviceChoice, console: &mut Console) -> crate::Result<Option<Adapter>> {
    match choice {
        DeviceChoice::Cpu => Ok(None),
        DeviceChoice::Auto => {
            let adapter =
                choice.adapter().inspect_err(|_| console.tell("note: no GPU was found, so this is the CPU alone"));
            Ok(adapter.ok())
        }
        DeviceChoice::Gpu | DeviceChoice::Numbered(_) | DeviceChoice::Named(_) => choice.adapter().map(Some),
    }
}
