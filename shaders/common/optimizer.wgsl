// One step for a quad of weights. Reference: `network::Optimizer`.

struct Moments { first: vec4f, second: vec4f }
struct Parameter { weight: vec4f, moments: Moments }

const MOMENTUM = {{ optimizer.momentum }};
const BETA2 = {{ optimizer.beta2 }};

fn load_moments(at: u32) -> Moments {
    var moments = Moments();
#if optimizer.method != "sgd"
    moments.first = first_moments[at];
#endif
#if optimizer.method in ["adam", "muon"]
    moments.second = second_moments[at];
#endif
    return moments;
}

fn load_parameter(at: u32) -> Parameter {
    return Parameter(weights[at], load_moments(at));
}

fn store_parameter(at: u32, parameter: Parameter) {
    weights[at] = parameter.weight;
#if optimizer.method != "sgd"
    first_moments[at] = parameter.moments.first;
#endif
#if optimizer.method in ["adam", "muon"]
    second_moments[at] = parameter.moments.second;
#endif
}

fn stepped(old: Parameter, gradient: vec4f, step_parameters: StepParameters) -> Parameter {
    var moments = Moments();
#if optimizer.method == "sgd"
    let direction = gradient;
#elif optimizer.method in ["adam", "muon"]
    moments.first = MOMENTUM * old.moments.first + (1 - MOMENTUM) * gradient;
    moments.second = BETA2 * old.moments.second + (1 - BETA2) * gradient * gradient;
    let direction = moments.first * step_parameters.corrections.x / (sqrt(moments.second * step_parameters.corrections.y) + {{ adam_epsilon }});
#else
    moments.first = MOMENTUM * old.moments.first + gradient;
    #if optimizer.method == "nesterov"
    let direction = MOMENTUM * moments.first + gradient;
    #else
    let direction = moments.first;
    #endif
#endif
    return Parameter(old.weight - step_parameters.rate * (direction + step_parameters.decay * old.weight), moments);
}

// Stores the new weights and moments, unless the member is stopped, and returns the weights.
fn update(at: u32, old: Parameter, gradient: vec4f, step_parameters: StepParameters) -> vec4f {
    if step_parameters.rate == 0 {
        return old.weight;
    }
    let parameter = stepped(old, gradient, step_parameters);
    store_parameter(at, parameter);
    return parameter.weight;
}

// The gradient of a quad so far in its step, given this pass's.
fn whole_gradient(at: u32, sum: vec4f, step_parameters: StepParameters) -> vec4f {
    var gradient = sum{{ " / step_parameters.loss_scale" if mixed }};
#if passes > 1
    // The batch takes several passes, and only the last has a rate.
    if step_parameters.first_row > 0 {
        gradient += work[KEPT + at];
    }
    work[KEPT + at] = gradient;
#endif
    return gradient;
}
