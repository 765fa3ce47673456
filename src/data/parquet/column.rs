//! Decodes the values of one Parquet column.

use foldhash::HashMap;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use crate::encode::Cell;
use crate::encode::spelling::{date, words};
use crate::encode::table::{Chunk, ChunkBuilder};

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Unsigned,
    /// Units of this power of ten below one.
    Decimal(i32),
    Days,
    /// So many to the second.
    Time(f64),
    Instant(f64),
    Half,
    Uuid,
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        let per_second = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1e3,
            TimeUnit::MICROS => 1e6,
            TimeUnit::NANOS => 1e9,
        };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(stamp)), _) => Self::Instant(per_second(&stamp.unit)),
            (Some(LogicalType::Time(time)), _) => Self::Time(per_second(&time.unit)),
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            (_, ConvertedType::DECIMAL) => Self::Decimal(column.type_scale()),
            (_, ConvertedType::DATE) => Self::Days,
            (_, ConvertedType::TIME_MILLIS) => Self::Time(1e3),
            (_, ConvertedType::TIME_MICROS) => Self::Time(1e6),
            (_, ConvertedType::TIMESTAMP_MILLIS) => Self::Instant(1e3),
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Instant(1e6),
            _ => Self::Plain,
        }
    }

    /// The number that an integer stands for, if it is one. `unsigned` is the same bits without a sign.
    #[inline(always)]
    fn number(self, value: i64, unsigned: u64) -> Option<f64> {
        // As a number, a long identifier would lose its last digits.
        match self {
            Self::Plain => (value.unsigned_abs() >> f64::MANTISSA_DIGITS == 0).then_some(value as f64),
            Self::Unsigned => (unsigned >> f64::MANTISSA_DIGITS == 0).then_some(unsigned as i64 as f64),
            Self::Decimal(scale) => Some(value as f64 / 10_f64.powi(scale)),
            _ => None,
        }
    }

    fn text(self, value: i64) -> String {
        match self {
            Self::Unsigned => (value as u64).to_string(),
            Self::Days => date::spell(value as f64 * date::DAY),
            Self::Time(per_second) => date::spell_time(value as f64 / per_second),
            Self::Instant(per_second) => date::spell(value as f64 / per_second),
            _ => value.to_string(),
        }
    }

    fn bytes(self, bytes: &[u8]) -> Cell<'_> {
        match (self, bytes) {
            (Self::Decimal(scale), [first, rest @ ..]) => {
                let units = rest.iter().fold(i128::from(*first as i8), |units, &byte| {
                    units.saturating_mul(256).saturating_add(byte.into())
                });
                Cell::Number(units as f64 / 10_f64.powi(scale))
            }
            (Self::Half, &[low, high]) => Cell::Number(half::f16::from_le_bytes([low, high]).into()),
            (Self::Uuid, _) => Cell::Text(bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
            _ => Cell::Text(
                str::from_utf8(bytes)
                    .map_or_else(|_| bytes.escape_ascii().to_string().into(), |text| words::trim(text).into()),
            ),
        }
    }
}

/// A column of one row group.
pub struct Decoder {
    reader: ColumnReader,
    meaning: Meaning,
    /// The definition level of a value that is not null.
    present: i16,
}

impl Decoder {
    pub fn new(reader: ColumnReader, column: &ColumnDescriptor) -> Self {
        Self { reader, meaning: Meaning::of(column), present: column.max_def_level() }
    }

    pub fn chunk(&mut self, rows: usize) -> Result<Chunk> {
        let (meaning, present, mut builder) = (self.meaning, self.present, ChunkBuilder::new(rows));
        // Spelling a date costs far more than finding it again.
        let mut spelt: HashMap<i64, String> = HashMap::default();
        let mut integer =
            |builder: &mut ChunkBuilder, row: usize, value: i64, unsigned: u64| match meaning.number(value, unsigned) {
                Some(number) => builder.number(row, number),
                None => builder.text(row, spelt.entry(value).or_insert_with(|| meaning.text(value))),
            };
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                read(reader, rows, present, |row, &truth| builder.text(row, if truth { "true" } else { "false" }))
            }
            ColumnReader::Int32ColumnReader(reader) => read(reader, rows, present, |row, &value| {
                integer(&mut builder, row, value.into(), (value as u32).into())
            }),
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, present, |row, &value| integer(&mut builder, row, value, value as u64))
            }
            ColumnReader::Int96ColumnReader(reader) => read(reader, rows, present, |row, value| {
                builder.text(row, &Meaning::Instant(1e3).text(value.to_millis()))
            }),
            ColumnReader::FloatColumnReader(reader) => {
                read(reader, rows, present, |row, &value| builder.number(row, value.into()))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                read(reader, rows, present, |row, &value| builder.number(row, value))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, rows, present, |row, value| builder.put(row, &meaning.bytes(value.data())))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, rows, present, |row, value| builder.put(row, &meaning.bytes(value.data())))
            }
        }?;
        Ok(builder.finish(rows))
    }

    /// The values as they are stored, which are empty if the column does not hold bytes.
    pub fn blobs(&mut self, rows: usize) -> Result<Vec<ByteArray>> {
        let mut blobs = vec![ByteArray::from(Vec::new()); rows];
        if let ColumnReader::ByteArrayColumnReader(reader) = &mut self.reader {
            read(reader, rows, self.present, |row, value| blobs[row] = value.clone())?;
        }
        Ok(blobs)
    }
}

/// Gives `take` those of the next rows that are not null.
fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
    present: i16,
    mut take: impl FnMut(usize, &T::T),
) -> Result<()> {
    let (mut levels, mut values) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
    if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
        return Err(ParquetError::EOF("a column has fewer rows than its group".into()));
    }
    if values.len() == rows {
        values.iter().enumerate().for_each(|(row, value)| take(row, value));
    } else {
        (0..rows)
            .filter(|&row| levels.get(row) == Some(&present))
            .zip(&values)
            .for_each(|(row, value)| take(row, value));
    }
    Ok(())
}
