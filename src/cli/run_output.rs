//! What `train` and `tune` do around their work: check the files beforehand, and save the results or the run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::console::Console;
use super::flags::{self, ForTraining, OptionFlags};
use super::page::Page;
use super::{arguments, interrupts, repeat};
use crate::files::Destination;
use crate::option::OUTPUT;
use crate::option::fields::FromText;
use crate::options::Earlier;
use crate::train::SearchResult;
use crate::{Checkpoints, Data, Options, Trained, report};

/// The flags that `train` and `tune` share.
#[derive(clap::Args)]
pub struct RunFlags {
    /// A table, a folder of images, arrays, - for standard input, or one of digits, mnist and fashion-mnist
    data: PathBuf,
    #[command(flatten)]
    pub given: OptionFlags<ForTraining>,
    /// Rows to score at the end [default: DATA's own test part]
    #[arg(long, value_name = "DATA", help_heading = flags::VALIDATION)]
    test: Option<PathBuf>,

    /// How often to save the run as MODEL.checkpoint, or `never`. Ctrl-C saves it too
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = interval, help_heading = "Checkpoints")]
    checkpoint_every: Interval,
    /// Go on from the checkpoint, or start afresh if there is none
    #[arg(long, help_heading = "Checkpoints")]
    resume: bool,
    /// Start afresh, and give up the checkpoint that is there
    #[arg(long, conflicts_with = "resume", help_heading = "Checkpoints")]
    restart: bool,

    /// Where to save the model [default: DATA's name, with .safetensors]
    #[arg(short, long, value_name = "MODEL", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Also write a page with learning curves, mistakes and the inputs that matter
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
}

#[derive(Clone)]
struct Interval(Option<Duration>);

fn interval(text: &str) -> Result<Interval, &'static str> {
    let time = (!text.eq_ignore_ascii_case("never")).then(|| Duration::from_text(text)).transpose();
    time.map(Interval).or(Err("expected a time such as 30s, 0.5s or 10m, or `never`"))
}

/// The data that a command reads, and the files that it writes, which are checked before any work.
pub struct RunOutput {
    start: Instant,
    pub data: Data<'static>,
    pub options: Options,
    pub checkpoints: Arc<Checkpoints>,
    path: PathBuf,
    model: Destination,
    page: Option<Page>,
}

impl RunOutput {
    /// `from` is a model to fine-tune.
    pub fn new(
        command: &'static str,
        flags: RunFlags,
        from: Option<&Path>,
        console: &mut Console,
    ) -> crate::Result<Self> {
        let start = Instant::now();
        let earlier_model = from.map(|path| arguments::load_model(path, console)).transpose()?;
        // Unlike `train_further`, it refuses the flags that the model has settled.
        let options = Options { from: earlier_model.map(|model| model.0), keep_details: true, ..flags.given.options };
        options.validate()?;
        let mut data = Data::open_with(&flags.data, &flags.given.read, console)?;
        if let Some(test) = &flags.test {
            data = data.with_test(Data::open_with(test, &flags.given.read, console)?)?;
        }
        let path = flags.output.unwrap_or_else(|| format!("{}.safetensors", data.name()).into());
        let inputs = || data.files().chain(from);
        let model = Destination::new(&path, OUTPUT, inputs())?;
        let page = flags.report.map(|page| Page::new(&page, &path, inputs())).transpose()?;
        let earlier = match (flags.resume, flags.restart) {
            (true, _) => Earlier::Resume,
            (_, true) => Earlier::Replace,
            _ => Earlier::Refuse,
        };
        let checkpoints = Arc::new(Checkpoints::beside(&model, flags.checkpoint_every.0, earlier, inputs())?);
        let shared = checkpoints.clone();
        let words = console.words.clone();
        interrupts::on_failure(move || leave_checkpoint(&shared, command, &words));
        Ok(Self { start, data, options, checkpoints, path, model, page })
    }

    /// Saves the model and any page, and returns the result as JSON and as text.
    ///
    /// `search` is what led to it, with the command that trains the winner.
    pub fn finish(
        &self,
        trained: &Trained,
        search: Option<(&SearchResult, &str)>,
        console: &mut Console,
    ) -> crate::Result<(serde_json::Value, String)> {
        let previous = self.model.save(&trained.model.to_bytes())?;
        if let Err(error) = self.checkpoints.remove() {
            console.tell(&format!("note: {error}"));
        }
        let result = trained.details();
        if let Some(page) = &self.page {
            let (model, evaluation) = result.best_evaluation();
            page.write(model, evaluation, console, |importance| report::training_page(result, search, importance))
                .inspect_err(|_| console.tell(&format!("note: the model is saved in {}", self.path.display())))?;
        }
        let seconds = self.start.elapsed().as_secs_f64();
        Ok((report::summary_json(result, seconds, &self.path), report::summary(result, seconds, &self.path, previous)))
    }
}

/// Saves a run that cannot go on, and tells how to resume it.
fn leave_checkpoint(checkpoints: &Checkpoints, command: &str, given: &[std::ffi::OsString]) {
    let mut words = checkpoints.save().map_or_else(|error| format!("note: {error}\n"), |()| String::new());
    // A command that failed before it got anywhere would only fail again.
    if checkpoints.hold_the_run() && (checkpoints.were_written() || interrupts::cancelled()) {
        let resume = repeat::command(given, command, command, &["--resume", "--restart"], &["--resume".into()]);
        words += &format!("The run is saved in {}. This resumes it:\n  {resume}\n", checkpoints.path().display());
    }
    _ = std::io::stderr().write_all(words.as_bytes());
}
