//! `perc tune`

use std::time::Duration;

use perc::report;
use perc::train::{Limit, Tuner};

use super::Console;
use super::train::{Errand, train};
use super::train_flags::TrainFlags;

const TRIALS: usize = 64;
/// The flags with a value that a printed command leaves out. It must not replace the search's page.
const OWN_FLAGS: [&str; 3] = ["--trials", "--time", "--report"];

const EXAMPLES: &str = "\
It takes every flag of `perc train`. What a flag settles is not searched.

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
    #[arg(long, value_name = "TIME", value_parser = time, conflicts_with = "trials", help_heading = "Search")]
    time: Option<Duration>,
    #[command(flatten)]
    flags: TrainFlags,
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let with_unit =
        if text.ends_with(|last: char| last.is_ascii_digit()) { format!("{text}s") } else { text.to_lowercase() };
    let time = with_unit.parse::<jiff::SignedDuration>().ok().filter(jiff::SignedDuration::is_positive);
    time.map(jiff::SignedDuration::unsigned_abs).ok_or("expected a time such as 60s, 5m or 1.5h")
}

impl Tune {
    pub fn run(self, console: &mut Console) -> anyhow::Result<()> {
        let errand = Errand::new(&self.flags, console)?;
        let limit = self.time.map_or(Limit::Trials(self.trials.unwrap_or(TRIALS)), Limit::Time);
        let (tuned, training) = Tuner::new(&errand.source, &self.flags.options(), console)?.run(limit, console)?;
        let trained = train(training, console)?;

        let (winner, repeat) = (command("train", &tuned.flags)?, command("tune", &tuned.repeat)?);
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

/// The user's own command, with another name and with `added` in place of the limit, quoted for a shell.
fn command(name: &str, added: &[String]) -> anyhow::Result<String> {
    let mut given =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).skip_while(|word| word != "tune").skip(1);
    let mut words = vec!["perc".into(), name.into()];
    while let Some(word) = given.next() {
        if word == "--" {
            // All that follows is the data's name.
            words.extend(
                given
                    .by_ref()
                    .map(|data| if data.starts_with('-') && data != "-" { format!("./{data}") } else { data }),
            );
        } else if OWN_FLAGS.contains(&word.as_str()) {
            given.next();
        } else if word != "--json" && !word.split_once('=').is_some_and(|(flag, _)| OWN_FLAGS.contains(&flag)) {
            words.push(word);
        }
    }
    // No shell gives a comma or an equals sign a meaning there, and flags read better without quotes.
    let quote = |word: &String| match !word.is_empty()
        && word.chars().all(|own| own.is_ascii_alphanumeric() || "-.,=".contains(own))
    {
        true => Ok(word.clone()),
        false => shlex::try_quote(word).map(String::from),
    };
    Ok(words.iter().chain(added).map(quote).collect::<Result<Vec<_>, _>>()?.join(" "))
}
