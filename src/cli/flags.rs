//! The flags that stand for the library's options. Each has the name of its option, which also reads its value.

use std::marker::PhantomData;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use strum::VariantNames;

use crate::data::ReadOptions;
use crate::encode::{DateOrder, Task};
use crate::engine::Precision;
use crate::engine::gpu::PlanChoice;
use crate::network::{Activation, Loss, Method, StepRule};
use crate::option::ALIASES;
use crate::train::{Options, Sampling, parse_option};

/// The options that a command's flags give. `T` says which flags it has.
pub struct OptionFlags<T> {
    pub options: Options,
    pub read: ReadOptions,
    set: PhantomData<T>,
}

pub trait FlagSet {
    /// In the order of the help.
    fn flags() -> Vec<Arg>;
}

pub struct ForTraining;
pub struct ForInspection;
/// For `predict` and `eval`.
pub struct ForNewRows;
pub struct ForLab;
pub struct ForDevice;

impl FlagSet for ForTraining {
    fn flags() -> Vec<Arg> {
        [columns(), validation(), network(), training(), images(), augmentation(), files(), new_rows(), device()]
            .concat()
    }
}

impl FlagSet for ForInspection {
    fn flags() -> Vec<Arg> {
        [columns(), images(), files(), new_rows()].concat()
    }
}

impl FlagSet for ForNewRows {
    fn flags() -> Vec<Arg> {
        let target = column("target", "The column of right answers, where it is not as in training");
        [vec![target, which_device()], new_rows(), files()].concat()
    }
}

impl FlagSet for ForLab {
    fn flags() -> Vec<Arg> {
        [columns(), images(), files()].concat().into_iter().map(|flag| flag.requires("problem")).collect()
    }
}

impl FlagSet for ForDevice {
    fn flags() -> Vec<Arg> {
        device()
    }
}

#[rustfmt::skip]
fn columns() -> Vec<Arg> {
    under("Table (a column is a name, first, last or a position from 1)", [
        column("target", "The column to predict. Repeat it for several numbers [default: a column named label or target]"),
        choice::<Task>("task", "TASK", "Predict a class or a number [default: by the target's values]"),
        column("ignore", "Leave a column out"),
        column("use", "Take a column as an input, though it looks like an identifier"),
        column("categorical", "Read a column's values as names"),
        column("numeric", "Read a column as numbers, and all else in it as missing"),
        value("missing", "VALUE,...|none", "What stands for a missing value, besides blanks and NA [default: in inputs, codes such as -999]").allow_hyphen_values(true),
        value("max-categories", "N", "How many of a column's categories are told apart; the rest count as one [default: all, or 100 with --plain]"),
        value("min-frequency", "N", "In a column of over 20 categories, the fewest rows of one that the model learns and stores [default: 5]"),
        switch("match-case", "Keep spellings apart that differ only in letter case"),
    ])
}

pub const VALIDATION: &str = "Validation";

#[rustfmt::skip]
fn validation() -> Vec<Arg> {
    under(VALIDATION, [
        value("validation", "SHARE", "The share of the rows to hold out, or `none` [default: DATA's own validation part, or a fold for each member]"),
        value("group", "COLUMN", "Keep the rows that share this column's value together, on one side of each split"),
        value("time-order", "COLUMN", "Validate on the rows that are latest by this column"),
    ])
}

pub const NETWORK: &str = "Network";

#[rustfmt::skip]
fn network() -> Vec<Arg> {
    under(NETWORK, [
        value("recipe", "NAME", "Train this recipe alone [default: for a table, embeddings beside linear]"),
        switch("single", "One network of the default recipe: no ensemble and no comparison"),
        value("hidden", "WIDTHS", "The widths of the hidden layers, or `none` [default: by recipe]"),
        list(choice::<Activation>("activation", "NAMES", "One for all hidden layers, or one for each [default: by recipe, mostly relu]")),
        choice::<Activation>("output-activation", "NAME", "The output layer's activation [default: identity, or sigmoid where the loss calls for it]").hide_possible_values(true),
        list(value("bias", "yes|no", "Whether layers have a bias: one answer for all, or one for each, the output included [default: yes]")),
        value("init", "NAME|X", "The spread of the first weights: auto, he, glorot, lecun, small or a standard deviation [default: by recipe]"),
        value("bins", "N", "Embed each number of a table, with about this many bins; 0 is none [default: by recipe]"),
        value("members", "M", "Train this many networks at once, and average their answers [default: 8, or fewer for large data]"),
    ])
}

#[rustfmt::skip]
fn training() -> Vec<Arg> {
    under("Training", [
        switch("plain", "The textbook's defaults: one network, and SGD at a constant rate on all rows, with nothing added"),
        choice::<Loss>("loss", "NAME", "[default: cross-entropy for classes, square for numbers]"),
        value("smoothing", "SHARE", "The share of each label that is spread over all classes [default: 0.1 for images]"),
        choice::<Method>("optimizer", "NAME", "muon steps the hidden layers, and leaves the rest to adam [default: muon for tables, adam for images]"),
        value("momentum", "X", "The momentum, or Adam's beta 1 [default: 0.9]"),
        value("beta2", "X", "Adam's beta 2 [default: 0.999, or 0.95 with muon]"),
        value("rate", "X", "The learning rate: the schedule's a [default: suited to the optimizer, loss and batch]"),
        choice::<StepRule>("schedule", "NAME", "How the rate changes with the step k: inverse is a/(b+k), and inverse-sqrt a/sqrt(b+k) [default: linear]"),
        value("rate-offset", "B", "The inverse schedules' b [default: 0]"),
        value("warmup", "SHARE", "The share of the steps in which a linear or cosine rate rises [default: 0.05]"),
        value("decay", "X", "Weight decay, as in AdamW [default: by recipe and optimizer]"),
        value("dropout", "P", "The probability that a hidden unit is dropped [default: by recipe]"),
        value("category-dropout", "P", "The probability that an embedded category is taken as an unseen one [default: 0.1]"),
        value("lasso", "X", "A group lasso on each input's weights, which silences useless columns [default: by recipe]"),
        value("batch", "N|full", "The rows of a step [default: by recipe]"),
        choice::<Sampling>("sampling", "NAME", "How batches are drawn [default: shuffle]"),
        value("epochs", "N", "Passes over the rows [default: by recipe and the size of the data]"),
        value("steps", "N", "The length of the run in steps, in place of --epochs"),
        value("early-stopping", "yes|no", "Keep the weights of least validation loss, and stop once it only rises [default: yes]"),
        value("class-weights", "WEIGHTS", "How much each class's rows count: balanced, or weights such as yes=5,no=1 [default: all the same]").allow_hyphen_values(true),
        value("seed", "N", "Decides the split, the first weights, the batches, the dropout and the augmentation").default_value("0"),
    ])
}

#[rustfmt::skip]
fn images() -> Vec<Arg> {
    under("Images", [
        value("form", "table|images", "Whether a row is an image [default: if it is a square of 64 or more bytes whose neighbours agree]"),
        value("size", "WxH", "The size that images are brought to [default: their own, and for files at most 4,096 pixels]"),
        value("colour", "NAME", "grey or rgb [default: grey if all images are]"),
    ])
}

#[rustfmt::skip]
fn augmentation() -> Vec<Arg> {
    under("Augmentation of images (off unless asked for)", [
        alone_means("1", value("distort", "STRENGTH", "Shift, turn, stretch and bend each image afresh for every batch. 1 suits handwriting")),
        value("shift", "PIXELS", "The most that an image moves along each axis [--distort: 3.6% of its side]"),
        value("turn", "DEGREES", "The most that it turns either way [--distort: 12]"),
        value("stretch", "SHARE", "The most that each axis grows or shrinks [--distort: 0.15]"),
        value("elastic", "PIXELS", "How far a smooth random field typically moves a pixel [--distort: 4.2% of the side]"),
    ])
}

#[rustfmt::skip]
fn files() -> Vec<Arg> {
    under("Files (each is inferred unless given)", [
        value("separator", "NAME", "A character, or comma, semicolon, tab, bar, spaces or none"),
        value("decimal", "MARK", "The decimal mark: point or comma"),
        choice::<DateOrder>("date-order", "ORDER", "The order of a date such as 01/02/03"),
        value("header", "yes|no", "Whether the first row names the columns"),
        value("skip", "N", "How many lines stand above the table"),
        value("encoding", "NAME", "The text's encoding, such as windows-1252"),
        value("sheet", "NAME", "A workbook's sheet, by name or position"),
        alone_means("yes", value("transpose", "yes|no", "Swap each image's rows and columns, as EMNIST needs. The model remembers it")),
        switch("allow-large", "Read a file even if it unpacks to far more than its size"),
    ])
}

#[rustfmt::skip]
fn new_rows() -> Vec<Arg> {
    under("New rows", [
        switch("allow-drift", "Go on even if a column is far more often missing, unreadable or unseen than in training, or pixels are on another scale"),
        value("unit", "COLUMN=UNIT", "The unit of a column's bare numbers, here or in training, such as wait=min, rate=% or, for fractions, rate=1").action(ArgAction::Append),
        value("time-zone", "ZONE", "The zone of the times that have no offset, here or in training, such as Asia/Tokyo or +09:00").allow_hyphen_values(true),
        switch("no-matching", "Only resize images: leave their polarity, background and centring"),
    ])
}

#[rustfmt::skip]
fn device() -> Vec<Arg> {
    under("Device", [
        which_device(),
        choice::<PlanChoice>("plan", "PLAN", "How a GPU takes a step").default_value("auto"),
        choice::<Precision>("precision", "PRECISION", "mixed multiplies in f16, on the matrix units of a GPU that has them. It is for wide layers").default_value("f32"),
    ])
}

fn which_device() -> Arg {
    value("device", "DEVICE", "auto, cpu, gpu, gpu:N, or part of a name that `perc devices` lists")
        .default_value("auto")
}

fn under<const COUNT: usize>(heading: &'static str, flags: [Arg; COUNT]) -> Vec<Arg> {
    flags.map(|flag| flag.help_heading(heading)).into()
}

fn switch(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}

fn value(name: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    let check = move |text: &str| {
        let parsed = parse_option(&mut Options::default(), &mut ReadOptions::default(), name, &[text]);
        parsed.expect("a flag has the name of an option").map(|()| text.to_string())
    };
    let aliases = ALIASES.iter().filter(|(_, option)| *option == name).map(|(alias, _)| alias);
    Arg::new(name).long(name).visible_aliases(aliases).value_name(value_name).help(help).value_parser(check)
}

fn choice<T: VariantNames>(name: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    value(name, value_name, help).value_parser(PossibleValuesParser::new(T::VARIANTS)).ignore_case(true)
}

fn column(name: &'static str, help: &'static str) -> Arg {
    value(name, "COLUMN", help).action(ArgAction::Append)
}

fn list(flag: Arg) -> Arg {
    flag.action(ArgAction::Append).value_delimiter(',')
}

fn alone_means(value: &'static str, flag: Arg) -> Arg {
    flag.num_args(0..=1).require_equals(true).default_missing_value(value)
}

impl<T: FlagSet> clap::Args for OptionFlags<T> {
    fn augment_args(command: Command) -> Command {
        command.args(T::flags())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<T: FlagSet> clap::FromArgMatches for OptionFlags<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self { options: Options::default(), read: ReadOptions::default(), set: PhantomData };
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for flag in T::flags() {
            let name = flag.get_id().as_str();
            let Some(values) = matches.get_raw(name) else { continue };
            let texts: Vec<&str> = values.filter_map(|value| value.to_str()).collect();
            let parsed = parse_option(&mut self.options, &mut self.read, name, &texts)
                .expect("a flag has the name of an option");
            parsed.map_err(|expected| clap::Error::raw(clap::error::ErrorKind::InvalidValue, expected))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_has_the_name_of_an_option() {
        for flag in ForTraining::flags() {
            let name = flag.get_id().as_str();
            assert!(
                parse_option(&mut Options::default(), &mut ReadOptions::default(), name, &["1"]).is_some(),
                "{name}"
            );
        }
    }
}
