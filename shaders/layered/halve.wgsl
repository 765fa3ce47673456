// Makes the f16 copy of the weights: at the start, and after Muon or the lasso. Other updates keep it in step.
// Grid: any number of workgroups of 256 threads
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/operands.wgsl"

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var at = id.x; at < MEMBERS * MEMBER_QUADS; at += 256 * groups.x) {
        keep_operand(HALF_WEIGHTS + at, weights[at]);
    }
}
