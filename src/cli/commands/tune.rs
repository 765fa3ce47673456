//! `perc tune`

use std::time::Duration;

use crate::cli::console::Console;
use crate::cli::repeat;
use crate::cli::run_output::{RunFlags, RunOutput};
use crate::option::fields::FromText;
use crate::options::Limit;
use crate::report;

/// The flags that a printed command leaves out. It must not replace the search's page.
const OWN_FLAGS: [&str; 6] = ["--trials", "--time", "--report", "--json", "--resume", "--restart"];

const EXAMPLES: &str = "\
It takes every flag of `perc train` but --from. What a flag settles is not searched.

Examples:
  perc tune houses.csv --target price
  perc tune mnist --time 5m --report search.html
  perc tune churn.csv --target left --hidden 64 --trials 200";

/// Search for good settings, then train and save the best model
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub struct Tune {
    /// How many settings to try [default: 64]
    #[arg(long, value_name = "N", help_heading = "Search")]
    trials: Option<usize>,
    /// Try as many as end in about this time, such as 60s or 5m
    #[arg(long, value_name = "TIME", value_parser = Duration::from_text, conflicts_with = "trials", help_heading = "Search")]
    time: Option<Duration>,
    #[command(flatten)]
    flags: RunFlags,
}

impl Tune {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let run = RunOutput::new("tune", self.flags, None, console)?;
        let limit = self.time.map(Limit::Time).or(self.trials.map(Limit::Trials)).unwrap_or_default();
        let tuned = run.checkpoints.tune(&run.data, &run.options, limit, console)?;

        let search = &*tuned.details;
        let winner = repeat::command(&console.words, "tune", "train", &OWN_FLAGS, &tuned.flags);
        let repeat = repeat::command(&console.words, "tune", "tune", &OWN_FLAGS, &search.repeat.words());
        let (mut json, summary) = run.finish(&tuned.trained, Some((search, &winner)), console)?;
        json["trials"] = search.leaderboard.len().into();
        json["leaderboard"] = serde_json::json!(search.leaderboard);
        json["command"] = winner.clone().into();
        json["repeat"] = repeat.clone().into();
        let leaderboard = report::leaderboard(search, &tuned.trained.details().own.evaluation.metrics);
        let repeat = self.time.map_or_default(|_| format!("This repeats the search:\n  {repeat}\n"));
        console.result(&json, &format!("{leaderboard}\n{summary}\nThis trains the winner:\n  {winner}\n{repeat}"))
    }
}
