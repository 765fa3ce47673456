//! Least mean squares and the sign rule: a linear filter that learns from one sample at a time.

mod normal;
mod table;
mod variant;

use self::variant::{Variant, title};
use crate::Result;
use crate::lab::Findings;
use crate::lab::request::Request;
use crate::network::Loss;

/// `loss` is square for least mean squares, and absolute for the sign rule.
pub fn run(mut request: Request, loss: Loss) -> Result<Findings> {
    match request.table()? {
        Some(source) => table::run(request, loss, &source),
        None => normal::run(request, loss),
    }
}
