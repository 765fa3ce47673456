// One of Muon's products, always in f32. `layered/muon.rs` lists them. Reference: `network::muon`.
// Template: muon.factors, each a [member][row][quad] array; muon.into, another, or none to step the layer's weights
#set turned = [muon.factors[0].turned, muon.factors[1].turned]
#include "layered/factors.wgsl"

#for name in ["left", "right"]
#set factor = muon.factors[loop.index0]
fn {{ name }}(member: u32, s_quad: u32, side_quad: u32) -> Block {
    let place = vec2u(s_quad, side_quad){{ ".yx" if factor.turned }};
    if place.x < {{ factor.row_quads }} && place.y < {{ factor.quads }} {
        return load_operands({{ factor.start }} + 4 * (member * {{ factor.row_quads }} + place.x) * {{ factor.quads }} + place.y, {{ factor.quads }});
    }
    return Block();
}

#endfor
fn finish(member: u32, step_parameters: StepParameters, row: u32, quad: u32, sum: vec4f) {
#if muon.into is none
    let at = weight_index(LAYER, member, row, quad);
    if step_parameters.rate != 0 {
        weights[at] -= step_parameters.rate * ({{ muon.gain }} * sum + step_parameters.decay * weights[at]);
    }
#else
    work[{{ muon.into }} + (member * 4 * SIZE.x + row) * SIZE.y + quad] = sum;
#endif
}
