//! Writing files without ever losing one.

mod destination;
mod draft;

pub use destination::Destination;
pub(crate) use draft::Draft;
