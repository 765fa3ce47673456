//! `perc train`

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::console::Console;
use crate::cli::run_output::{RunFlags, RunOutput};
use crate::cli::{flags, repeat};
use crate::option::fields::FromText;

const EXAMPLES: &str = "\
Examples:
  perc train digits
  perc train mnist --epochs 4 --output quick.safetensors
  perc train houses.csv --target price --ignore street --report houses.html
  perc train visits.csv --target ill --group patient --class-weights balanced
  perc train mnist --hidden 800 --distort --epochs 200
  perc train mnist --hidden 800 --distort --epochs 200 --resume
  perc train sales.csv --target sold --time 30s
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
    flags: RunFlags,
    /// Fine-tune this model, with its own network, inputs and classes
    #[arg(long, value_name = "MODEL", help_heading = flags::NETWORK)]
    from: Option<PathBuf>,
    /// Train for about this time, such as 30s or 5m, and print the flags that repeat the run
    #[arg(long, value_name = "TIME", value_parser = Duration::from_text, help_heading = "Training")]
    time: Option<Duration>,
}

impl Train {
    pub fn run(mut self, console: &mut Console) -> anyhow::Result<()> {
        self.flags.given.options.time = self.time;
        let run = RunOutput::new("train", self.flags, self.from.as_deref(), console)?;
        let trained = run.checkpoints.train(&run.data, &run.options, console)?;
        let (mut json, mut text) = run.finish(&trained, None, console)?;
        if self.time.is_some() {
            let dropped = ["--time", "--json", "--resume", "--restart"];
            let command = repeat::command(&console.words, "train", "train", &dropped, &trained.flags);
            text += &format!("\nThis repeats the run:\n  {command}\n");
            json["repeat"] = command.into();
        }
        console.result(&json, &text)
    }
}
