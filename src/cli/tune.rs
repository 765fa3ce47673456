//! `perc tune`

use std::time::Duration;

use crate::report;
use crate::train::{Limit, Tuner};

use super::Console;
use super::errand::Errand;
use super::train::train;
use super::train_flags::TrainFlags;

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
    #[arg(long, value_name = "TIME", value_parser = super::time, conflicts_with = "trials", help_heading = "Search")]
    time: Option<Duration>,
    #[command(flatten)]
    flags: TrainFlags,
}

impl Tune {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let errand = Errand::new("tune", &self.flags, None, console)?;
        let limit = self.time.map(Limit::Time).or(self.trials.map(Limit::Trials)).unwrap_or_default();
        let (tuned, training) = Tuner::new(&errand.source, &errand.options, console)?.run(limit, console)?;
        let trained = train(training, console)?;

        let [winner, repeat] = [("train", &tuned.flags), ("tune", &tuned.repeat)]
            .map(|(name, added)| super::repeat::command(&console.words, ["tune", name], &OWN_FLAGS, added));
        let (mut json, summary) = errand.finish(&trained, Some((&tuned, &winner)), console)?;
        json["trials"] = tuned.leaderboard.len().into();
        json["leaderboard"] = serde_json::json!(tuned.leaderboard);
        json["command"] = winner.clone().into();
        json["repeat"] = repeat.clone().into();
        let leaderboard = report::leaderboard(&tuned, &trained.own.exam.metrics);
        let repeat = self.time.map(|_| format!("This repeats the search:\n  {repeat}\n")).unwrap_or_default();
        console.result(&json, &format!("{leaderboard}\n{summary}\nThis trains the winner:\n  {winner}\n{repeat}"))
    }
}
