//! Seeded damage to a file of each format, which may be refused but must never cause a panic.

use std::path::Path;

use image::{GrayImage, ImageFormat};
use parquet::basic::Compression;
use perc::internals::data::{ReadOptions, Source, Store};
use perc::internals::encode::{Choices, Transform};
use perc::internals::engine::{DeviceChoice, Devices, Precision};
use perc::internals::report::{self, AnswerColumns, AnswerWriter};
use perc::internals::train::{self, Options, TrainingResult};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::data::formats::{houses_as_parquet, libsvm};
use crate::data::spellings::clean;
use crate::sandbox::*;

const PIECES: [&[u8]; 24] = [
    b",",
    b";",
    b"\"",
    b"\n",
    b"\r",
    b" ",
    b"\t",
    b"#",
    b":",
    b"-",
    b".",
    b"/",
    b"(",
    b"e999",
    b"1e308",
    b"NA",
    b"Total",
    b"99999999999999999999",
    b"\0",
    b"\xff\xff\xff\xff",
    b"\xff\xfe",
    b"\xe9",
    b"\xc3\xa9",
    b"\xef\xbc\x91",
];

fn damaged(whole: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.random_range(1..6) {
        // Most of a format's rules are about its start.
        let end = if random.random() { bytes.len().min(100) } else { bytes.len() };
        let (place, piece) = (random.random_range(0..=end), *PIECES.choose(random).unwrap());
        let span = |length: usize| place..bytes.len().min(place + length);
        match random.random_range(0..10) {
            0 => bytes.truncate(place),
            1 => drop(bytes.drain(span(random.random_range(1..40)))),
            2..=4 => drop(bytes.splice(span(0), piece.iter().copied())),
            5..=7 => drop(bytes.splice(span(piece.len()), piece.iter().copied())),
            _ => drop(bytes.splice(span(1), [random.random()])),
        }
    }
    bytes
}

fn locate(path: &Path) -> perc::Result<Source> {
    Source::locate(path, &Store::from_env(), &ReadOptions::default(), &mut ())
}

fn train(path: &Path, targets: &[&str]) -> perc::Result<TrainingResult> {
    let data = Choices { targets: targets.iter().map(|&target| target.into()).collect(), ..Choices::default() };
    let options =
        Options { data, hidden: Some(Vec::new()), steps: Some(1), device: DeviceChoice::Cpu, ..Options::default() };
    let trained = train::train(&locate(path)?, &options, None, &mut ())?;
    assert!(report::schema(&trained.schema, &[]).contains("target"));
    Ok(trained)
}

fn predict(TrainingResult { model, .. }: &TrainingResult, path: &Path) -> perc::Result<()> {
    let (choices, columns, hints) = (Choices::default(), AnswerColumns::default(), model.encoder().hints());
    let (mut transform, devices) =
        (Transform::new(model.encoder(), &choices), Devices::new(DeviceChoice::Cpu, Precision::F32));
    for data in locate(path)?.batches(&hints)? {
        let mut data = data?;
        let inputs = transform.inputs(&mut data, &mut ())?;
        let predictions = model.predict(path, &inputs, &inputs.every_row(), &devices)?;
        assert_eq!(predictions.rows(), data.table.rows());
        AnswerWriter::new(&model.encoder().outputs, &columns, false)?.write(&data.table, 0, &predictions)?;
    }
    transform.finish(&mut ())?;
    model.evaluate(locate(path)?.part_to_score(&hints)?, &choices, None, &devices, &mut ()).map(drop)
}

/// Damages the file `name` of a data set at `data`. `PERC_DAMAGE` multiplies the number of cases.
fn assert_no_panic(sandbox: Sandbox, data: &str, name: &str, targets: &[&str]) {
    let (whole, data) = (sandbox.read(name), sandbox.path(data));
    let trained = train(&data, targets).unwrap();
    let (cases, mut refused) = (150 * std::env::var("PERC_DAMAGE").map_or(1, |factor| factor.parse().unwrap()), 0);
    for seed in 0..cases {
        sandbox.write(name, &damaged(&whole, &mut ChaCha8Rng::seed_from_u64(seed)));
        let attempt = || u64::from(train(&data, targets).is_err() | predict(&trained, &data).is_err());
        refused += std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt))
            .unwrap_or_else(|_| panic!("{name}, seed {seed}"));
    }
    assert!(refused > 0, "{name}");
}

#[test]
fn text() {
    let times = table("at\tsum\tlabel", 6, |row| {
        format!("{}/2/24 1:0{row} pm\t1.23{row},5 €\t{}", 10 + row, ["007", "a"][row % 2])
    });
    let files =
        [(clean(), "price"), (times, "label"), ("1 2.5 a\n3 4.5 b\n2 1.5 a\n".into(), "last"), (libsvm(), "first")];
    files
        .into_iter()
        .for_each(|(text, target)| assert_no_panic(Sandbox::with("file", text), "file", "file", &[target]));
}

#[test]
fn arrays() {
    let toy = Toy::new(&[1, 2], 6);
    for name in [IMAGES, LABELS] {
        assert_no_panic(Sandbox::with_set(), "set", name, &[]);
    }
    let (matrix, labels) = (npy("<i2F", &[9, 3], &toy.pixels()), npy("<U1", &[6], &b"a\0\0\0b\0\0\0".repeat(3)));
    let archive = npz(&[("x", npy("|u1", &[6, 3, 3], &toy.pixels())), ("y", labels)]);
    assert_no_panic(Sandbox::with("file", matrix), "file", "file", &["first", "last"]);
    assert_no_panic(Sandbox::with("file", archive), "file", "file", &[]);
}

#[test]
fn parquet_and_workbooks() {
    for contents in [houses_as_parquet(Compression::UNCOMPRESSED), xlsx(&[("Houses", &clean())])] {
        assert_no_panic(Sandbox::with("file", contents), "file", "file", &["price"]);
    }
}

#[test]
fn images() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Bmp] {
        let bar = |place: u32| {
            encoded(GrayImage::from_fn(12, 12, |x, y| [if x == place && y % 11 > 0 { 255 } else { 0 }].into()), format)
        };
        let sandbox = Sandbox::with("p/a/1.png", bar(4));
        sandbox.write("p/b/2.png", &bar(7));
        assert_no_panic(sandbox, "p", "p/a/1.png", &[]);
    }
}
