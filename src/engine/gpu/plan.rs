//! The planner: a pure function from a job's shape and a GPU's limits to the dispatches of a step.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::feed::HEADER_PICKS;
use super::layout::{Layout, QUAD_BYTES};
use super::{Outline, Tiling, fused, resident};
use crate::engine::{Precision, Setup};
use crate::error::require;
use crate::gpu::{Kernel, Limits};
use crate::network::{ADAM_BETA2, ADAM_EPSILON, GELU_CUBIC, GELU_SCALE, KNOT_REACH, LEAK, Network};
use crate::rows::{Examples, Inputs, Targets, Values};
use crate::wording::size;
use crate::{Error, Result};

pub(super) const SHRINK: &str = "Use narrower layers, fewer members or a smaller batch, or pass --device cpu.";

/// The plan that the user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum PlanChoice {
    /// Resident where it fits, and otherwise fused or layered, whichever should be faster.
    #[default]
    Auto,
    /// A few dispatches for each layer. It serves any shape.
    Layered,
    /// Two dispatches a step. The layers after the first must fit one workgroup.
    Fused,
    /// One dispatch for hundreds of steps. The whole network and a small batch must fit one workgroup.
    Resident,
}

impl PlanChoice {
    pub(crate) fn allows(self, precision: Precision) -> Result<()> {
        let allowed = precision == Precision::F32 || matches!(self, Self::Auto | Self::Layered);
        require!(allowed, "--precision {precision} needs the layered plan, not --plan {self}");
        Ok(())
    }
}

/// How the examples are stored, which is all that the kernels know of them.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    /// What a byte is multiplied by, or `None` for floats.
    pub byte_scale: Option<f32>,
    /// Whether targets are classes, not numbers.
    pub classes: bool,
}

impl Storage {
    pub fn of(examples: &Examples) -> Self {
        Self { byte_scale: byte_scale(&examples.inputs), classes: matches!(examples.targets, Targets::Classes(_)) }
    }
}

pub(super) fn byte_scale(inputs: &Inputs) -> Option<f32> {
    match inputs.values {
        Values::Bytes { scale, .. } => Some(scale),
        Values::Floats(_) => None,
    }
}

/// How a plan's kernels move through the script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pace {
    OnePass,
    /// A pass begins the next one's work, so the first needs an idle pass before it.
    Pipelined,
    /// One dispatch takes a range of passes.
    ManyPasses,
}

/// The dispatches of a pass over some rows, and the memory that they need. Most steps are one pass.
#[derive(Clone, Debug)]
pub struct Plan {
    pub name: &'static str,
    /// What runs once, when the weights are on the device.
    pub prelude: Vec<Kernel>,
    pub kernels: Vec<Kernel>,
    /// Examples larger than this are streamed through a window, not uploaded once.
    pub window_bytes: usize,
    pub(super) layout: Layout,
    /// The rows of the batch that a pass takes.
    pub(super) pass_rows: usize,
    pub(super) pace: Pace,
    pub(super) work_quads: usize,
    /// The quads of f16. There are none in f32.
    pub(super) half_quads: usize,
    /// The sums of losses that each member has.
    pub(super) tallies: usize,
}

impl Plan {
    /// Plans the steps of `setup` for a GPU with these limits, which need not be present.
    pub fn new(setup: &Setup, storage: Storage, limits: Limits, choice: PlanChoice) -> Result<Self> {
        let fused = || fused::tilings(setup, limits).find_map(|tiling| Self::fused(setup, storage, limits, tiling));
        let resident = || resident::plan(setup, limits, &constants(setup, storage));
        setup.validate()?;
        choice.allows(setup.precision)?;
        let mixed = setup.precision == Precision::Mixed;
        require!(!mixed || limits.matrices.is_some(), "mixed precision needs cooperative matrices");
        let refusal = |remedy: &str| {
            let Setup { network, batch, .. } = setup;
            Error::gpu(format!("the {choice} plan cannot hold {network} with batches of {batch} on this GPU"), remedy)
        };
        let layered = |outline| Self::layered(setup, storage, outline);
        match choice {
            PlanChoice::Resident => resident()
                .ok_or_else(|| refusal("It takes small networks and batches, and no distortion. Pass --plan auto.")),
            PlanChoice::Fused => fused().ok_or_else(|| refusal("Pass --plan layered, which serves any shape.")),
            PlanChoice::Auto if !mixed => {
                let outline = Outline::for_training(setup, limits)?;
                // The fused estimate rests on more timings, so it gets the benefit of the doubt.
                let may_fuse = 4 * fused::cycles(setup) <= 5 * outline.cycles();
                Ok(resident().or_else(|| may_fuse.then(fused)?).unwrap_or_else(|| layered(outline)))
            }
            PlanChoice::Auto | PlanChoice::Layered => Outline::for_training(setup, limits).map(layered),
        }
    }

    /// The memory of its weights, their `moments` and its work.
    pub(super) fn bytes(&self, moments: usize) -> usize {
        ((1 + moments) * self.layout.weight_quads() + self.work_quads + self.half_quads / 2) * QUAD_BYTES
    }

    /// The layered plan's way forward, for up to `rows` rows a pass.
    pub(super) fn for_prediction(
        network: &Network,
        members: usize,
        rows: usize,
        byte_scale: Option<f32>,
        limits: Limits,
    ) -> Result<Self> {
        Ok(Outline::for_prediction(network, members, rows, limits)?.plan(&context! { byte_scale }))
    }

    /// The layered plan with the tiles of `outline`, which must have been made for `setup`.
    pub fn layered(setup: &Setup, storage: Storage, outline: Outline) -> Self {
        outline.plan(&constants(setup, storage))
    }

    /// The fused plan with a given tiling, if that fits.
    pub fn fused(setup: &Setup, storage: Storage, limits: Limits, tiling: Tiling) -> Option<Self> {
        let network = setup.loss.scorer(&setup.network).ok()?;
        fused::plan(&network, setup, limits, tiling, &constants(setup, storage))
    }
}

/// What the templates of every training plan know about the job.
fn constants(setup: &Setup, storage: Storage) -> Value {
    context! {
        byte_scale => storage.byte_scale,
        classes => storage.classes,
        loss => Serde(setup.loss),
        smoothing => setup.smoothing,
        optimizer => Serde(setup.optimizer),
        distortion => setup.distortion.map_or(Value::UNDEFINED, |distortion| Serde(distortion).into()),
        knot_reach => KNOT_REACH,
        adam_beta2 => ADAM_BETA2,
        adam_epsilon => ADAM_EPSILON,
    }
}

/// What `shaders/common/` needs in every kernel, added to a job's `constants`.
pub(super) fn common_values(layout: &Layout, constants: &Value) -> Value {
    let fixed = context! {
        mixed => false,
        header => HEADER_PICKS,
        hidden_units => layout.output_layer().layer.first_unit,
        leak => LEAK,
        gelu_scale => GELU_SCALE,
        gelu_cubic => GELU_CUBIC,
    };
    context! { ..fixed, ..Value::from(Serde(layout)), ..constants.clone() }
}

/// Refuses a buffer that the GPU cannot bind.
pub(super) fn fits(what: &str, quads: usize, limits: Limits) -> Result<()> {
    let bytes = quads * QUAD_BYTES;
    if bytes <= limits.binding_bytes {
        return Ok(());
    }
    let problem =
        format!("{what} need a buffer of {}, and this GPU's limit is {}", size(bytes), size(limits.binding_bytes));
    Err(Error::gpu(problem, SHRINK))
}
