//! `perc train`

use std::path::PathBuf;
use std::time::Instant;

use perc::data::{Source, Store};
use perc::files::Destination;
use perc::train::{Trained, Training, Tuned};
use perc::{report, wording};

use super::Console;
use super::page::Page;
use super::train_flags::TrainFlags;

const EXAMPLES: &str = "\
Examples:
  perc train digits
  perc train mnist --epochs 4 --output quick.safetensors
  perc train houses.csv --target price --ignore street --report houses.html
  perc train visits.csv --target ill --group patient --class-weights balanced
  perc train mnist --hidden 800 --distort --epochs 200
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
    #[command(flatten)]
    flags: TrainFlags,
}

impl Train {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let errand = Errand::new(&self.flags, console)?;
        let training = Training::new(&errand.source, &self.flags.options(), console)?;
        let (json, text) = errand.finish(&train(training, console)?, None, console)?;
        console.result(&json, &text)
    }
}

/// Says what it is about to train, and trains it.
pub fn train(training: Training, console: &mut Console) -> perc::Result<Trained> {
    let what = match &training.recipes().collect::<Vec<_>>()[..] {
        [(_, one)] => {
            let steps = wording::count(one.steps as usize, "step");
            format!("{} for {steps} at rate {}", one.network, one.schedule.rate)
        }
        several => format!("{} recipes", several.len()),
    };
    console.tell(&format!("training {what} on {}", training.device()));
    training.run(console)
}

/// The data that a command reads, and the files that it writes, which are checked before any work.
pub struct Errand {
    start: Instant,
    pub source: Source,
    output: PathBuf,
    model: Destination,
    page: Option<Page>,
}

impl Errand {
    pub fn new(flags: &TrainFlags, console: &mut Console) -> perc::Result<Self> {
        let (start, store) = (Instant::now(), Store::from_env());
        flags.options().validate()?;
        let mut locate = |data: &PathBuf| Source::locate(data, &store, &flags.files.read_options(), console);
        let mut source = locate(&flags.data)?;
        if let Some(test) = &flags.test {
            source = source.with_test(locate(test)?);
        }
        let output = flags.output.clone().unwrap_or_else(|| format!("{}.safetensors", source.name()).into());
        let model = Destination::new(&output, "--output", source.files())?;
        let page = flags.report.as_ref().map(|path| Page::new(path, &output, &source));
        Ok(Self { start, page: page.transpose()?, source, output, model })
    }

    /// Saves the model and any page, and returns the result as JSON and as text.
    pub fn finish(
        &self,
        trained: &Trained,
        search: Option<(&Tuned, &str)>,
        console: &mut Console,
    ) -> perc::Result<(serde_json::Value, String)> {
        let previous = self.model.save(&trained.model.to_bytes())?;
        if let Some(page) = &self.page {
            page.write(&trained.model, trained.best_exam(), console, |importance| {
                report::training_page(trained, search, importance)
            })?;
        }
        let seconds = self.start.elapsed().as_secs_f64();
        Ok((
            report::summary_json(trained, seconds, &self.output),
            report::summary(trained, seconds, &self.output, previous),
        ))
    }
}
