//! The command line.

mod arguments;
mod commands;
mod console;
mod flags;
mod interrupts;
mod page;
mod repeat;
mod run_output;

use std::backtrace::Backtrace;
use std::ffi::OsString;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;

use clap::{CommandFactory, Parser, Subcommand};

use self::commands::{bench, check, completions, devices, eval, export, inspect, lab, predict, train, tune};
use self::console::Console;
use self::flags::{ForTraining, OptionFlags};
use crate::data::ReadOptions;
use crate::option;
use crate::train::Options;

const EXAMPLES: &str = "\
Examples:
  perc train digits                       a small built-in set, which needs no download
  perc train houses.csv --target price    any table; writes houses.safetensors
  perc train photos/                      a folder of images for each class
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
    Eval(Box<eval::Eval>),
    Predict(Box<predict::Predict>),
    Inspect(Box<inspect::Inspect>),
    Export(export::Export),
    Check(check::Check),
    Devices(devices::Devices),
    Bench(Box<bench::Bench>),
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
            Self::Completions(command) => command.run(Cli::command(), console),
            Self::Check(command) => command.run(console),
            Self::Devices(command) => command.run(console),
            Self::Bench(command) => command.run(console),
            Self::Lab(command) => command.run(console),
        }
    }
}

/// Reads flags of `perc train`, without DATA.
pub fn options(flags: &[String]) -> crate::Result<(Options, ReadOptions)> {
    #[derive(Parser)]
    #[command(no_binary_name = true, disable_help_flag = true, allow_negative_numbers = true)]
    struct Flags {
        #[command(flatten)]
        own: OptionFlags<ForTraining>,
    }
    let problem = |error: clap::Error| crate::Error::Settings(error.to_string().trim_prefix("error: ").trim().into());
    let Flags { own } = Flags::try_parse_from(flags).map_err(problem)?;
    Ok((own.options, own.read))
}

/// Outside a desktop, Mesa's layer for choosing a display's GPU only prints false errors. This turns it off there.
///
/// # Safety
/// As [`std::env::set_var`].
#[doc(hidden)]
pub unsafe fn silence_mesa() {
    const SWITCH: &str = "NODEVICE_SELECT";
    if cfg!(target_os = "linux") && ["XDG_RUNTIME_DIR", SWITCH].iter().all(|name| std::env::var_os(name).is_none()) {
        // SAFETY: the caller has seen to it.
        unsafe { std::env::set_var(SWITCH, "1") };
    }
}

/// Runs a command, given with the program's name first, and returns its exit code.
///
/// It takes over the process's signals and panics, and how messages name options, so the process should then end.
pub fn main(words: Vec<OsString>) -> u8 {
    option::set_spelling(option::as_flag);
    let cli = Cli::parse_from(&words);
    let mut console = Console::new(cli.json, words);
    interrupts::watch();
    // The readers turn a decoder's panic into an error, so a panic is told only if it comes all the way up.
    static PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|info| {
        _ = PANIC.lock().map(|mut last| *last = format!("{info}\n{}", Backtrace::capture()))
    }));
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| cli.command.run(&mut console))).unwrap_or_else(|_| {
        Err(anyhow::anyhow!("a fault in perc: {}", PANIC.lock().map_or_default(|last| last.clone())))
    });
    let Err(error) = outcome else { return 0 };
    // Whoever closed the pipe, such as `head`, has all that they wanted.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return 0;
    }
    console.tell(&format!("error: {error:#}"));
    // A run that diverged would do so again.
    if !matches!(error.downcast_ref(), Some(crate::Error::Diverged { .. })) {
        interrupts::finish_failure();
    }
    match error.downcast_ref() {
        Some(crate::Error::Settings(_)) => 2,
        Some(crate::Error::Cancelled) => interrupts::INTERRUPTED,
        _ => 1,
    }
}
