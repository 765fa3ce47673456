// A noisy subgradient of the highest of some affine pieces. Twin: `lab::oracles::Piecewise`.
// `blocks` holds four pieces at a time: a quad for each coefficient, and then one of offsets.
#from "lab/macros.wgsl" import x, each_coordinate

const BEST = 0;

fn take_step(turn: Turn) -> f32 {
    var highest = -3.4e38;
    var piece = 0u;
    for (var block = 0u; block < {{ (pieces + 3) // 4 }}; block++) {
        let first = block * (DIMENSION + 1);
        var heights = blocks[first + DIMENSION];
        #call each_coordinate()
        heights = fma(blocks[first + i], vec4f({{ x("i") }}), heights);
        #endcall
        #for place in range(4)
        piece = select(piece, 4 * block + {{ place }}, heights[{{ place }}] > highest);
        highest = max(highest, heights[{{ place }}]);
        #endfor
    }
    // A point that has overflowed has no height. It may name the padding, and must not become the best.
    piece = min(piece, {{ pieces - 1 }});
    notes[BEST] = select(notes[BEST], min(notes[BEST], highest), abs(highest) < 3.4e38);
    #call each_coordinate()
    {{ x("i") }} -= turn.rate * (rows[piece * (DIMENSION + 1) + i] + turn.deviation * normal(i));
    #endcall
    return highest;
}

fn look() {}
