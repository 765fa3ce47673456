// One layer forward: values = activation(sources W). Reference: `reference::Trace::masked`.
// In training the derivatives go to the deltas' place in `work`. i is the row, j the output and s the input.
#from "common/macros.wgsl" import activation
#set turned = [true, false]
#include "layered/factors.wgsl"
#include "common/activation.wgsl"

fn left(member: u32, in_quad: u32, row_quad: u32) -> Block {
    return load_sources(member, row_quad, in_quad);
}

fn right(member: u32, in_quad: u32, out_quad: u32) -> Block {
    return load_weights(member, in_quad, out_quad);
}

fn finish(member: u32, step_parameters: StepParameters, row: u32, quad: u32, sum: vec4f) {
    let unit = masked({{ activation(layers[index]) }}(sum), unit_mask(LAYER, step_parameters, row, quad));
    let at = cell(member, row, quad, LAYER.out_quads);
#if layers[index].hidden
    keep_operand(LAYER.values + at, unit.value);
#else
    work[LAYER.values + at] = unit.value;
#endif
#if training
    work[LAYER.deltas + at] = unit.derivative;
#endif
}
