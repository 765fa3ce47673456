//! The large matrices, whose size must be refused and not merely fail.

use std::path::Path;

use bytemuck::Zeroable;

use crate::wording::thousands;
use crate::{Error, Result};

/// The most values that the rows of one part may be encoded as.
const MAX_VALUES: u64 = 1 << 34;

/// Zeros, or an error that names the data that needed them.
pub fn matrix<T: Zeroable>(source: &Path, rows: usize, width: usize) -> Result<Vec<T>> {
    let values = rows.saturating_mul(width);
    let refuse = |why: String| {
        let problem = format!("its {} rows of {} inputs {why}", thousands(rows), thousands(width));
        Error::file(source, problem, "Use fewer rows or columns, a lower --max-categories, or a smaller --size.")
    };
    if values as u64 > MAX_VALUES || u32::try_from(rows).is_err() {
        return Err(refuse("are past the limit of 2^34 values in 2^32 rows".into()));
    }
    let gigabytes = (values * size_of::<T>()) as f64 / 1e9;
    bytemuck::try_zeroed_vec(values)
        .map_err(|()| refuse(format!("need {gigabytes:.1} GB, and there is not that much memory")))
}
