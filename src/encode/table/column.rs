//! One column of a table.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::{Cell, Chunk};
use crate::encode::Mark;

/// A column's cells. All columns of a table are cut into chunks at the same rows.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// Its decimal mark, if the reader could tell.
    pub(crate) mark: Option<Mark>,
    pub(crate) chunks: Vec<Chunk>,
}

impl Column {
    pub(crate) fn rows(&self) -> usize {
        self.chunks.iter().map(Chunk::rows).sum()
    }

    /// A value for each cell, on all cores. `read` appends those of a chunk, and `keep` turns each into the result.
    pub(crate) fn map<T: Zeroable + Send>(
        &self,
        read: impl Fn(&Chunk, &mut Vec<f64>) + Sync,
        keep: impl Fn(f64) -> T + Sync,
    ) -> Vec<T> {
        let mut all = bytemuck::zeroed_vec(self.rows());
        let mut rest = &mut all[..];
        let parts: Vec<&mut [T]> = self.chunks.iter().filter_map(|chunk| rest.split_off_mut(..chunk.rows())).collect();
        parts.into_par_iter().zip(&self.chunks).with_min_len(8).for_each_init(Vec::new, |values, (part, chunk)| {
            values.clear();
            read(chunk, values);
            part.iter_mut().zip(&*values).for_each(|(to, &value)| *to = keep(value));
        });
        all
    }

    /// Searches on all cores.
    pub(crate) fn any_text(&self, test: impl Fn(&str) -> bool + Sync) -> bool {
        self.chunks.par_iter().any(|chunk| chunk.texts().any(&test))
    }

    /// The different texts of each chunk.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.chunks.iter().flat_map(Chunk::texts)
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.chunks.iter().flat_map(|chunk| (0..chunk.rows()).map(|row| chunk.cell(row)))
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.cells().all(|cell| cell == Cell::Blank)
    }

    pub(crate) fn is_bytes(&self) -> bool {
        self.chunks.iter().all(|chunk| chunk.bytes().is_some())
    }
}
