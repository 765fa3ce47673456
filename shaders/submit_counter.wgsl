// Ends every submit, so that the host can tell whether all of them ran. `src/gpu/queue.rs` keeps the same sum.
// Grid: one thread

struct Counter { sum: u32, increment: u32 }

@group(0) @binding(0) var<storage, read_write> counter: Counter;
// Two buffers that the submit's kernels write. Using them keeps this from overtaking those kernels.
@group(0) @binding(1) var<storage, read_write> first: array<u32>;
@group(0) @binding(2) var<storage, read_write> second: array<u32>;

@compute @workgroup_size(1)
fn main() {
    // No increment is zero.
    counter.sum += select(counter.increment, first[0] ^ second[0], counter.increment == 0);
}
