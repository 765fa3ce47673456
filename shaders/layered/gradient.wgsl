// One layer's dW = sources' deltas, and its update. Reference: `reference::ReferenceEngine::train`.
// i is the input, j the output and s the row.
#set turned = [false, false]
#include "layered/factors.wgsl"
#include "common/optimizer.wgsl"

fn left(member: u32, row_quad: u32, in_quad: u32) -> Block {
    return load_sources(member, row_quad, in_quad);
}

fn right(member: u32, row_quad: u32, out_quad: u32) -> Block {
    return load_deltas(member, row_quad, out_quad);
}

fn finish(member: u32, step_parameters: StepParameters, input: u32, quad: u32, sum: vec4f) {
    let at = weight_index(LAYER, member, input, quad);
    var gradient = sum{{ " / step_parameters.loss_scale" if mixed }};
#if passes > 1
    // The batch takes several passes, and only the last has a rate.
    if step_parameters.first_row > 0 {
        gradient += work[KEPT + at];
    }
    work[KEPT + at] = gradient;
#endif
    let weight = update(at, load_parameter(at), gradient, step_parameters);
#if mixed
    keep_operand(HALF_WEIGHTS + at, weight);
#endif
}
