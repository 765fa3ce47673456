//! The LIBSVM format: a label, and then `index:value` for each input that is not zero.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::pieces::{Piece, Pieces, count_lines, last_line_end};
use crate::data::Batches;
use crate::data::limits::{self, IF_REAL, MAX_FILLED_CELLS};
use crate::data::options::Request;
use crate::encode::spelling::plain::plain;
use crate::encode::table::{CHUNK_ROWS, Chunk, ChunkBuilder, Defined, Lines};
use crate::encode::{Cells, Data, Mark, Table};
use crate::wording::{count, listed, quoted, thousands};
use crate::{Error, Result};

/// About how many cells a piece may come to, once its zeros are filled in.
const PIECE_CELLS: usize = 1 << 19;

/// Whether most of these lines are of this format.
pub fn recognises(head: &str) -> bool {
    let (mut pairs, mut others) = (0, 0);
    for (_, line) in lines(head, 1).take(30) {
        let (label, mut rest) = tokens(line);
        let label_fits = label.is_none_or(|label| {
            label.parse::<f64>().is_ok()
                || label.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
                    && label.starts_with(char::is_alphabetic)
        });
        match rest.next() {
            None if label_fits => {}
            Some(first)
                if label_fits && pair(first).is_some() && rest.next().is_none_or(|second| pair(second).is_some()) =>
            {
                pairs += 1
            }
            _ => others += 1,
        }
    }
    pairs > others
        && lines(head, 1).next().is_some_and(|(_, line)| tokens(line).1.next().is_none_or(|first| first.contains(':')))
}

/// The lines that hold more than a comment, with their numbers.
fn lines(text: &str, first: u64) -> impl Iterator<Item = (u64, &str)> {
    let lines =
        text.lines().flat_map(|line| line.split('\r')).map(|line| line.split_once('#').map_or(line, |(data, _)| data));
    (first..).zip(lines).filter(|(_, line)| !line.trim().is_empty())
}

/// A line's label, if it has one, and its pairs.
fn tokens(line: &str) -> (Option<&str>, impl Iterator<Item = &str>) {
    let mut tokens = line.split_ascii_whitespace().peekable();
    (tokens.next_if(|first| !first.contains(':')), tokens.filter(|token| !token.starts_with("qid:")))
}

#[inline]
fn pair(token: &str) -> Option<(usize, f64)> {
    let (index, value) = token.split_at(token.bytes().position(|byte| byte == b':')?);
    Some((index.parse().ok()?, plain(&value[1..], Some(Mark::Point)).or_else(|| value[1..].parse().ok())?))
}

/// Some rows, without their zeros.
struct Sparse {
    lines: Lines,
    labels: Chunk,
    /// Index, row and value, in order of row.
    entries: Vec<(u32, u32, f64)>,
}

fn parse(path: &Path, piece: &Piece) -> Result<Sparse> {
    let (text, mut labels, mut rows, mut entries) =
        (piece.text(path)?, ChunkBuilder::default(), Lines::default(), Vec::new());
    for (line, text) in lines(&text, piece.line) {
        let ((label, pairs), row, start) = (tokens(text), rows.rows(), entries.len());
        let fault = |problem: String| {
            Error::at(path, &format!("line {line}"), problem, "A LIBSVM line is like `+1 3:0.5 7:1`.")
        };
        labels.spelt(row, label.unwrap_or_default(), Some(Mark::Point));
        for token in pairs {
            let (index, value) =
                pair(token).ok_or_else(|| fault(format!("{} is not an index and a value", quoted(token))))?;
            entries.push((index.try_into().unwrap_or(u32::MAX), row as u32, value));
        }
        entries[start..].sort_unstable_by_key(|&(index, ..)| index);
        if let Some(twice) = entries[start..].windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(fault(format!("has the index {} twice", twice[0].0)));
        }
        rows.push(line);
    }
    entries.shrink_to_fit();
    Ok(Sparse { labels: labels.finish(rows.rows()), lines: rows, entries })
}

/// A model fixes the indices. Otherwise they run from 1, or from 0 if that occurs, to the largest.
pub fn read<'a>(pieces: Pieces, head: &str, request: Request) -> Result<Batches<'a>> {
    let path: Arc<Path> = pieces.path.as_path().into();
    let known: Vec<usize> = request.hints.names.iter().filter_map(|name| name.parse().ok()).collect();
    let fixed = known
        .iter()
        .min()
        .zip(known.iter().max())
        .filter(|_| request.hints.trained)
        .map(|(&low, &high)| low..high.saturating_add(1));
    let width = fixed.as_ref().map_or_else(
        || {
            lines(head, 1)
                .flat_map(|(_, line)| tokens(line).1)
                .filter_map(pair)
                .map(|(index, _)| index)
                .max()
                .unwrap_or(1)
        },
        |indices| indices.len(),
    );
    let size = (head.len() / count_lines(head.as_bytes()).max(1) as usize + 1)
        * (PIECE_CELLS / width.max(1)).clamp(16, CHUNK_ROWS);
    let (own, limited) = (path.clone(), !request.options.allow_large);
    let batches = pieces
        .batches(size, last_line_end, move |piece| parse(&own, piece))
        .map(|batch| batch.map(|(blocks, _)| blocks));
    if let Some(indices) = fixed.clone().filter(|_| !request.whole) {
        return Ok(Box::new(batches.map(move |blocks| fill_in(&path, blocks?, indices.clone(), false))));
    }
    let blocks: Vec<Sparse> = batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let indices = blocks
        .iter()
        .flat_map(|block| &block.entries)
        .fold(1..1, |all, &(index, ..)| all.start.min(index as usize)..all.end.max(index as usize + 1));
    Ok(Box::new([fill_in(&path, blocks, fixed.unwrap_or(indices), limited)].into_iter()))
}

fn fill_in(path: &Path, blocks: Vec<Sparse>, indices: std::ops::Range<usize>, limited: bool) -> Result<Data> {
    limits::check_columns(path, indices.len())?;
    let rows: usize = blocks.iter().map(|block| block.lines.rows()).sum();
    if limited && rows as u64 * indices.len() as u64 > MAX_FILLED_CELLS {
        let (rows, width, limit) = (thousands(rows), thousands(indices.len()), thousands(MAX_FILLED_CELLS as usize));
        return Err(Error::file(
            path,
            format!("its {rows} rows of {width} inputs are past the limit of {limit} values, zeros included"),
            IF_REAL,
        ));
    }
    let extra: Vec<usize> = blocks
        .iter()
        .flat_map(|block| &block.entries)
        .map(|entry| entry.0 as usize)
        .filter(|index| !indices.contains(index))
        .collect();
    let chunks = |Sparse { lines, labels, entries }| {
        let mut columns: Vec<Vec<f64>> = vec![Vec::new(); indices.len()];
        for (index, row, value) in entries.into_iter().filter(|entry| indices.contains(&(entry.0 as usize))) {
            let column = &mut columns[index as usize - indices.start];
            column.resize(lines.rows(), 0.0);
            column[row as usize] = value;
        }
        let chunk = |values: Vec<f64>| {
            Chunk::of_numbers(if values.is_empty() {
                Cells::Bytes(vec![0; lines.rows()])
            } else {
                Cells::compact(values)
            })
        };
        (std::iter::once(labels).chain(columns.into_iter().map(chunk)).collect(), lines)
    };
    let names: Vec<String> =
        std::iter::once("label".into()).chain(indices.clone().map(|index| index.to_string())).collect();
    let mut table = Table::new(path, "LIBSVM", names.iter().map(String::as_str));
    (table.defined, table.line_word, table.columns[0].mark) = (Defined::Targets(0..1), "line", Some(Mark::Point));
    blocks
        .into_par_iter()
        .map(chunks)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|(chunks, lines)| table.push(chunks, &lines));

    let mut data = Data::new(table, None);
    if !extra.is_empty() {
        let mut distinct: Vec<usize> = extra.iter().copied().collect::<HashSet<_>>().into_iter().collect();
        distinct.sort_unstable();
        let (values, distinct) = (count(extra.len(), "value"), listed(distinct.iter().map(usize::to_string), 5));
        data.notes
            .push(format!("{}: ignored {values} at an index that training did not have: {distinct}.", path.display()));
    }
    Ok(data)
}
