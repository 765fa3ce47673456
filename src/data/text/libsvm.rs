//! The LIBSVM format: a label, and then `index:value` for each input that is not zero.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::pieces::{FEWEST_LINES, Piece, Pieces, last_line_end, line_bytes};
use crate::data::Batches;
use crate::data::limits::{self, MAX_FILLED_CELLS};
use crate::data::options::Request;
use crate::encode::spelling::plain::plain;
use crate::encode::table::{CHUNK_ROWS, Chunk, ChunkBuilder, Defined, Lines};
use crate::encode::{Cells, Data, Mark, Table};
use crate::wording::{count, listed, quoted, thousands};
use crate::{Error, Result};

/// About how many cells a piece may come to, once its zeros are filled in.
const PIECE_CELLS: usize = 1 << 19;
const TELLING_LINES: usize = 30;

/// Whether most of these lines are of this format.
pub fn recognises(head: &str) -> bool {
    let is_word = |label: &str| label.starts_with(char::is_alphabetic) && !label.contains([',', ';', '|']);
    // A line with a label alone could be of any format.
    let verdict = |(_, line): (u64, &str)| {
        let (label, rest) = tokens(line);
        let pairs: Vec<bool> = rest.take(2).map(|token| pair(token).is_some()).collect();
        let fits = label.is_none_or(|label| is_word(label) || label.split(',').all(|own| own.parse::<f64>().is_ok()))
            && !pairs.contains(&false);
        (!fits || !pairs.is_empty()).then_some(fits)
    };
    let verdicts: Vec<bool> = lines(head, 1).take(TELLING_LINES).filter_map(verdict).collect();
    // A table of times such as 10:30 has a header, which does not fit.
    verdicts.first() == Some(&true) && 2 * verdicts.iter().filter(|&&fits| fits).count() > verdicts.len()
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

/// `whole` rows are read for their labels too.
fn parse(path: &Path, piece: &Piece, whole: bool) -> Result<Sparse> {
    let text = piece.text(path)?;
    let mut labels = ChunkBuilder::default();
    let mut rows = Lines::default();
    let mut entries = Vec::new();
    for (line, text) in lines(&text, piece.line) {
        let (label, pairs) = tokens(text);
        let row = rows.rows();
        let start = entries.len();
        let fault = |problem: String| {
            Error::at(path, &format!("line {line}"), problem, "A LIBSVM line is like `+1 3:0.5 7:1`.")
        };
        if let Some(labels) = label.filter(|label| whole && label.contains(',')) {
            let problem = format!("{} is several labels, and perc learns one label a row", quoted(labels));
            return Err(Error::at(
                path,
                &format!("line {line}"),
                problem,
                "Train a model for each label, on a file that has 0 or 1 for it.",
            ));
        }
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

/// A model fixes the indices. Otherwise the whole file does.
pub fn read<'a>(pieces: Pieces, head: &str, request: Request) -> Result<Batches<'a>> {
    let path: Arc<Path> = pieces.path.as_path().into();
    let known = request.hints.names.iter().filter(|_| request.hints.trained).filter_map(|name| name.parse().ok());
    let fixed = Some(span(known)).filter(|indices| !indices.is_empty());
    let in_head = || span(lines(head, 1).flat_map(|(_, line)| tokens(line).1).filter_map(pair).map(|(index, _)| index));
    let rows = (PIECE_CELLS / fixed.clone().unwrap_or_else(in_head).len().max(1)).clamp(FEWEST_LINES, CHUNK_ROWS);
    let shared = path.clone();
    let whole = request.whole;
    let batches = pieces.batches(rows * line_bytes(head), last_line_end, move |piece| parse(&shared, piece, whole));
    if let Some(indices) = fixed.clone().filter(|_| !request.whole) {
        return Ok(Box::new(batches.map(move |batch| fill_in(&path, batch?.0, indices.clone(), false))));
    }
    let blocks: Vec<Sparse> = batches.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|(blocks, _)| blocks).collect();
    let own = || span(blocks.iter().flat_map(|block| &block.entries).map(|entry| entry.0 as usize));
    let indices = fixed.unwrap_or_else(own);
    Ok(Box::new([fill_in(&path, blocks, indices, !request.options.allow_large)].into_iter()))
}

/// From 1, or from 0, to the largest of some indices.
fn span(indices: impl Iterator<Item = usize>) -> Range<usize> {
    indices.fold(1..1, |all, index| all.start.min(index)..all.end.max(index.saturating_add(1)))
}

fn fill_in(path: &Path, blocks: Vec<Sparse>, indices: Range<usize>, limited: bool) -> Result<Data> {
    limits::check_columns(path, indices.len())?;
    let rows: usize = blocks.iter().map(|block| block.lines.rows()).sum();
    if limited && rows as u64 * indices.len() as u64 > MAX_FILLED_CELLS {
        let rows = thousands(rows);
        let width = thousands(indices.len());
        let limit = thousands(MAX_FILLED_CELLS as usize);
        return Err(Error::file(
            path,
            format!("its {rows} rows of {width} inputs are past the limit of {limit} values, zeros included"),
            limits::if_real(),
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
        let values = count(extra.len(), "value");
        let distinct = listed(distinct.iter().map(usize::to_string), 5);
        data.notes
            .push(format!("{}: ignored {values} at an index that training did not have: {distinct}.", path.display()));
    }
    Ok(data)
}
