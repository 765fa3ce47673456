//! What the user may ask of a training run. Whatever is left out, [`super::Settings`] fills in.

use std::str::FromStr;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::settings::two_digits;
use super::{Checkpoints, ClassWeights, Sampling};
use crate::encode::{Choices, Encoder, Geometry};
use crate::engine::gpu::PlanChoice;
use crate::engine::{DeviceChoice, Devices, MAX_MEMBERS, Precision};
use crate::error::require;
use crate::model::Model;
use crate::network::{Activation, Distortion, Init, Loss, Method, StepRule};
use crate::{Error, Result};

const MAX_BINS: usize = 1024;
/// The flags that a finished model has settled.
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

/// How pictures are distorted. Each kind that is left open follows `strength`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Distort {
    /// 1 is what suits handwriting.
    #[serde(rename = "distort")]
    pub strength: Option<f64>,
    /// The most pixels that a picture moves along each axis.
    pub shift: Option<f64>,
    /// The most degrees that it turns.
    pub turn: Option<f64>,
    /// The most that each axis grows or shrinks, as a share.
    pub stretch: Option<f64>,
    /// How many pixels a smooth random field typically moves it.
    pub elastic: Option<f64>,
}

impl Distort {
    /// `strength` is the default one. There is no distortion if nothing would move.
    pub(super) fn resolve(self, strength: f64, pictures: Option<Geometry>) -> Result<Option<Distortion>> {
        let strength = self.strength.unwrap_or(strength);
        let kinds = [self.shift, self.turn, self.stretch, self.elastic];
        if kinds.iter().all(|kind| kind.unwrap_or(strength) == 0.0) {
            return Ok(None);
        }
        let misuse = "--distort, --shift, --turn, --stretch and --elastic are for pictures that have a width and a \
                      height. See --form and --size.";
        let Geometry { width, height, channels } =
            pictures.filter(|own| own.width.min(own.height) > 1).ok_or_else(|| Error::Settings(misuse.into()))?;
        let side = width.min(height) as f64;
        let or_usual = |given: Option<f64>, usual: f64| given.unwrap_or(two_digits(strength * usual));
        let (shift, turn) = (or_usual(self.shift, 0.036 * side), or_usual(self.turn, 12.0));
        let (stretch, elastic) = (or_usual(self.stretch, 0.15), or_usual(self.elastic, 0.042 * side));
        Ok(Some(Distortion { width, height, channels, shift, turn, stretch, elastic }))
    }
}

/// The flags of `perc train`, which `docs/training.md` explains. `None` and an empty list mean the default.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    /// What the columns or the pictures mean.
    #[serde(flatten)]
    pub data: Choices,
    /// The textbook's defaults: one network, and SGD at a constant rate on all rows, with nothing added.
    pub plain: bool,
    /// One network with the first recipe's settings: no ensemble, no bins and no comparison.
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
    /// The chance that a hidden unit is dropped.
    pub dropout: Option<f64>,
    /// Random warps of the pictures.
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
    /// A model to train further, with its own network and encoder.
    #[doc(hidden)]
    #[serde(skip)]
    pub from: Option<Arc<Model>>,
    /// Where the run is kept while it lasts.
    #[doc(hidden)]
    #[serde(skip)]
    pub checkpoints: Option<Arc<Checkpoints>>,
}

impl Options {
    /// The flags that shape the weights and are not at their defaults, with their values.
    pub(super) fn flags(&self) -> Map<String, Value> {
        let (defaults, Value::Object(mut flags)) = (json!(Self::default()), json!(self)) else { return Map::new() };
        flags.retain(|flag, value| *value != defaults[flag]);
        flags
    }

    pub(super) fn is_one_network(&self) -> bool {
        self.plain || self.single
    }

    /// These for training a model further, without all that [`SETTLED`] names.
    pub(crate) fn continuing(&self, model: Arc<Model>) -> Self {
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
        let (recipe, hidden, bins, activations, output_activation, biases, init, loss, members) = Default::default();
        let from = Some(model);
        Self {
            data,
            recipe,
            hidden,
            bins,
            activations,
            output_activation,
            biases,
            init,
            loss,
            members,
            from,
            ..self.clone()
        }
    }

    /// The encoder of the run of format 4 that it resumes, if it does. That run keeps the defaults that it began with.
    pub(super) fn legacy_encoder(&self) -> Option<&Encoder> {
        self.checkpoints.as_ref()?.legacy_encoder()
    }

    /// The size of the ensemble, unless that is left open.
    pub(super) fn fixed_members(&self) -> Option<usize> {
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
            ("warmup", self.warmup),
            ("dropout", self.dropout),
            ("validation", self.validation),
            ("stretch", self.distortion.stretch),
        ];
        // Engines work in f32, so that is where a value must be in range.
        for (flag, share) in shares.into_iter().filter_map(|(flag, share)| Some((flag, share?))) {
            require!((0.0..1.0).contains(&(share as f32)), "--{flag} must be at least 0 and below 1, not {share}");
        }
        let deviation = if let Some(Init::Deviation(deviation)) = self.init { Some(deviation) } else { None };
        let sizes = [("decay", self.decay), ("rate-offset", self.offset), ("init", deviation)];
        for (flag, size) in sizes.into_iter().filter_map(|(flag, size)| Some((flag, size?))) {
            require!(
                (0.0..=f32::MAX).contains(&(size as f32)),
                "--{flag} must be a finite number from 0 up, not {size}"
            );
        }
        let Distort { strength, shift, turn, elastic, .. } = self.distortion;
        let reaches =
            [("distort", strength, 5.0), ("turn", turn, 180.0), ("shift", shift, 1e4), ("elastic", elastic, 1e4)];
        for (flag, reach, most) in reaches.into_iter().filter_map(|(flag, reach, most)| Some((flag, reach?, most))) {
            require!((0.0..=most).contains(&reach), "--{flag} must be from 0 to {most}, not {reach}");
        }
        require!(self.bins <= Some(MAX_BINS), "--bins must be at most {MAX_BINS}");
        require!(
            self.members.is_none_or(|members| (1..=MAX_MEMBERS).contains(&members)),
            "a population has 1 to {MAX_MEMBERS} members, not {}",
            self.members.unwrap_or(0)
        );
        require!(
            self.data.group.is_none() || self.data.time_order.is_none(),
            "give --group or --time-order, not both: the later rows of a group would have to be both held out and kept"
        );
        let manners = [self.recipe.is_some(), self.plain, self.single];
        require!(
            manners.iter().filter(|&&given| given).count() <= 1,
            "give only one of --plain, --single and --recipe"
        );
        if let Some(rate) = self.rate {
            require!(rate > 0.0 && (rate as f32).is_normal(), "--rate must be from 1e-37 to 1e38, not {rate:e}");
        }
        require!(self.epochs.is_none() || self.steps.is_none(), "give --epochs or --steps, not both");
        require!(self.epochs.or(self.steps) != Some(0), "--epochs and --steps must be at least 1");
        require!(self.batch != Some(Batch::Rows(0)), "--batch must be at least 1");
        if self.from.is_some()
            && let Some(flag) = self.flags().keys().find(|flag| SETTLED.split(' ').any(|own| own == *flag))
        {
            return Err(Error::Settings(format!("--{flag} cannot change with --from, which keeps the model's own")));
        }
        self.plan.allows(self.precision)
    }
}
