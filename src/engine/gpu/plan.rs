//! A plan: the dispatches of a step, and what all ways to make one share.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::feed::HEADER_SAMPLES;
use super::layout::{Layout, QUAD_BYTES};
use crate::engine::Precision;
use crate::error::require;
use crate::gpu::{Kernel, Limits};
use crate::network::{GELU_CUBIC, GELU_SCALE, LEAK};
use crate::option::{DEVICE, PLAN, PRECISION};
use crate::rows::{Examples, Inputs, Targets, Values};
use crate::wording::size;
use crate::{Error, Result};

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
        require!(allowed, "{} needs the layered plan, not {}", PRECISION.with(precision), PLAN.with(self));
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
    /// What the script holds before its passes.
    pub(super) preamble: Vec<[u32; 2]>,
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
    /// The memory of its weights, their `moments` and its work.
    pub(super) fn bytes(&self, moments: usize) -> usize {
        ((1 + moments) * self.layout.weight_quads() + self.work_quads + self.half_quads / 2) * QUAD_BYTES
    }
}

/// What `shaders/common/` needs in every kernel, added to a job's `constants`.
pub(super) fn common_values(layout: &Layout, constants: &Value) -> Value {
    let fixed = context! {
        mixed => false,
        passes => 1,
        first_pass => 0,
        header => HEADER_SAMPLES,
        hidden_units => layout.output_layer().layer.first_unit,
        leak => LEAK,
        gelu_scale => GELU_SCALE,
        gelu_cubic => GELU_CUBIC,
    };
    context! { ..fixed, ..Value::from(Serde(layout)), ..constants.clone() }
}

/// What to do about a job that a GPU has no room for.
pub(super) fn shrink() -> String {
    format!("Use narrower layers, fewer members or a smaller batch, or pass {}.", DEVICE.with("cpu"))
}

/// Refuses a buffer that the GPU cannot bind.
pub(super) fn fits(what: &str, quads: usize, limits: Limits) -> Result<()> {
    let bytes = quads * QUAD_BYTES;
    if bytes <= limits.binding_bytes {
        return Ok(());
    }
    let problem =
        format!("{what} need a buffer of {}, and this GPU's limit is {}", size(bytes), size(limits.binding_bytes));
    Err(Error::gpu(problem, shrink()))
}
