//! Parquet, xlsx, LIBSVM and NumPy files, packed or piped, and folders of tables.

use parquet::basic::Compression;
use serde_json::json;

use crate::data::spellings::{House, ROWS, assert_like_clean, clean, house};
use crate::sandbox::*;

pub fn houses_as_parquet(compression: Compression) -> Vec<u8> {
    fn each<T>(value: impl Fn(House) -> Option<T>) -> Vec<Option<T>> {
        (0..ROWS).map(house).map(value).collect()
    }
    let day = |House { sold: [year, month, day], .. }| {
        let since =
            jiff::civil::date(year as i16, month as i8, day as i8).duration_since(jiff::civil::date(1970, 1, 1));
        since.as_secs() / 86_400
    };
    // The two forms of date take turns.
    let (sold, days) = match compression {
        Compression::SNAPPY => ("int32 sold (DATE)", Values::Int32(each(|house| Some(day(house) as i32)))),
        _ => {
            ("int64 sold (TIMESTAMP(NANOS, false))", Values::Int64(each(|house| Some(day(house) * 86_400_000_000_000))))
        }
    };
    let fields = format!(
        "optional double area; optional {sold}; optional binary city (STRING); optional boolean garden; \
         optional int32 change (DECIMAL(6, 2)); optional double price;"
    );
    let columns = [
        Values::Double(each(|house| house.area)),
        days,
        Values::Bytes(each(|house| Some(house.city.into()))),
        Values::Bool(each(|house| Some(house.garden))),
        Values::Int32(each(|house| Some((house.change * 100.0) as i32))),
        Values::Double(each(|house| Some(house.price))),
    ];
    parquet(&fields, ROWS, &columns, compression)
}

#[test]
fn parquet_and_xlsx_give_what_csv_does() {
    let offset = format!("\n,Sales\n\n,{}\n,Total,,,,,5", clean().replace('\n', "\n,"));
    assert_like_clean(&[
        ("snappy.parquet", houses_as_parquet(Compression::SNAPPY)),
        ("zstd", houses_as_parquet(Compression::ZSTD(Default::default()))),
        ("gzip", houses_as_parquet(Compression::GZIP(Default::default()))),
        ("brotli", houses_as_parquet(Compression::BROTLI(Default::default()))),
        ("lz4.parquet.gz", gzip(&houses_as_parquet(Compression::LZ4_RAW))),
        ("plain.xlsx", xlsx(&[("Houses", &clean())])),
        ("untidy.xlsx", xlsx(&[("Notes", "Read me\nprice"), ("Codes", "a,b\n1,2"), ("Houses", &offset)])),
    ]);
}

#[test]
fn a_sheet_can_be_chosen() {
    let sandbox = Sandbox::with("book.xlsx", xlsx(&[("Old", "a,b\n1,2\n3,4"), ("New", "a,b\n1,2\n3,4\n5,6")]));
    assert_has(&sandbox.ok("inspect book.xlsx").stderr, &["read the sheet \"Old\", and not \"New\"", "--sheet"]);
    assert_eq!(
        ["new", "2"].map(|sheet| sandbox.json(&format!("inspect book.xlsx --sheet {sheet}"))["rows"].take()),
        [3, 3]
    );
    sandbox.fails(1, "inspect book.xlsx --sheet Other", &["no sheet \"Other\"", "\"Old\" and \"New\""]);
}

#[test]
fn every_format_can_be_piped_in() {
    let sandbox = Sandbox::with("houses.csv", clean());
    let want = sandbox.model(&format!("houses.csv --target price {QUICK}"));
    let answers = sandbox.ok("predict model.safetensors houses.csv").stdout;
    for contents in [gzip(clean().as_bytes()), houses_as_parquet(Compression::SNAPPY), xlsx(&[("Houses", &clean())])] {
        assert_eq!(sandbox.pipe(&contents, "predict model.safetensors -").stdout, answers);
    }
    std::fs::remove_file(sandbox.path("model.safetensors")).unwrap();
    assert_has(
        &sandbox.pipe(clean().as_bytes(), &format!("train - --target price {QUICK}")).stdout,
        &["standard input: 60 rows"],
    );
    assert!(sandbox.read("model.safetensors") == want);
}

#[test]
fn a_folder_of_tables_has_its_own_parts() {
    let sandbox = Sandbox::with("contest/train.csv", clean());
    sandbox.write("contest/test.csv", b"area,sold,city,garden,change\n5,2022-01-01,Bern,true,1\n");
    sandbox.write("contest/sample_submission.csv", b"id,price\n1,0\n");
    assert_has(&sandbox.ok("train contest --target price --steps 1").stderr, &["test.csv", "has no target"]);
    assert_eq!(sandbox.ok("predict contest.safetensors contest").stdout.lines().count(), 2);

    for name in ["train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"] {
        sandbox.write(&format!("hub/data/{name}.parquet"), &houses_as_parquet(Compression::SNAPPY));
    }
    let result = sandbox.json("train hub --target price --steps 1");
    assert_eq!([&result["rows"], &result["test"]["rows"]], [120, 60]);
}

pub fn libsvm() -> String {
    let line = |row: usize| {
        format!("{} 1:{} {}13:-1 # row {row}\n", ["+1", "-1"][row % 2], noise(row, 0), ["2:1 ", ""][row % 2])
    };
    (0..60).map(line).collect()
}

#[test]
fn the_model_fixes_the_width_of_libsvm_rows() {
    let sandbox = Sandbox::with("heart", libsvm());
    assert_eq!(sandbox.json(&format!("train heart {QUICK}"))["classes"], json!(["-1", "+1"]));
    let predict = |line: &str| sandbox.pipe(line.as_bytes(), "predict heart.safetensors -");
    let (short, long) = (predict("+1 1:0.5\n"), predict("+1 14:1 1:0.5 2:0\n"));
    assert!(
        short.stdout.contains("\n-1,") && short.stdout == long.stdout && short.stderr.is_empty(),
        "{}",
        short.stderr
    );
    assert_has(&long.stderr, &["ignored 1 value", "14"]);
    assert_has(&predict("qid:4 1:0.5 2:1\r\n").stdout, &["\n+1,"]);

    sandbox.write("narrow", b"1 2:1\n-1\n");
    assert_eq!(accuracy(&sandbox.json(&format!("train heart --test narrow {QUICK}"))["test"]), 1.0);
    for (line, cause) in [("+1 3:x", "\"3:x\" is not"), ("+1 3:1 3:2", "index 3 twice")] {
        sandbox.write("bad", (libsvm() + line).as_bytes());
        sandbox.fails(1, "train bad", &["bad, line 61", cause]);
    }
}

#[test]
fn libsvm_labels_are_classes_if_whole_and_indices_may_start_at_zero() {
    for (fraction, task) in [("", "classification"), (".5", "regression")] {
        let text: String = (0..90).map(|row| format!("{}{fraction} 0:{} 2:1\n", row % 30, noise(row, 0))).collect();
        let found = Sandbox::with("data", text).json("inspect data");
        assert_eq!([&found["task"], &found["columns"][1]["name"]], [task, "0"]);
    }
}

#[test]
fn numpy_images_give_the_model_that_idx_does() {
    let (sandbox, [toy, test]) = (Sandbox::with_set(), Toy::parts());
    let want = sandbox.model(&format!("set {QUICK}"));
    let (pixels, labels) = (toy.pixels(), npy("|u1", &[90], &toy.labels));
    let fortran: Vec<u8> = (0..810).map(|place| pixels[place % 90 * 9 + place / 90 % 3 * 3 + place / 270]).collect();
    let wide = |values: &[u8], bytes: fn(u8) -> Vec<u8>| values.iter().copied().flat_map(bytes).collect::<Vec<u8>>();
    let inputs = [
        npy("|u1", &[90, 3, 3], &pixels),
        npy("|u1F", &[90, 3, 3], &fortran),
        npy("<f2", &[90, 3, 3], &wide(&pixels, |pixel| half::f16::from(pixel).to_le_bytes().into())),
        npy(">i8", &[90, 3, 3], &wide(&pixels, |pixel| i64::from(pixel).to_be_bytes().into())),
    ];
    for (x, keys) in inputs.iter().zip([["x_train", "y_train"], ["X", "y"], ["arr_0", "arr_1"], ["data", "target"]]) {
        sandbox.write("set.npz", &npz(&[(keys[0], x.clone()), (keys[1], labels.clone())]));
        assert!(sandbox.model(&format!("set.npz {QUICK}")) == want, "{keys:?}");
    }
    sandbox.write("loose/x_train.npy", &inputs[0]);
    sandbox.write("loose/y_train.npy.gz", &gzip(&labels));
    for data in ["loose", "loose/x_train.npy"] {
        assert!(sandbox.model(&format!("{data} {QUICK}")) == want, "{data}");
    }
    let answers = sandbox.pipe(&npy("|u1", &[12, 9], &test.pixels()), "predict model.safetensors -").stdout;
    assert_eq!(answers, sandbox.ok("predict model.safetensors set").stdout);
}

#[test]
fn an_archive_keeps_its_own_splits() {
    let part = |rows: usize| {
        [
            npy("|u1", &[rows, 3, 3], &Toy::new(&[0, 1], rows).pixels()),
            npy("|u1", &[rows, 1], &Toy::new(&[0, 1], rows).labels),
        ]
    };
    let keys = ["train_images", "train_labels", "val_images", "val_labels", "test_images", "test_labels"];
    let sandbox =
        Sandbox::with("med.npz", npz(&keys.into_iter().zip([40, 6, 10].map(part).concat()).collect::<Vec<_>>()));
    for (flags, trained, validated) in [("", 40, 6), ("--validation 0.25", 30, 10)] {
        let result = sandbox.json(&format!("train med.npz {QUICK} {flags}"));
        let rows = [
            &result["rows"],
            &result["settings"]["training_rows"],
            &result["validation"]["rows"],
            &result["test"]["rows"],
        ];
        assert_eq!(rows, [40, trained, validated, 10]);
    }
    assert_eq!(sandbox.json("eval med.safetensors med.npz")["rows"], 10);
}

#[test]
fn a_numpy_matrix_is_a_table_and_its_labels_take_any_form() {
    let floats = |width: usize, cell: &dyn Fn(usize, usize) -> f64| {
        let cells = (0..60 * width).flat_map(|place| (cell(place / width, place % width) as f32).to_le_bytes());
        npy("<f4", &[60, width], &cells.collect::<Vec<_>>())
    };
    let x = floats(2, &|row, column| if row == 7 { f64::NAN } else { noise(row, column) });
    let words: Vec<u8> =
        ["no\0", "yes"].repeat(30).concat().chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect();
    let cases = [
        (npy("<U3", &[60], &words), "prediction,p_no,p_yes"),
        (floats(3, &|row, column| (row % 3 == column).into()), "prediction,p_0,p_1,p_2"),
        (floats(1, &noise), "prediction"),
        (floats(2, &noise), "target_1,target_2"),
    ];
    let sandbox = Sandbox::with("new.npy", &x);
    for (y, header) in cases {
        sandbox.write("t.npz", &npz(&[("x", x.clone()), ("y", y)]));
        sandbox.ok("train t.npz --steps 1");
        assert_eq!(sandbox.ok("predict t.safetensors new.npy").stdout.lines().next(), Some(header));
        assert_eq!(sandbox.json("eval t.safetensors t.npz")["rows"], 60);
    }
    sandbox.fails(2, "train new.npy", &["--target"]);
    sandbox.ok("train new.npy --target last --steps 1");
}

#[test]
fn a_binary_file_that_cannot_be_used_says_why() {
    let (bytes, parquet, book) =
        (npy("|u1", &[2, 2], &[1; 4]), houses_as_parquet(Compression::SNAPPY), xlsx(&[("a", &clean())]));
    let faults = [
        (npy("|O", &[2], &[0; 16]), "pickled"),
        (npy("<c8", &[2], &[0; 16]), "<c8"),
        (bytes[..bytes.len() - 1].into(), "claims 2 rows, but it holds 1"),
        (npz(&[("foo", bytes.clone()), ("bar", bytes.clone())]), "\"foo\" and \"bar\""),
        (npz(&[("x", bytes), ("y", npy("|u1", &[3], &[1; 3]))]), "3 labels, but"),
        (npz(&[]), "neither xlsx nor npz"),
        (parquet[..parquet.len() - 9].into(), "damaged"),
        (book[..book.len() / 2].into(), "damaged"),
        (vec![0xd0, 0xcf, 0x11, 0xe0, 0], "Save it as xlsx"),
    ];
    for (contents, cause) in faults {
        Sandbox::with("file", contents).fails(1, "train file --target last", &["file", cause]);
    }
}
