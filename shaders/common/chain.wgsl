// Layers whose weights stay in a workgroup's registers while a few rows pass forward and back.
//
// For each layer the threads form a grid, `along_inputs` by `along_outputs`, and each holds a few 4 x 4 blocks.
// A thread multiplies its blocks by `signal` and leaves the partial sums in `scratch`. After a barrier, thread t
// adds those of quad t of the result in a fixed order.
// Template: chain, a grid for each layer, which may leave out the first; group_rows; threads
// The kernel defines what else becomes of quad t of a layer's values or deltas, whose array in `work` is at `place`:
//   fn keep(place, member, first_row, t, quads, value)
#from "common/macros.wgsl" import activation, describe

const THREADS = {{ threads }}u;
const GROUP_ROWS = {{ group_rows }}u;
#for layer in layers
const LAYER_{{ loop.index0 }} = {{ describe(layer) }};
#endfor

// The rows' values in the forward pass, and their deltas in the backward pass, as [row][quad] at each grid's own places.
var<workgroup> signal: array<vec4f, {{ signal_quads }}>;
var<workgroup> logits: array<vec4f, GROUP_ROWS * OUTPUT_QUADS>;
var<workgroup> scratch: array<vec4f, {{ scratch_quads }}>;

fn logit(row: u32, quad: u32) -> vec4f {
    return logits[row * OUTPUT_QUADS + quad];
}

fn bias_index(layer: Layer, member: u32, t: u32) -> u32 {
    return weight_index(layer, member, 4 * layer.in_quads, t % layer.out_quads);
}

#for grid in chain
#set n = grid.layer
var<private> blocks_{{ n }}: array<array<mat4x4f, {{ grid.output_blocks }}>, {{ grid.input_blocks }}>;
var<private> bias_{{ n }}: vec4f;

fn load_{{ n }}(member: u32, t: u32) {
    const LAYER = LAYER_{{ n }};
    const ALONG = vec2u({{ grid.along_inputs }}, {{ grid.along_outputs }});
    if t < ALONG.x * ALONG.y {
        #for i in range(grid.input_blocks)
        #for j in range(grid.output_blocks)
        blocks_{{ n }}[{{ i }}][{{ j }}] = load_block(LAYER, member, t / ALONG.y + {{ i }} * ALONG.x, t % ALONG.y + {{ j }} * ALONG.y);
        #endfor
        #endfor
    }
    bias_{{ n }} = weights[bias_index(LAYER, member, t)];
}

// Returns quad t of the layer's sums. Every thread must call it.
fn forward_{{ n }}(t: u32) -> vec4f {
    const ALONG = vec2u({{ grid.along_inputs }}, {{ grid.along_outputs }});
    const IN = LAYER_{{ n }}.in_quads;
    const OUT = LAYER_{{ n }}.out_quads;
    let place = vec2u(t / ALONG.y, t % ALONG.y);
    workgroupBarrier();
    if place.x < ALONG.x {
        #for row in range(group_rows)
        {
            var sums: array<vec4f, {{ grid.output_blocks }}>;
            #for i in range(grid.input_blocks)
            if {{ i + 1 }} * ALONG.x <= IN || place.x + {{ i }} * ALONG.x < IN {
                let x = signal[{{ grid.sources }} + {{ row }} * IN + {{ i }} * ALONG.x + place.x];
                #for j in range(grid.output_blocks)
                sums[{{ j }}] = add_product(sums[{{ j }}], blocks_{{ n }}[{{ i }}][{{ j }}], x);
                #endfor
            }
            #endfor
            #for j in range(grid.output_blocks)
            if place.y + {{ j }} * ALONG.y < OUT {
                scratch[({{ row }} * ALONG.x + place.x) * OUT + {{ j }} * ALONG.y + place.y] = sums[{{ j }}];
            }
            #endfor
        }
        #endfor
    }
    workgroupBarrier();
    var total = bias_{{ n }};
    if t < GROUP_ROWS * OUT {
        let first = t / OUT * ALONG.x * OUT + t % OUT;
        #for term in range(grid.along_inputs)
        total += scratch[first + {{ term }} * OUT];
        #endfor
    }
    return total;
}

#if n > 0
// Returns quad t of the gradient of the layer's inputs. Every thread must call it.
fn backward_{{ n }}(t: u32) -> vec4f {
    const ALONG = vec2u({{ grid.along_inputs }}, {{ grid.along_outputs }});
    const IN = LAYER_{{ n }}.in_quads;
    const OUT = LAYER_{{ n }}.out_quads;
    // An odd pitch spreads neighbouring threads over the banks of workgroup memory.
    const PITCH = IN | 1;
    let place = vec2u(t / ALONG.y, t % ALONG.y);
    workgroupBarrier();
    if place.x < ALONG.x {
        #for row in range(group_rows)
        {
            var sums: array<vec4f, {{ grid.input_blocks }}>;
            #for j in range(grid.output_blocks)
            if place.y + {{ j }} * ALONG.y < OUT {
                let delta = signal[{{ grid.deltas }} + {{ row }} * OUT + {{ j }} * ALONG.y + place.y];
                #for i in range(grid.input_blocks)
                sums[{{ i }}] = add_product(sums[{{ i }}], transpose(blocks_{{ n }}[{{ i }}][{{ j }}]), delta);
                #endfor
            }
            #endfor
            #for i in range(grid.input_blocks)
            if {{ i + 1 }} * ALONG.x <= IN || place.x + {{ i }} * ALONG.x < IN {
                scratch[({{ row }} * ALONG.y + place.y) * PITCH + {{ i }} * ALONG.x + place.x] = sums[{{ i }}];
            }
            #endfor
        }
        #endfor
    }
    workgroupBarrier();
    var total = vec4f();
    if t < GROUP_ROWS * IN {
        let first = t / IN * ALONG.y * PITCH + t % IN;
        #for term in range(grid.along_outputs)
        total += scratch[first + {{ term }} * PITCH];
        #endfor
    }
    return total;
}
#endif
#endfor

// What thread t needs from the script. The loss is shared out as a layer is, a quad to a thread.
struct Task { step_parameters: StepParameters, weight: f32, targets: vec4u }

fn load_task(entry: u32, member: u32, first_row: u32, t: u32) -> Task {
    let quad = min(t, GROUP_ROWS * OUTPUT_QUADS - 1);
    let sample = load_sample(entry, member, first_row + quad / OUTPUT_QUADS);
    return Task(load_step_parameters(entry, member), sample.weight, load_targets(sample.row, quad % OUTPUT_QUADS));
}

// Goes from quad t of the first layer's sums to the loss and back, and returns the loss of quad t of the logits.
// In each layer, thread t finishes quad t of the rows, and keeps its derivative for the backward pass.
fn forward_backward(task: Task, member: u32, first_row: u32, t: u32, first_sum: vec4f) -> f32 {
    #set skipped = (layers | length) - (chain | length)
    var sum = first_sum;
    #for layer in layers
    #set n = loop.index0
    #if n > 0
    sum = forward_{{ n }}(t);
    #endif
    var derivative_{{ n }} = vec4f();
    if t < GROUP_ROWS * LAYER_{{ n }}.out_quads {
        const LAYER = LAYER_{{ n }};
        let mask = unit_mask(LAYER, task.step_parameters, first_row + t / LAYER.out_quads, t % LAYER.out_quads);
        let unit = masked({{ activation(layer) }}(sum), mask);
        derivative_{{ n }} = unit.derivative;
        #if layer.hidden
        signal[{{ chain[n + 1 - skipped].sources }} + t] = unit.value;
        keep(LAYER.values, member, first_row, t, LAYER.out_quads, unit.value);
        #else
        logits[t] = unit.value;
        #endif
    }
    #endfor

    workgroupBarrier();
    let log_mass = row_log_mass(t / OUTPUT_QUADS, t % OUTPUT_QUADS);
    var result = LossGradient();
    if t < GROUP_ROWS * OUTPUT_QUADS {
        result = loss_gradient(t / OUTPUT_QUADS, t % OUTPUT_QUADS, task.targets, log_mass, task.weight);
    }

    var gradient = result.gradient;
    #for layer in layers | reverse
    #set n = loop.revindex0
    #if layer.hidden
    gradient = backward_{{ n + 1 }}(t);
    #endif
    if t < GROUP_ROWS * LAYER_{{ n }}.out_quads {
        let delta = gradient * derivative_{{ n }};
        keep(LAYER_{{ n }}.deltas, member, first_row, t, LAYER_{{ n }}.out_quads, delta);
        #if n >= skipped
        signal[{{ chain[n - skipped].deltas }} + t] = delta;
        #endif
    }
    #endfor
    return result.loss;
}
