// The resident plan: a whole network stays in one workgroup's registers, with its moments, for many steps.
// Reference: `reference::ReferenceEngine::train`.
// Takes:     the script's entries from `cursor.now` up to, but not including, `cursor.next`
// Grid:      MEMBERS workgroups of THREADS
// Workgroup: in each step it takes the batch to the loss and back as `rows.wgsl` does, and then each thread updates
//            the blocks that it holds. Device memory is slow, so rows are fetched a step early, and their numbers two.
#include "common/bindings.wgsl"
#include "common/layers.wgsl"
#include "common/activation.wgsl"
#include "common/examples.wgsl"
#include "common/loss.wgsl"
#include "common/optimizer.wgsl"
#include "common/chain.wgsl"

// The gradient of one of a thread's blocks, or of its quad of the bias, from the rows' values and deltas.
fn block_gradient(sources: u32, in_quads: u32, deltas: u32, out_quads: u32) -> mat4x4f {
    var sum = mat4x4f();
    #for row in range(group_rows)
    sum = add_outer(sum, signal[sources + {{ row }} * in_quads], signal[deltas + {{ row }} * out_quads]);
    #endfor
    return sum;
}

fn bias_gradient(deltas: u32, out_quads: u32) -> vec4f {
    var sum = signal[deltas];
    #for row in range(1, group_rows)
    sum += signal[deltas + {{ row }} * out_quads];
    #endfor
    return sum;
}

## Runs its body for each of thread t's blocks in a layer, with `quads` at the block's input and output quad.
#macro each_block(grid)
#for i in range(grid.input_blocks)
#for j in range(grid.output_blocks)
{
    const ALONG = vec2u({{ grid.along_inputs }}, {{ grid.along_outputs }});
    let quads = vec2u(t / ALONG.y, t % ALONG.y) + vec2u({{ i }}, {{ j }}) * ALONG;
    if t < ALONG.x * ALONG.y && quads.x < LAYER.in_quads && quads.y < LAYER.out_quads { {{ caller("[" ~ i ~ "][" ~ j ~ "]") }} }
}
#endfor
#endfor
#endmacro

#for grid in chain
#set n = grid.layer
var<private> moments_{{ n }}: array<array<array<Moments, 4>, {{ grid.output_blocks }}>, {{ grid.input_blocks }}>;
var<private> bias_moments_{{ n }}: Moments;

fn load_moments_{{ n }}(member: u32, t: u32) {
    const LAYER = LAYER_{{ n }};
    #call(block) each_block(grid)
    #for lane in range(4)
    moments_{{ n }}{{ block }}[{{ lane }}] = load_moments(weight_index(LAYER, member, 4 * quads.x + {{ lane }}, quads.y));
    #endfor
    #endcall
    bias_moments_{{ n }} = load_moments(bias_index(LAYER, member, t));
}

fn update_{{ n }}(t: u32, step_parameters: StepParameters) {
    const LAYER = LAYER_{{ n }};
    #call(block) each_block(grid)
    let gradient = block_gradient({{ grid.sources }} + quads.x, LAYER.in_quads, {{ grid.deltas }} + quads.y, LAYER.out_quads);
    #for lane in range(4)
    {
        let new_one = stepped(Parameter(blocks_{{ n }}{{ block }}[{{ lane }}], moments_{{ n }}{{ block }}[{{ lane }}]), gradient[{{ lane }}], step_parameters);
        blocks_{{ n }}{{ block }}[{{ lane }}] = new_one.weight;
        moments_{{ n }}{{ block }}[{{ lane }}] = new_one.moments;
    }
    #endfor
    #endcall
    // Each row's threads keep a copy of the bias.
    if t < GROUP_ROWS * LAYER.out_quads {
        let gradient = LAYER.bias * bias_gradient({{ grid.deltas }} + t % LAYER.out_quads, LAYER.out_quads);
        let new_one = stepped(Parameter(bias_{{ n }}, bias_moments_{{ n }}), gradient, step_parameters);
        bias_{{ n }} = new_one.weight;
        bias_moments_{{ n }} = new_one.moments;
    }
}

fn store_{{ n }}(member: u32, t: u32) {
    const LAYER = LAYER_{{ n }};
    #call(block) each_block(grid)
    #for lane in range(4)
    store_parameter(
        weight_index(LAYER, member, 4 * quads.x + {{ lane }}, quads.y),
        Parameter(blocks_{{ n }}{{ block }}[{{ lane }}], moments_{{ n }}{{ block }}[{{ lane }}]),
    );
    #endfor
    #endcall
    if t < LAYER.out_quads {
        store_parameter(bias_index(LAYER, member, t), Parameter(bias_{{ n }}, bias_moments_{{ n }}));
    }
}
#endfor

var<private> sampled: array<u32, {{ sweeps }}>;
var<private> fetched: array<StoredQuad, {{ sweeps }}>;

// The quad of the batch's inputs that thread t moves in one sweep. In a short last sweep, several move the last.
fn swept(t: u32, sweep: u32) -> u32 {
    return min(sweep * THREADS + t, GROUP_ROWS * INPUT_QUADS - 1);
}

fn sample_rows(entry: u32, member: u32, t: u32) {
    #for sweep in range(sweeps)
    sampled[{{ sweep }}] = load_sample(min(entry, cursor.next - 1), member, swept(t, {{ sweep }}) / INPUT_QUADS).row;
    #endfor
}

fn fetch_rows(t: u32) {
    #for sweep in range(sweeps)
    fetched[{{ sweep }}] = load_inputs(sampled[{{ sweep }}], swept(t, {{ sweep }}) % INPUT_QUADS);
    #endfor
}

// The values and deltas in `signal` are all that the update needs.
fn keep(place: u32, member: u32, first_row: u32, t: u32, quads: u32, value: vec4f) {}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let member = group.x;
    sample_rows(cursor.now, member, t);
    #for grid in chain
    load_{{ grid.layer }}(member, t);
    load_moments_{{ grid.layer }}(member, t);
    #endfor
    fetch_rows(t);
    sample_rows(cursor.now + 1, member, t);

    // The sum goes on from the last dispatch's, so that it is the same wherever the steps are cut.
    let tally_index = cell(member, 0, min(t, GROUP_ROWS * OUTPUT_QUADS - 1), OUTPUT_QUADS);
    var loss = tally[tally_index];
    for (var entry = cursor.now; entry < cursor.next; entry++) {
        #for sweep in range(sweeps)
        signal[{{ chain[0].sources }} + swept(t, {{ sweep }})] = decode_inputs(fetched[{{ sweep }}]);
        #endfor
        fetch_rows(t);
        sample_rows(entry + 2, member, t);
        let task = load_task(entry, member, 0, t);
        loss += forward_backward(task, member, 0, t, forward_0(t));
        workgroupBarrier();
        if task.step_parameters.rate != 0 {
            #for grid in chain
            update_{{ grid.layer }}(t, task.step_parameters);
            #endfor
        }
        workgroupBarrier();
    }

    #for grid in chain
    store_{{ grid.layer }}(member, t);
    #endfor
    if t < GROUP_ROWS * OUTPUT_QUADS {
        tally[tally_index] = loss;
    }
}
