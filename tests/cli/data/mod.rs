//! Reading and encoding data.

mod columns_and_rows;
mod damage;
mod formats;
pub mod idx;
pub mod images;
mod inference;
mod kept_values;
mod limits;
mod new_rows;
pub mod spellings;
mod targets;
mod units;
pub mod writers;
