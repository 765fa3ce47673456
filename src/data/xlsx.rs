//! Excel workbooks.

use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};
use foldhash::HashMap;

use super::grid::{BlockBuilder, HEAD_ROWS, Layout, Medium, Row};
use super::input::{SharedFile, damaged};
use super::limits;
use super::options::Request;
use crate::encode::spelling::{date, number, words};
use crate::encode::table::{CHUNK_ROWS, names};
use crate::encode::{Cell, Data, Hints};
use crate::option::SHEET;
use crate::wording::{count, listed, quoted};
use crate::{Error, Result};

/// No sheet has more.
const MAX_ROWS: u64 = 1 << 20;

type Workbook = Xlsx<BufReader<SharedFile>>;
/// Its name, and its cells that are merged over several rows.
type Sheet<'a> = (&'a str, &'a [Dimensions]);

pub fn read(file: &SharedFile, request: Request) -> Result<Data> {
    let path = &*file.path;
    let open = || Xlsx::new(BufReader::with_capacity(1 << 16, file.clone())).map_err(|cause| damaged(path, cause));
    let mut workbook = open()?;
    let (sheet, notes) = choose_sheet(path, &mut workbook, request)?;
    let find_merges = || -> Result<Vec<Dimensions>> {
        if request.hints.legacy {
            return Ok(Vec::new());
        }
        let merges = open()?.merge_cells_by_sheet_name(&sheet).map_err(|cause| damaged(path, cause))?;
        Ok(merges.into_iter().filter(|merge| merge.start.0 < merge.end.0).collect())
    };
    // A sheet lists its merged cells after all its rows, and most have none. So the rows are read meanwhile.
    let (mut data, merges) = rayon::join(|| read_sheet(file, &mut workbook, (&sheet, &[]), request), find_merges);
    let merges = merges?;
    if !merges.is_empty() {
        drop(data);
        data = read_sheet(file, &mut workbook, (&sheet, &merges), request);
    }
    let mut data = data?;
    data.notes.splice(..0, notes);
    Ok(data)
}

fn read_sheet(file: &SharedFile, workbook: &mut Workbook, sheet: Sheet, request: Request) -> Result<Data> {
    let path = &*file.path;
    let (name, _) = sheet;
    let mut head = first_rows(path, workbook, sheet, request)?;
    // A table need not start in the first column.
    let margin =
        head.iter().filter_map(|row| row.cells.iter().position(|cell| *cell != Cell::Blank)).min().unwrap_or(0);
    let end = head.first().map_or(0, Row::width);
    head.iter_mut().for_each(|row| _ = row.cells.drain(..margin));
    let layout = Layout::new(path, &format!("xlsx, sheet {}", quoted(name)), Medium::Sheet, &head, request)?;
    let mut builder = BlockBuilder::new(&layout, "", CHUNK_ROWS);
    let mut blocks = Vec::new();
    let mut outside = 0;
    for_each_row(path, workbook, sheet, request, |line, cells| {
        let inside = margin.min(cells.len())..end.min(cells.len());
        outside +=
            cells[..inside.start].iter().chain(&cells[inside.end..]).filter(|cell| **cell != Cell::Blank).count();
        cells[inside].iter().for_each(|cell| builder.tile.push(cell.to_static()));
        builder.end_row(line)?;
        if builder.rows() == CHUNK_ROWS {
            blocks.push(std::mem::replace(&mut builder, BlockBuilder::new(&layout, "", CHUNK_ROWS)).finish());
            if !request.options.allow_large {
                limits::check_growth(path, file.length, (blocks.len() * CHUNK_ROWS * layout.width()) as u64)?;
            }
        }
        Ok(true)
    })?;
    blocks.push(builder.finish());
    let note =
        (outside > 0).then(|| format!("{}: ignored {} beside the table.", path.display(), count(outside, "cell")));
    let mut data = layout.data(blocks, true, true)?;
    data.notes.splice(..0, note);
    Ok(data)
}

/// The first rows that are not empty, all of one width.
fn first_rows(path: &Path, workbook: &mut Workbook, sheet: Sheet, request: Request) -> Result<Vec<Row<'static>>> {
    let mut head = Vec::new();
    for_each_row(path, workbook, sheet, request, |line, cells| {
        let cells = cells.iter().map(Cell::to_static).collect();
        head.extend(Some(Row { line, cells }).filter(|row| row.filled() > 0));
        Ok(head.len() < HEAD_ROWS)
    })?;
    let width = head.iter().map(Row::width).max().unwrap_or(0);
    head.iter_mut().for_each(|row| row.cells.resize(width, Cell::Blank));
    Ok(head)
}

/// The sheet that was asked for, or else the first with rows under the expected names, or that holds a table.
fn choose_sheet(path: &Path, workbook: &mut Workbook, request: Request) -> Result<(String, Vec<String>)> {
    let all: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let sheet_names = || all.iter().map(|sheet| sheet.name.as_str());
    let candidates: Vec<&str> = match &request.options.sheet {
        None => {
            all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| sheet.name.as_str()).collect()
        }
        Some(wanted) => names::find(sheet_names(), wanted).map(|place| all[place].name.as_str()).into_iter().collect(),
    };
    let usual = names::TARGETS.into_iter().filter(|_| request.hints.names.is_empty());
    let keys: foldhash::HashSet<String> =
        request.hints.names.iter().map(String::as_str).chain(usual).map(words::name_key).collect();
    let mut sheets = Vec::new();
    for sheet in candidates {
        let head = first_rows(path, workbook, (sheet, &[]), request)?;
        let is_expected = |name: &&str| keys.contains(&words::name_key(name));
        // A sheet that describes the columns has their names too, but not in its header.
        let layout = Layout::new(path, "", Medium::Sheet, &head, Request { hints: &Hints::default(), ..request });
        let in_header = layout.map_or(0, |layout| layout.names().filter(is_expected).count());
        let in_a_row = head.iter().map(|row| row.texts().filter(is_expected).count()).max().unwrap_or(0);
        let is_table = head.iter().filter(|row| row.filled() > 1).count() > 1;
        sheets.push(((is_table, in_a_row.max(in_header), in_header), sheet));
    }
    let others = |chosen: &str| {
        sheets
            .iter()
            .filter(|(rank, sheet)| rank.0 && *sheet != chosen)
            .map(|(_, sheet)| quoted(sheet))
            .collect::<Vec<_>>()
    };
    let Some(best) = (0..sheets.len()).rev().max_by_key(|&place| sheets[place].0) else {
        let wanted = request.options.sheet.as_deref().map(quoted).unwrap_or("that is visible".into());
        return Err(Error::file(
            path,
            format!("has no sheet {wanted}"),
            format!("Its sheets are {}.", listed(sheet_names().map(quoted), 20)),
        ));
    };
    let sheet = sheets[best].1;
    let others = others(sheets[best].1);
    let note = |others| {
        format!("{}: read the sheet {}, and not {}. {SHEET} chooses.", path.display(), quoted(sheet), listed(others, 5))
    };
    Ok((sheet.into(), (!others.is_empty()).then(|| note(others.into_iter())).into_iter().collect()))
}

/// Gives `take` each row's number and cells, until it returns false. A sheet's own range would fill in every gap.
fn for_each_row(
    path: &Path,
    workbook: &mut Workbook,
    (sheet, merges): Sheet,
    request: Request,
    mut take: impl FnMut(u64, &[Cell]) -> Result<bool>,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(|cause| damaged(path, cause))?;
    let percentages: Vec<bool> =
        reader.styles().iter().map(|style| is_percentage(style) && !request.hints.legacy).collect();
    let last_rows: HashMap<(u32, u32), u32> = merges.iter().map(|merge| (merge.start, merge.end.0)).collect();
    // Each merged cell in progress: its last line, its column and its content.
    let mut line = 0;
    let mut cells = Vec::new();
    let mut merged = Vec::<(u64, usize, Cell)>::new();
    loop {
        let cell = reader.next_cell_with_style_id().map_err(|cause| damaged(path, cause))?;
        let position = cell.as_ref().map(|(cell, _)| cell.get_position());
        // A sheet leaves its empty rows out, and they are given too.
        while position.is_none_or(|(row, _)| u64::from(row) + 1 != line) {
            if line > request.options.skip.unwrap_or(0) && !take(line, &cells)? {
                return Ok(());
            }
            let Some((row, _)) = position else { return Ok(()) };
            line = if (line..MAX_ROWS).contains(&u64::from(row)) { line + 1 } else { u64::from(row) + 1 };
            cells.clear();
            merged.retain(|&(last, ..)| line <= last);
            merged.iter().for_each(|(_, column, content)| put(&mut cells, *column, content.clone()));
        }
        let Some(((cell, style), position)) = cell.zip(position) else { return Ok(()) };
        let content = content(cell.get_value(), percentages.get(style) == Some(&true));
        if content != Cell::Blank {
            let column = position.1 as usize;
            limits::check_columns(path, column)?;
            merged.extend(last_rows.get(&position).map(|&last| (u64::from(last) + 1, column, content.clone())));
            put(&mut cells, column, content);
        }
    }
}

fn put<'a>(cells: &mut Vec<Cell<'a>>, column: usize, content: Cell<'a>) {
    cells.resize(cells.len().max(column + 1), Cell::Blank);
    cells[column] = content;
}

/// Whether it shows 0.1 as 10%. A sign that is quoted, escaped or used as padding is only text.
fn is_percentage(style: &Style) -> bool {
    let unquoted = style.number_format.iter().flat_map(|format| format.format_code.split('"').step_by(2));
    unquoted.into_iter().any(|code| code.match_indices('%').any(|(at, _)| !code[..at].ends_with(['\\', '_', '*'])))
}

/// As the sheet shows it, with all its digits.
fn percentage(fraction: f64) -> String {
    let digits = number::written(format!("{:.14e}", 100.0 * fraction).parse().unwrap_or(fraction));
    // Three decimals could be taken for thousands.
    let is_doubtful = digits.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3);
    digits + if is_doubtful { "0%" } else { "%" }
}

fn content<'a>(value: &DataRef<'a>, is_percentage: bool) -> Cell<'a> {
    let text = match value {
        DataRef::Int(number) if is_percentage => percentage(*number as f64).into(),
        DataRef::Float(number) if is_percentage => percentage(*number).into(),
        DataRef::Int(number) => return Cell::Number(*number as f64),
        DataRef::Float(number) => return Cell::Number(*number),
        DataRef::SharedString(text) => words::trim(text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            words::trim(text).to_string().into()
        }
        DataRef::Bool(truth) => truth.to_string().into(),
        DataRef::DateTime(moment) => spell(moment).into(),
        DataRef::Error(_) | DataRef::Empty => return Cell::Blank,
    };
    Some(Cell::Text(text)).filter(|cell| cell.text() != Some("")).unwrap_or(Cell::Blank)
}

fn spell(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    // A sheet keeps milliseconds, and a fraction of a day cannot hold them exactly.
    let time = |days: f64| date::spell_time((days * date::DAY * 1e3).round() / 1e3);
    if moment.is_duration() || !(1.0..3e6).contains(&days) {
        return time(days);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, ..) => {
            format!("{year:04}-{month:02}-{day:02} {}", time(days.fract()))
        }
    }
}
