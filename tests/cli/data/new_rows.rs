//! Predicting and scoring rows that a table's model has not seen.

use crate::sandbox::*;

fn cells(row: usize) -> [String; 5] {
    let (size, colour) = (10.0 * noise(row, 0), ["red", "green", "blue"][row % 3]);
    [
        format!("{:04}", row + 1),
        if size > 5.0 { "big" } else { "small" }.into(),
        size.to_string(),
        colour.into(),
        "1".into(),
    ]
}

/// Some of the training columns, in any order.
fn columns(places: &[usize], rows: usize) -> String {
    let pick = |cells: [String; 5]| places.iter().map(|&place| cells[place].clone()).collect::<Vec<_>>().join(",");
    table(&pick(["id", "kind", "size", "colour", "same"].map(String::from)), rows, |row| pick(cells(row)))
}

fn trained() -> Sandbox {
    let sandbox = Sandbox::with("t.csv", columns(&[0, 1, 2, 3, 4], 90));
    sandbox.model(&format!("t.csv --target kind {QUICK}"));
    sandbox
}

fn predict(sandbox: &Sandbox, text: &str, flags: &str) -> Output {
    sandbox.write("new.csv", text.as_bytes());
    sandbox.ok(&format!("predict model.safetensors new.csv {flags}"))
}

fn body(text: &str) -> &str {
    text.split_once('\n').unwrap().1
}

#[test]
fn columns_match_by_name_or_else_by_position() {
    let sandbox = trained();
    let want = predict(&sandbox, &columns(&[0, 1, 2, 3, 4], 5), "").stdout;
    assert!(want.starts_with("prediction,p_big,p_small\n") && want.lines().count() == 6, "{want}");
    let (whole, untargeted) = (columns(&[0, 1, 2, 3, 4], 5), columns(&[0, 2, 3, 4], 5));
    let extra = columns(&[3, 2], 5).replace('\n', ",extra\n").replace("size", "Size ");
    for text in [&columns(&[3, 2], 5), &extra, body(&whole), body(&untargeted), &whole.replace(",1\n", ",1e9\n")] {
        let output = predict(&sandbox, text, "");
        assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (want.as_str(), ""), "{text}");
    }
    assert!(want.starts_with(&predict(&sandbox, body(&columns(&[0, 2, 3, 4], 1)), "").stdout));
}

#[test]
fn a_missing_column_or_a_wrong_width_is_an_error() {
    let sandbox = trained();
    let faults = [
        (columns(&[0, 3], 5), &["lacks the column \"size\"", "\"id\" and \"colour\""][..]),
        ("a,b,c,d\nx,1,red,1\n".into(), &["lacks the columns \"size\" and \"colour\""]),
        (body(&columns(&[2, 3], 5)).into(), &["has 2 columns", "needs 4, or 5 with the target"]),
        (body(&columns(&[0, 2, 3, 4], 5)).replace('\n', ",\n"), &["end with a separator"]),
    ];
    for (text, words) in faults {
        sandbox.write("new.csv", text.as_bytes());
        sandbox.fails(1, "predict model.safetensors t.csv new.csv", words);
    }
}

#[test]
fn odd_cells_are_handled_and_counted() {
    let output = predict(&trained(), "size,colour\n9,pink\n1e30,red\n1e300,red\nlarge,red\n,red\n", "");
    let notes = [
        "1 cell is of an unseen category, such as \"pink\" on line 2",
        "2 cells are far outside",
        "\"large\" on line 5",
        "1 cell is missing",
    ];
    assert_has(&output.stderr, &notes);
    let rows: Vec<&str> = output.stdout.lines().skip(1).collect();
    assert!(
        rows[0].starts_with("big,") && rows[1].starts_with("big,") && rows[1] == rows[2] && rows[3] == rows[4],
        "{rows:?}"
    );
}

#[test]
fn rows_that_only_look_like_units_totals_or_notes_are_answered() {
    let sandbox = trained();
    for rows in ["Total,0.5,red", "Shell,<0.1,red\nBP,1,red\nTotal,5,red", "Shell,n.d.,pink\nBP,1,red\n\nAnn Lee,,"] {
        let answers = predict(&sandbox, &format!("id,size,colour\n{rows}\n"), "").stdout;
        assert_eq!(answers.lines().count(), 1 + rows.lines().filter(|row| !row.is_empty()).count(), "{rows}");
    }
    sandbox.model(&format!("t.csv --target kind --ignore colour {QUICK}"));
    assert_eq!(predict(&sandbox, "size\n1\n\"\"\n3\n", "").stdout.lines().count(), 4);
}

#[test]
fn a_column_that_has_drifted_is_an_error_unless_allowed() {
    let sandbox = trained();
    for (row, cause) in [("5,rouge", "unseen category"), ("five,red", "unreadable"), (",red", "missing")] {
        let text = |odd: usize| {
            table("size,colour,kind", 100, |number| format!("{},big", if number < odd { row } else { "5,red" }))
        };
        predict(&sandbox, &text(20), "");
        assert_has(&predict(&sandbox, &text(80), "--allow-drift").stderr, &["80 cells", cause]);
        for command in ["predict model.safetensors new.csv", "eval model.safetensors new.csv"] {
            sandbox.fails(1, command, &["new.csv, column", "80 of its 100 cells", cause, "--allow-drift"]);
        }
    }
}

#[test]
fn eval_names_an_unknown_label_and_counts_it_wrong() {
    let sandbox = trained();
    sandbox.write("new.csv", b"size,colour,truth\n9,red,BIG\n1,red,small.\n9,red,huge\n1,red,small\n1,red,\n");
    sandbox.fails(1, "eval model.safetensors new.csv", &["has no target \"kind\"", "--target"]);
    let output = sandbox.ok("eval model.safetensors new.csv --target truth");
    assert_has(
        &(output.stdout + &output.stderr),
        &["accuracy 75.00%", "1 of 4 rows", "\"huge\"", "1 row with no target"],
    );
}

#[test]
fn an_entry_for_a_competition_takes_one_command() {
    let sandbox = trained();
    let text = "id,size,colour\n007,9.50,red\n12345678901234567890,1,\"a,\"\"b\"\"\"\n=HYPERLINK(1),1,-1\n";
    assert_eq!(
        predict(&sandbox, text, "--keep id --as Kind").stdout,
        "id,Kind\n007,big\n12345678901234567890,small\n'=HYPERLINK(1),small\n"
    );
    let want = "n,size_2,colour,size\n1,9.50,red,big\n2,1,\"a,\"\"b\"\"\",small\n3,1,-1,small\n";
    assert_eq!(predict(&sandbox, text, "--keep size,colour --row-number n --as size").stdout, want);
    let rows = sandbox.json("predict model.safetensors new.csv new.csv --keep id --row-number n");
    assert!(rows[5]["n"] == 6 && rows[5]["id"] == "=HYPERLINK(1)" && rows[5]["p_small"].as_f64() > Some(0.5), "{rows}");
    sandbox.fails(2, "predict model.safetensors new.csv --keep code", &["no column \"code\""]);
}

#[test]
fn a_long_file_is_answered_row_for_row_on_any_number_of_threads() {
    let sandbox = trained();
    let want = predict(&sandbox, &columns(&[2, 3], 90), "").stdout;
    let text = table("note,size,colour", 90_000, |row| {
        format!("\"{row}\n,\"\"\",{},{}", cells(row % 90)[2], cells(row % 90)[3])
    });
    for threads in ["1", "3"] {
        let sandbox =
            Sandbox::with("model.safetensors", sandbox.read("model.safetensors")).setting("RAYON_NUM_THREADS", threads);
        assert!(body(&predict(&sandbox, &text, "").stdout) == body(&want).repeat(1000));
        sandbox.write("new.csv", format!("{text}a,1,red,extra\n").as_bytes());
        sandbox.fails(1, "predict model.safetensors new.csv", &["line 180002"]);
    }
}

#[test]
fn answers_come_before_the_input_ends() {
    use std::io::{BufRead, Write};
    use std::process::Stdio;

    let sandbox = trained();
    let mut child =
        sandbox.command("predict model.safetensors -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, rows) = (child.stdin.take().unwrap(), columns(&[0, 2, 3, 4], 900));
    let feeder = std::thread::spawn(move || (0..100_000).try_for_each(|_| stdin.write_all(body(&rows).as_bytes())));
    assert_eq!(std::io::BufReader::new(child.stdout.take().unwrap()).lines().take(500_000).count(), 500_000);
    assert!(child.wait().unwrap().success() && feeder.join().unwrap().is_err());
}

/// Never remake these files: they stand for the models that users have saved.
#[test]
fn files_of_formats_2_and_3_still_give_their_predictions() {
    let files: [(&[u8], _); 2] = [
        (
            include_bytes!("../../fixtures/format-2-table.safetensors"),
            include_str!("../../fixtures/format-2-table.csv"),
        ),
        (include_bytes!("../../fixtures/format-3-bins.safetensors"), include_str!("../../fixtures/format-3-bins.csv")),
    ];
    let numbers = |csv: &str| body(csv).split([',', '\n']).filter_map(|cell| cell.parse().ok()).collect::<Vec<f64>>();
    for (model, want) in files {
        let sandbox = Sandbox::with("old.safetensors", model);
        let got = sandbox.pipe(include_bytes!("../../fixtures/format-2-rows.csv"), "predict old.safetensors -").stdout;
        assert_eq!((got.lines().next(), numbers(&got).len()), (want.lines().next(), numbers(want).len()));
        let is_close = |(got, want): (&f64, f64)| (got - want).abs() < 1e-4 * want.abs().max(1.0);
        assert!(numbers(&got).iter().zip(numbers(want)).all(is_close), "{got}");
    }
}

#[test]
fn a_column_that_was_constant_in_training_does_not_swamp_a_prediction() {
    let header: String = (0..64).map(|pixel| format!("p{pixel},")).collect::<String>() + "label";
    let row = |row: usize, corner: usize| {
        let pixels =
            (1..64).map(|pixel| format!("{},", if pixel / 32 == row % 2 { 9 + (row + pixel) % 7 } else { row % 3 }));
        format!("{corner},{}{}", pixels.collect::<String>(), row % 2)
    };
    let sandbox = Sandbox::with("t.csv", table(&header, 60, |number| row(number, 0)));
    sandbox.write("new.csv", table(&header, 10, |number| row(number, 16)).as_bytes());
    for form in ["table", "images"] {
        sandbox.model(&format!("t.csv --form {form} {QUICK}"));
        let score = sandbox.json("eval model.safetensors new.csv");
        assert!(accuracy(&score) == 1.0 && score["loss"].as_f64().unwrap() < 0.1, "{form}: {score}");
    }
}
