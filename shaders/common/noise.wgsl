// Counter-based random numbers, draw for draw those of `network::noise`.

// 32 random bits for number `index` of a key. They can be the key of further draws.
fn random_bits(key: u32, index: vec4u) -> vec4u {
    var bits = (index * 0x9e3779b9u) ^ vec4u(key);
    bits = (bits ^ (bits >> vec4u(16))) * 0x85ebca6bu;
    bits = (bits ^ (bits >> vec4u(13))) * 0xc2b2ae35u;
    return bits ^ (bits >> vec4u(16));
}

// Draws number `index` of a key, in 0..1.
fn draw(key: u32, index: vec4u) -> vec4f {
    return vec4f(random_bits(key, index) >> vec4u(8)) * (1.0 / 16777216.0);
}
