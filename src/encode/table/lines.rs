//! Where in its file each row stands.

/// The line of each row, stored only where lines are skipped.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    rows: usize,
    /// A row whose line does not follow that of the row before, and its line.
    jumps: Vec<(usize, u64)>,
}

impl Lines {
    /// `rows` rows on the lines from `first` on.
    pub fn run(first: u64, rows: usize) -> Self {
        Self { rows, jumps: vec![(0, first)] }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, line: u64) {
        if self.jumps.last().is_none_or(|&(row, start)| start + (self.rows - row) as u64 != line) {
            self.jumps.push((self.rows, line));
        }
        self.rows += 1;
    }

    pub fn append(&mut self, next: &Self) {
        self.jumps.extend(next.jumps.iter().map(|&(row, line)| (self.rows + row, line)));
        self.rows += next.rows;
    }

    pub fn of(&self, row: usize) -> u64 {
        let (start, line) = self.jumps[self.jumps.partition_point(|&(start, _)| start <= row) - 1];
        line + (row - start) as u64
    }
}
