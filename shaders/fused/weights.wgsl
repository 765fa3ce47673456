// The fused plan's second kernel: dW = sources' deltas, the update, and the start of the next batch.
// Reference: `reference::Trace` and `network::Optimizer`.
// Reads:     every layer's sources and deltas; the next batch's staged rows
// Writes:    weights and moments; the first layer's partial sums, as [slice][member][row][quad]
// Grid:      tiles x MEMBERS workgroups of PARTS * TILE.x * TILE.y threads
// Workgroup: owns a tile of one layer's weights, TILE.x input quads by TILE.y output quads. It walks the batch in
//            slabs, and each thread sums one 4 x 4 block over its part of every slab. A tile of the first layer then
//            multiplies its new weights by its slice of the next batch's inputs, which saves that batch a dispatch,
//            unless `rows.wgsl` holds that layer too.
#from "common/macros.wgsl" import describe
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/optimizer.wgsl"

const TILE = vec2u({{ tile_inputs }}, {{ tile_outputs }});
const TILE_QUADS = 4 * TILE.x * TILE.y;
const PARTS = {{ parts }}u;
const THREADS = PARTS * TILE.x * TILE.y;
const SLAB = {{ slab }}u;
// An odd pitch spreads neighbouring rows over the banks of workgroup memory.
const PITCH = TILE.x | 1;

// A slab's sources, and from SECOND on its deltas or the new weights. In between, it holds the parts' sums.
var<workgroup> cache: array<vec4f, {{ cache_quads }}>;
const SECOND = SLAB * PITCH;

struct Tile { layer: Layer, first_layer: bool, slice: u32, first_output: u32 }

fn tile_of(layer: Layer, first_layer: bool, number: u32) -> Tile {
    let across = (layer.out_quads + TILE.y - 1) / TILE.y;
    return Tile(layer, first_layer, number / across, number % across * TILE.y);
}

fn find_tile(number: u32) -> Tile {
    var tile = tile_of({{ describe(layers[0]) }}, true, number);
    #for layer in layers[1:]
    if number >= {{ first_tiles[loop.index] }} {
        tile = tile_of({{ describe(layer) }}, false, number - {{ first_tiles[loop.index] }});
    }
    #endfor
    return tile;
}

// A slab waits in registers while the one before it is in use.
#set source_sweeps = (slab + parts * tile_outputs - 1) // (parts * tile_outputs)
#set delta_sweeps = (slab + parts * tile_inputs - 1) // (parts * tile_inputs)
var<private> fetched_sources: array<vec4f, {{ source_sweeps }}>;
var<private> fetched_deltas: array<vec4f, {{ delta_sweeps }}>;

// `start` is the place in `work` of the slab's first row.
fn fetch_sources(tile: Tile, start: u32, t: u32) {
    let quad = tile.slice * TILE.x + t % TILE.x;
    #for sweep in range(source_sweeps)
    fetched_sources[{{ sweep }}] = beyond_inputs(tile.layer, quad);
    #endfor
    if quad < tile.layer.in_quads {
        #for sweep in range(source_sweeps)
        fetched_sources[{{ sweep }}] = work[start + slab_row(t, TILE.x, {{ sweep }}) * tile.layer.in_quads + quad];
        #endfor
    }
}

fn fetch_deltas(tile: Tile, start: u32, t: u32) {
    let quad = min(tile.first_output + t % TILE.y, tile.layer.out_quads - 1);
    #for sweep in range(delta_sweeps)
    fetched_deltas[{{ sweep }}] = work[start + slab_row(t, TILE.y, {{ sweep }}) * tile.layer.out_quads + quad];
    #endfor
}

// The row that thread t moves in one sweep over rows of `quads`. In a short last sweep, several move the last row.
fn slab_row(t: u32, quads: u32, sweep: u32) -> u32 {
    let row = t / quads + sweep * (THREADS / quads);
    return select(min(row, SLAB - 1), row, (sweep + 1) * (THREADS / quads) <= SLAB);
}

fn stash_sources(t: u32) {
    #for sweep in range(source_sweeps)
    cache[slab_row(t, TILE.x, {{ sweep }}) * PITCH + t % TILE.x] = fetched_sources[{{ sweep }}];
    #endfor
}

fn stash_deltas(t: u32) {
    #for sweep in range(delta_sweeps)
    cache[SECOND + slab_row(t, TILE.y, {{ sweep }}) * TILE.y + t % TILE.y] = fetched_deltas[{{ sweep }}];
    #endfor
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let member = group.y;
    let tile = find_tile(group.x);
    let layer = tile.layer;
    let starts_next = tile.first_layer && {{ slices }} > 0;
    // The two copies of the staged rows take turns.
    let copy = MEMBERS * ROWS * layer.in_quads;
    let sources = layer.sources + select(0, cursor.now % 2 * copy, tile.first_layer) + cell(member, 0, 0, layer.in_quads);
    let next_batch = (cursor.now + 1) % 2 * copy + cell(member, 0, 0, layer.in_quads);
    let deltas = layer.deltas + cell(member, 0, 0, layer.out_quads);
    fetch_sources(tile, sources, t);
    fetch_deltas(tile, deltas, t);

    // Thread t updates quad t of the tile.
    let input = 4 * tile.slice * TILE.x + t / TILE.y;
    let output = tile.first_output + t % TILE.y;
    let owned = t < TILE_QUADS && input <= 4 * layer.in_quads && output < layer.out_quads;
    let at = weight_index(layer, member, input, output);
    var parameter = Parameter();
    if owned {
        parameter = load_parameter(at);
    }
    let step_parameters = load_step_parameters(cursor.now, member);

    let place = grid_place(t, TILE.y);
    let part = place.y / TILE.x;
    let in_quad = place.y % TILE.x;
    var block = mat4x4f();
    for (var first_row = 0u; first_row < ROWS; first_row += SLAB) {
        stash_sources(t);
        stash_deltas(t);
        if first_row + SLAB < ROWS {
            fetch_sources(tile, sources + (first_row + SLAB) * layer.in_quads, t);
            fetch_deltas(tile, deltas + (first_row + SLAB) * layer.out_quads, t);
        } else if starts_next {
            fetch_sources(tile, next_batch, t);
        }
        workgroupBarrier();
        let source = part * PITCH + in_quad;
        let delta = SECOND + part * TILE.y + place.x;
        #for row in range(0, slab, parts)
        block = add_outer(block, cache[source + {{ row }} * PITCH], cache[delta + {{ row }} * TILE.y]);
        #endfor
        workgroupBarrier();
    }

    #for lane in range(4)
    cache[(4 * place.y + {{ lane }}) * TILE.y + place.x] = block[{{ lane }}];
    #endfor
    workgroupBarrier();
    var weight = vec4f();
    if owned {
        var gradient = cache[t];
        #for part in range(1, parts)
        gradient += cache[t + {{ part }} * TILE_QUADS];
        #endfor
        weight = update(at, parameter, gradient, step_parameters);
    }
    if !starts_next {
        return;
    }

    workgroupBarrier();
    if t < TILE_QUADS {
        cache[SECOND + t] = weight;
    }
    // Each thread takes one output quad of a few rows, STRIDE apart.
    const STRIDE = SLAB / {{ rows_each }};
    let partials = KEPT + cell(tile.slice * MEMBERS + member, place.y, tile.first_output + place.x, layer.out_quads);
    for (var first_row = 0u; first_row < ROWS; first_row += SLAB) {
        stash_sources(t);
        if first_row + SLAB < ROWS {
            fetch_sources(tile, next_batch + (first_row + SLAB) * layer.in_quads, t);
        }
        workgroupBarrier();
        if place.y < STRIDE && tile.first_output + place.x < layer.out_quads {
            var sums: array<vec4f, {{ rows_each }}>;
            #for quad in range(tile_inputs)
            {
                let w = SECOND + 4 * {{ quad }} * TILE.y + place.x;
                let block = mat4x4f(cache[w], cache[w + TILE.y], cache[w + 2 * TILE.y], cache[w + 3 * TILE.y]);
                #for row in range(rows_each)
                sums[{{ row }}] = add_product(sums[{{ row }}], block, cache[(place.y + {{ row }} * STRIDE) * PITCH + {{ quad }}]);
                #endfor
            }
            #endfor
            #for row in range(rows_each)
            work[partials + (first_row + {{ row }} * STRIDE) * layer.out_quads] = sums[{{ row }}];
            #endfor
        }
        if first_row + SLAB < ROWS {
            workgroupBarrier();
        }
    }
}
