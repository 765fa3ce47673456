//! `perc train`

use std::path::PathBuf;

use crate::train::{Trained, Training};
use crate::wording;

use super::Console;
use super::errand::Errand;
use super::train_flags::TrainFlags;

const EXAMPLES: &str = "\
Examples:
  perc train digits
  perc train mnist --epochs 4 --output quick.safetensors
  perc train houses.csv --target price --ignore street --report houses.html
  perc train visits.csv --target ill --group patient --class-weights balanced
  perc train mnist --hidden 800 --distort --epochs 200
  perc train mnist --hidden 800 --distort --epochs 200 --resume
  perc train march.csv --from houses.safetensors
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
    /// Train this model further, with its own network, inputs and classes
    #[arg(long, value_name = "MODEL", help_heading = "Network")]
    from: Option<PathBuf>,
}

impl Train {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let errand = Errand::new("train", &self.flags, self.from.as_deref(), console)?;
        let training = Training::new(&errand.source, &errand.options, console)?;
        let (json, text) = errand.finish(&train(training, console)?, None, console)?;
        console.result(&json, &text)
    }
}

/// Says what it is about to train, and trains it.
pub fn train(training: Training, console: &mut Console) -> crate::Result<Trained> {
    let what = match &training.recipes().collect::<Vec<_>>()[..] {
        [(one, true)] => {
            console.tell(&format!("solving the linear model {} on cpu", one.network));
            return training.run(console);
        }
        [(one, false)] => {
            let steps = wording::count(one.steps as usize, "step");
            format!("{} for {steps} at rate {}", one.network, one.schedule.rate)
        }
        several => format!("{} recipes", several.len()),
    };
    console.tell(&format!("training {what} on {}", training.device()));
    training.run(console)
}
