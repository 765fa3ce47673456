//! Decodes the values of one Parquet column.

use foldhash::HashMap;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;

use super::metadata::Annotation;
use crate::encode::spelling::{date, words};
use crate::encode::table::{Chunk, ChunkBuilder};
use crate::encode::{Cell, Cells};
use crate::network::noise;

/// How many spellings of dates, and how many recent texts, a column keeps at hand.
const MOST_SPELT: usize = 1 << 13;
const RECENT: usize = 512;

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
    LocalTime(f64),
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
            (Some(LogicalType::Timestamp(stamp)), _) if stamp.is_adjusted_to_u_t_c => {
                Self::Instant(per_second(&stamp.unit))
            }
            (Some(LogicalType::Timestamp(stamp)), _) => Self::LocalTime(per_second(&stamp.unit)),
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
            Self::Plain | Self::Decimal(0) => {
                (value.unsigned_abs() >> f64::MANTISSA_DIGITS == 0).then_some(value as f64)
            }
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
            Self::LocalTime(per_second) => date::spell(value as f64 / per_second),
            Self::Instant(per_second) => date::spell_utc(value as f64 / per_second),
            _ => value.to_string(),
        }
    }

    fn bytes(self, bytes: &[u8]) -> Cell<'_> {
        match (self, bytes) {
            (Self::Decimal(scale), [first, rest @ ..]) => {
                let first = *first as i8;
                let exact = rest
                    .iter()
                    .try_fold(i128::from(first), |units, &byte| units.checked_mul(256)?.checked_add(byte.into()));
                let nearly = || rest.iter().fold(f64::from(first), |units, &byte| 256.0 * units + f64::from(byte));
                match exact {
                    Some(whole) if scale == 0 && whole.unsigned_abs() >> f64::MANTISSA_DIGITS > 0 => {
                        Cell::Text(whole.to_string().into())
                    }
                    _ => Cell::Number(exact.map_or_else(nearly, |units| units as f64) / 10_f64.powi(scale)),
                }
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
    /// The names that its integers stand for, if any.
    classes: Vec<String>,
    /// The definition level of a value that is not null.
    present: i16,
    /// Spelling a date costs far more than finding it again.
    spelt: HashMap<i64, String>,
}

impl Decoder {
    pub fn new(reader: ColumnReader, column: &ColumnDescriptor, annotation: Option<&Annotation>) -> Self {
        let (meaning, classes) = match annotation {
            Some(&Annotation::Duration(per_second)) => (Meaning::Time(per_second), Vec::new()),
            Some(Annotation::Classes(names)) => (Meaning::of(column), names.clone()),
            None => (Meaning::of(column), Vec::new()),
        };
        Self { reader, meaning, classes, present: column.max_def_level(), spelt: HashMap::default() }
    }

    pub fn chunk(&mut self, rows: usize) -> Result<Chunk> {
        let Self { reader, meaning, classes, present, spelt } = self;
        let (meaning, present) = (*meaning, *present);
        let class =
            |place: i64| classes.get(place as usize).map_or(Cell::Blank, |name| Cell::Text(words::trim(name).into()));
        Ok(match reader {
            ColumnReader::Int32ColumnReader(reader) if !classes.is_empty() => {
                Run::read(reader, rows, present)?.cells(|&place| (place as u32).into(), |&place| class(place.into()))
            }
            ColumnReader::Int64ColumnReader(reader) if !classes.is_empty() => {
                Run::read(reader, rows, present)?.cells(|&place| (place as u64).into(), |&place| class(place))
            }
            ColumnReader::BoolColumnReader(reader) => Run::read(reader, rows, present)?
                .cells(|&truth| truth.into(), |&truth| Cell::Text(if truth { "true" } else { "false" }.into())),
            ColumnReader::Int32ColumnReader(reader) => {
                Run::read(reader, rows, present)?
                    .integers(meaning, spelt, |&value| (value.into(), (value as u32).into()))
            }
            ColumnReader::Int64ColumnReader(reader) => {
                Run::read(reader, rows, present)?.integers(meaning, spelt, |&value| (value, value as u64))
            }
            ColumnReader::Int96ColumnReader(reader) => {
                Run::read(reader, rows, present)?
                    .integers(Meaning::LocalTime(1e3), spelt, |value| (value.to_millis(), 0))
            }
            ColumnReader::FloatColumnReader(reader) => Run::read(reader, rows, present)?.numbers(|&value| value.into()),
            ColumnReader::DoubleColumnReader(reader) => Run::read(reader, rows, present)?.numbers(|&value| value),
            ColumnReader::ByteArrayColumnReader(reader) => {
                Run::read(reader, rows, present)?.cells(identity, |value| meaning.bytes(value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                Run::read(reader, rows, present)?.cells(|value| identity(value), |value| meaning.bytes(value.data()))
            }
        })
    }

    /// The values as they are stored, which are empty if the column does not hold bytes.
    pub fn blobs(&mut self, rows: usize) -> Result<Vec<ByteArray>> {
        let mut blobs = vec![ByteArray::from(Vec::new()); rows];
        if let ColumnReader::ByteArrayColumnReader(reader) = &mut self.reader {
            Run::read(reader, rows, self.present)?.for_each(|row, value| blobs[row] = value.clone());
        }
        Ok(blobs)
    }
}

/// Where a value's bytes lie, which is the same for all that come from one entry of a dictionary.
fn identity(value: &ByteArray) -> u128 {
    (value.len() as u128) << 64 | value.data().as_ptr().addr() as u128
}

/// The next rows of a column.
struct Run<T> {
    rows: usize,
    /// Those that are not null, and their rows unless that is all.
    values: Vec<T>,
    places: Vec<usize>,
}

impl<T> Run<T> {
    fn read(reader: &mut ColumnReaderImpl<impl DataType<T = T>>, rows: usize, present: i16) -> Result<Self> {
        let mut levels = Vec::with_capacity(rows);
        let mut values = Vec::with_capacity(rows);
        if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 != rows {
            return Err(ParquetError::EOF("a column has fewer rows than its group".into()));
        }
        let places = (0..rows).take_while(|_| values.len() != rows).filter(|&row| levels.get(row) == Some(&present));
        Ok(Self { rows, places: places.collect(), values })
    }

    #[inline(always)]
    fn for_each<'a>(&'a self, mut take: impl FnMut(usize, &'a T)) {
        if self.values.len() == self.rows {
            self.values.iter().enumerate().for_each(|(row, value)| take(row, value));
        } else {
            self.places.iter().zip(&self.values).for_each(|(&row, value)| take(row, value));
        }
    }

    fn numbers(&self, number: impl Fn(&T) -> f64) -> Chunk {
        let mut numbers = vec![f64::NAN; self.rows];
        self.for_each(|row, value| numbers[row] = number(value));
        Chunk::of_numbers(Cells::compact(numbers))
    }

    /// `bits` gives a value with and without a sign.
    fn integers(&self, meaning: Meaning, spelt: &mut HashMap<i64, String>, bits: impl Fn(&T) -> (i64, u64)) -> Chunk {
        let number = |value: &T| meaning.number(bits(value).0, bits(value).1);
        if self.values.iter().all(|value| number(value).is_some()) {
            return self.numbers(|value| number(value).unwrap_or_default());
        }
        if spelt.len() > MOST_SPELT {
            spelt.clear();
        }
        let mut builder = ChunkBuilder::new(self.rows);
        self.for_each(|row, value| match number(value) {
            Some(number) => builder.number(row, number),
            None => builder.text(row, spelt.entry(bits(value).0).or_insert_with(|| meaning.text(bits(value).0))),
        });
        builder.finish(self.rows)
    }

    /// Values with equal `key`s are equal, so most texts need not be looked at.
    fn cells<'a>(&'a self, key: impl Fn(&T) -> u128, cell: impl Fn(&'a T) -> Cell<'a>) -> Chunk {
        let mut builder = ChunkBuilder::new(self.rows);
        let mut recent = [(u128::MAX, 0); RECENT];
        self.for_each(|row, value| {
            let key = key(value);
            let (known, first) = &mut recent[noise::bits(0, key as u32) as usize % RECENT];
            if *known != key || !builder.repeat_text(row, *first) {
                builder.put(row, &cell(value));
                (*known, *first) = (key, row);
            }
        });
        builder.finish(self.rows)
    }
}
