//! The GPU that the planner's estimates are made for: an H100, whose clock they count in.
//!
//! wgpu does not tell how large a GPU is, and timing one would make results differ from run to run. On a smaller GPU
//! the choices are still sound, though their tiles may be smaller than the best.

/// Multiprocessors, each of which runs a few workgroups at once.
pub const PROCESSORS: usize = 132;
/// A dispatch that depends on the one before, however empty.
pub const DISPATCH: usize = 4600;
/// A load from device memory.
pub const LATENCY: usize = 700;
/// What a multiprocessor does in a cycle: multiply-adds in f32 and on its matrix units, and bytes of device memory.
pub const PRODUCTS: usize = 128;
pub const MATRIX_PRODUCTS: usize = 1024;
pub const BYTES: usize = 32;
