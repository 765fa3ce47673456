// The fused plan's first kernel: a few rows go from the first layer's sums to the loss and back.
// Reference: `reference::Trace`.
// Reads:     the later layers' weights; the first layer's partial sums, which `weights.wgsl` left, or where there
//            are no slices of those, its weights and the staged rows
// Writes:    every layer's values and deltas; the tally; the next batch's staged rows
// Grid:      (OWNERS + STAGERS) x MEMBERS workgroups of THREADS
// Workgroup: an owner takes GROUP_ROWS rows. The stagers gather the next batch meanwhile, off the critical path.
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/activation.wgsl"
#include "common/examples.wgsl"
#include "common/loss.wgsl"
#include "common/chain.wgsl"

const OWNERS = {{ owners }}u;
const STAGERS = {{ stagers }}u;
// The size of each of the two copies of the staged rows.
const STAGED = MEMBERS * ROWS * INPUT_QUADS;

fn keep(place: u32, member: u32, first_row: u32, t: u32, quads: u32, value: vec4f) {
    work[place + cell(member, first_row, t, quads)] = value;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let member = group.y;
    if group.x >= OWNERS {
        let other_copy = (cursor.now + 1) % 2 * STAGED;
        for (var index = (group.x - OWNERS) * THREADS + t; index < ROWS * INPUT_QUADS; index += STAGERS * THREADS) {
            work[other_copy + cell(member, 0, index, INPUT_QUADS)] = sampled_inputs(cursor.next, member, index);
        }
        return;
    }
    let first_row = group.x * GROUP_ROWS;

    // Every load from device memory starts here, so that the waits overlap.
    let tally_index = cell(member, first_row, min(t, GROUP_ROWS * OUTPUT_QUADS - 1), OUTPUT_QUADS);
    let loss_so_far = tally[tally_index];
    #if slices
    var partials: array<vec4f, {{ slices }}>;
    if t < GROUP_ROWS * LAYER_0.out_quads {
        let at = KEPT + cell(member, first_row, t, LAYER_0.out_quads);
        #for slice in range(slices)
        partials[{{ slice }}] = work[at + {{ slice }} * MEMBERS * ROWS * LAYER_0.out_quads];
        #endfor
    }
    #else
    let staged = work[cursor.now % 2 * STAGED + cell(member, first_row, min(t, GROUP_ROWS * INPUT_QUADS - 1), INPUT_QUADS)];
    #endif
    #for grid in chain
    load_{{ grid.layer }}(member, t);
    #endfor
    let task = load_task(cursor.now, member, first_row, t);

    #if slices
    var sum = partials[0];
    #for slice in range(1, slices)
    sum += partials[{{ slice }}];
    #endfor
    #else
    if t < GROUP_ROWS * INPUT_QUADS {
        signal[t] = staged;
    }
    let sum = forward_0(t);
    #endif
    let loss = forward_backward(task, member, first_row, t, sum);
    if t < GROUP_ROWS * OUTPUT_QUADS {
        tally[tally_index] = loss_so_far + loss;
    }
}
