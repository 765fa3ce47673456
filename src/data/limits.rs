//! How large a file may be. Each limit is checked before the memory is asked for.

use std::path::Path;

use crate::option::ALLOW_LARGE;
use crate::wording::thousands;
use crate::{Error, Result};

pub const MAX_COLUMNS: usize = 1 << 18;
pub const MAX_LINE_BYTES: usize = 32 << 20;
pub const MAX_PIXELS: u64 = 250_000_000;
/// The most cells that the rows of a LIBSVM file may have, zeros included.
pub const MAX_FILLED_CELLS: u64 = 1 << 30;
/// Beyond the first size, a file may unpack to so many times its own. Real data seldom packs to a fiftieth.
const FREE_BYTES: u64 = 64 << 20;
const MOST_GROWTH: u64 = 150;

pub fn if_real() -> String {
    format!("If that is right and there is memory for it, pass {ALLOW_LARGE}.")
}

pub fn check_columns(path: &Path, columns: usize) -> Result<()> {
    if columns <= MAX_COLUMNS { Ok(()) } else { Err(too_wide(path)) }
}

pub fn too_wide(path: &Path) -> Error {
    let problem = format!("has more than {} columns, which is the limit", thousands(MAX_COLUMNS));
    Error::file(path, problem, "Keep the columns that matter. Are its rows and columns swapped?")
}

pub fn check_growth(path: &Path, packed: u64, unpacked: u64) -> Result<()> {
    if unpacked <= FREE_BYTES.max(packed.saturating_mul(MOST_GROWTH)) {
        return Ok(());
    }
    let problem =
        format!("unpacks to over {} MiB and over {MOST_GROWTH} times its size, which is the limit", FREE_BYTES >> 20);
    Err(Error::file(path, problem, if_real()))
}
