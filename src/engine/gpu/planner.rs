//! The planner: a pure function from a job's shape and a GPU's limits to the dispatches of a step.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::plan::{Plan, PlanChoice, Storage};
use super::{Outline, Tiling, fused, resident};
use crate::engine::{Precision, Setup};
use crate::error::require;
use crate::gpu::Limits;
use crate::network::{ADAM_EPSILON, Architecture, KNOT_REACH};
use crate::option::{PLAIN, PLAN};
use crate::{Error, Result};

impl Plan {
    /// Plans the steps of `setup` for a GPU with these limits, which need not be present.
    pub fn new(setup: &Setup, storage: Storage, limits: Limits, choice: PlanChoice) -> Result<Self> {
        let fused = || fused::tilings(setup, limits).find_map(|tiling| Self::fused(setup, storage, limits, tiling));
        let resident = || resident::plan(setup, limits, &constants(setup, storage));
        setup.validate()?;
        choice.allows(setup.precision)?;
        let mixed = setup.precision == Precision::Mixed;
        require!(!mixed || limits.matrices.is_some(), "mixed precision needs cooperative matrices");
        require!(
            setup.is_dense() || matches!(choice, PlanChoice::Auto | PlanChoice::Layered),
            "{} takes no embeddings, Muon or lasso. Pass {}, or {} for a network without them.",
            PLAN.with(choice),
            PLAN.with("auto"),
            PLAIN
        );
        let refusal = |remedy: String| {
            let Setup { network, batch, .. } = setup;
            Error::gpu(format!("the {choice} plan cannot hold {network} with batches of {batch} on this GPU"), remedy)
        };
        let layered = |outline| Self::layered(setup, storage, outline);
        match choice {
            PlanChoice::Resident => resident().ok_or_else(|| {
                refusal(format!(
                    "It takes small networks and batches, and no augmentation. Pass {}.",
                    PLAN.with("auto")
                ))
            }),
            PlanChoice::Fused => {
                fused().ok_or_else(|| refusal(format!("Pass {}, which serves any shape.", PLAN.with("layered"))))
            }
            PlanChoice::Auto if !mixed && setup.is_dense() => {
                let outline = Outline::for_training(setup, limits)?;
                // The fused estimate rests on more timings, so it gets the benefit of the doubt.
                let may_fuse = 4 * fused::cycles(setup) <= 5 * outline.cycles();
                Ok(resident().or_else(|| may_fuse.then(fused)?).unwrap_or_else(|| layered(outline)))
            }
            PlanChoice::Auto | PlanChoice::Layered => Outline::for_training(setup, limits).map(layered),
        }
    }

    /// The layered plan's forward pass, for up to `rows` rows a pass.
    pub(super) fn for_prediction(
        network: &Architecture,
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
        let network = setup.loss.logit_network(&setup.network).ok()?;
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
        augmentation => setup.augmentation.map_or(Value::UNDEFINED, |augmentation| Serde(augmentation).into()),
        knot_reach => KNOT_REACH,
        category_dropout => setup.category_dropout,
        adam_epsilon => ADAM_EPSILON,
    }
}
