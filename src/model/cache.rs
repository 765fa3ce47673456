//! A model's weights as the CPU multiplies them.

use std::sync::{Arc, OnceLock};

use crate::engine::cpu::Forward;

/// The members as the CPU multiplies them, from their first use on. It is no part of what a model is.
#[derive(Clone, Default)]
pub struct Packed(pub(super) OnceLock<Arc<Forward>>);

impl PartialEq for Packed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
}
