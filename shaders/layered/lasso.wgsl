// The group lasso's step on the first layer. Reference: `reference::shrink_inputs`.
// Grid: ceil(inputs / 256) x MEMBERS workgroups of 256 threads, a thread for each input
#from "common/macros.wgsl" import describe
#include "common/bindings.wgsl"
#include "common/layers.wgsl"

const LAYER = {{ describe(layers[0]) }};

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let amount = load_step_parameters(cursor.now, id.y).rate * f32({{ lasso }});
    if id.x >= {{ layers[0].inputs }} || amount == 0 {
        return;
    }
    let first = weight_index(LAYER, id.y, id.x, 0);
    var squares = 0.0;
    for (var at = first; at < first + LAYER.out_quads; at++) {
        squares += dot(weights[at], weights[at]);
    }
    let kept = 1 - amount / max(sqrt(squares / f32(LAYER.outputs)), amount);
    for (var at = first; at < first + LAYER.out_quads; at++) {
        weights[at] *= kept;
    }
}
