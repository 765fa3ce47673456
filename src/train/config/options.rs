//! What the user may ask of a training run. Whatever is left out, a recipe fills in.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::ClassWeights;
use crate::encode::Choices;
use crate::engine::gpu::PlanChoice;
use crate::engine::{DeviceChoice, Devices, MAX_MEMBERS, Precision};
use crate::error::require;
use crate::model::Ensemble;
use crate::network::{Activation, Init, Loss, Method, StepRule};
use crate::option::fields::{Field, options};
use crate::option::{
    BATCH, BINS, EPOCHS, FROM, GROUP, OptionName, PLAIN, RATE, RECIPE, SINGLE, STEPS, TIME, TIME_ORDER,
};
use crate::{Error, Result};

const MAX_BINS: usize = 1024;
/// The options that a finished model has settled.
const SETTLED: &str = "task ignore use categorical numeric missing max-categories min-frequency form size colour \
                       recipe hidden bins activation output-activation bias init loss members";

/// The rows of a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Batch {
    /// All the training rows.
    Full,
    /// So many.
    #[serde(untagged)]
    Rows(usize),
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("full") {
            return Ok(Self::Full);
        }
        text.parse().map(Self::Rows).or(Err("expected a number of rows, or `full`"))
    }
}

/// How batches are drawn.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Default,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Sampling {
    /// Each epoch takes every row once, in a fresh order. Its last batch may be short.
    #[default]
    Shuffle,
    /// Every row of every batch is drawn uniformly from all rows.
    Replacement,
}

options! {
    /// How images are augmented. Each kind that is left open follows `strength`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
    pub struct Distort {
        /// 1 is what suits handwriting.
        #[serde(rename = "distort")]
        pub strength: Option<f64>,
        /// The most pixels that an image moves along each axis.
        pub shift: Option<f64>,
        /// The most degrees that it turns.
        pub turn: Option<f64>,
        /// The most that each axis grows or shrinks, as a share.
        pub stretch: Option<f64>,
        /// How many pixels a smooth random field typically moves it.
        pub elastic: Option<f64>,
    }
}

options! {
    /// The flags of `perc train`, which `docs/training.md` explains. `None` and an empty list mean the default.
    #[derive(Clone, Debug, Default, PartialEq, Serialize)]
    #[serde(rename_all = "kebab-case")]
    pub struct Options {
        /// What the columns or the images mean.
        #[serde(flatten)]
        pub data: Choices,
        /// The textbook's defaults: one network, and SGD at a constant rate on all rows, with nothing added.
        pub plain: bool,
        /// One network of the default recipe: no ensemble and no comparison.
        pub single: bool,
        /// The name of the one recipe to train, in place of a comparison.
        pub recipe: Option<String>,
        /// The widths of the hidden layers.
        pub hidden: Option<Vec<usize>>,
        /// About how many bins each number of a table gets. Zero is none.
        pub bins: Option<usize>,
        /// One for all hidden layers, or one for each.
        #[serde(rename = "activation")]
        pub activations: Vec<Activation>,
        /// The output layer's activation.
        pub output_activation: Option<Activation>,
        /// One for all layers, or one for each, the output layer included.
        #[serde(rename = "bias")]
        pub biases: Vec<bool>,
        /// The spread of the first weights.
        pub init: Option<Init>,
        /// What training makes small.
        pub loss: Option<Loss>,
        /// The share of each label that is spread over all classes.
        pub smoothing: Option<f64>,
        /// The optimizer.
        #[serde(rename = "optimizer")]
        pub method: Option<Method>,
        /// The momentum, or Adam's beta 1.
        pub momentum: Option<f64>,
        /// Adam's beta 2.
        pub beta2: Option<f64>,
        /// The learning rate.
        pub rate: Option<f64>,
        /// How it changes from step to step.
        #[serde(rename = "schedule")]
        pub rule: Option<StepRule>,
        /// The `b` of the inverse rules.
        #[serde(rename = "rate-offset")]
        pub offset: Option<f64>,
        /// The share of the steps in which a linear or cosine rate rises.
        pub warmup: Option<f64>,
        /// Weight decay, as in AdamW.
        pub decay: Option<f64>,
        /// The probability that a hidden unit is dropped.
        pub dropout: Option<f64>,
        /// The probability that an embedded category is taken as an unseen one.
        pub category_dropout: Option<f64>,
        /// The strength of a group lasso on the weights of each input.
        pub lasso: Option<f64>,
        /// Random warps of the images.
        #[serde(flatten)]
        pub distortion: Distort,
        /// How much the rows of each class count.
        pub class_weights: Option<ClassWeights>,
        /// Whether to keep the weights of least validation loss, and stop once it only rises.
        pub early_stopping: Option<bool>,
        /// The rows of a step.
        pub batch: Option<Batch>,
        /// How they are drawn.
        pub sampling: Option<Sampling>,
        /// The most passes over the rows.
        pub epochs: Option<u64>,
        /// The length of the run in steps, in place of `epochs`.
        pub steps: Option<u64>,
        /// About how long to train, in place of either. The clock then decides the length, and the width if that is open.
        #[serde(serialize_with = "in_seconds")]
        pub time: Option<Duration>,
        /// The share of the rows to hold out. Zero is none.
        pub validation: Option<f64>,
        /// How many networks train at once, and are averaged.
        pub members: Option<usize>,
        /// It decides every random draw.
        pub seed: u64,
        /// Where the work is done.
        #[serde(skip)]
        pub device: DeviceChoice,
        /// How a GPU takes a step.
        #[serde(skip)]
        pub plan: PlanChoice,
        /// What a GPU multiplies in.
        pub precision: Precision,
        /// A model to fine-tune, with its own network and encoder.
        #[doc(hidden)]
        #[serde(skip)]
        pub from: Option<Arc<Ensemble>>,
        /// Whether the result holds on to the rows and the schema, for the command's reports.
        #[doc(hidden)]
        #[serde(skip)]
        pub keep_details: bool,
    }
}

fn in_seconds<S: serde::Serializer>(time: &Option<Duration>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    time.map(|time| format!("{}s", time.as_secs_f64())).serialize(serializer)
}

impl Options {
    /// These, and `defaults` for whatever they leave open.
    pub(crate) fn merged(mut self, defaults: &Self) -> Self {
        self.merge(defaults);
        self
    }

    /// Those that shape the weights and are not at their defaults, under the names of their flags.
    pub(crate) fn by_name(&self) -> Map<String, Value> {
        let defaults = json!(Self::default());
        let Value::Object(mut given) = json!(self) else { return Map::new() };
        given.retain(|name, value| *value != defaults[name]);
        given
    }

    /// Whether they say how long the run is.
    pub(crate) fn has_length(&self) -> bool {
        self.epochs.or(self.steps).is_some()
    }

    pub(crate) fn is_one_network(&self) -> bool {
        self.plain || self.single
    }

    /// These for fine-tuning a model, without all that [`SETTLED`] names.
    pub(crate) fn fine_tuning(&self, model: Arc<Ensemble>) -> Self {
        let own = self.data.clone();
        let data = Choices {
            targets: own.targets,
            group: own.group,
            time_order: own.time_order,
            date_order: own.date_order,
            transpose: own.transpose,
            allow_drift: own.allow_drift,
            units: own.units,
            time_zone: own.time_zone,
            no_matching: own.no_matching,
            ..Choices::default()
        };
        Self {
            data,
            recipe: None,
            hidden: None,
            bins: None,
            activations: Vec::new(),
            output_activation: None,
            biases: Vec::new(),
            init: None,
            loss: None,
            members: None,
            from: Some(model),
            ..self.clone()
        }
    }

    /// The size of the ensemble, unless that is left open.
    pub(crate) fn fixed_members(&self) -> Option<usize> {
        self.members.or(self.from.as_ref().map(|model| model.members.len()))
    }

    /// The devices that they allow, once they are checked.
    pub(crate) fn devices(&self) -> Result<Devices> {
        self.validate()?;
        Ok(Devices::new(self.device.for_plan(self.plan)?, self.precision))
    }

    /// Checks that each value is in its range.
    pub(crate) fn validate(&self) -> Result<()> {
        let shares = [
            ("smoothing", self.smoothing),
            ("momentum", self.momentum),
            ("beta2", self.beta2),
            ("category-dropout", self.category_dropout),
            ("warmup", self.warmup),
            ("dropout", self.dropout),
            ("validation", self.validation),
            ("stretch", self.distortion.stretch),
        ];
        // Engines work in f32, so that is where a value must be in range.
        for (name, share) in shares.into_iter().filter_map(|(name, share)| Some((OptionName(name), share?))) {
            require!((0.0..1.0).contains(&(share as f32)), "{name} must be at least 0 and below 1, not {share}");
        }
        let deviation = if let Some(Init::Deviation(deviation)) = self.init { Some(deviation) } else { None };
        let sizes = [("decay", self.decay), ("lasso", self.lasso), ("rate-offset", self.offset), ("init", deviation)];
        for (name, size) in sizes.into_iter().filter_map(|(name, size)| Some((OptionName(name), size?))) {
            require!((0.0..=f32::MAX).contains(&(size as f32)), "{name} must be a finite number from 0 up, not {size}");
        }
        let Distort { strength, shift, turn, elastic, .. } = self.distortion;
        let reaches =
            [("distort", strength, 5.0), ("turn", turn, 180.0), ("shift", shift, 1e4), ("elastic", elastic, 1e4)];
        for (name, reach, most) in reaches {
            let reach = reach.unwrap_or(0.0);
            require!((0.0..=most).contains(&reach), "{} must be from 0 to {most}, not {reach}", OptionName(name));
        }
        require!(self.bins <= Some(MAX_BINS), "{BINS} must be at most {MAX_BINS}");
        require!(
            self.members.is_none_or(|members| (1..=MAX_MEMBERS).contains(&members)),
            "a population has 1 to {MAX_MEMBERS} members, not {}",
            self.members.unwrap_or(0)
        );
        require!(
            self.data.group.is_none() || self.data.time_order.is_none(),
            "give {GROUP} or {TIME_ORDER}, not both: the later rows of a group would have to be both held out and kept"
        );
        let manners = [self.recipe.is_some(), self.plain, self.single];
        require!(
            manners.iter().filter(|&&given| given).count() <= 1,
            "give only one of {PLAIN}, {SINGLE} and {RECIPE}"
        );
        if let Some(rate) = self.rate {
            require!(rate > 0.0 && (rate as f32).is_normal(), "{RATE} must be from 1e-37 to 1e38, not {rate:e}");
        }
        require!(self.epochs.is_none() || self.steps.is_none(), "give {EPOCHS} or {STEPS}, not both");
        require!(self.time.is_none() || !self.has_length(), "give {TIME}, or else {EPOCHS} or {STEPS}");
        require!(self.epochs.or(self.steps) != Some(0), "{EPOCHS} and {STEPS} must be at least 1");
        require!(self.batch != Some(Batch::Rows(0)), "{BATCH} must be at least 1");
        if self.from.is_some()
            && let Some(name) = self.by_name().keys().find(|name| SETTLED.split(' ').any(|own| own == *name))
        {
            let name = OptionName(name);
            return Err(Error::Settings(format!("{name} cannot change with {FROM}, which keeps the model's own")));
        }
        self.plan.allows(self.precision)
    }
}
