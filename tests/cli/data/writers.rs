//! Small files of each binary format.

use std::io::{Cursor, Write};
use std::sync::Arc;

use image::{DynamicImage, ImageFormat};
use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};

/// An IDX file of any element type, from its big-endian elements.
pub fn idx(code: u8, sizes: &[usize], elements: &[u8]) -> Vec<u8> {
    let header = [0, 0, code, sizes.len() as u8].into_iter();
    header.chain(sizes.iter().flat_map(|&size| (size as u32).to_be_bytes())).chain(elements.iter().copied()).collect()
}

pub fn gzip(contents: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(contents).unwrap();
    packer.finish().unwrap()
}

/// `code` is NumPy's, such as `<f4`. One that ends in `F` is in Fortran order.
pub fn npy(code: &str, sizes: &[usize], elements: &[u8]) -> Vec<u8> {
    let (order, shape) =
        (if code.ends_with('F') { "True" } else { "False" }, sizes.iter().map(|size| format!("{size},")));
    let code = code.trim_end_matches('F');
    let header =
        format!("{{'descr': '{code}', 'fortran_order': {order}, 'shape': ({}), }}\n", shape.collect::<String>());
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), elements].concat()
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (key, array) in arrays {
        archive.start_file(format!("{key}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(array).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.into().write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// The values of an optional Parquet column.
pub enum Values {
    Bool(Vec<Option<bool>>),
    Int32(Vec<Option<i32>>),
    Int64(Vec<Option<i64>>),
    Double(Vec<Option<f64>>),
    Bytes(Vec<Option<Vec<u8>>>),
}

/// A file with the `fields` of Parquet's schema language, in groups of 25 rows.
pub fn parquet(fields: &str, rows: usize, columns: &[Values], compression: Compression) -> Vec<u8> {
    parquet_with(fields, rows, columns, WriterProperties::builder().set_compression(compression).build())
}

/// The same with an entry of metadata.
pub fn annotated_parquet(fields: &str, rows: usize, columns: &[Values], entry: KeyValue) -> Vec<u8> {
    parquet_with(fields, rows, columns, WriterProperties::builder().set_key_value_metadata(Some(vec![entry])).build())
}

/// The entry by which Arrow says that a column's integers are durations.
pub fn durations(column: &str, unit: arrow_schema::TimeUnit) -> KeyValue {
    use arrow_ipc::writer::{DictionaryTracker, IpcDataGenerator};
    let field = arrow_schema::Field::new(column, arrow_schema::DataType::Duration(unit), true);
    let (schema, mut tracker) = (arrow_schema::Schema::new(vec![field]), DictionaryTracker::new(false));
    let encoded =
        IpcDataGenerator::default().schema_to_bytes_with_dictionary_tracker(&schema, &mut tracker, &Default::default());
    let message = [&[0xff; 4], &(encoded.ipc_message.len() as u32).to_le_bytes(), &encoded.ipc_message[..]].concat();
    KeyValue::new("ARROW:schema".into(), base64::Engine::encode(&base64::prelude::BASE64_STANDARD, message))
}

fn parquet_with(fields: &str, rows: usize, columns: &[Values], properties: WriterProperties) -> Vec<u8> {
    fn write<T: DataType, V: Clone + Into<T::T>>(column: &mut SerializedColumnWriter, values: &[Option<V>]) {
        let levels: Vec<i16> = values.iter().map(|value| value.is_some().into()).collect();
        let present: Vec<T::T> = values.iter().flatten().cloned().map(Into::into).collect();
        column.typed::<T>().write_batch(&present, Some(&levels), None).unwrap();
    }
    let schema = parquet::schema::parser::parse_message_type(&format!("message table {{ {fields} }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)).unwrap();
    for rows in (0..rows).step_by(25).map(|start| start..rows.min(start + 25)) {
        let mut group = file.next_row_group().unwrap();
        for values in columns {
            let (mut column, rows) = (group.next_column().unwrap().unwrap(), rows.clone());
            match values {
                Values::Bool(values) => write::<BoolType, _>(&mut column, &values[rows]),
                Values::Int32(values) => write::<Int32Type, _>(&mut column, &values[rows]),
                Values::Int64(values) => write::<Int64Type, _>(&mut column, &values[rows]),
                Values::Double(values) => write::<DoubleType, _>(&mut column, &values[rows]),
                Values::Bytes(values) => {
                    let values: Vec<_> = values[rows].iter().map(|value| value.clone().map(ByteArray::from)).collect();
                    write::<ByteArrayType, _>(&mut column, &values);
                }
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

/// A workbook of sheets that are given as simple CSV. Cells get the types that they would if they were typed.
pub fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for (name, csv) in sheets {
        let sheet = workbook.add_worksheet().set_name(*name).unwrap();
        for (line, row) in csv.lines().zip(0..) {
            for (text, column) in line.split(',').zip(0..).filter(|(text, _)| !text.is_empty()) {
                let shown = |format: &str| rust_xlsxwriter::Format::new().set_num_format(format);
                let date = rust_xlsxwriter::ExcelDateTime::parse_from_str(text)
                    .ok()
                    .filter(|_| text.matches('-').count() == 2 && !text.contains('+'));
                let percentage = text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok());
                let seconds = text.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok()?));
                match (text.parse::<f64>(), text.parse::<bool>(), date, percentage, seconds) {
                    (Ok(number), ..) => sheet.write(row, column, number),
                    (_, Ok(truth), ..) => sheet.write(row, column, truth),
                    (_, _, Some(date), ..) => sheet.write_with_format(row, column, &date, &shown("d/m/yy")),
                    (.., Some(share), _) => sheet.write_with_format(row, column, share / 100.0, &shown("0%")),
                    (.., Some(seconds)) => sheet.write_with_format(row, column, seconds / 86400.0, &shown("[h]:mm:ss")),
                    _ => sheet.write(row, column, text),
                }
                .unwrap();
            }
        }
    }
    workbook.save_to_buffer().unwrap()
}
