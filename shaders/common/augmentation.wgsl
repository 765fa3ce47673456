// Random warps of images. Reference: `network::Warper`.

const SIDES = vec2u({{ augmentation.width }}, {{ augmentation.height }});
const CHANNELS = {{ augmentation.channels }}u;
const LAST = vec2f(SIDES - 1);

// One image's draws. The field's arrows are a matrix for each axis, with a column for each row of knots.
struct Warp { linear: mat2x2f, shift: vec2f, arrows: array<mat4x4f, 2> }

fn signed_draws(key: u32, quad: u32) -> vec4f {
    return 2 * draw(key, 4 * quad + vec4u(0, 1, 2, 3)) - 1;
}

fn draw_arrows(key: u32, quad: u32) -> mat4x4f {
    let arrows = mat4x4f(signed_draws(key, quad), signed_draws(key, quad + 1), signed_draws(key, quad + 2), signed_draws(key, quad + 3));
    return arrows * (sqrt(3.0) * f32({{ augmentation.elastic }}));
}

fn draw_warp(batch_key: u32, position: u32) -> Warp {
    let key = random_bits(~batch_key, vec4u(position)).x;
    let draws = signed_draws(key, 0);
    let scale = 1 + draws.zw * f32({{ augmentation.stretch }});
    let angle = signed_draws(key, 1).x * radians(f32({{ augmentation.turn }}));
    let linear = mat2x2f(scale * vec2f(cos(angle), sin(angle)), scale * vec2f(-sin(angle), cos(angle)));
    return Warp(linear, draws.xy * f32({{ augmentation.shift }}), array(draw_arrows(key, 2), draw_arrows(key, 6)));
}

fn blend(share: f32) -> vec4f {
    let distances = (share - vec4f(0, 1, 2, 3) / 3) / f32({{ knot_reach }});
    return normalize(exp(-0.5 * distances * distances));
}

fn stored_input(example: u32, index: u32) -> f32 {
    return decode_inputs(load_inputs(example, index / 4))[index % 4];
}

fn warped_input(warp: Warp, example: u32, index: u32) -> f32 {
    let pixel = vec2f(vec2u(index / CHANNELS % SIDES.x, index / CHANNELS / SIDES.x));
    let across = blend(pixel.x / LAST.x);
    let down = blend(pixel.y / LAST.y);
    let field = vec2f(dot(across, warp.arrows[0] * down), dot(across, warp.arrows[1] * down));
    let place = clamp(LAST / 2 + warp.linear * (pixel - LAST / 2) + warp.shift + field, vec2f(), LAST);
    let corner = min(vec2u(place), SIDES - 2);
    let way = place - vec2f(corner);
    let above = (corner.y * SIDES.x + corner.x) * CHANNELS + index % CHANNELS;
    let below = above + SIDES.x * CHANNELS;
    let upper = mix(stored_input(example, above), stored_input(example, above + CHANNELS), way.x);
    let lower = mix(stored_input(example, below), stored_input(example, below + CHANNELS), way.x);
    return select(0.0, mix(upper, lower, way.y), index < SIDES.x * SIDES.y * CHANNELS);
}

// A quad of the image at `position` of its batch.
fn warped_inputs(batch_key: u32, position: u32, example: u32, quad: u32) -> vec4f {
    let warp = draw_warp(batch_key, position);
    return vec4f({% for lane in range(4) %}warped_input(warp, example, 4 * quad + {{ lane }}), {% endfor %});
}
