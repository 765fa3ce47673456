// The sampled rows of the window of examples, as floats.

const INPUT_QUADS = {{ input_quads }}u;

// Loading and decoding are apart, so that a kernel can start the load long before it needs the inputs.
fn load_inputs(example: u32, quad: u32) -> StoredQuad {
    return inputs[example * INPUT_QUADS + quad];
}

fn decode_inputs(stored: StoredQuad) -> vec4f {
#if byte_scale is none
    return stored;
#else
    return vec4f((vec4u(stored) >> vec4u(0, 8, 16, 24)) & vec4u(255)) * f32({{ byte_scale }});
#endif
}

#if augmentation is defined
#include "common/augmentation.wgsl"
#endif

// Quad number `index` of the rows that a script entry names.
fn sampled_inputs(entry: u32, member: u32, index: u32) -> vec4f {
    let row = index / INPUT_QUADS;
    let example = load_sample(entry, member, row).row;
#if augmentation is defined
    let step_parameters = load_step_parameters(entry, member);
    return warped_inputs(step_parameters.noise, step_parameters.first_row + row, example, index % INPUT_QUADS);
#else
    return decode_inputs(load_inputs(example, index % INPUT_QUADS));
#endif
}
