// A product in f32: each thread keeps a few blocks of the tile in registers. See `factors.wgsl`.
// In each round a thread fetches one block of a factor, while all of them multiply the blocks of the round before.
// A small tile has threads to spare, so PARTS copies of its thread grid each take a part of every round.
#set blocks = tile.each

// The thread grid, along i and j.
const ALONG = TILE / vec2u({{ blocks | join(", ") }});
const GRID = ALONG.x * ALONG.y;
// An odd pitch spreads neighbouring rows over the banks of workgroup memory.
const PITCH = (TILE.x + TILE.y) | 1;

// For each of the tile's copies and each s, the left factor's quads and then the right's. At the end, the parts' sums.
var<workgroup> factors: array<vec4f, {{ tile.bytes // 16 }}>;

fn stash(t: u32, copy: u32, fetched: Block) {
    let spot = spot_of(t);
    var block = fetched;
    if spot.turned {
        block = transpose(fetched);
    }
    if t < BLOCKS {
        #for lane in range(4)
        factors[copy + ({{ lane }} * DEPTH + spot.s) * PITCH + select(TILE.x, 0, spot.is_left) + spot.side] = block[{{ lane }}];
        #endfor
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let place = grid_place(t % GRID, ALONG.y).yx;
    let part = t / GRID;
    var sums: array<array<mat4x4f, {{ blocks[1] }}>, {{ blocks[0] }}>;
    var fetched = fetch(t, group, 0);
    for (var round = 0u; round < ROUNDS; round++) {
        let copy = round % {{ tile.copies }} * 4 * DEPTH * PITCH;
        stash(t, copy, fetched);
        workgroupBarrier();
        fetched = fetch(t, group, round + 1);
        let at = copy + part * PITCH + place + vec2u(0, TILE.x);
        #for s in range(0, 4 * tile.depth, tile.parts)
        #for i in range(blocks[0])
        #for j in range(blocks[1])
        sums[{{ i }}][{{ j }}] = add_outer(
            sums[{{ i }}][{{ j }}],
            factors[at.x + {{ s }} * PITCH + {{ i }} * ALONG.x],
            factors[at.y + {{ s }} * PITCH + {{ j }} * ALONG.y],
        );
        #endfor
        #endfor
        #endfor
        #if tile.copies == 1
        workgroupBarrier();
        #endif
    }

    let step_parameters = load_step_parameters(cursor.now, group.z / SLICES);
    #for i in range(blocks[0])
    #for j in range(blocks[1])
    #if tile.parts == 1
    #for lane in range(4)
    deliver(group, step_parameters, 4 * ({{ i }} * ALONG.x + place.x) + {{ lane }}, {{ j }} * ALONG.y + place.y, sums[{{ i }}][{{ j }}][{{ lane }}]);
    #endfor
    #else
    workgroupBarrier();
    #for lane in range(4)
    factors[4 * GRID * part + (4 * place.x + {{ lane }}) * ALONG.y + place.y] = sums[{{ i }}][{{ j }}][{{ lane }}];
    #endfor
    workgroupBarrier();
    for (var quad = t; quad < 4 * GRID; quad += THREADS) {
        var sum = factors[quad];
        #for part in range(1, tile.parts)
        sum += factors[quad + {{ part }} * 4 * GRID];
        #endfor
        deliver(group, step_parameters, 4 * {{ i }} * ALONG.x + quad / ALONG.y, {{ j }} * ALONG.y + quad % ALONG.y, sum);
    }
    #endif
    #endfor
    #endfor
}
