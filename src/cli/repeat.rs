//! The user's own command, changed a little and quoted for a shell.

/// The flags without a value that a command may be told to leave out.
const SWITCHES: [&str; 3] = ["--json", "--resume", "--restart"];

/// The words after the subcommand `own`, under another `name`, without the flags in `dropped`, and with `added`.
pub fn command(given: &[std::ffi::OsString], own: &str, name: &str, dropped: &[&str], added: &[String]) -> String {
    let mut given = given.iter().skip(1).map(|word| word.to_string_lossy().into_owned());
    let before: Vec<String> = given.by_ref().take_while(|word| word != own).collect();
    let mut given = before.into_iter().chain(given);
    let mut words = vec!["perc".into(), name.into()];
    while let Some(word) = given.next() {
        if word == "--" {
            // All that follows is the data's name.
            let plain = |data: String| if data.starts_with('-') && data != "-" { format!("./{data}") } else { data };
            words.extend(given.by_ref().map(plain));
        } else if !dropped.contains(&word.split_once('=').map_or(&word, |(flag, _)| flag)) {
            words.push(word);
        } else if !word.contains('=') && !SWITCHES.contains(&word.as_str()) {
            given.next();
        }
    }
    // No shell gives a comma or an equals sign a meaning there, and flags read better without quotes.
    let quote = |word: &String| match !word.is_empty()
        && word.chars().all(|own| own.is_ascii_alphanumeric() || "-.,=".contains(own))
    {
        true => word.clone(),
        false => shlex::try_quote(word).expect("an argument holds no zero byte").into(),
    };
    words.iter().chain(added).map(quote).collect::<Vec<_>>().join(" ")
}
