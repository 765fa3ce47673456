// Gathers the rows of a pass: the first layer's sources.
// Grid: any number x MEMBERS workgroups of 256 threads
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/operands.wgsl"
#include "common/noise.wgsl"
#include "common/examples.wgsl"

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var index = id.x; index < ROWS * INPUT_QUADS; index += 256 * groups.x) {
        keep_operand(cell(id.y, 0, index, INPUT_QUADS), sampled_inputs(cursor.now, id.y, index));
    }
}
