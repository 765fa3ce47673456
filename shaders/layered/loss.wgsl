// The loss of each row: the output layer's derivatives, times the loss's gradient, become its deltas.
// Reference: `reference::Trace::loss`.
// Grid:      ceil(ROWS / GROUP_ROWS) x MEMBERS workgroups
// Workgroup: has SHARERS threads for each of its rows, which take its quads in turn
#from "common/macros.wgsl" import describe, repeat
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/operands.wgsl"
#include "common/activation.wgsl"
#include "common/loss.wgsl"

const LAYER = {{ describe(layers[-1]) }};
const GROUP_ROWS = {{ group_rows }}u;

// The workgroup's first row, counted over all members.
var<private> first_row: u32;

fn logit(row: u32, quad: u32) -> vec4f {
    return work[LAYER.values + min(first_row + row, MEMBERS * ROWS - 1) * OUTPUT_QUADS + quad];
}

@compute @workgroup_size(GROUP_ROWS * SHARERS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let member = group.y;
    let row = t / SHARERS;
    first_row = member * ROWS + group.x * GROUP_ROWS;
    let log_mass = row_log_mass(row, t % SHARERS);
    if group.x * GROUP_ROWS + row >= ROWS {
        return;
    }
    let sample = load_sample(cursor.now, member, group.x * GROUP_ROWS + row);
    let scale = {{ "load_step_parameters(cursor.now, member).loss_scale" if mixed else "1.0" }};
    var loss = 0.0;
    #call repeat("turn", (layers[-1].out_quads + sharers - 1) // sharers)
    let quad = turn * SHARERS + t % SHARERS;
    if quad < OUTPUT_QUADS {
        let result = loss_gradient(row, quad, load_targets(sample.row, quad), log_mass, sample.weight);
        let at = LAYER.deltas + (first_row + row) * OUTPUT_QUADS + quad;
        keep_delta(at, work[at] * result.gradient * scale);
        loss += result.loss;
    }
    #endcall
    tally[first_row * SHARERS + t] += loss;
}
