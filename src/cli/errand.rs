//! What `train` and `tune` do around their work: check the files beforehand, and save the results or the run.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use crate::data::{Source, Store};
use crate::files::Destination;
use crate::report;
use crate::train::{Checkpoints, Options, Trained, Tuned};

use super::page::Page;
use super::train_flags::TrainFlags;
use super::{Console, interrupts, repeat};

/// The data that a command reads, and the files that it writes, which are checked before any work.
pub struct Errand {
    start: Instant,
    pub source: Source,
    pub options: Options,
    checkpoints: Arc<Checkpoints>,
    output: PathBuf,
    model: Destination,
    page: Option<Page>,
}

impl Errand {
    /// `from` is a model to train further.
    pub fn new(
        command: &'static str,
        flags: &TrainFlags,
        from: Option<&Path>,
        console: &mut Console,
    ) -> crate::Result<Self> {
        let (start, store) = (Instant::now(), Store::from_env());
        let model = from.map(|path| super::load_model(path, console).map(Arc::new)).transpose()?;
        let mut options = Options { from: model, ..flags.own.options() };
        options.validate()?;
        let mut locate = |data: &PathBuf| Source::locate(data, &store, &flags.own.files.read_options(), console);
        let mut source = locate(&flags.data)?;
        if let Some(test) = &flags.test {
            source = source.with_test(locate(test)?);
        }
        let output = flags.output.clone().unwrap_or_else(|| format!("{}.safetensors", source.name()).into());
        let inputs = || source.files().chain(from);
        let model = Destination::new(&output, "--output", inputs())?;
        let page = flags.report.as_ref().map(|path| Page::new(path, &output, inputs())).transpose()?;
        let checkpoints = Arc::new(Checkpoints::new(&model, flags.checkpoint_every.0, flags.earlier(), inputs())?);
        let own = options.checkpoints.insert(checkpoints.clone()).clone();
        let words = console.words.clone();
        interrupts::set_farewell(move || leave_checkpoint(&own, command, &words));
        Ok(Self { start, page, source, options, checkpoints, output, model })
    }

    /// Saves the model and any page, and returns the result as JSON and as text.
    pub fn finish(
        &self,
        trained: &Trained,
        search: Option<(&Tuned, &str)>,
        console: &mut Console,
    ) -> crate::Result<(serde_json::Value, String)> {
        let previous = self.model.save(&trained.model.to_bytes())?;
        if let Err(error) = self.checkpoints.remove() {
            console.tell(&format!("note: {error}"));
        }
        if let Some(page) = &self.page {
            let (model, exam) = trained.best_exam();
            page.write(model, exam, console, |importance| report::training_page(trained, search, importance))
                .inspect_err(|_| console.tell(&format!("note: the model is saved in {}", self.output.display())))?;
        }
        let seconds = self.start.elapsed().as_secs_f64();
        Ok((
            report::summary_json(trained, seconds, &self.output),
            report::summary(trained, seconds, &self.output, previous),
        ))
    }
}

/// Saves a run that cannot go on, and tells how to resume it.
fn leave_checkpoint(checkpoints: &Checkpoints, command: &str, given: &[std::ffi::OsString]) {
    let mut words = checkpoints.save().map_or_else(|error| format!("note: {error}\n"), |()| String::new());
    // A command that failed before it got anywhere would only fail again.
    if checkpoints.hold_the_run() && (checkpoints.were_written() || interrupts::cancelled()) {
        let resume = repeat::command(given, [command; 2], &["--resume", "--restart"], &["--resume".into()]);
        words += &format!("The run is saved in {}. This resumes it:\n  {resume}\n", checkpoints.path().display());
    }
    _ = std::io::stderr().write_all(words.as_bytes());
}
