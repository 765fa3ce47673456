//! Writing files without ever losing one.

mod destination;
mod draft;
mod folder;

pub use destination::Destination;
pub(crate) use draft::Draft;
pub use folder::Folder;
