//! The resident plan: a member lives in one workgroup, which takes hundreds of steps in one dispatch.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::chain::{Chain, Workgroup};
use super::layout::{Layout, QUAD_BYTES};
use super::plan::{Pace, Plan, common_values};
use crate::engine::Setup;
use crate::gpu::{Kernel, Limits};

/// The code for the rows of a batch is unrolled.
const MOST_ROWS: usize = 16;
/// The most quads of the next batch that a thread holds.
const MOST_SWEEPS: usize = 4;

/// `None` if the network, its moments and a batch do not fit one workgroup, or if images are augmented.
pub(super) fn plan(setup: &Setup, limits: Limits, constants: &Value) -> Option<Plan> {
    let layout = Layout::new(&setup.loss.logit_network(&setup.network).ok()?, setup.members, setup.batch, 0, false);
    let too_large = setup.batch > MOST_ROWS || layout.weight_quads() * QUAD_BYTES > limits.binding_bytes;
    if too_large || !setup.is_dense() || setup.augmentation.is_some() {
        return None;
    }
    let with_threads = |threads: usize| {
        let sweeps = (setup.batch * layout.layers[0].in_quads).div_ceil(threads);
        let workgroup =
            Workgroup { rows: setup.batch, threads, first_layer: 0, moments: Some(setup.optimizer.moments()) };
        Some((Chain::new(&layout, workgroup, limits).filter(|_| sweeps <= MOST_SWEEPS)?, sweeps))
    };
    // Barriers are cheaper among few threads, so more are taken only where they shorten each thread's work.
    let choices = [32, 64, 128, 256].into_iter().filter_map(with_threads);
    let (chain, sweeps) = choices.min_by_key(|(chain, _)| chain.cost())?;
    let values = context! { sweeps, ..context! { ..Value::from(Serde(chain)), ..common_values(&layout, constants) } };
    Some(Plan {
        name: "resident",
        prelude: Vec::new(),
        kernels: vec![Kernel::render("resident/steps.wgsl", values, [layout.members, 1, 1])],
        window_bytes: limits.binding_bytes,
        pass_rows: setup.batch,
        preamble: Vec::new(),
        pace: Pace::ManyPasses,
        work_quads: 0,
        half_quads: 0,
        tallies: layout.rows * layout.output_layer().out_quads,
        layout,
    })
}
