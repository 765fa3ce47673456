//! `perc completions`

use clap_complete::Shell;

use crate::cli::console::Console;

const EXAMPLES: &str = "\
Examples:
  perc completions bash > ~/.local/share/bash-completion/completions/perc
  perc completions zsh > ~/.zfunc/_perc      or another folder on $fpath
  perc completions fish > ~/.config/fish/completions/perc.fish
  perc completions powershell >> $PROFILE";

/// Print the script that lets a shell complete perc's commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut command: clap::Command, console: &mut Console) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "perc", &mut script);
        let script = String::from_utf8_lossy(&script);
        console.result(&script, &script)
    }
}
