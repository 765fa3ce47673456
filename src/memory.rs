//! The large matrices and networks, whose size must be refused and not merely fail.

use std::path::Path;

use bytemuck::Zeroable;

use crate::option::{MAX_CATEGORIES, SIZE};
use crate::wording::{size, thousands};
use crate::{Error, Result};

/// The most values that the rows of one part may be encoded as.
const MAX_VALUES: u64 = 1 << 34;

/// Any computer has room for this much.
const SURE_BYTES: usize = 256 << 20;

/// Refuses a network whose training takes more `bytes` than this program may have, were it alone.
pub fn check_network(bytes: usize, remedy: String) -> Result<()> {
    let Some(lack) = lack(bytes) else { return Ok(()) };
    Err(Error::Memory { problem: format!("training this network {lack}"), remedy })
}

/// The same for a table that takes so many bytes a cell.
pub fn check_table(source: &Path, rows: usize, width: usize, cell_bytes: usize) -> Result<()> {
    let Some(lack) = lack(rows.saturating_mul(width).saturating_mul(cell_bytes)) else { return Ok(()) };
    let problem = format!("{}: a table of {} by {} {lack}", source.display(), thousands(rows), thousands(width));
    Err(Error::Memory { problem, remedy: "Use fewer rows or columns.".into() })
}

fn lack(bytes: usize) -> Option<String> {
    let room = (bytes > SURE_BYTES).then(room).flatten().filter(|&room| room < bytes)?;
    Some(format!("takes {}, and this computer has room for {}", size(bytes), size(room)))
}

fn room() -> Option<usize> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let room = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) + system.total_swap();
    #[cfg(unix)]
    let room = room.min(rustix::process::getrlimit(rustix::process::Resource::As).current.unwrap_or(u64::MAX));
    usize::try_from(room).ok().filter(|&room| room > 0)
}

/// Zeros, or an error that names the data that needed them.
pub fn matrix<T: Zeroable>(source: &Path, rows: usize, width: usize) -> Result<Vec<T>> {
    let values = rows.saturating_mul(width);
    let refuse = |why: String| {
        let problem = format!("its {} rows of {} inputs {why}", thousands(rows), thousands(width));
        Error::file(
            source,
            problem,
            format!("Use fewer rows or columns, a lower {MAX_CATEGORIES}, or a smaller {SIZE}."),
        )
    };
    if values as u64 > MAX_VALUES || u32::try_from(rows).is_err() {
        return Err(refuse("are past the limit of 2^34 values in 2^32 rows".into()));
    }
    let gigabytes = (values * size_of::<T>()) as f64 / 1e9;
    bytemuck::try_zeroed_vec(values)
        .map_err(|()| refuse(format!("need {gigabytes:.1} GB, and there is not that much memory")))
}
