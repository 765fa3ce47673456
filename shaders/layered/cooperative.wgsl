// A product of f16 factors with f32 sums, on the GPU's matrix units. See `factors.wgsl`.
// Four subgroups each own a quarter of the tile, as a few cooperative matrices. A driver with smaller subgroups makes
// more of them, and those repeat the work, since naga allows no branch around a matrix.
// Template: side, 8 or 16
#set matrices = tile.each
#set strip = [matrices[1], 2] | min
#set sweeps = (tile.depth * (tile.quads[0] + tile.quads[1]) + tile.threads - 1) // tile.threads

const SIDE = {{ side }}u;
alias Left = coop_mat{{ side }}x{{ side }}<f16, A>;
alias Right = coop_mat{{ side }}x{{ side }}<f16, B>;
alias Sums = coop_mat{{ side }}x{{ side }}<f32, C>;

// Each factor lies as it does in device memory. Padding spreads its rows over the banks, and keeps them aligned.
const TURNED = vec2({{ turned[0] | int }}, {{ turned[1] | int }}) == vec2(1);
const PITCH = 4 * select(TILE, vec2u(DEPTH), TURNED) + 8;
const LENGTH = 4 * select(vec2u(DEPTH), TILE, TURNED) * PITCH;
var<workgroup> factors: array<f16, LENGTH.x + LENGTH.y>;
// The sums leave through here, a strip of matrices from each subgroup at a time.
const STRIP = {{ strip }} * SIDE;
var<workgroup> strips: array<f32, 4 * SIDE * STRIP>;

fn factor_index(factor: u32, s: u32, side: u32) -> u32 {
    return factor * LENGTH.x + select(s * PITCH[factor] + side, side * PITCH[factor] + s, TURNED[factor]);
}

fn stash(number: u32, block: Block) {
    let spot = spot_of(number);
    let at = select(factor_index(1, 4 * spot.s, 4 * spot.side), factor_index(0, 4 * spot.s, 4 * spot.side), spot.is_left);
    let pitch = select(PITCH.y, PITCH.x, spot.is_left);
    if number < BLOCKS {
        #for row in range(4)
        #for lane in range(4)
        factors[at + {{ row }} * pitch + {{ lane }}] = block[{{ row }}][{{ lane }}];
        #endfor
        #endfor
    }
}

// Where a quarter begins in the tile.
fn corner_of(quarter: u32) -> vec2u {
    return 2 * TILE * vec2u(quarter / 2, quarter % 2);
}

#macro fetch_all(round)
#for sweep in range(sweeps)
fetched[{{ sweep }}] = fetch({{ sweep }} * THREADS + id.x, group, {{ round }});
#endfor
#endmacro

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u, @builtin(subgroup_id) subgroup: u32) {
    let quarter = subgroup % 4;
    let corner = corner_of(quarter);
    #for i in range(matrices[0])
    #for j in range(matrices[1])
    var sums_{{ i }}_{{ j }} = Sums();
    #endfor
    #endfor
    var fetched: array<Block, {{ sweeps }}>;
    // The largest tile leaves no registers for a round to wait in.
    #set ahead = matrices[0] * matrices[1] * side * side < 4096
    #if ahead
    {{ fetch_all(0) }}
    #endif
    for (var round = 0u; round < ROUNDS; round++) {
        #if not ahead
        {{ fetch_all("round") }}
        #endif
        #for sweep in range(sweeps)
        stash({{ sweep }} * THREADS + id.x, fetched[{{ sweep }}]);
        #endfor
        workgroupBarrier();
        #if ahead
        {{ fetch_all("round + 1") }}
        #endif
        #for s in range(0, 4 * tile.depth, side)
        {
            // `coopLoad` takes columns, and `coopLoadT` rows.
            #for j in range(matrices[1])
            let right_{{ j }} = coopLoad{{ "" if turned[1] else "T" }}<Right>(&factors[factor_index(1, {{ s }}, corner.y + {{ j }} * SIDE)], PITCH.y);
            #endfor
            #for i in range(matrices[0])
            let left_{{ i }} = coopLoad{{ "T" if turned[0] else "" }}<Left>(&factors[factor_index(0, {{ s }}, corner.x + {{ i }} * SIDE)], PITCH.x);
            #for j in range(matrices[1])
            sums_{{ i }}_{{ j }} = coopMultiplyAdd(left_{{ i }}, right_{{ j }}, sums_{{ i }}_{{ j }});
            #endfor
            #endfor
        }
        #endfor
        workgroupBarrier();
    }

    let step_parameters = load_step_parameters(cursor.now, group.z / SLICES);
    #for i in range(matrices[0])
    #for first in range(0, matrices[1], strip)
    #for j in range(strip)
    coopStoreT(sums_{{ i }}_{{ first + j }}, &strips[quarter * SIDE * STRIP + {{ j }} * SIDE], STRIP);
    #endfor
    workgroupBarrier();
    for (var at = 4 * id.x; at < 4 * SIDE * STRIP; at += 4 * THREADS) {
        let place = corner_of(at / (SIDE * STRIP)) + SIDE * vec2u({{ i }}, {{ first }}) + vec2u(at / STRIP % SIDE, at % STRIP);
        deliver(group, step_parameters, place.x, place.y / 4, vec4f(strips[at], strips[at + 1], strips[at + 2], strips[at + 3]));
    }
    workgroupBarrier();
    #endfor
    #endfor
}
