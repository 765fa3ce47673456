// One layer back: the derivatives of the layer below, times deltas W', become its deltas.
// The embedding layer has no derivatives. Reference: `reference::Trace::backward`. i is the row, j the input and s the output.
#set turned = [true, true]
#include "layered/factors.wgsl"

fn left(member: u32, out_quad: u32, row_quad: u32) -> Block {
    return load_deltas(member, row_quad, out_quad);
}

fn right(member: u32, out_quad: u32, in_quad: u32) -> Block {
    return load_weights(member, in_quad, out_quad);
}

fn finish(member: u32, step_parameters: StepParameters, row: u32, quad: u32, sum: vec4f) {
#if index == 0
    work[{{ embedded_deltas }} + cell(member, row, quad, LAYER.in_quads)] = sum;
#else
    let at = {{ layers[index - 1].deltas }} + cell(member, row, quad, LAYER.in_quads);
    keep_delta(at, work[at] * sum);
#endif
}
