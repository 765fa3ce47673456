//! Excel workbooks.

use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

use super::grid::{BlockBuilder, HEAD_ROWS, Layout, Medium, Row};
use super::input::{SharedFile, damaged};
use super::limits;
use super::options::Request;
use crate::encode::spelling::{date, words};
use crate::encode::table::{CHUNK_ROWS, names};
use crate::encode::{Cell, Data};
use crate::wording::{count, listed, quoted};
use crate::{Error, Result};

type Workbook = Xlsx<BufReader<SharedFile>>;

pub fn read(file: &SharedFile, request: Request) -> Result<Data> {
    let path = &*file.path;
    let mut workbook =
        Xlsx::new(BufReader::with_capacity(1 << 16, file.clone())).map_err(|cause| damaged(path, cause))?;
    let (sheet, mut head, mut notes) = choose_sheet(path, &mut workbook, request)?;
    // A table need not start in the first column.
    let margin =
        head.iter().filter_map(|row| row.cells.iter().position(|cell| *cell != Cell::Blank)).min().unwrap_or(0);
    let end = head.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    for row in &mut head {
        row.cells.resize(end, Cell::Blank);
        row.cells.drain(..margin);
    }
    let layout = Layout::new(path, &format!("xlsx, sheet {}", quoted(&sheet)), Medium::Sheet, &head, request)?;
    let (mut builder, mut blocks, mut outside) = (BlockBuilder::new(&layout, "", CHUNK_ROWS), Vec::new(), 0);
    for_each_row(path, &mut workbook, &sheet, request, |line, cells| {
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
    notes.extend(
        (outside > 0).then(|| format!("{}: ignored {} beside the table.", path.display(), count(outside, "cell"))),
    );
    let mut data = layout.data(blocks, true, true)?;
    data.notes.splice(..0, notes);
    Ok(data)
}

/// The sheet that was asked for, or else the first that has the expected names or holds a table; and its first rows.
fn choose_sheet(
    path: &Path,
    workbook: &mut Workbook,
    request: Request,
) -> Result<(String, Vec<Row<'static>>, Vec<String>)> {
    let all: Vec<_> =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    let sheet_names = || all.iter().map(|sheet| sheet.name.as_str());
    let candidates: Vec<&str> = match &request.options.sheet {
        None => {
            all.iter().filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| sheet.name.as_str()).collect()
        }
        Some(wanted) => names::find(sheet_names(), wanted).map(|place| all[place].name.as_str()).into_iter().collect(),
    };
    let keys: foldhash::HashSet<String> = request.hints.names.iter().map(|name| words::name_key(name)).collect();
    let mut sheets = Vec::new();
    for sheet in candidates {
        let mut head = Vec::new();
        for_each_row(path, workbook, sheet, request, |line, cells| {
            let cells = cells.iter().map(Cell::to_static).collect();
            head.extend(Some(Row { line, cells }).filter(|row| row.filled() > 0));
            Ok(head.len() < HEAD_ROWS)
        })?;
        let names = |row: &Row| {
            row.cells.iter().filter_map(Cell::text).filter(|text| keys.contains(&words::name_key(text))).count()
        };
        let (is_table, named) = (head.iter().filter(|row| row.filled() > 1).count() > 1, head.iter().map(names).max());
        sheets.push(((is_table, named), sheet, head));
    }
    let others = |chosen: &str| {
        sheets
            .iter()
            .filter(|(rank, sheet, _)| rank.0 && *sheet != chosen)
            .map(|(_, sheet, _)| quoted(sheet))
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
    let (sheet, others) = (sheets[best].1, others(sheets[best].1));
    let note = |others| {
        format!("{}: read the sheet {}, and not {}. --sheet chooses.", path.display(), quoted(sheet), listed(others, 5))
    };
    Ok((
        sheet.into(),
        sheets.swap_remove(best).2,
        (!others.is_empty()).then(|| note(others.into_iter())).into_iter().collect(),
    ))
}

/// Gives `take` each row's number and cells, until it returns false. A sheet's own range would fill in every gap.
fn for_each_row(
    path: &Path,
    workbook: &mut Workbook,
    sheet: &str,
    request: Request,
    mut take: impl FnMut(u64, &[Cell]) -> Result<bool>,
) -> Result<()> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(|cause| damaged(path, cause))?;
    let (mut line, mut cells) = (0, Vec::new());
    loop {
        let cell = reader.next_cell().map_err(|cause| damaged(path, cause))?;
        let (row, column) = cell.as_ref().map_or((u32::MAX, 0), calamine::Cell::get_position);
        if u64::from(row) + 1 != line {
            if line > request.options.skip.unwrap_or(0) && !take(line, &cells)? {
                return Ok(());
            }
            cells.clear();
            line = u64::from(row) + 1;
        }
        let Some(cell) = cell else { return Ok(()) };
        let (content, column) = (content(cell.get_value()), column as usize);
        if content != Cell::Blank {
            limits::check_columns(path, column)?;
            cells.resize(cells.len().max(column + 1), Cell::Blank);
            cells[column] = content;
        }
    }
}

fn content<'a>(value: &DataRef<'a>) -> Cell<'a> {
    let text = match value {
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
    if moment.is_duration() || !(1.0..3e6).contains(&days) {
        return date::spell_time(days * date::DAY);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, ..) => {
            format!("{year:04}-{month:02}-{day:02} {}", date::spell_time(days.fract() * date::DAY))
        }
    }
}
