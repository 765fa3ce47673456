//! What is decided about a table's header and inputs, and the flags that overrule it.

use serde_json::{Value, json};

use crate::sandbox::*;

/// What `inspect` says of a column `x` of 100 rows, and its notes.
fn column(flags: &str, cell: impl Fn(usize) -> String) -> (Value, String) {
    let sandbox = Sandbox::with(
        "t.csv",
        table("x,other,label", 100, |row| format!("{},{},{}", cell(row), noise(row, 9), row % 2)),
    );
    let output = sandbox.ok(&format!("inspect t.csv --json {flags}"));
    (serde_json::from_str::<Value>(&output.stdout).unwrap()["columns"][0].take(), output.stderr)
}

#[track_caller]
fn assert_column(flags: &str, cell: impl Fn(usize) -> String, kind: &str, usage: &str, missing: usize) -> String {
    let (column, notes) = column(flags, cell);
    assert_eq!(
        [&column["type"], &column["use"], &column["missing"]],
        [&json!(kind), &json!(usage), &json!(missing)],
        "{notes}"
    );
    notes
}

#[test]
fn a_header_is_told_from_a_first_row() {
    let cases = [
        ("a,b,y\n1,2,3\n4,5,6\n", 2, "a"),
        ("1,2,3\n4,5,6\n7,9,8\n", 3, "column 1"),
        ("T,2,8\nI,5,12\nD,4,11\n", 3, "column 1"),
        ("39, State-gov, <=50K\n50, ?, >50K\n38, Private, <=50K\n\n", 3, "column 1"),
        ("p,x,s\ne,x,y\np,b,s\n", 3, "column 1"),
        ("kind,cap,skin\ne,x,y\np,x,s\n", 2, "kind"),
        ("0,1,2,3\n5.1,3.5,1.4,0.2\n4.9,3,1.4,0.2\n", 2, "0"),
        ("country,1990,2000,2010\nPeru,5.5,3,9\nChad,7,2,8\n", 2, "country"),
        (",a\n0,1.5\n1,2.5\n", 2, "column 1"),
        ("\"a\" \"b\"\n\"1\" 1.5 7\n\"2\" 2.5 9\n", 2, "column 1"),
        ("\"a\" \"b\"\n\"7\" 1.5 7\n\"12\" 2.5 9\n", 2, "column 1"),
        ("mood,pixels\n0,70 80 82 72 58\n2,151 150 147 155 148\n", 2, "mood"),
        ("| a | b |\n|---|--:|\n| 1 | 2 |\n| 3 | 4 |\n", 2, "column 1"),
        ("NA,2,x\n1,5,y\n3,4,x\n", 3, "column 1"),
    ];
    for (text, rows, first) in cases {
        let found = Sandbox::with("t", text).json("inspect t");
        assert_eq!((&found["rows"], &found["columns"][0]["name"]), (&json!(rows), &json!(first)), "{text}");
    }
}

#[test]
fn flags_overrule_the_layout() {
    let sandbox = Sandbox::with("t", "9:9\n7:5\n1:2\n3:4\n");
    let found = sandbox.json("inspect t --separator : --skip 1 --header yes");
    assert_eq!((&found["rows"], &found["columns"][1]["name"]), (&json!(2), &json!("5")));
    assert_eq!(Sandbox::with("t", "a,b\n1,2\n").json("inspect t --header no")["rows"], 2);
    let sandbox = Sandbox::with("t", b"\xb3\xf3d\xbc,x\n1,2\n");
    assert_eq!(sandbox.json("inspect t --encoding iso-8859-2")["columns"][0]["name"], "łódź");
}

#[test]
fn each_type_is_recognised() {
    let gaps = |text: String, row: usize| ["", "NA", "?", "inf", "#N/A"].get(row).map_or(text, |&word| word.into());
    assert_column("", |row| gaps(noise(row, 0).to_string(), row), "number", "input", 5);
    assert_column("", |row| format!("{} kg", row % 9), "number", "input", 0);
    assert_column("", |row| ["Yes", "no", ""][row % 3].into(), "boolean", "input", 33);
    assert_column("", |row| ["none", "some", "NA"][row % 3].into(), "category", "input", 33);
    assert_column("", |row| gaps(format!("2024-03-{:02} 10:00", 1 + row % 28), row), "date", "input", 5);
    assert_column("", |row| format!("{}:{:02} pm", 1 + row % 12, row % 60), "time", "input", 0);
    assert_column("", |row| ["02134", "90210", "10001"][row % 3].into(), "category", "input", 0);
    assert_column("--categorical x", |row| (row % 4).to_string(), "category", "input", 0);
    assert_column("", |_| String::new(), "number", "left out: empty", 100);
    assert_column("", |_| "same".into(), "category", "left out: constant", 0);
    assert_column("--ignore first", |row| (row % 4).to_string(), "number", "left out: ignored", 0);
}

#[test]
fn stray_words_among_numbers_are_missing_and_reported() {
    let strays = |count: usize| move |row: usize| if row < count { "ask".into() } else { (row % 7).to_string() };
    assert_has(&assert_column("", strays(5), "number", "input", 5), &["\"ask\" on lines 2, 3, 4, 5 and 6"]);
    assert_has(&assert_column("", strays(6), "category", "input", 0), &["--numeric x"]);
    assert_column("--numeric x", strays(6), "number", "input", 6);
    assert_column("", |row| if row == 9 { "12k".into() } else { (row % 7).to_string() }, "number", "input", 0);
}

#[test]
fn identifiers_are_left_out_unless_asked_for() {
    let left_out = "left out: identifier";
    assert_column("", |row| format!("name {}", row % 60), "category", left_out, 0);
    assert_column("", |row| (500 + row + row / 4).to_string(), "number", "input", 0);
    assert_column("", |row| format!("kind {}", row % 40), "category", "input", 0);
    assert_column("", |row| (row * 2).to_string(), "number", "input", 0);
    assert_column("", |row| (row * row * 31).to_string(), "number", "input", 0);
    assert_column("--use x", |row| row.to_string(), "number", "input", 0);
    assert_column("--use x", |row| format!("name {row}"), "category", "input", 0);
}

#[test]
fn other_identifiers_give_the_same_predictions() {
    let rows = |start: usize| {
        table("PassengerId,Name,x,label", 40, move |row| {
            format!("{},n{},{},{}", start + row, start + row, noise(row, 0), row % 2)
        })
    };
    let sandbox = Sandbox::with("t.csv", rows(1));
    assert_has(&sandbox.ok(&format!("train t.csv {QUICK}")).stdout, &["identifier: PassengerId and Name", "--use"]);
    sandbox.write("new.csv", rows(5000).as_bytes());
    assert_eq!(sandbox.ok("predict t.safetensors new.csv").stdout, sandbox.ok("predict t.safetensors t.csv").stdout);
}

#[test]
fn missing_value_codes_are_found_and_can_be_overruled() {
    let coded = |row: usize| if row % 10 == 3 { "-999".into() } else { (row % 13).to_string() };
    assert_has(&assert_column("", coded, "number", "input", 10), &["-999", "10 cells", "--missing none"]);
    assert_column("--missing none", coded, "number", "input", 0);
    assert_column("--missing -999,12", coded, "number", "input", 17);
    assert_column("--missing none", |row| ["NA", "EU"][row % 2].into(), "category", "input", 0);
    assert_column("--missing unsure", |row| ["a", "Unsure", "c", "d"][row % 4].into(), "category", "input", 25);
}

#[test]
fn repeated_names_get_a_suffix_and_rare_categories_share_an_input() {
    let text = table("x,x,label", 840, |row| format!("{},c{},{}", noise(row, 0), row % 120, row % 2));
    let sandbox = Sandbox::with("t.csv", text);
    for (flags, inputs) in [("", 102), ("--max-categories 5", 7), ("--min-frequency 8", 2), ("--ignore x_2", 1)] {
        let result = sandbox.json(&format!("train t.csv --plain --rate 0.001 --steps 1 {flags}"));
        assert_eq!(result["settings"]["network"]["inputs"], inputs);
    }
    for (flags, rows) in [("", 121), ("--max-categories 50", 51)] {
        let result = sandbox.json(&format!("train t.csv --steps 1 {flags}"));
        assert_eq!(result["settings"]["network"]["tables"][0]["rows"], rows);
    }
}

#[test]
fn every_type_of_input_teaches_the_model() {
    type Cell = fn(usize, bool) -> String;
    let cells: [Cell; 6] = [
        |row, yes| if yes { String::new() } else { noise(row, 0).to_string() },
        |row, yes| if yes { "-999".into() } else { noise(row, 0).to_string() },
        |row, yes| format!("{}{}", if yes { "a" } else { "b" }, row % 3),
        |_, yes| yes.to_string(),
        |row, yes| format!("20{}-{}-{}", 10 + row % 9, if yes { "01" } else { "07" }, 10 + row % 17),
        |row, yes| format!("{}:{}", if yes { ["23", "0"][row % 4 / 2] } else { "12" }, 10 + row % 40),
    ];
    for cell in cells {
        let sandbox =
            Sandbox::with("t.csv", table("x,label", 200, |row| format!("{},{}", cell(row, row % 2 == 0), row % 2)));
        assert!(accuracy(&sandbox.json(&format!("train t.csv {QUICK}"))["validation"]) > 0.99, "{}", cell(0, true));
    }
}

#[test]
fn a_square_of_bytes_whose_neighbours_agree_is_an_image() {
    let pixels = |count: usize, row: usize| {
        let distance =
            |place: usize| ((place % 8) as f64 - 7.0 * noise(row, 0)).hypot((place / 8) as f64 - 7.0 * noise(row, 1));
        (0..count).map(|place| format!("{},", (255.0 - 50.0 * distance(place)) as u8)).collect::<String>()
    };
    let cases = [
        (64, "", json!([8, 8])),
        (64, "--form table", json!(null)),
        (49, "", json!(null)),
        (49, "--form pictures", json!([7, 7])),
        (80, "", json!(null)),
        (80, "--size 10x8", json!([8, 10])),
    ];
    for (count, flags, shape) in cases {
        let text: String =
            (0..30).map(|row| format!("{},{}{}\n", 1000 + row, pixels(count, row), row * 7 % 25)).collect();
        let found = Sandbox::with("t.csv", text).json(&format!("inspect t.csv --target last {flags}"));
        assert_eq!(
            (&found["picture"], found["task"] == "classification"),
            (&shape, !shape.is_null()),
            "{count} {flags}"
        );
    }
}

#[test]
fn inspect_shows_the_data_and_the_model() {
    let text = table("size,colour,label", 40, |row| {
        format!(
            "{},{},{}",
            if row == 3 { "".into() } else { (row % 9).to_string() },
            ["red", "\x1b[31m"][row % 2],
            ["a", "b", "b", "b"][row % 4]
        )
    });
    let sandbox = Sandbox::with("t.csv", text);
    let squeezed = |arguments: &str| {
        sandbox.ok(arguments).stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let data = squeezed("inspect t.csv");
    assert_has(
        &data,
        &["40 rows", "1 size number input 1 0 to 8\n", "\\u{1b}[31m and red", "a 10 25.0%\n", "b 30 75.0%\n"],
    );
    sandbox.ok("train t.csv --plain --hidden 3 --steps 1 --seed 7");
    assert_has(
        &squeezed("inspect t.safetensors"),
        &["1 relu yes 4 3 15\n", "parameters 23\n", "size number 2\n", "a and b", "seed 7\n"],
    );
    // It has 18 edges and 9 nodes.
    assert_eq!(sandbox.json("inspect t.safetensors")["vc_figure"], 27.0 * 27_f64.log2());
}
