//! The fused plan: two dispatches a step, `rows` and `weights`.
//!
//! A dispatch costs microseconds however little it does, so their count sets the time of a small network.

mod tiling;

use minijinja::value::Serde;
use minijinja::{Value, context};

pub use self::tiling::Tiling;
use self::tiling::stagers;
pub(super) use self::tiling::tilings;
use super::chain::{Chain, Workgroup};
use super::cost::{DISPATCH, LATENCY, PROCESSORS, PRODUCTS};
use super::layout::{Layout, QUAD_BYTES};
use super::plan::{Pace, Plan, common_values};
use crate::engine::Setup;
use crate::gpu::{Kernel, Limits, MOST_GROUPS};
use crate::network::Architecture;

/// A workgroup of `weights` walks the whole batch, so this bounds the time of a dispatch.
const MOST_ROWS: usize = 4096;
/// The most slices of the first layer's inputs. One thread holds a partial sum from each.
const MOST_SLICES: usize = 64;

/// About how long a step takes. On an H100 large jobs reach a fifth of the peak rate, and small ones wait for memory.
pub(super) fn cycles(setup: &Setup) -> usize {
    let rows = setup.members * setup.batch;
    let layers = setup.network.layers().len();
    let arithmetic = 5 * setup.network.training_products() * rows / PRODUCTS / PROCESSORS;
    let waiting = rows.div_ceil(4 * 2 * PROCESSORS) * layers * 2 * LATENCY;
    3 * DISPATCH + arithmetic.max(waiting)
}

/// `None` if the job does not fit with this tiling. `network` gives the logits of the setup's loss.
pub(super) fn plan(
    network: &Architecture,
    setup: &Setup,
    limits: Limits,
    tiling: Tiling,
    constants: &Value,
) -> Option<Plan> {
    if !setup.is_dense() || setup.batch > MOST_ROWS || !tiling.fits(limits) {
        return None;
    }
    let layout = Layout::new(network, setup.members, setup.batch.next_multiple_of(tiling.slab), 2, true);
    if layout.products() > limits.dispatch_products {
        return None;
    }
    let chain = Chain::new(
        &layout,
        Workgroup { rows: tiling.group_rows, threads: tiling.threads, first_layer: tiling.first_layer, moments: None },
        limits,
    )?;
    let first = &layout.layers[0];
    if tiling.first_layer == 0 && tiling.group_rows * first.in_quads > tiling.threads {
        return None;
    }
    let slices = tiling.first_layer * (first.in_quads + 1).div_ceil(tiling.tile_inputs);
    let work_quads = layout.kept + slices * layout.members * layout.rows * first.out_quads;
    if slices > MOST_SLICES || work_quads.max(layout.weight_quads()) * QUAD_BYTES > limits.binding_bytes {
        return None;
    }

    let owners = setup.batch.div_ceil(tiling.group_rows);
    let stagers = stagers(layout.rows, network, tiling.threads);
    let mut first_tiles = vec![0];
    for layer in network.layers() {
        first_tiles.push(first_tiles[first_tiles.len() - 1] + tiling.tiles(layer));
    }
    let tiles = first_tiles[network.layers().len()];
    if tiles.max(owners + stagers) > MOST_GROUPS {
        return None;
    }
    let values = context! {
        owners,
        stagers,
        slices,
        first_tiles,
        cache_quads => tiling.cache_quads(),
        ..context! { ..Value::from(Serde(tiling)), ..Value::from(Serde(chain)), ..common_values(&layout, constants) }
    };
    Some(Plan {
        name: "fused",
        prelude: Vec::new(),
        kernels: vec![
            Kernel::render("fused/rows.wgsl", values.clone(), [owners + stagers, layout.members, 1]),
            Kernel::render("fused/weights.wgsl", values, [tiles, layout.members, 1]),
        ],
        window_bytes: limits.binding_bytes,
        pass_rows: setup.batch,
        preamble: Vec::new(),
        pace: Pace::Pipelined,
        work_quads,
        half_quads: 0,
        tallies: layout.rows * layout.output_layer().out_quads,
        layout,
    })
}
