//! No class or value that could be real is dropped, merged or cut off.

use image::{ImageBuffer, ImageFormat, Luma};
use serde_json::json;

use crate::data::targets::with_target;
use crate::sandbox::*;

/// Each row's label is the next of these, and its input tells which.
fn with_labels(labels: &[&str]) -> Sandbox {
    let row =
        |row: usize| format!("{},{}", (row % labels.len()) as f64 + noise(row, 0) / 4.0, labels[row % labels.len()]);
    Sandbox::with("t.csv", table("x,label", 200, row))
}

#[test]
fn every_label_is_a_class_and_every_row_is_scored() {
    let cases: [&[&str]; 8] = [
        &["0", "5", "10", "15", "99"],
        &["1", "2", "3", "9999"],
        &["0", "1", "2", "3", "4+"],
        &["AABB", "AAbb", "AaBb", "aabb"],
        &["3.1", "3.10", "3.2", "3.9"],
        &["MW", "kW", "mW"],
        &["high", "low", "none", "unknown"],
        &["900000000000000001", "900000000000000002", "900000000000000003"],
    ];
    for labels in cases {
        let sandbox = with_labels(labels);
        let mut classes: Vec<String> =
            serde_json::from_value(sandbox.json("train t.csv --recipe linear")["classes"].take()).unwrap();
        classes.sort_by_key(|class| labels.iter().position(|label| label == class));
        let score = sandbox.json("eval t.safetensors t.csv");
        assert_eq!((json!(classes), &score["rows"], accuracy(&score)), (json!(labels), &json!(200), 1.0));
    }
}

#[test]
fn a_rare_word_among_numbered_classes_is_a_class() {
    let sandbox = with_target("label", |row| if row % 40 == 7 { "4+".into() } else { (row % 4).to_string() });
    assert_eq!(sandbox.json("train t.csv --steps 1")["classes"], json!(["0", "1", "2", "3", "4+"]));
}

#[test]
fn a_label_that_may_be_missing_is_asked_about() {
    let sandbox = with_labels(&["EU", "NA", "SA"]);
    sandbox.fails(1, "train t.csv", &["line 3", "\"NA\"", "--use label", "--missing NA"]);
    sandbox.fails(1, "train t.csv --missing -999", &["--missing -999,NA"]);
    for flags in ["--use label", "--missing none"] {
        assert_eq!(sandbox.json(&format!("train t.csv --steps 1 {flags}"))["classes"], json!(["EU", "NA", "SA"]));
        assert_eq!(sandbox.json("eval t.safetensors t.csv")["rows"], 200);
    }
    assert_eq!(sandbox.json("train t.csv --steps 1 --missing NA")["classes"], json!(["EU", "SA"]));
    assert_eq!(sandbox.json("eval t.safetensors t.csv")["rows"], 133);

    sandbox.write("m", &with_labels(&["EU", "SA"]).model("t.csv --steps 1"));
    sandbox.fails(1, "eval m t.csv", &["line 3", "\"NA\" may be a class"]);
}

#[test]
fn a_class_stays_apart_though_it_is_rare_or_comes_late() {
    for labels in [["1", "3.1", "3.10"], ["kW", "mW", "MW"], ["aabb", "AABB", "AaBb"]] {
        let row =
            |row: usize| format!("{},{}", noise(row, 0), labels[usize::from(row >= 200) + usize::from(row >= 396)]);
        let mut classes = Sandbox::with("t.csv", table("x,label", 400, row)).json("inspect t.csv")["classes"].take();
        classes.as_array_mut().unwrap().sort_by_key(|class| class["rows"].as_u64());
        assert_eq!(
            classes,
            json!([(2, 4), (1, 196), (0, 200)].map(|(at, rows)| json!({ "name": labels[at], "rows": rows })))
        );
    }
}

#[test]
fn numbers_from_two_exports_are_numbers() {
    let cell = |row: usize| format!("{:.*}", 1 + row / 50, (row % 9) as f64 / 10.0 + 1.0);
    let found = Sandbox::with("t.csv", table("x,target", 100, |row| format!("{},{}", cell(row), cell(row))))
        .json("inspect t.csv");
    assert_eq!((&found["task"], &found["columns"][0]["type"]), (&json!("regression"), &json!("number")));
}

#[test]
fn a_target_at_its_limit_is_kept_and_a_code_is_asked_about() {
    let with_odd = |odd: &'static str| {
        with_target(
            "target",
            move |row| if row % 20 == 3 { odd.into() } else { (1.0 + 900.0 * noise(row, 1)).to_string() },
        )
    };
    let sandbox = with_odd("100000");
    assert_eq!(sandbox.json("train t.csv --steps 1")["rows"], 100);
    assert_eq!(sandbox.json("eval t.safetensors t.csv")["rows"], 100);
    for code in ["-999", "-2000", "99999"] {
        let sandbox = with_odd(code);
        sandbox.fails(1, "train t.csv", &["line 5", &format!("--missing {code}"), "--use target"]);
        assert_eq!(sandbox.json(&format!("train t.csv --steps 1 --missing {code}"))["rows"], 95);
        for flags in ["--use target", "--missing none"] {
            assert_eq!(sandbox.json(&format!("train t.csv --steps 1 {flags}"))["rows"], 100);
        }
    }
}

#[test]
fn a_lone_typo_in_a_target_is_asked_about() {
    let sandbox = with_target("target", |row| if row == 41 { 2e6 } else { 150.0 + 99.5 * noise(row, 0) }.to_string());
    sandbox.fails(1, "train t.csv", &["line 43", "\"2000000\"", "--use target", "--missing 2000000"]);
    let trained = sandbox.json("train t.csv --recipe linear --missing 2000000");
    assert!(trained["validation"]["targets"][0]["r2"].as_f64().unwrap() > 0.999, "{trained}");
    let mostly_zero =
        |row: usize| if row == 41 { 2e5 } else { f64::from(row.is_multiple_of(5)) * (150.5 + row as f64) };
    with_target("target", |row| mostly_zero(row).to_string()).fails(1, "train t.csv", &["line 43", "typo"]);
}

#[test]
fn a_long_tail_trains_and_is_never_predicted_below_zero() {
    let claim = |row: usize| if noise(row, 0) < 0.6 { 0.0 } else { (9.0 * noise(row, 0) * noise(row, 1)).exp() };
    for (shift, has_negatives) in [(0.0, false), (0.5, true)] {
        let sandbox = with_target("target", |row| (claim(row) - shift).to_string());
        for flags in ["--recipe linear", "--plain --hidden none --epochs 300"] {
            sandbox.ok(&format!("train t.csv {flags}"));
            assert_eq!(sandbox.numbers("t.safetensors t.csv").iter().any(|&claim| claim < 0.0), has_negatives);
        }
    }
}

#[test]
fn no_input_within_the_range_of_training_is_cut_off() {
    let quantity = |row: usize| if row % 125 == 9 { 3000 + 47 * row } else { 1 + row % 37 };
    let sandbox =
        Sandbox::with("t.csv", table("qty,target", 1000, |row| format!("{},{}", quantity(row), 2 * quantity(row))));
    sandbox.write("new.csv", b"qty\n4000\n10000\n44000\n");
    sandbox.ok("train t.csv --members 4");
    assert_within(&sandbox.numbers("t.safetensors new.csv"), &[8000.0, 20_000.0, 88_000.0], 0.02);
    sandbox.ok(&format!("train t.csv {QUICK}"));
    assert!(sandbox.numbers("t.safetensors new.csv").is_sorted_by(|less, more| 1.01 * less < *more));
}

#[test]
fn inputs_that_are_different_things_stay_apart() {
    for cells in [
        ["900000000000000001", "900000000000000002"],
        ["-900000000000000001", "-900000000000000002"],
        ["3.1", "3.10"],
        ["mW", "MW"],
        ["AaBb", "AAbb"],
    ] {
        let sandbox = Sandbox::with("t.csv", table("kind,label", 100, |row| format!("{},{}", cells[row % 2], row % 2)));
        sandbox.ok("train t.csv --recipe linear");
        assert_eq!(accuracy(&sandbox.json("eval t.safetensors t.csv")), 1.0, "{cells:?}");
    }
}

#[test]
fn a_code_is_missing_in_all_columns_of_a_file_or_in_none() {
    let row = |row: usize| {
        let cell = |column: usize, size: f64, every: usize| {
            if row % every < [1, 1, 9][column] { -200.0 } else { 0.5 + size * noise(row, column) }
        };
        format!("{},{},{},{}", cell(0, 10.0, 20), cell(1, 2000.0, 25), cell(2, 1100.0, 10), row % 2)
    };
    let sandbox = Sandbox::with("t.csv", table("co,nox,nmhc,label", 300, row));
    let columns = sandbox.json("inspect t.csv")["columns"].take();
    assert_eq!([0, 1, 2].map(|column| columns[column]["missing"].clone()), [15, 12, 270].map(|cells| json!(cells)));
    assert_has(&sandbox.ok("inspect t.csv --missing 7").stderr, &["-200 looks like a code, but is a number"]);

    // What is a code in one column may well be data in another.
    let row = |row: usize| {
        let answer = |code: usize| if row.is_multiple_of(9) { code } else { 1 + row % 5 };
        let (age, price) = (if row == 7 { 99 } else { 18 + row % 45 }, [199, 299, 499, 999][row % 4]);
        format!("{},{},{},{age},{price},{}", answer(99), answer(999), answer(999), row % 2)
    };
    let columns =
        Sandbox::with("t.csv", table("a,b,c,age,price,label", 90, row)).json("inspect t.csv")["columns"].take();
    assert_eq!([0, 1, 3, 4].map(|column| columns[column]["missing"].clone()), [10, 10, 0, 0].map(|cells| json!(cells)));
}

#[test]
fn a_png_of_16_bits_keeps_its_depth() {
    let sandbox = Sandbox::new();
    for number in 0..40 {
        let pixel = |x: u32, y: u32| {
            let is_lit = (x < 4) == (number % 2 == 0);
            Luma([1000 + 8 * u16::from(is_lit) + (4.0 * noise(number, (8 * y + x) as usize)) as u16])
        };
        let image: ImageBuffer<Luma<u16>, _> = ImageBuffer::from_fn(8, 8, pixel);
        sandbox.write(&format!("scans/{}/{number}.png", number % 2), &encoded(image, ImageFormat::Png));
    }
    sandbox.ok(&format!("train scans {QUICK}"));
    assert_eq!(accuracy(&sandbox.json("eval scans.safetensors scans")), 1.0);
    assert_eq!(
        sandbox.json("inspect scans.safetensors")["encoder"]["inputs"]["pictures"]["range"],
        json!([1000.0, 1011.0])
    );
}

#[test]
fn a_jpeg_that_is_cut_short_is_named() {
    let photo = |number: usize| {
        let pixel = |x: u32, y: u32| Luma([(255.0 * noise(number + y as usize, x as usize)) as u8]);
        encoded(image::GrayImage::from_fn(32, 32, pixel), ImageFormat::Jpeg)
    };
    let sandbox = Sandbox::new();
    (0..6).for_each(|number| sandbox.write(&format!("photos/{}/{number}.jpg", number % 2), &photo(number)));
    // Cameras put more behind the end of an image.
    sandbox.write("photos/0/0.jpg", &[&photo(0)[..], b"trailer"].concat());
    sandbox.ok("train photos --steps 1");
    sandbox.write("photos/1/3.jpg", &photo(3)[..photo(3).len() * 2 / 3]);
    sandbox.fails(1, "train photos --steps 1", &["3.jpg", "cut short"]);
    sandbox.fails(1, "predict photos.safetensors photos/1/3.jpg", &["3.jpg", "cut short"]);
}
