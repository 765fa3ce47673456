//! SIMD vectors, matrices and their product.

pub mod line;
pub mod matrix;
pub mod panels;
pub mod product;
