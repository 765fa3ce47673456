//! Finds the targets, and decides between classes and numbers.

use super::profile::{ColumnOptions, Profile, Role};
use super::vocabulary::{Category, FEW_VALUES, Spellings};
use super::{codes, conventions, outliers};
use crate::encode::encoder::{Kind, Lookup, Missing, Reading};
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::words;
use crate::encode::table::{Defined, names};
use crate::encode::{Choices, Column, Data, Table, Task};
use crate::error::require;
use crate::network::MAX_OUTPUTS;
use crate::option::{MISSING, NUMERIC, TARGET, TASK, USE};
use crate::wording::{count, quoted, thousands};
use crate::{Error, Event, Observer, Result};

/// From this many rows on, labels must repeat. A set of images may well have one of each kind.
const FEWEST_ROWS: usize = 5;
const FEWEST_IMAGES: usize = 20;

/// The columns that `--target` names, or else those that the format or a name defines.
pub fn find(table: &Table, choices: &Choices) -> Result<Vec<usize>> {
    require!(
        !table.given.has_targets() || choices.targets.is_empty(),
        "{TARGET} names a column, and these rows come with their targets"
    );
    let mut targets = table.find(TARGET, &choices.targets)?;
    if targets.is_empty() {
        let is_named_so = |&column: &usize| names::TARGETS.contains(&words::fold(&table.columns[column].name).as_str());
        let named: Vec<usize> = (0..table.columns.len()).filter(is_named_so).collect();
        return Ok(if table.defined == Defined::Nothing && named.len() == 1 {
            named
        } else {
            table.defined.columns().collect()
        });
    }
    let mut seen = foldhash::HashSet::default();
    targets.retain(|&column| seen.insert(column));
    Ok(targets)
}

/// Leaves out the rows that lack a value in any of some columns, with a note, and returns how many.
pub fn leave_out_unanswered(
    data: &mut Data,
    targets: &[(usize, &Reading)],
    observer: &mut dyn Observer,
) -> Result<usize> {
    let table = &data.table;
    let mut keep = vec![true; data.table.rows()];
    for (column, reading) in targets {
        keep.iter_mut().zip(reading.gaps(&table.columns[*column])).for_each(|(keep, gap)| *keep &= !gap);
    }
    if !keep.contains(&false) {
        return Ok(0);
    }
    let unanswered: Vec<usize> = (0..keep.len()).filter(|&row| !keep[row]).collect();
    if unanswered.len() == keep.len() {
        return Err(Error::file(&table.source, "no row has a target", "Give rows whose answers are known."));
    }
    let rows = count(unanswered.len(), "row");
    let places = table.places(unanswered.iter().copied());
    observer.notify(Event::Note(&format!("{}: left out {rows} with no target: {places}.", table.source.display())));
    data.retain(&keep);
    Ok(unanswered.len())
}

/// The targets of a training part.
pub struct Targets {
    pub columns: Vec<usize>,
    pub profiles: Vec<Profile>,
    literal: bool,
}

impl Targets {
    pub fn new(data: &Data, columns: Vec<usize>, orders: &[ColumnOptions], choices: &Choices) -> Result<Self> {
        let table = &data.table;
        let names_classes = !table.given.classes.is_empty()
            || (table.defined == Defined::Classes && choices.task != Some(Task::Regression));
        // The labels of images are names, so 99 among them is no code.
        let literal =
            names_classes || table.given.amounts || (data.images.is_some() && table.defined != Defined::Nothing);
        let profile = |&column: &usize| {
            let own = Target {
                data,
                column,
                orders: ColumnOptions { used: true, literal, is_target: true, ..orders[column] },
                choices,
                keeps_all: literal || orders[column].used,
            };
            if names_classes { own.as_names() } else { own.profile(columns.len() == 1) }
        };
        Ok(Self { profiles: columns.iter().map(profile).collect::<Result<_>>()?, columns, literal })
    }

    pub fn leave_out_unanswered(&mut self, data: &mut Data, observer: &mut dyn Observer) -> Result<usize> {
        observer.tell(self.profiles.iter_mut().flat_map(|profile| profile.notes.drain(..)));
        let targets = self.columns.iter().copied().zip(&self.profiles).filter(|(_, profile)| profile.missing > 0);
        leave_out_unanswered(
            data,
            &targets.map(|(column, profile)| (column, &profile.reading)).collect::<Vec<_>>(),
            observer,
        )
    }

    /// The task, and whether the other one would be as reasonable. `None` if there is no target.
    pub fn settle(&mut self, table: &Table, of_images: bool, choices: &Choices) -> Result<Option<(Task, bool)>> {
        if self.columns.is_empty() {
            return Ok(None);
        }
        let (task, in_doubt) = self.task(table, of_images, choices)?;
        for (&column, profile) in self.columns.iter().zip(&self.profiles) {
            // A part is too small a sample, and the labels of images are names.
            let is_exempt = table.given.is_part
                || (task == Task::Classification && self.literal)
                || table.find(USE, &choices.used)?.contains(&column);
            if matches!(profile.kind(), Kind::Number { .. }) && !is_exempt {
                outliers::check(table, column, profile, task, choices)?;
            }
        }
        self.complete(table, task, choices).map(|()| Some((task, in_doubt)))
    }

    fn task(&self, table: &Table, of_images: bool, choices: &Choices) -> Result<(Task, bool)> {
        let inferred = if self.columns.len() > 1 || table.given.amounts {
            (Task::Regression, false)
        } else {
            infer(&self.profiles[0], &table.columns[self.columns[0]], of_images)
        };
        let (task, in_doubt) = choices.task.map_or(inferred, |task| (task, false));
        require!(
            task == Task::Regression || self.columns.len() == 1,
            "classification takes one {TARGET}. Train a model for each."
        );
        for (&column, profile) in self.columns.iter().zip(&self.profiles) {
            if task == Task::Regression && !matches!(profile.kind(), Kind::Number { .. } | Kind::Boolean) {
                let example = table.columns[column].texts().find(|text| is_word(text));
                let example = example.map_or_else(|| table.cell(column, 0).to_string(), String::from);
                let problem = format!("regression needs numbers, and it holds values such as {}", quoted(&example));
                let remedy = format!(
                    "If it is meant to hold numbers, pass {}. Otherwise `perc train` can learn it \
                     alone, as classes.",
                    NUMERIC.with(table.argument(column))
                );
                return Err(table.fault(column, None, problem, remedy));
            }
        }
        Ok((task, in_doubt))
    }

    /// Lists the classes, and checks that there is something to learn.
    fn complete(&mut self, table: &Table, task: Task, choices: &Choices) -> Result<()> {
        for (&column, profile) in self.columns.iter().zip(&mut self.profiles) {
            profile.role = Role::Target;
            let rows = table.rows();
            let first = quoted(&table.cell(column, 0).to_string());
            let refuse = |problem: String, remedy: &str| Err(table.fault(column, None, problem, remedy));
            if task == Task::Regression {
                let values = profile.reading.values(&table.columns[column]);
                if !table.given.amounts && values.windows(2).all(|pair| pair[0] == pair[1]) {
                    return refuse(format!("is {first} in every row"), "A constant target leaves nothing to learn.");
                }
                continue;
            }
            // Categories have been listed already, since every row that has one is still there.
            let spellings = || Spellings::of(&table.columns[column], &profile.reading.missing, |_| true);
            let listed = Some(std::mem::take(&mut profile.categories)).filter(|categories| !categories.is_empty());
            let categories = given_classes(table, column, &profile.reading)
                .or(listed)
                .or_else(|| Some(spellings()?.categories(choices.match_case || self.literal)));
            let classes = categories.as_ref().map_or(rows, Vec::len);
            if classes < 2 {
                return refuse(
                    format!("every row has the label {first}, so there is only one class"),
                    if table.defined == Defined::Classes {
                        "An image's label is its folder, so each class needs one of its own."
                    } else {
                        "Training needs rows of two classes or more."
                    },
                );
            }
            let fewest = if self.literal { FEWEST_IMAGES } else { FEWEST_ROWS };
            if table.given.classes.is_empty() && rows >= fewest && 10 * classes > 9 * rows {
                let remedy = match profile.kind() {
                    Kind::Number { .. } => {
                        format!(
                            "Labels name classes, so rows must share them. For amounts, pass {}.",
                            TASK.with("regression")
                        )
                    }
                    _ => "Labels name classes, so rows must share them. Is this the right target?".into(),
                };
                return refuse(
                    format!("its {} have {} different labels", count(rows, "row"), thousands(classes)),
                    &remedy,
                );
            }
            if classes > MAX_OUTPUTS {
                let problem = format!("has {}, and the limit is {}", count(classes, "class"), thousands(MAX_OUTPUTS));
                return refuse(problem, "Merge or leave out the rarest classes.");
            }
            profile.categories = categories.unwrap_or_default();
        }
        Ok(())
    }
}

/// One target, whose type is still to be found.
struct Target<'a> {
    data: &'a Data,
    column: usize,
    orders: ColumnOptions,
    choices: &'a Choices,
    /// Whether a word such as `NA` is known to be a label.
    keeps_all: bool,
}

impl Target<'_> {
    fn profile(&self, is_alone: bool) -> Result<Profile> {
        let Self { data, column, orders, choices, .. } = *self;
        let table = &data.table;
        let cells = &data.table.columns[column];
        let has_texts = || cells.texts().any(|text| !words::is_absent(text));
        if orders.categorical || (choices.task == Some(Task::Classification) && has_texts()) {
            return self.as_names();
        }
        let profile = Profile::new(table, column, orders, choices)?;
        let may_be_classes = is_alone && choices.task != Some(Task::Regression);
        let reading = &profile.reading;
        let is_stray = |text: &str| !reading.missing.has_text(text) && !reading.text(text).is_finite();
        match profile.kind() {
            Kind::Category => self.as_names(),
            Kind::Boolean if may_be_classes && are_words(cells.texts()) && cells.texts().any(words::is_absent) => {
                self.as_names()
            }
            _ if orders.numeric || !cells.texts().any(is_stray) => Ok(profile),
            // Among classes, a stray word is one more class.
            _ if may_be_classes && infer(&profile, cells, data.images.is_some()).0 == Task::Classification => {
                self.as_names()
            }
            _ => check_amounts(table, column, reading, &format!("pass {}", NUMERIC.with(table.argument(column))))
                .map(|()| profile),
        }
    }

    fn as_names(&self) -> Result<Profile> {
        let Self { data: Data { table, .. }, column, orders, choices, keeps_all } = *self;
        let missing = Missing::new(choices.missing.as_ref());
        let are_words = are_words(table.columns[column].texts());
        if are_words && !keeps_all {
            check_labels(table, column, &missing, |word| {
                let listed = [&missing.words[..], &[word.into()]].concat().join(",");
                let argument = table.argument(column);
                format!(
                    "If it is a class, pass {}. To leave its rows out, pass {}.",
                    USE.with(&argument),
                    MISSING.with(&listed)
                )
            })?;
        }
        let mut profile = Profile::bare(&table.columns[column], Role::Input);
        profile.reading.missing =
            Missing { literal: missing.literal || orders.literal || (are_words && keeps_all), ..missing };
        profile.of_categories(table, column, ColumnOptions { categorical: true, ..orders }, choices)
    }
}

/// The task that a lone target's values suggest, and whether the other one would be as reasonable.
fn infer(profile: &Profile, column: &Column, of_images: bool) -> (Task, bool) {
    if !matches!(profile.kind(), Kind::Number { .. }) {
        return (Task::Classification, false);
    }
    let values = profile.reading.values(column);
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    match codes::distinct(present(), FEW_VALUES + 1) {
        ..=2 => (Task::Classification, false),
        _ if !present().all(is_whole) => (Task::Regression, false),
        _ if of_images => (Task::Classification, false),
        distinct if distinct <= FEW_VALUES || words::fold(&profile.name) == "label" => (Task::Classification, true),
        _ => (Task::Regression, true),
    }
}

/// Whether a label is no mark of a missing one, nor a number or a boolean as programs write them.
fn is_word(text: &str) -> bool {
    let is_boolean = ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(text));
    !words::is_absent(text) && !is_boolean && text.parse::<f64>().is_err()
}

/// Whether labels are words, so that `NA` could be one too.
pub fn are_words<'a>(mut labels: impl Iterator<Item = &'a str>) -> bool {
    labels.any(is_word)
}

/// Fails if a word such as `NA` stands among such labels, and the user has not said what it means.
pub fn check_labels(table: &Table, index: usize, missing: &Missing, remedy: impl Fn(&str) -> String) -> Result<()> {
    let column = &table.columns[index];
    let listed = Missing { literal: true, ..missing.clone() };
    let is_doubtful =
        |text: &&str| words::is_absent(text) && !text.starts_with(['#', '<', '\\']) && !listed.has_text(text);
    let Some(word) = column.texts().find(is_doubtful).filter(|_| !missing.literal) else { return Ok(()) };
    let problem = format!("{} may be a class, or stand for a missing label", quoted(word));
    Err(table.fault(index, conventions::row_of(column, word), problem, remedy(word)))
}

/// Fails if a target of regression cannot be read, unless the user has said that such cells are missing.
pub fn check_amounts(table: &Table, column: usize, reading: &Reading, advice: &str) -> Result<()> {
    let strays = reading.strays(&table.columns[column]);
    let Some(&row) = strays.first().filter(|_| !reading.missing.unreadable) else { return Ok(()) };
    let problem = format!("the target {} is not a number", quoted(&table.cell(column, row).to_string()));
    let remedy = format!("Correct it, or {advice} to leave out the {} like it.", count(strays.len(), "row"));
    Err(table.fault(column, Some(row), problem, remedy))
}

/// The classes that a program has listed, if it has, each with its rows.
fn given_classes(table: &Table, column: usize, reading: &Reading) -> Option<Vec<Category>> {
    let names = Some(&table.given.classes).filter(|names| !names.is_empty())?;
    Some(Category::counted(names, Lookup::new(names).places(&table.columns[column], &reading.missing)))
}
