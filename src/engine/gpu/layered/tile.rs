//! The ways to cut a product into workgroups, and the estimate that picks one.

use serde::Serialize;

use crate::engine::gpu::cost::{BYTES, DISPATCH, LATENCY, MATRIX_PRODUCTS, PROCESSORS, PRODUCTS};
use crate::engine::gpu::layout::QUAD_BYTES;
use crate::gpu::{Limits, MOST_GROUPS, Matrices};

/// A side of an f32 tile: its quads, and how many 4 x 4 blocks a thread holds along it.
const SIDES: [(usize, usize); 6] = [(2, 1), (4, 1), (8, 1), (8, 2), (16, 2), (32, 2)];
const THREADS: usize = 256;
/// The cooperative matrices that a subgroup holds along a side, and the quads that a round of them takes at most.
const MATRICES: [usize; 3] = [1, 2, 4];
const MATRIX_DEPTH: usize = 16;
const SLICES: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

/// `members` products of one size.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// In quads: the result's rows and columns, then the sum's length.
    pub size: [usize; 3],
    pub members: usize,
}

/// One way to compute a product. Any gives the same result, up to rounding. `shaders/layered/factors.wgsl` explains
/// the words.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Tile {
    /// A workgroup's rows and columns of the result.
    pub quads: [usize; 2],
    /// A thread's blocks, or a subgroup's matrices, along each.
    pub each: [usize; 2],
    /// The quads of the sum in one round.
    pub depth: usize,
    /// How many groups of threads share a round.
    pub parts: usize,
    /// How many workgroups share the sum. With several, another dispatch adds them up.
    pub slices: usize,
    /// With two copies of a round in workgroup memory, it takes one barrier and not two.
    pub copies: usize,
    pub threads: usize,
    /// Its workgroup memory.
    pub bytes: usize,
}

impl Product {
    /// Every tile that fits, with at most `spare_quads` of partial sums. Matrices in `limits` mean mixed precision.
    pub fn tiles(self, limits: Limits, spare_quads: usize) -> Vec<Tile> {
        let shapes: Vec<Option<Tile>> = match limits.matrices {
            Some(matrices) => pairs(MATRICES).map(|each| self.cooperative(each, matrices, limits)).collect(),
            None => pairs(SIDES).map(|sides| self.in_registers(sides, limits)).collect(),
        };
        let sliced = shapes.into_iter().flatten().flat_map(|tile| SLICES.map(|slices| Tile { slices, ..tile }));
        let fits = |tile: &Tile| {
            (tile.slices - 1) * tile.depth < self.size[2]
                && self.partial_quads(tile) <= spare_quads.min(THREADS * MOST_GROUPS)
                && self.grid(tile).iter().all(|&groups| groups <= MOST_GROUPS)
        };
        sliced.filter(fits).collect()
    }

    /// The depths from `most` down, but none that is mostly padding.
    fn depths(self, most: usize, least: usize) -> impl Iterator<Item = usize> {
        (least.ilog2()..=most.min(self.size[2].next_power_of_two()).max(least).ilog2()).rev().map(|power| 1 << power)
    }

    fn in_registers(self, sides: [(usize, usize); 2], limits: Limits) -> Option<Tile> {
        let quads = sides.map(|side| side.0);
        let each = sides.map(|side| side.1);
        let grid = quads[0] / each[0] * (quads[1] / each[1]);
        let tile = |(depth, copies): (usize, usize)| {
            let parts = (THREADS / grid).min(4 * depth);
            let rounds = copies * 4 * depth * ((quads[0] + quads[1]) | 1);
            let sums = 4 * grid * parts;
            let bytes = QUAD_BYTES * if parts > 1 { rounds.max(sums) } else { rounds };
            Tile { quads, each, depth, parts, slices: 1, copies, threads: grid * parts, bytes }
        };
        // A thread fetches one block a round.
        let choices = self.depths(THREADS / (quads[0] + quads[1]), 1).flat_map(|depth| [(depth, 2), (depth, 1)]);
        choices.map(tile).find(|tile| tile.bytes <= limits.workgroup_bytes)
    }

    fn cooperative(self, each: [usize; 2], Matrices { side, subgroup }: Matrices, limits: Limits) -> Option<Tile> {
        let quads = each.map(|matrices| matrices * side / 2);
        let tile = |depth: usize| {
            // A factor's rows are padded by 8 halves, and it may lie either way round.
            let factors: usize = quads.iter().map(|quads| 2 * (16 * quads * depth + 8 * 4 * depth.max(*quads))).sum();
            let strips = 4 * 4 * each[1].min(2) * side * side;
            Tile { quads, each, depth, parts: 1, slices: 1, copies: 1, threads: 4 * subgroup, bytes: factors + strips }
        };
        self.depths(MATRIX_DEPTH, side / 4).map(tile).find(|tile| tile.bytes <= limits.workgroup_bytes)
    }

    pub fn grid(self, tile: &Tile) -> [usize; 3] {
        [self.size[1].div_ceil(tile.quads[1]), self.size[0].div_ceil(tile.quads[0]), self.members * tile.slices]
    }

    /// The quads of one member's result.
    pub fn result_quads(self) -> usize {
        4 * self.size[0] * self.size[1]
    }

    /// The room that the slices' sums need.
    pub fn partial_quads(self, tile: &Tile) -> usize {
        if tile.slices > 1 { tile.slices * self.members * self.result_quads() } else { 0 }
    }

    /// About how long it takes. A round's arithmetic and traffic add up, since its barriers keep them apart. That
    /// matches rounds of 64 x 64 x 32 and 128 x 128 x 16 in f32 and 128 x 128 x 64 in f16, as timed on an H100.
    pub fn cycles(self, tile: &Tile, mixed: bool) -> usize {
        let Tile { quads: [rows, columns], each, depth, parts, slices, threads, .. } = *tile;
        let products = 64 * rows * columns * depth;
        let fetched = 4 * depth * (rows + columns) * QUAD_BYTES;
        let round = if mixed {
            products / MATRIX_PRODUCTS + fetched / 2 / BYTES
        } else {
            let reads = threads.div_ceil(32) * 4 * depth / parts * (each[0] + each[1]);
            products / PRODUCTS + 2 * reads + fetched / BYTES
        };
        let rounds = self.size[2].div_ceil(slices * depth);
        // Finishing a quad moves about three, and sums leave a workgroup a block at a time.
        let ending = 3 * 4 * rows * columns * QUAD_BYTES / BYTES;
        let handing_in = if parts > 1 || mixed { each[0] * each[1] * (200 + 10 * parts) } else { 0 };

        // A multiprocessor is either busy with all its workgroups, or waits with as many as its registers hold.
        let groups = self.grid(tile).iter().product::<usize>().div_ceil(PROCESSORS);
        let at_once = (if each[0] * each[1] > 1 { 2 } else { 4 } * THREADS / threads).min(16);
        let alone = rounds * round.max(LATENCY) + 2 * LATENCY + ending + handing_in;
        let sums = (groups * (rounds * round + ending)).max(groups.div_ceil(at_once) * alone);
        let adding = DISPATCH + 2 * LATENCY + self.partial_quads(tile) * QUAD_BYTES / BYTES / PROCESSORS;
        DISPATCH + sums + if slices > 1 { adding } else { 0 }
    }
}

fn pairs<T: Copy, const N: usize>(items: [T; N]) -> impl Iterator<Item = [T; 2]> {
    items.into_iter().flat_map(move |first| items.map(|second| [first, second]))
}
