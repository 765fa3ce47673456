//! The options by name: how a message mentions one, and how one is set from text.
//!
//! A message never spells an option itself. It formats an [`OptionName`], which the front end spells as its users would.

pub mod fields;

use std::fmt;
use std::sync::{PoisonError, RwLock};

/// An option, under the name of its flag without the dashes.
#[derive(Clone, Copy, Debug)]
pub struct OptionName<'a>(pub &'a str);

/// Writes an option's name for a message, with a value if one is advised.
pub type Spelling = fn(name: &str, value: Option<&str>) -> String;

static SPELLING: RwLock<Spelling> = RwLock::new(as_in_rust);

/// The options that have another name in Rust than their flag has.
const RUST_NAMES: [(&str, &str); 16] = [
    ("activation", "activations"),
    ("bias", "biases"),
    ("checkpoint-every", "every"),
    ("distort", "strength"),
    ("from", "train_further"),
    ("ignore", "ignored"),
    ("optimizer", "method"),
    ("output", "model"),
    ("rate-offset", "offset"),
    ("restart", "Earlier::Replace"),
    ("resume", "Earlier::Resume"),
    ("schedule", "rule"),
    ("target", "targets"),
    ("test", "with_test"),
    ("unit", "units"),
    ("use", "used"),
];

/// Other names that people type, each with its option.
pub const ALIASES: [(&str, &str); 6] = [
    ("augment", "distort"),
    ("batch-size", "batch"),
    ("color", "colour"),
    ("label-smoothing", "smoothing"),
    ("lr", "rate"),
    ("weight-decay", "decay"),
];

/// The Rust field of the option with this name or alias. A field's own name will not do.
pub fn field_of(name: &str) -> Option<String> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, option)| option);
    let is_field_only = name == "keep-details" || RUST_NAMES.iter().any(|(_, field)| *field == name);
    (!is_field_only).then(|| OptionName(name).in_rust())
}

/// Sets how all later messages of this program name options. It is for a binding to another language.
pub fn set_spelling(spelling: Spelling) {
    *SPELLING.write().unwrap_or_else(PoisonError::into_inner) = spelling;
}

impl OptionName<'_> {
    /// The option with this value.
    pub fn with(self, value: impl fmt::Display) -> String {
        self.spell(Some(&value.to_string()))
    }

    fn in_rust(self) -> String {
        let renamed = RUST_NAMES.iter().find(|(flag, _)| *flag == self.0);
        renamed.map_or_else(|| self.0.replace('-', "_"), |(_, field)| field.to_string())
    }

    fn spell(self, value: Option<&str>) -> String {
        SPELLING.read().unwrap_or_else(PoisonError::into_inner)(self.0, value)
    }
}

impl fmt::Display for OptionName<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.spell(None))
    }
}

fn as_in_rust(name: &str, value: Option<&str>) -> String {
    let field = OptionName(name).in_rust();
    value.map_or_else(|| format!("`{field}`"), |value| format!("`{field}: {value}`"))
}

/// As on a command line.
pub fn as_flag(name: &str, value: Option<&str>) -> String {
    value.map_or_else(|| format!("--{name}"), |value| format!("--{name} {value}"))
}

pub const ACTIVATION: OptionName<'_> = OptionName("activation");
pub const ALLOW_DRIFT: OptionName<'_> = OptionName("allow-drift");
pub const ALLOW_LARGE: OptionName<'_> = OptionName("allow-large");
pub const BATCH: OptionName<'_> = OptionName("batch");
pub const BETA2: OptionName<'_> = OptionName("beta2");
pub const BIAS: OptionName<'_> = OptionName("bias");
pub const BINS: OptionName<'_> = OptionName("bins");
pub const CATEGORICAL: OptionName<'_> = OptionName("categorical");
pub const CHECKPOINT_EVERY: OptionName<'_> = OptionName("checkpoint-every");
pub const CLASS_WEIGHTS: OptionName<'_> = OptionName("class-weights");
pub const COLOUR: OptionName<'_> = OptionName("colour");
pub const DATE_ORDER: OptionName<'_> = OptionName("date-order");
pub const DECAY: OptionName<'_> = OptionName("decay");
pub const DECIMAL: OptionName<'_> = OptionName("decimal");
pub const DEVICE: OptionName<'_> = OptionName("device");
pub const DISTORT: OptionName<'_> = OptionName("distort");
pub const DROPOUT: OptionName<'_> = OptionName("dropout");
pub const EARLY_STOPPING: OptionName<'_> = OptionName("early-stopping");
pub const ELASTIC: OptionName<'_> = OptionName("elastic");
pub const ENCODING: OptionName<'_> = OptionName("encoding");
pub const EPOCHS: OptionName<'_> = OptionName("epochs");
pub const FORM: OptionName<'_> = OptionName("form");
pub const FROM: OptionName<'_> = OptionName("from");
pub const GROUP: OptionName<'_> = OptionName("group");
pub const HEADER: OptionName<'_> = OptionName("header");
pub const HIDDEN: OptionName<'_> = OptionName("hidden");
pub const IGNORE: OptionName<'_> = OptionName("ignore");
pub const INIT: OptionName<'_> = OptionName("init");
pub const KEEP: OptionName<'_> = OptionName("keep");
pub const LOSS: OptionName<'_> = OptionName("loss");
pub const MATCH_CASE: OptionName<'_> = OptionName("match-case");
pub const MAX_CATEGORIES: OptionName<'_> = OptionName("max-categories");
pub const MEMBERS: OptionName<'_> = OptionName("members");
pub const MIN_FREQUENCY: OptionName<'_> = OptionName("min-frequency");
pub const MISSING: OptionName<'_> = OptionName("missing");
pub const MOMENTUM: OptionName<'_> = OptionName("momentum");
pub const NUMERIC: OptionName<'_> = OptionName("numeric");
pub const OPTIMIZER: OptionName<'_> = OptionName("optimizer");
pub const OUTPUT: OptionName<'_> = OptionName("output");
pub const OUTPUT_ACTIVATION: OptionName<'_> = OptionName("output-activation");
pub const PLAIN: OptionName<'_> = OptionName("plain");
pub const PLAN: OptionName<'_> = OptionName("plan");
pub const PRECISION: OptionName<'_> = OptionName("precision");
pub const RATE: OptionName<'_> = OptionName("rate");
pub const RATE_OFFSET: OptionName<'_> = OptionName("rate-offset");
pub const RECIPE: OptionName<'_> = OptionName("recipe");
pub const RESTART: OptionName<'_> = OptionName("restart");
pub const RESUME: OptionName<'_> = OptionName("resume");
pub const SCHEDULE: OptionName<'_> = OptionName("schedule");
pub const SEPARATOR: OptionName<'_> = OptionName("separator");
pub const SHEET: OptionName<'_> = OptionName("sheet");
pub const SHIFT: OptionName<'_> = OptionName("shift");
pub const SINGLE: OptionName<'_> = OptionName("single");
pub const SIZE: OptionName<'_> = OptionName("size");
pub const SKIP: OptionName<'_> = OptionName("skip");
pub const SMOOTHING: OptionName<'_> = OptionName("smoothing");
pub const STEPS: OptionName<'_> = OptionName("steps");
pub const STRETCH: OptionName<'_> = OptionName("stretch");
pub const TARGET: OptionName<'_> = OptionName("target");
pub const TASK: OptionName<'_> = OptionName("task");
pub const TEST: OptionName<'_> = OptionName("test");
pub const THRESHOLD: OptionName<'_> = OptionName("threshold");
pub const TIME: OptionName<'_> = OptionName("time");
pub const TIME_ORDER: OptionName<'_> = OptionName("time-order");
pub const TIME_ZONE: OptionName<'_> = OptionName("time-zone");
pub const TRANSPOSE: OptionName<'_> = OptionName("transpose");
pub const TRIALS: OptionName<'_> = OptionName("trials");
pub const TURN: OptionName<'_> = OptionName("turn");
pub const UNIT: OptionName<'_> = OptionName("unit");
pub const USE: OptionName<'_> = OptionName("use");
pub const VALIDATION: OptionName<'_> = OptionName("validation");
pub const WARMUP: OptionName<'_> = OptionName("warmup");
