//! The sizes of one run.

/// The size of an oracle.
#[derive(Clone, Copy)]
pub struct Shape {
    pub dimension: usize,
    pub notes: usize,
    /// About how many multiply-adds a step takes.
    pub products: usize,
    /// How many times its twin may go through the coordinates in one step, a look included.
    pub sweeps: usize,
}

impl Shape {
    pub(super) fn state(self) -> usize {
        self.dimension + self.notes
    }
}
