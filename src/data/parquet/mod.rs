//! Parquet files, a batch of rows at a time. A column of encoded images makes the rows images.

mod column;
mod metadata;

use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use parquet::basic::ConvertedType;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;

use self::column::Decoder;
use self::metadata::Annotation;
use super::format::Format;
use super::input::{SharedFile, damaged};
use super::options::Request;
use super::{Batches, guarded, images, limits};
use crate::encode::table::{CHUNK_ROWS, Lines};
use crate::encode::{Data, ImageFile, Images, Table};
use crate::wording::{listed, quoted};
use crate::{Error, Result};

/// About how many cells a batch has, and the most rows.
const BATCH_CELLS: usize = 1 << 22;
const BATCH_ROWS: usize = 1 << 15;
const BATCH_IMAGES: usize = 1 << 10;

pub fn read<'a>(file: SharedFile, request: Request) -> Result<Batches<'a>> {
    let path = file.path.clone();
    let mut reader = guarded(&path, || Reader::open(file, request))?;
    Ok(Box::new(std::iter::from_fn(move || {
        guarded(&path, || reader.batch().map_err(|cause| damaged(&path, cause))).transpose()
    })))
}

struct Reader {
    file: SerializedFileReader<SharedFile>,
    /// The table's columns, with no rows, and their places in the file.
    table: Table,
    places: Vec<usize>,
    image_place: Option<usize>,
    annotations: HashMap<String, Annotation>,
    notes: Vec<String>,
    /// The row groups that have been started, the decoders of the last one, and how many rows they have left.
    groups: usize,
    decoders: Vec<Decoder>,
    image_decoder: Option<Decoder>,
    rows_left: usize,
    rows_read: usize,
}

impl Reader {
    fn open(source: SharedFile, request: Request) -> Result<Self> {
        let path = source.path.clone();
        let length = source.length;
        let file = SerializedFileReader::new(source).map_err(|cause| damaged(&path, cause))?;
        let groups = file.metadata().row_groups();
        let columns = file.metadata().file_metadata().schema_descr().columns();
        limits::check_columns(&path, columns.len())?;
        let rows = groups.iter().fold(0_u64, |rows, group| rows.saturating_add(group.num_rows().max(0) as u64));
        if rows == 0 {
            return Err(Error::file(&path, "has no rows", "Check how it was saved."));
        }
        if request.whole && !request.options.allow_large {
            let bytes =
                groups.iter().fold(0_u64, |bytes, group| bytes.saturating_add(group.total_byte_size().max(0) as u64));
            limits::check_growth(&path, length, bytes.max(rows.saturating_mul(columns.len() as u64)))?;
        }
        let (flat, lists): (Vec<usize>, Vec<usize>) =
            (0..columns.len()).partition(|&place| columns[place].max_rep_level() == 0);
        let (images, places): (Vec<usize>, Vec<usize>) =
            flat.into_iter().partition(|&place| holds_images(&file, place, &columns[place]));
        let names: Vec<String> = places.iter().map(|&place| columns[place].path().string()).collect();
        let unread: Vec<String> =
            lists.iter().chain(images.iter().skip(1)).map(|&place| quoted(&columns[place].path().parts()[0])).collect();
        let note = |unread| {
            format!("{}: left out {}, since lists and further images are not read.", path.display(), listed(unread, 5))
        };
        Ok(Self {
            table: Table::new(&path, "Parquet", names.iter().map(String::as_str)),
            notes: (!unread.is_empty()).then(|| note(unread.into_iter())).into_iter().collect(),
            annotations: if request.hints.legacy {
                HashMap::default()
            } else {
                metadata::annotations(file.metadata().file_metadata())
            },
            file,
            places,
            image_place: images.first().copied(),
            groups: 0,
            decoders: Vec::new(),
            image_decoder: None,
            rows_left: 0,
            rows_read: 0,
        })
    }

    fn batch(&mut self) -> parquet::errors::Result<Option<Data>> {
        while self.rows_left == 0 {
            if self.groups == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.groups)?;
            let decoder = |&place: &usize| {
                let column = group.metadata().column(place).column_descr();
                let annotation = self.annotations.get(&column.path().string());
                Ok::<_, ParquetError>(Decoder::new(group.get_column_reader(place)?, column, annotation))
            };
            self.decoders = self.places.iter().map(decoder).collect::<std::result::Result<_, _>>()?;
            self.image_decoder = self.image_place.as_ref().map(decoder).transpose()?;
            (self.groups, self.rows_left) = (self.groups + 1, group.metadata().num_rows().max(0) as usize);
        }
        let most = if self.image_place.is_some() {
            BATCH_IMAGES
        } else {
            (BATCH_CELLS / self.places.len().max(1)).clamp(64, BATCH_ROWS)
        };
        let rows = self.rows_left.min(most);
        let first = self.rows_read + 1;
        // Even a short batch gives each core a chunk.
        let size = rows.div_ceil(8).clamp(256, CHUNK_ROWS);
        let sizes = || (0..rows).step_by(size).map(|start| (start, size.min(rows - start)));
        let decode = |decoder: &mut Decoder| {
            sizes()
                .map(|(_, rows)| decoder.chunk(rows))
                .collect::<parquet::errors::Result<Vec<_>>>()
                .map(Vec::into_iter)
        };
        let mut columns: Vec<_> = self.decoders.par_iter_mut().map(decode).collect::<parquet::errors::Result<_>>()?;
        let mut table = self.table.clone();
        sizes().for_each(|(start, rows)| {
            table.push(
                columns.iter_mut().filter_map(Iterator::next).collect(),
                &Lines::run((first + start) as u64, rows),
            )
        });

        let path: Arc<Path> = table.source.as_path().into();
        let file = |(blob, row): (parquet::data_type::ByteArray, usize)| -> ImageFile {
            let path = path.clone();
            Arc::new(move || {
                images::decode(blob.data())
                    .map_err(|(problem, remedy)| Error::at(&path, &format!("row {row}"), problem, remedy))
            })
        };
        let blobs = self.image_decoder.as_mut().map(|decoder| decoder.blobs(rows)).transpose()?;
        let images = blobs.map(|blobs| Images::Files(blobs.into_iter().zip(first..).map(file).collect()));
        (self.rows_left, self.rows_read) = (self.rows_left - rows, self.rows_read + rows);
        Ok(Some(Data { table, images, notes: std::mem::take(&mut self.notes) }))
    }
}

/// Whether a column of bytes starts with an image.
fn holds_images(file: &SerializedFileReader<SharedFile>, place: usize, column: &ColumnDescPtr) -> bool {
    let first = || {
        let group = (0..file.num_row_groups())
            .filter_map(|group| file.get_row_group(group).ok())
            .find(|group| group.metadata().num_rows() > 0)?;
        let rows = group.metadata().num_rows().min(8) as usize;
        Decoder::new(group.get_column_reader(place).ok()?, column, None).blobs(rows).ok()
    };
    column.physical_type() == parquet::basic::Type::BYTE_ARRAY
        && column.converted_type() == ConvertedType::NONE
        && first().is_some_and(|blobs| {
            blobs.iter().any(|blob| Format::of(&blob.data()[..blob.len().min(16)]) == Format::Image)
        })
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        if start.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("a page lies beyond the end of the file".into()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
