// The group lasso's step on the first layer. Reference: `reference::shrink_inputs`.
// Grid:      1 x MEMBERS workgroups
// Workgroup: its threads take the inputs in turn, once to find their mean norm and once to shrink them
#from "common/macros.wgsl" import describe
#include "common/bindings.wgsl"
#include "common/layers.wgsl"

const LAYER = {{ describe(layers[0]) }};
const INPUTS = {{ layers[0].inputs }}u;
const THREADS = 256u;

var<workgroup> sums: array<f32, THREADS>;

fn norm(member: u32, input: u32) -> f32 {
    var squares = 0.0;
    for (var quad = 0u; quad < LAYER.out_quads; quad++) {
        let own = weights[weight_index(LAYER, member, input, quad)];
        squares += dot(own, own);
    }
    return sqrt(squares);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    var sum = 0.0;
    for (var input = t; input < INPUTS; input += THREADS) {
        sum += norm(group.y, input);
    }
    sums[t] = sum;
    workgroupBarrier();
    var total = 0.0;
    for (var other = 0u; other < min(THREADS, INPUTS); other++) {
        total += sums[other];
    }
    let amount = load_step_parameters(cursor.now, group.y).rate * f32({{ lasso }}) * total / f32(INPUTS);
    for (var input = t; input < INPUTS && amount > 0; input += THREADS) {
        let kept = 1 - amount / max(norm(group.y, input), amount);
        for (var quad = 0u; quad < LAYER.out_quads; quad++) {
            weights[weight_index(LAYER, group.y, input, quad)] *= kept;
        }
    }
}
