//! A value means the same in every unit, zone and format, or is refused.

use arrow_schema::TimeUnit;
use jiff::Timestamp;
use jiff::tz::Offset;
use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::sandbox::*;

/// A linear model whose answer is the number from 1 to 60 that a cell stands for.
fn trained_on(name: &str, file: impl Fn(&str) -> Vec<u8>, cell: impl Fn(usize) -> String) -> Sandbox {
    let sandbox =
        Sandbox::with(name, file(&table("x,target", 120, |row| format!("{},{}", cell(1 + row % 60), 1 + row % 60))));
    sandbox.ok(&format!("train {name} --recipe linear --output m"));
    sandbox
}

fn csv(text: &str) -> Vec<u8> {
    text.into()
}

fn sheet(text: &str) -> Vec<u8> {
    xlsx(&[("rows", text)])
}

#[track_caller]
fn assert_answers(sandbox: &Sandbox, file: &[u8], flags: &str, want: &[f64]) {
    sandbox.write("new", file);
    assert_within(&sandbox.numbers(&format!("m new {flags}")), want, 0.005);
}

#[test]
fn a_percentage_is_the_same_in_text_and_in_a_sheet() {
    for training in [csv, sheet] {
        let sandbox = trained_on("t", training, |value| format!("{value}%"));
        for new in [csv, sheet] {
            assert_answers(&sandbox, &new("x\n10%\n30%\n50%\n"), "", &[10.0, 30.0, 50.0]);
        }
        sandbox.write("new", b"x\n0.1\n0.3\n");
        sandbox.fails(1, "predict m new", &["line 2", "--unit x=%", "--unit x=1"]);
        assert_within(&sandbox.numbers("m new --unit x=1"), &[10.0, 30.0], 0.005);
        sandbox.write("new", b"x\n0.5\n500\n");
        sandbox.fails(1, "predict m new", &["--unit x=%"]);
    }
    let fractions = trained_on("t", csv, |value| (value as f64 / 100.0).to_string());
    assert_answers(&fractions, &sheet("x\n10%\n50%\n"), "", &[10.0, 50.0]);
}

#[test]
fn thousands_and_millions_multiply() {
    let sandbox =
        trained_on(
            "t",
            csv,
            |value| if value < 40 { format!("{}K", 25 * value) } else { format!("{}M", value as f64 / 40.0) },
        );
    assert_answers(&sandbox, b"x\n500K\n1.25M\n", "", &[20.0, 50.0]);
    let sandbox =
        trained_on(
            "t",
            csv,
            |value| if value < 10 { format!("{value}00") } else { format!("{}K", value as f64 / 10.0) },
        );
    assert_answers(&sandbox, b"x\n500\n5K\n0.002M\n", "", &[5.0, 50.0, 20.0]);
}

#[test]
fn a_second_unit_is_converted_or_refused() {
    let sandbox = trained_on("t", csv, |value| if value == 50 { "1TB".into() } else { format!("{}GB", 20 * value) });
    assert_eq!(sandbox.json("inspect t")["columns"][0]["missing"], 0);
    assert_answers(&sandbox, b"x\n1TB\n200 gb\n40000MB\n", "", &[50.0, 10.0, 2.0]);
    sandbox.write("new", b"x\n200GB\n3kg\n");
    sandbox.fails(1, "predict m new", &["line 3", "\"3kg\"", "\"GB\""]);

    let row = |row: usize| format!("{row}{},{}", if row == 30 { " crates" } else { " boxes" }, row % 2);
    Sandbox::with("t.csv", table("order_id,label", 90, row)).ok("inspect t.csv");
    Sandbox::with("t.csv", table("x,label", 90, row)).fails(
        1,
        "train t.csv",
        &["line 32", "--numeric x", "--categorical x"],
    );
}

#[test]
fn a_duration_is_the_same_in_any_unit() {
    let file = |minutes: &[i64], unit: TimeUnit, per_second: i64| {
        let waits = Values::Int64(minutes.iter().map(|minutes| Some(60 * minutes * per_second)).collect());
        let columns = [waits, Values::Double(minutes.iter().map(|&minutes| Some(minutes as f64)).collect())];
        annotated_parquet("optional int64 x; optional double target;", minutes.len(), &columns, durations("x", unit))
    };
    let sandbox = Sandbox::with("t", file(&Vec::from_iter(1..60), TimeUnit::Nanosecond, 1_000_000_000));
    sandbox.ok("train t --recipe linear --output m");
    let want = [10.0, 30.0, 50.0];
    assert_answers(&sandbox, &file(&[10, 30, 50], TimeUnit::Microsecond, 1_000_000), "", &want);
    assert_answers(&sandbox, b"x\n0:10:00\n0 days 00:30:00\n50 min\n", "", &want);
    assert_answers(&sandbox, b"x\n10\n30\n50\n", "--unit x=min", &want);
    sandbox.fails(1, "predict m new", &["has no unit", "--unit x=s"]);
}

#[test]
fn a_duration_as_the_target_is_predicted_in_seconds() {
    let row = |row: usize| format!("{row},{}:{:02}:00", row / 60, row % 60);
    let sandbox = Sandbox::with("t.csv", table("x,target", 100, row));
    sandbox.ok("train t.csv --recipe linear --output m");
    assert_answers(&sandbox, b"x\n30\n", "", &[1800.0]);
    assert!(sandbox.json("eval m t.csv")["r2"].as_f64().unwrap() > 0.999);
}

#[test]
fn times_with_and_without_an_offset_are_not_mixed_up() {
    let rows = |offset: &str| {
        let row = |row: usize| format!("2024-03-{:02} {:02}:30{offset},{}", 1 + row / 24, row % 24, row % 24 < 12);
        table("at,label", 240, row)
    };
    for (training, new) in [("+09:00", ""), ("", "+09:00")] {
        let sandbox = Sandbox::with("t.csv", rows(training));
        sandbox.write("new.csv", rows(new).as_bytes());
        sandbox.ok("train t.csv --recipe linear");
        sandbox.fails(1, "eval t.safetensors new.csv", &["line 2", "offset", "--time-zone"]);
        assert_eq!(accuracy(&sandbox.json("eval t.safetensors new.csv --time-zone +09:00")), 1.0);
        assert_eq!(accuracy(&sandbox.json("eval t.safetensors new.csv --time-zone -03:00")), 0.0);
    }
}

#[test]
fn years_of_two_digits_stay_together() {
    let sandbox = trained_on("t", csv, |value| format!("25/06/{}", 24 + value));
    assert_answers(&sandbox, b"x\n25/06/1930\n25/06/30\n25/06/1980\n", "", &[6.0, 6.0, 56.0]);
    let sandbox = trained_on("t", csv, |value| format!("25/06/{:02}", (64 + value) % 100));
    assert_answers(&sandbox, b"x\n25/06/1970\n25/06/2020\n", "", &[6.0, 56.0]);
}

#[test]
fn a_decimal_of_256_bits_is_read_whole() {
    let wide = |tenths: i128| Some([[if tenths < 0 { 0xff } else { 0 }; 16], tenths.to_be_bytes()].concat());
    let column = Values::Bytes(vec![wide(-999), wide(5), wide(999)]);
    let sandbox = Sandbox::with("t", parquet("optional binary x (DECIMAL(60,1));", 3, &[column], Compression::SNAPPY));
    assert_eq!(sandbox.json("inspect t --missing none")["columns"][0]["range"], json!([-99.9, 99.9]));
}

#[test]
fn the_names_of_classes_come_from_a_parquet_file() {
    let info = json!({ "info": { "features": { "label": { "names": ["cat", "dog"], "_type": "ClassLabel" } } } });
    let columns = [
        Values::Double((0..30).map(|row| Some(noise(row, 0))).collect()),
        Values::Int64((0..30).map(|row| Some(row % 3 - 1)).collect()),
    ];
    let entry = KeyValue::new("huggingface".into(), info.to_string());
    let sandbox =
        Sandbox::with("t", annotated_parquet("optional double x; optional int64 label;", 30, &columns, entry));
    let trained = sandbox.json("train t --steps 1");
    assert_eq!((&trained["classes"], &trained["rows"]), (&json!(["cat", "dog"]), &json!(20)));
}

#[test]
fn several_labels_a_row_are_no_number() {
    let rows: String =
        (0..30).map(|row| format!("{} 1:{} 2:1\n", ["0,2", "1", "1,2"][row % 3], noise(row, 0))).collect();
    Sandbox::with("t.svm", rows).fails(1, "train t.svm", &["line 1", "several labels"]);
}

#[test]
fn a_merged_cell_fills_its_rows() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["group", "label"]).unwrap().write_column(1, 1, (0..40).map(|row| row / 10)).unwrap();
    for (first, name) in (1..).step_by(10).zip(["north", "east", "south", "west"]) {
        sheet.merge_range(first, 0, first + 9, 0, name, &Default::default()).unwrap();
    }
    let sandbox = Sandbox::with("t.xlsx", workbook.save_to_buffer().unwrap());
    sandbox.ok("train t.xlsx --recipe linear");
    assert_eq!(accuracy(&sandbox.json("eval t.safetensors t.xlsx")), 1.0);
}

#[test]
fn a_sheet_that_describes_the_columns_is_passed_over() {
    let rows = table("x,kind", 40, |row| format!("{},{}", noise(row, 0), row % 2));
    let book = xlsx(&[("About", "column,meaning\nx,a measure\nkind,what it is\n"), ("Rows", &rows)]);
    assert_eq!(Sandbox::with("t.xlsx", book).json("train t.xlsx --target kind --steps 1")["rows"], 40);
}

/// One random table as CSV, xlsx and Parquet, and whether Parquet has its percentages as bare fractions.
fn random_table(seed: u64) -> ([Vec<u8>; 3], bool) {
    const ROWS: usize = 70;
    let mut random = rand::rngs::ChaCha8Rng::seed_from_u64(seed);
    let (most_percent, most_seconds) = ([9, 1000, 9000][seed as usize % 3], random.random_range(100..400_000));
    let offset = Offset::from_seconds(1800 * random.random_range(0..25)).unwrap();
    let (has_fractions, gaps) = (random.random_bool(0.5), random.random_range(0.0..0.2));
    let mut draw = |most: i64| {
        Vec::from_iter((0..ROWS).map(|_| (!random.random_bool(gaps)).then(|| random.random_range(0..most))))
    };
    let [numbers, shares, waits, times, towns] = [200_000, most_percent, most_seconds, 40_000_000, 4].map(&mut draw);

    let number = |own: i64| (own - 100_000) as f64 / 100.0;
    let share = |own: i64| format!("{}%", own as f64 / 10.0);
    let instant = |own: i64| Timestamp::from_second(1_700_000_000 + own).unwrap();
    let town = |own: i64| ["Rome", "Oslo", "None", "São Paulo"][own as usize].to_string();
    let columns = [&numbers, &shares, &waits, &times, &towns];
    let target = |row: usize| columns.iter().map(|own| (own[row].unwrap_or(0) % 97) as f64).sum::<f64>() + 0.5;
    let text = table("number,share,wait,at,town,target", ROWS, |row| {
        let cells = [
            numbers[row].map(|own| number(own).to_string()),
            shares[row].map(share),
            waits[row].map(|own| format!("{}:{:02}:{:02}", own / 3600, own / 60 % 60, own % 60)),
            times[row].map(|own| instant(own).display_with_offset(offset).to_string()),
            towns[row].map(town),
            Some(target(row).to_string()),
        ];
        cells.map(Option::unwrap_or_default).join(",")
    });

    fn each<T>(cells: &[Option<i64>], value: impl Fn(i64) -> T) -> Vec<Option<T>> {
        cells.iter().map(|cell| cell.map(&value)).collect()
    }
    let (unit, per_second) = [(TimeUnit::Second, 1), (TimeUnit::Nanosecond, 1_000_000_000)][seed as usize % 2];
    let (share_field, share_column) = if has_fractions {
        ("double share", Values::Double(each(&shares, |own| own as f64 / 1000.0)))
    } else {
        ("binary share (STRING)", Values::Bytes(each(&shares, |own| share(own).into())))
    };
    let fields = format!(
        "optional double number; optional {share_field}; optional int64 wait; optional int64 at (TIMESTAMP(MICROS,true));
         optional binary town (STRING); optional double target;"
    );
    let columns = [
        Values::Double(each(&numbers, number)),
        share_column,
        Values::Int64(each(&waits, |own| own * per_second)),
        Values::Int64(each(&times, |own| instant(own).as_microsecond())),
        Values::Bytes(each(&towns, |own| town(own).into())),
        Values::Double((0..ROWS).map(|row| Some(target(row))).collect()),
    ];
    ([csv(&text), sheet(&text), annotated_parquet(&fields, ROWS, &columns, durations("wait", unit))], has_fractions)
}

#[test]
fn a_random_table_gives_the_same_answers_from_any_format_to_any() {
    const NAMES: [&str; 3] = ["t.csv", "t.xlsx", "t.parquet"];
    let mut refusals = 0;
    for seed in 0..12 {
        let (sandbox, (files, has_fractions)) = (Sandbox::new(), random_table(seed));
        NAMES.iter().zip(&files).for_each(|(name, file)| sandbox.write(name, file));
        let mut want = None;
        for training in NAMES {
            sandbox.ok(&format!("train {training} --plain --hidden 4 --activation tanh --steps 20 --output m"));
            for new in NAMES {
                let mut flags = "";
                // Only a bare fraction beside a percentage can be in doubt.
                if has_fractions
                    && (training == "t.parquet") != (new == "t.parquet")
                    && sandbox.run(&format!("predict m {new}")).code != 0
                {
                    sandbox.fails(1, &format!("predict m {new}"), &["\"share\"", "%", "--unit share=1"]);
                    (flags, refusals) = ("--unit share=1", refusals + 1);
                }
                let got = sandbox.numbers(&format!("m {new} {flags}"));
                assert_within(&got, want.get_or_insert_with(|| got.clone()), 1e-4);
            }
        }
    }
    assert!(refusals > 0);
}
