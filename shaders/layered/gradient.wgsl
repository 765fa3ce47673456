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
    let gradient = whole_gradient(at, sum, step_parameters);
#if optimizer.method == "muon" and layers[index].hidden
    // Muon's products take it from here.
    if step_parameters.rate != 0 {
        let first = MOMENTUM * first_moments[at] + gradient;
        first_moments[at] = first;
        work[{{ momentum }} + (member * 4 * SIZE.x + input) * SIZE.y + quad] = MOMENTUM * first + gradient;
    }
#elif mixed
    keep_operand(HALF_WEIGHTS + at, update(at, load_parameter(at), gradient, step_parameters));
#else
    update(at, load_parameter(at), gradient, step_parameters);
#endif
}
