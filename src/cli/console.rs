//! The terminal: results on stdout, and progress and notes on stderr.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::{Event, Observer};

/// Off a terminal, progress is a line at each tenth of the way, and at least this often.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// An experiment that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Console {
    pub json: bool,
    /// The command as it was given.
    pub words: Vec<OsString>,
    start: Instant,
    task: Option<Task>,
    /// The one in training.
    recipe: String,
}

/// Something whose progress is on show.
struct Task {
    /// It is hidden off a terminal, and then only keeps the time.
    bar: ProgressBar,
    last_line: Instant,
    tenths_told: u64,
}

impl Console {
    pub fn new(json: bool, words: Vec<OsString>) -> Self {
        Self { json, words, start: Instant::now(), task: None, recipe: String::new() }
    }

    /// Writes a line to stderr. That stream being closed is no reason to stop.
    pub fn tell(&mut self, line: &str) {
        self.end_task();
        let _ = writeln!(io::stderr(), "{line}");
    }

    /// Prints a result: as `text`, or with `--json` as `value`.
    pub fn result(&mut self, value: &impl Serialize, text: &str) -> anyhow::Result<()> {
        let text = if self.json { &(serde_json::to_string_pretty(value)? + "\n") } else { text };
        self.output(|out| out.write_all(text.as_bytes()))
    }

    /// Lets `write` fill stdout.
    pub fn output(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        self.end_task();
        write_stdout(write)
    }

    fn progress(&mut self, name: &str, done: u64, total: u64, detail: String) {
        if self.task.as_ref().is_some_and(|task| task.bar.prefix() != name) {
            self.end_task();
        }
        let task = self.task.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {msg}{eta} left");
            let bar =
                ProgressBar::new(total).with_style(style.expect("the template is valid")).with_prefix(name.to_string());
            // What was done before the bar appeared says nothing of the pace.
            bar.set_position(done);
            bar.reset_eta();
            Task { bar, last_line: Instant::now(), tenths_told: 0 }
        });
        task.bar.set_position(done);
        task.bar.set_message(detail.clone());
        let share = done as f64 / total.max(1) as f64;
        let due = (10.0 * share) as u64 > task.tenths_told || task.last_line.elapsed() > LONGEST_SILENCE;
        if due && task.bar.is_hidden() {
            (task.tenths_told, task.last_line) = ((10.0 * share) as u64, Instant::now());
            let left = HumanDuration(task.bar.eta());
            let _ = writeln!(io::stderr(), "{name} {:>3.0}%  {detail}{left:#} left", 100.0 * share);
        }
    }

    fn end_task(&mut self) {
        if let Some(task) = self.task.take() {
            task.bar.finish_and_clear();
        }
    }
}

pub fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    write(&mut out).and_then(|()| out.flush()).context("cannot write the output")
}

impl Observer for Console {
    fn notify(&mut self, event: Event<'_>) {
        match event {
            Event::Note(note) | Event::Device(note) => self.tell(&format!("note: {note}")),
            Event::Download { file, received, total } => {
                self.progress(&format!("downloading {file}"), received, total, String::new());
            }
            Event::Start(what) => self.tell(what),
            Event::Recipe(name) => self.recipe = name.into(),
            Event::Training { share, loss } => {
                let loss = if loss < 1e4 { format!("{loss:.4}") } else { format!("{loss:.1e}") };
                self.progress(
                    "training",
                    (1e6 * share).round() as u64,
                    1_000_000,
                    format!("{}: loss {loss}, ", self.recipe),
                );
            }
            Event::Searching { share, round } => {
                self.progress("searching", (1e6 * share) as u64, 1_000_000, format!("round {round}, "))
            }
            Event::Cases { done, total } => self.progress("checking", done, total, String::new()),
            Event::Runs { .. } if self.start.elapsed() < PATIENCE => {}
            Event::Runs { share } => self.progress("running", (1e6 * share) as u64, 1_000_000, String::new()),
        }
    }

    fn cancelled(&self) -> bool {
        super::interrupts::cancelled()
    }
}
