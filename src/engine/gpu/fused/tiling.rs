//! How the fused kernels share out their work, and which ways are worth trying for a job.

use serde::Serialize;

use crate::engine::Setup;
use crate::engine::gpu::layout::{QUAD_BYTES, quads};
use crate::gpu::Limits;
use crate::network::{Architecture, Placed};

/// About as many workgroups as a large GPU runs at once, one on each multiprocessor. wgpu does not tell the number.
const WAVE: usize = 128;
/// Tiles, in input and output quads, from small to large. The last is the largest whose slab of 128 rows fits 48 KiB.
const TILES: [(usize, usize); 6] = [(2, 2), (4, 2), (4, 4), (8, 4), (8, 8), (15, 8)];
/// The most rows of a slab that one thread sums. Their code is unrolled.
const PART_ROWS: usize = 32;
/// The quads of the next batch that a staging thread copies.
const STAGED_EACH: usize = 2;
/// With no more inputs than this, the `rows` kernel takes the first layer sooner than `weights` does.
const NARROW_INPUTS: usize = 64;

/// The free choices of the fused plan. Any that fits gives the same result, up to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tiling {
    /// The rows of a workgroup of the `rows` kernel.
    pub group_rows: usize,
    /// Its threads.
    pub threads: usize,
    /// The first layer that it holds. With 1, the `weights` kernel multiplies the next batch by layer 0.
    pub first_layer: usize,
    /// The input quads of a tile of the `weights` kernel.
    pub tile_inputs: usize,
    /// Its output quads: an even number.
    pub tile_outputs: usize,
    /// How many threads share the rows for each block of the tile: an even number, at least 4.
    pub parts: usize,
    /// The rows that are in workgroup memory at once: a multiple of `group_rows`, `parts` and `rows_each`.
    pub slab: usize,
    /// The rows of a slab whose first-layer sums one thread starts.
    pub rows_each: usize,
}

impl Tiling {
    pub(super) fn fits(&self, limits: Limits) -> bool {
        let Self { group_rows, threads, first_layer, tile_inputs, tile_outputs, parts, slab, rows_each } = *self;
        let sound = [group_rows, parts, rows_each].iter().all(|&rows| slab > 0 && slab.is_multiple_of(rows))
            && [tile_outputs, parts].iter().all(|&count| count > 0 && count.is_multiple_of(2))
            && parts >= 4
            && first_layer <= 1
            && slab <= rows_each * parts * tile_inputs;
        sound
            && threads.max(parts * tile_inputs * tile_outputs) <= limits.workgroup_threads
            && self.cache_quads() * QUAD_BYTES <= limits.workgroup_bytes
    }

    /// The workgroup memory of the `weights` kernel.
    pub(super) fn cache_quads(&self) -> usize {
        let tile = 4 * self.tile_inputs * self.tile_outputs;
        (self.slab * (self.tile_inputs | 1) + tile.max(self.slab * self.tile_outputs)).max(self.parts * tile)
    }

    pub(super) fn tiles(&self, layer: &Placed) -> usize {
        (quads(layer.inputs) + 1).div_ceil(self.tile_inputs) * quads(layer.outputs).div_ceil(self.tile_outputs)
    }
}

/// Tilings for a job, the likely fastest first. Later ones ask less of the `rows` kernel.
pub fn tilings(setup: &Setup, limits: Limits) -> impl Iterator<Item = Tiling> {
    let candidates = TILES.iter().filter_map(|&tile| weights_tiling(setup, limits, tile));
    let one_wave = |tiling: &Tiling| {
        setup.members * setup.network.layers().iter().map(|layer| tiling.tiles(layer)).sum::<usize>() <= WAVE
    };
    // The smallest tiles that all run at once, or else the largest.
    let weights = candidates.clone().find(one_wave).or(candidates.clone().next_back());
    // The fewest rows that leave about one wave of owners and stagers.
    let groups = |rows: usize| setup.members * (setup.batch.div_ceil(rows) + stagers(setup.batch, &setup.network, 256));
    let wanted_rows =
        [1, 2].into_iter().find(|&rows| rows >= setup.batch || groups(rows) <= WAVE + WAVE / 10).unwrap_or(4);
    let first_layers = usize::from(setup.network.inputs() > NARROW_INPUTS)..2;
    let rows = [4, 2, 1].into_iter().filter(move |&rows| rows <= wanted_rows);
    let workgroups = rows.flat_map(move |rows| {
        first_layers.clone().flat_map(move |first| [256, 512].map(|threads| (rows, first, threads)))
    });
    workgroups.filter_map(move |(group_rows, first_layer, threads)| {
        Some(Tiling { group_rows, threads, first_layer, ..weights? })
    })
}

/// The workgroups that gather one member's next batch.
pub(super) fn stagers(rows: usize, network: &Architecture, threads: usize) -> usize {
    (rows * quads(network.inputs())).div_ceil(STAGED_EACH * threads)
}

/// The `weights` kernel with this tile: as many threads as are of use, and as few slabs as fit.
fn weights_tiling(setup: &Setup, limits: Limits, (tile_inputs, tile_outputs): (usize, usize)) -> Option<Tiling> {
    let blocks = tile_inputs * tile_outputs;
    let parts = (setup.batch.next_power_of_two() / 8).min(limits.workgroup_threads.min(512) / blocks).clamp(4, 16);
    let with_slabs = |slabs: usize| {
        let slab = setup.batch.div_ceil(slabs).next_multiple_of(parts);
        let rows_each = slab.div_ceil(parts * tile_inputs).next_power_of_two().max(2);
        let slab = slab.next_multiple_of(rows_each);
        Tiling { group_rows: 1, threads: 1, first_layer: 1, tile_inputs, tile_outputs, parts, slab, rows_each }
    };
    let fewest = setup.batch.div_ceil(parts * PART_ROWS);
    (fewest..=fewest * PART_ROWS).map(with_slabs).find(|tiling| tiling.fits(limits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::gpu::PlanChoice;

    const LARGE_GPU: Limits = Limits { workgroup_threads: 1024, workgroup_bytes: 48 << 10, ..Limits::DEFAULT };

    #[test]
    fn the_standard_workloads_get_the_rows_that_were_timed_fastest_on_an_h100() {
        for (name, group_rows, first_layer) in [("classic", 1, 1), ("mnist", 2, 1), ("tabular", 2, 0)] {
            let setup = name.parse::<crate::bench::Workload>().unwrap().settings().unwrap().setup;
            let tiling = tilings(&setup, LARGE_GPU).next().unwrap();
            assert_eq!((tiling.group_rows, tiling.first_layer), (group_rows, first_layer), "{name}");
        }
    }

    #[test]
    fn the_gradient_check_meets_every_tile_and_group_of_a_large_gpu() {
        let cases = crate::check::cases().unwrap().into_iter().filter(|case| case.plans.contains(&PlanChoice::Fused));
        let met: Vec<Tiling> = cases.map(|case| tilings(&case.setup, LARGE_GPU).next().unwrap()).collect();
        for tile in TILES {
            assert!(
                met.iter().any(|tiling| (tiling.tile_inputs, tiling.tile_outputs) == tile && tiling.first_layer == 1),
                "{tile:?}: {met:?}"
            );
        }
        for rows in [1, 2, 4] {
            assert!(met.iter().any(|tiling| tiling.group_rows == rows), "{rows} rows");
        }
    }
}
