// What the layered plan's products share. Each is C[i][j] = sum over s of L[s][i] R[s][j], in 4 x 4 blocks.
// The kernel defines its factors, with zeros outside them, and what becomes of C:
//   fn left(member, s_quad, i_quad) -> Block      fn right(member, s_quad, j_quad) -> Block
//   fn finish(member, step_parameters, i, j_quad, sum)
// A block has a column for each row in memory: for each s, or in a factor that is `turned`, for each i or j.
// Template:  index, the layer; size, the quads along i, j and s; tile; method, the file with `main`
// Grid:      tiles along j x tiles along i x MEMBERS * SLICES workgroups
// Workgroup: sums one tile of C over one slice of s, in rounds of DEPTH quads.
#from "common/macros.wgsl" import describe
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/operands.wgsl"

const LAYER = {{ describe(layers[index]) }};
const SIZE = vec3u({{ size | join(", ") }});
const TILE = vec2u({{ tile.quads | join(", ") }});
const DEPTH = {{ tile.depth }}u;
const THREADS = {{ tile.threads }}u;
const SLICES = {{ tile.slices }}u;
const ROUNDS = (SIZE.z + SLICES * DEPTH - 1) / (SLICES * DEPTH);

// Four rows of operands that are `quads` long.
fn load_operands(at: u32, quads: u32) -> Block {
    return Block(operand(at), operand(at + quads), operand(at + 2 * quads), operand(at + 3 * quads));
}

// Four rows of a [member][row][quad] array.
fn load_rows(start: u32, quads: u32, member: u32, row_quad: u32, quad: u32) -> Block {
    if row_quad < ROWS / 4 && quad < quads {
        return load_operands(start + cell(member, 4 * row_quad, quad, quads), quads);
    }
    return Block();
}

fn load_sources(member: u32, row_quad: u32, quad: u32) -> Block {
    if quad < LAYER.in_quads {
        return load_rows(LAYER.sources, LAYER.in_quads, member, row_quad, quad);
    }
    let beyond = Operand(beyond_inputs(LAYER, quad));
    return Block(beyond, beyond, beyond, beyond);
}

fn load_deltas(member: u32, row_quad: u32, quad: u32) -> Block {
    return load_rows(LAYER.deltas, LAYER.out_quads, member, row_quad, quad);
}

fn load_weights(member: u32, in_quad: u32, out_quad: u32) -> Block {
#if mixed
    if in_quad <= LAYER.in_quads && out_quad < LAYER.out_quads {
        return load_operands(HALF_WEIGHTS + weight_index(LAYER, member, 4 * in_quad, out_quad), LAYER.out_quads);
    }
    return Block();
#else
    return load_block(LAYER, member, in_quad, out_quad);
#endif
}

// One of a round's blocks: its factor, its quad along s, and its quad along i or j within the tile.
struct Spot { is_left: bool, turned: bool, s: u32, side: u32 }
const BLOCKS = DEPTH * (TILE.x + TILE.y);

// Neighbouring numbers are neighbours in device memory.
fn spot_in(is_left: bool, turned: bool, quads: u32, number: u32) -> Spot {
    return Spot(is_left, turned, select(number / quads, number % DEPTH, turned), select(number % quads, number / DEPTH, turned));
}

fn spot_of(number: u32) -> Spot {
    if number < DEPTH * TILE.x {
        return spot_in(true, {{ turned[0] | int }} == 1, TILE.x, number);
    }
    return spot_in(false, {{ turned[1] | int }} == 1, TILE.y, number - DEPTH * TILE.x);
}

fn fetch(number: u32, group: vec3u, round: u32) -> Block {
    let spot = spot_of(number);
    let s_quad = (group.z % SLICES * ROUNDS + round) * DEPTH + spot.s;
    if number >= BLOCKS || round >= ROUNDS {
        return Block();
    } else if spot.is_left {
        return left(group.z / SLICES, s_quad, group.y * TILE.x + spot.side);
    }
    return right(group.z / SLICES, s_quad, group.x * TILE.y + spot.side);
}

// Where `slices.wgsl` finds the sums of a slice, which is counted over all members.
fn partial_index(slice: u32, i: u32, j_quad: u32) -> u32 {
    return {{ partials }} + (slice * 4 * SIZE.x + i) * SIZE.y + j_quad;
}

// Takes a quad of sums, placed within the tile.
fn deliver(group: vec3u, step_parameters: StepParameters, tile_i: u32, tile_j_quad: u32, sum: vec4f) {
    let i = 4 * group.y * TILE.x + tile_i;
    let j_quad = group.x * TILE.y + tile_j_quad;
    if i < 4 * SIZE.x && j_quad < SIZE.y {
#if tile.slices > 1
        work[partial_index(group.z, i, j_quad)] = sum;
#else
        finish(group.z, step_parameters, i, j_quad, sum);
#endif
    }
}

#include method
