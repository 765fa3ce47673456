//! The user's own pieces for `subgradient`, and own table for `lms` and `sign`.

use super::{assert_close, column, facts, lab};
use crate::sandbox::{Sandbox, assert_has, noise, table};

const PIECES: &str = include_str!("../../../data/piecewise.csv");
const SHORT: &str = "--runs 5 --steps 300";

#[test]
fn an_instance_is_the_same_however_it_is_saved() {
    let lines = |line: &dyn Fn(usize, &str) -> String| {
        PIECES.lines().enumerate().map(|(row, text)| line(row, text) + "\n").collect::<String>()
    };
    let b_first = |_, text: &str| text.rsplit_once(',').map(|(a, b)| format!("{b},{a}")).unwrap();
    let index = |row: usize| row.checked_sub(1).map_or_default(|row| row.to_string());
    let spellings = [
        (PIECES.to_string(), ""),
        (
            format!("\u{feff}My instance\r\n\r\n{}", PIECES.replace(',', ";").replace('.', ",").replace('\n', "\r\n")),
            "",
        ),
        (PIECES.split_once('\n').unwrap().1.replace(',', "  "), ""),
        (lines(&|_, text| format!("{text},")), ""),
        (lines(&|_, text| format!("{text},,")).replace("a_", "x"), ""),
        (lines(&b_first).to_uppercase(), ""),
        (format!("# {PIECES}"), ""),
        (format!("# {}", lines(&b_first).replace("a_", "x")), ""),
        (PIECES.replace("a_1,", "first,"), "--use first"),
        (
            lines(&|row, text| format!("{},{text}", if row == 0 { "id".into() } else { row.to_string() }))
                .replace("a_", "x"),
            "",
        ),
        (lines(&b_first).replace('a', "slope").replace('b', "offset"), "--target offset"),
        (lines(&|row, text| format!("{},{text}", index(row))).replace("a_", "x"), ""),
        (lines(&|row, text| format!("{text},piece {row}")), ""),
    ];
    let want = lab(&format!("subgradient {SHORT}"));
    for (text, flags) in spellings {
        let found = Sandbox::with("own.csv", &text).json(&format!("lab subgradient --problem own.csv {SHORT} {flags}"));
        assert_eq!(
            [&found["optimum"], &found["checkpoints"]],
            [&want["optimum"], &want["checkpoints"]],
            "{:.300}",
            text
        );
    }
}

#[test]
fn the_optimum_is_right_in_any_units_and_for_degenerate_pieces() {
    let cases = [
        // The column b is a coefficient here: |x - 1| + |y + 2| + 3.
        ("a,b,c\n1,1,4\n1,-1,0\n-1,1,6\n-1,-1,2\n", 3.0, Some(5.0)),
        ("a_1,b\n1e-9,999999999\n-1e-9,1000000001\n", 1e9, Some(1e18)),
        ("a_1,b\n1,0\n1,0\n1.000000001,0\n-1,0\n", 0.0, Some(0.0)),
        ("a_1,a_2,b\n1,1,1\n-1,-1,2\n", 1.5, None),
        ("a_1,a_2,b\n0,0,5\n", 5.0, None),
        ("a_1,b\n1,-999\n-1,-999\n0,-1000\n", -999.0, Some(0.0)),
    ];
    for (text, optimum, r_squared) in cases {
        let found = Sandbox::with("own.csv", text)
            .json(&format!("lab subgradient --problem own.csv --rule 1/k,optimal {SHORT}"));
        let [value, distance] = facts(&found, ["optimum", "r_squared"]);
        assert_close(&[value, distance], &[optimum, r_squared.unwrap_or(distance)], 1e-9);
    }
}

#[test]
fn pieces_that_are_never_highest_change_no_optimum() {
    let far = |slope: f64, offset: f64, count| format!("{}{offset}\n", format!("{slope},").repeat(20)).repeat(count);
    for more in [far(0.0, -1e10, 1), far(1.0, -1e15, 1), far(0.0, -1e12, 300), far(1e9, -1e12, 1), far(1e-12, 0.0, 1)] {
        let found = Sandbox::with("own.csv", format!("{PIECES}{more}"))
            .json(&format!("lab subgradient --problem own.csv {SHORT}"));
        assert_close(&facts(&found, ["optimum", "r_squared"]), &[1.1031901, 0.729384], 1e-6);
    }
}

#[test]
fn a_large_optimum_costs_the_gap_no_digits() {
    let gaps = [0.0, 1e9].map(|lift| {
        let sandbox = Sandbox::with("own.csv", format!("a_1,b\n1,{}\n-2,{}\n", lift - 1.0, lift + 2.0));
        column(&sandbox.json(&format!("lab subgradient --problem own.csv {SHORT}"))["checkpoints"], "mean_gap")
    });
    assert_close(&gaps[1], &gaps[0], 1e-6);
}

#[test]
fn a_bad_instance_is_refused_with_its_cause() {
    let few: String = PIECES.lines().take(15).map(|line| format!("{line}\n")).collect();
    let wide = format!("{}\n", ["1"; 1026].join(",")).repeat(2);
    let cases = [
        (few.as_str(), &["unbounded"][..]),
        ("a_1,a_2,b\n1,0,0\n-1,0.001,0\n", &["unbounded"]),
        ("a_1,b\n1,0\n-1,x\n", &["line 3", "\"b\"", "\"x\" is not a number"]),
        ("a_1,a_2,b\n1,,0\n-1,2,3\n", &["line 2", "\"a_2\""]),
        ("a_1,b\n1,0\ninf,1\n", &["line 3", "not a number"]),
        ("a_1,b\n1e20,0\n-1,0\n", &["line 2", "limit"]),
        ("b\n1\n2\n", &["no coefficients"]),
        ("a_1,b\n", &["no rows"]),
        (&wide, &["1,025 dimensions", "limits"]),
    ];
    for (text, words) in cases {
        Sandbox::with("own.csv", text).fails(1, "lab subgradient --problem own.csv", &[words, &["own.csv"]].concat());
    }
}

#[test]
fn a_filter_finds_the_weights_in_the_tables_own_units() {
    let row = |row: usize| {
        let (area, age, garden) = (50.0 + 100.0 * noise(row, 0), 1e6 + noise(row, 1), noise(row, 2) < 0.5);
        format!(
            "{area},{age},{},{}",
            if garden { "yes" } else { "no" },
            2.0 * area - 30.0 * (age - 1e6) + 9.0 * f64::from(garden)
        )
    };
    let sandbox = Sandbox::with("houses.csv", table("area,age,garden,price", 6000, row));
    for experiment in ["lms", "sign"] {
        let found = sandbox.json(&format!("lab {experiment} --problem houses.csv --target price --rule 0.1*linear"));
        let (weights, rule) = (&found["weights"], found["checkpoints"][0]["rule"].as_str().unwrap());
        assert_eq!(
            [0, 1, 2, 3].map(|row| weights[row]["input"].as_str().unwrap()),
            ["area", "age", "garden", "(constant)"]
        );
        assert_close(&column(weights, "least_squares"), &[2.0, -30.0, 9.0, 3e7], 1e-5);
        assert_close(&column(weights, rule), &[2.0, -30.0, 9.0, 3e7], 0.02);
    }
}

/// With x = (1, 1) or (0, 1) and y = 1 or -1 in turn, the errors are -1, 1.25, -0.8125 and 1.140625.
#[test]
fn a_filter_predicts_each_row_before_it_learns_from_it() {
    let sandbox = Sandbox::with("rows.csv", "x,y\n1,10\n0,-10\n1,10\n0,-10\n");
    let found = sandbox.json("lab lms --data rows.csv --target y --rule 0.125 --at 1,2,3,4");
    assert_close(&column(&found["checkpoints"], "mae"), &[10.0, 12.5, 8.125, 11.40625], 1e-6);
}

#[test]
fn a_tables_names_stay_text_in_every_file() {
    let rows = table("=cmd(),<b>&amp", 50, |row| format!("{},{}", noise(row, 0), noise(row, 1)));
    let sandbox = Sandbox::with("rows.csv", rows);
    sandbox.ok("lab lms --problem rows.csv --target last --output out");
    let read = |name| String::from_utf8(sandbox.read(name)).unwrap();
    assert_has(&read("out/lms-table-weights.csv"), &["\n'=cmd(),"]);
    assert_has(&read("out/lms-errors.svg"), &["RMSE of &lt;b&gt;&amp;amp"]);
}

#[test]
fn a_filter_needs_one_target_of_numbers() {
    let sandbox = Sandbox::with(
        "rows.csv",
        table("x,y,z,kind", 30, |row| format!("{},{},{},k{}", noise(row, 0), noise(row, 1), noise(row, 2), row % 2)),
    );
    sandbox.fails(2, "lab lms --problem rows.csv", &["--target"]);
    sandbox.fails(2, "lab lms --problem rows.csv --target x --target y", &["one number"]);
    sandbox.fails(1, "lab sign --problem rows.csv --target kind", &["\"kind\"", "needs numbers"]);
    sandbox.fails(2, "lab sign --problem rows.csv --target x --noise 1", &["--noise", "with a file"]);
}
