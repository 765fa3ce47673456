// Activations and dropout. Reference: `network::Activation` and `StepParameters::mask`.
#include "common/noise.wgsl"

struct Unit { value: vec4f, derivative: vec4f }

const ONE = vec4f(1);

fn sigmoid_unit(z: vec4f) -> Unit {
    let value = 1 / (1 + exp(min(-z, vec4f(80))));
    return Unit(value, value * (1 - value));
}

fn relu_unit(z: vec4f) -> Unit {
    return Unit(select(z, vec4f(), z <= vec4f()), select(ONE, vec4f(), z <= vec4f()));
}

fn leaky_relu_unit(z: vec4f) -> Unit {
    let derivative = select(ONE, vec4f({{ leak }}), z <= vec4f());
    return Unit(z * derivative, derivative);
}

// Some drivers' tanh gives NaN for large arguments.
fn bounded(z: vec4f) -> vec4f {
    return clamp(z, vec4f(-10), vec4f(10));
}

fn tanh_unit(z: vec4f) -> Unit {
    let value = tanh(bounded(z));
    return Unit(value, 1 - value * value);
}

fn gelu_unit(z: vec4f) -> Unit {
    let near = bounded(z);
    let cubic = {{ gelu_cubic }} * near * near;
    let inner = tanh_unit({{ gelu_scale }} * near * (1 + cubic));
    let gate = 0.5 * (1 + inner.value);
    return Unit(z * gate, gate + 0.5 * near * inner.derivative * {{ gelu_scale }} * (1 + 3 * cubic));
}

fn identity_unit(z: vec4f) -> Unit {
    return Unit(z, ONE);
}

// What a quad's values and derivatives are multiplied by: zero for padding, and for the units that are dropped.
fn unit_mask(layer: Layer, step_parameters: StepParameters, row: u32, quad: u32) -> vec4f {
    var mask = vec4f(lanes(quad) < vec4u(layer.outputs));
    if layer.hidden && step_parameters.dropout > 0 {
        let first_draw = (step_parameters.first_row + row) * {{ hidden_units }}u + layer.first_unit;
        let dropped = draw(step_parameters.noise, first_draw + lanes(quad)) < vec4f(step_parameters.dropout);
        mask *= select(vec4f(1 / (1 - step_parameters.dropout)), vec4f(), dropped);
    }
    return mask;
}

fn masked(unit: Unit, mask: vec4f) -> Unit {
    return Unit(unit.value * mask, unit.derivative * mask);
}
