//! One table, saved in the ways that people save it. Each gives the same predictions, or names the cause.

use crate::sandbox::*;

pub const ROWS: usize = 60;
const HEADER: [&str; 6] = ["area", "sold", "city", "garden", "change", "price"];

#[derive(Clone, Copy)]
pub struct House {
    pub area: Option<f64>,
    /// Year, month and day.
    pub sold: [usize; 3],
    pub city: &'static str,
    pub garden: bool,
    pub change: f64,
    pub price: f64,
}

pub fn house(row: usize) -> House {
    let area = (30_000.0 * noise(row, 0)).round() / 10.0;
    House {
        area: (row % 11 != 5).then_some(area),
        sold: [2021 + row % 3, 1 + row * 5 % 12, 1 + row * 11 % 28],
        city: ["Zürich", "São Paulo", "Bern"][row * 7 % 3],
        garden: noise(row, 1) < 0.5,
        change: (400.0 * noise(row, 2) - 200.0).round() / 4.0,
        price: (area * 1000.0).round() + 0.5,
    }
}

/// How cells are spelt.
#[derive(Clone, Copy)]
struct Style {
    separator: &'static str,
    number: fn(f64) -> String,
    date: fn([usize; 3]) -> String,
    word: fn(&str) -> String,
    truth: [&'static str; 2],
    missing: &'static str,
}

const CLEAN: Style = Style {
    separator: ",",
    number: |number| number.to_string(),
    date: |[year, month, day]| format!("{year}-{month:02}-{day:02}"),
    word: |word| word.into(),
    truth: ["false", "true"],
    missing: "",
};

impl Style {
    fn write(self) -> String {
        table(&HEADER.map(self.word).join(self.separator), ROWS, |row| {
            let House { area, sold, city, garden, change, price } = house(row);
            let (area, garden) =
                (area.map_or(self.missing.into(), self.number), self.truth[usize::from(garden)].into());
            [area, (self.date)(sold), (self.word)(city), garden, (self.number)(change), (self.number)(price)]
                .join(self.separator)
        })
    }
}

pub fn clean() -> String {
    CLEAN.write()
}

fn grouped(number: f64, gap: &str, mark: &str) -> String {
    let text = format!("{:.2}", number.abs());
    let (whole, fraction) = text.split_once('.').unwrap();
    let groups: Vec<&str> = whole.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
    format!("{}{}{mark}{fraction}", if number < 0.0 { "-" } else { "" }, groups.join(gap))
}

/// Checks each file both as new rows for the clean file's model, and as training data for the clean rows.
#[track_caller]
pub fn assert_like_clean(files: &[(&str, Vec<u8>)]) {
    let sandbox = Sandbox::with("clean.csv", clean());
    let train = "--target price --hidden 8 --steps 20";
    sandbox.ok(&format!("train clean.csv {train}"));
    let want = sandbox.ok("predict clean.safetensors clean.csv").stdout;
    // A few answers may rest on the floor of zero.
    assert!(want.lines().collect::<std::collections::HashSet<_>>().len() > ROWS - 3, "{want}");
    for (name, contents) in files {
        sandbox.write(name, contents);
        assert_eq!(sandbox.ok(&format!("predict clean.safetensors {name}")).stdout, want, "predicting {name}");
        sandbox.model(&format!("{name} {train}"));
        assert_eq!(sandbox.ok("predict model.safetensors clean.csv").stdout, want, "training on {name}");
    }
}

#[test]
fn a_lone_decimal_comma_among_words_is_no_separator() {
    for separator in [";", "\t", "|"] {
        let row = |row: usize| format!("{row},5;{};{}", ["yes", "no"][row % 2], ["big", "small", "huge"][row % 3]);
        let sandbox = Sandbox::with("t.csv", table("mass;garden;label", 50, row).replace(';', separator));
        let data = sandbox.json("inspect t.csv");
        assert!(data["columns"][0]["name"] == "mass" && data["columns"][0]["range"][1] == 49.5, "{data}");
    }
}

#[test]
fn separators_and_line_ends_change_nothing() {
    let quoted = Style { word: |word| format!("\"{word}\""), ..CLEAN };
    assert_like_clean(&[
        ("semicolons", Style { separator: ";", ..CLEAN }.write().into()),
        ("tabs", Style { separator: "\t", ..CLEAN }.write().into()),
        ("bars", Style { separator: " | ", ..CLEAN }.write().into()),
        ("padded", Style { separator: ", ", ..quoted }.write().into()),
        ("spaces", Style { separator: "   ", missing: "?", ..quoted }.write().into()),
        ("windows", clean().replace('\n', "\r\n").into()),
        ("mac", clean().replace('\n', "\r").into()),
        ("unended", clean().trim_end().into()),
        ("trailing", clean().replace('\n', ",\n").into()),
    ]);
}

#[test]
fn encodings_change_nothing() {
    let text = clean();
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    assert_like_clean(&[
        ("marked", format!("\u{feff}{text}").into()),
        ("excel", encoding_rs::WINDOWS_1252.encode(&text).0.into()),
        ("little", units().flat_map(u16::to_le_bytes).collect()),
        ("big.gz", gzip(&units().flat_map(u16::to_be_bytes).collect::<Vec<_>>())),
        ("decomposed", text.replace('ü', "u\u{308}").into()),
    ]);
}

#[test]
fn an_accent_far_down_a_file_decides_its_encoding() {
    let text =
        table("x,label", 60_000, |row| format!("{},{}", noise(row % 50, 0), if row < 59_990 { "tea" } else { "café" }));
    let sandbox = Sandbox::with("late.csv", encoding_rs::WINDOWS_1252.encode(&text).0);
    assert_eq!(sandbox.json("inspect late.csv")["classes"][0], serde_json::json!({ "name": "café", "rows": 10 }));
}

#[test]
fn letter_case_and_number_spellings_change_nothing() {
    let european = Style { separator: ";", number: |number| number.to_string().replace('.', ","), ..CLEAN };
    assert_like_clean(&[
        ("upper", Style { word: str::to_uppercase, truth: ["FALSE", "TRUE"], missing: "N/A", ..CLEAN }.write().into()),
        ("mixed", clean().replacen("Bern", "bern", 3).replacen("Zürich", " ZÜRICH.", 1).into()),
        ("yes", Style { truth: ["No", "yes"], missing: "-inf", ..CLEAN }.write().into()),
        ("ones", Style { truth: ["0", "1"], ..CLEAN }.write().into()),
        ("exponents", Style { number: |number| format!("{number:E}"), ..CLEAN }.write().into()),
        ("commas", european.write().into()),
        ("points", Style { number: |number| grouped(number, ".", ","), ..european }.write().into()),
        (
            "gaps",
            Style { number: |number| grouped(number, "\u{a0}", ",").replace('-', "−"), ..european }.write().into(),
        ),
        ("dollars", Style { number: |number| format!("\"${}\"", grouped(number, ",", ".")), ..CLEAN }.write().into()),
        (
            "brackets",
            Style { number: |x| if x < 0.0 { format!("({})", -x) } else { format!("+{x}") }, ..CLEAN }.write().into(),
        ),
    ]);
}

#[test]
fn date_spellings_change_nothing() {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let with = |date| Style { date, ..CLEAN }.write().into();
    assert_like_clean(&[
        ("day-first", with(|[year, month, day]| format!("{day:02}/{month:02}/{year}"))),
        ("month-first", with(|[year, month, day]| format!("{month}/{day}/{}", year % 100))),
        ("dots", with(|[year, month, day]| format!("{day}.{month}.{year}"))),
        ("names", with(|[year, month, day]| format!("\"{} {day}, {year}\"", MONTHS[month - 1]))),
        ("digits", with(|[year, month, day]| format!("{year}{month:02}{day:02}"))),
        ("offset", with(|[year, month, day]| format!("{year}-{month:02}-{day:02}T05:30:00+05:30"))),
    ]);
}

#[test]
fn what_stands_around_a_table_changes_nothing() {
    let text = clean();
    let (header, body) = text.split_once('\n').unwrap();
    let (early, late) = body.split_at(body[..900].rfind('\n').unwrap() + 1);
    assert_like_clean(&[
        ("title", format!("Sales, by city\n\n{text}").into()),
        ("padded-title", format!("price,,,,,\n,,,,,\nWhen,,,,Money,\n{text}").into()),
        ("comments", format!("# Exported: 2024-01-31\nsep=,\n{header}\n{early}# moved\n{late}").into()),
        ("commented-header", format!("# {text}").into()),
        ("units", format!("{header}\nm²,,,,%,$\n{body}").into()),
        ("gaps", format!("\n\n{header}\n{early}\n   \n{late}\n,,,,,\n\n").into()),
        ("joined", format!("{header}\n{early}{header}\n{late}").into()),
        ("bare-total", format!("{text},,,,,{}\n", (0..ROWS).map(|row| house(row).price).sum::<f64>()).into()),
        ("footer", format!("{text}Total,,,,12.5,99\n\nSource: the land registry\n").into()),
    ]);
    // `predict` answers a row of empty cells, and training has no use for it.
    let model = |text: String| Sandbox::with("t.csv", text).model("t.csv --target price --hidden 8 --steps 20");
    assert!(model(format!("{header}\n{early},,,,,\n{late}")) == model(text.clone()));
}

#[test]
fn what_is_ambiguous_names_its_cause_and_its_flag() {
    let dates = table("x,day,label", 30, |row| {
        format!("{},{:02}/{:02}/2024,{}", noise(row, 0), 1 + row % 12, 1 + row % 7, row % 2)
    });
    let sandbox = Sandbox::with("dates.csv", &dates);
    sandbox.fails(1, "train dates.csv", &["line 9, column \"day\"", "\"08/01/2024\"", "--date-order"]);
    for (order, last) in [("dmy", "2024-07-09"), ("mdy", "2024-12-05")] {
        assert_has(&sandbox.ok(&format!("inspect dates.csv --date-order {order}")).stdout, &[last]);
    }
    sandbox.write(
        "short.csv",
        table("day,label", 60, |row| format!("2{}-03-{:02},{}", row % 2, 1 + row / 2, row % 2)).as_bytes(),
    );
    sandbox.fails(1, "train short.csv", &["year first or last", "--date-order"]);
    assert_has(&sandbox.ok("inspect short.csv --date-order ymd").stdout, &["2020-03-01 to 2021-03-30"]);
    for price in ["345.000", "345,000"] {
        sandbox.write("prices.csv", table("price;label", 4, |row| format!("{price};{}", row % 2)).as_bytes());
        sandbox.fails(1, "train prices.csv", &[price, "--decimal"]);
    }
    let late =
        |row: usize| format!("{},{}", if row < 200 { "0" } else { ["\"3,125\"", "\"0,512\""][row % 2] }, row % 2);
    sandbox.write("late.csv", table("x,label", 220, late).as_bytes());
    assert_eq!(sandbox.json("inspect late.csv")["columns"][0]["range"][1], 3.125);
    sandbox.write("mixed.csv", format!("{dates}0.5,13/01/2024,1\n0.5,01/13/2024,1\n").as_bytes());
    sandbox.fails(1, "train mixed.csv", &["line 33", "has its month first"]);

    sandbox.write(
        "tabs.tsv",
        table("x\tlabel", 30, |row| format!("{},{}\t{}", 1 + row % 9, 100 + row, row % 2)).as_bytes(),
    );
    sandbox.fails(1, "train tabs.tsv", &["line 2", "\"1,100\"", "--decimal"]);
    for (mark, least) in [("comma", 1.1), ("point", 1100.0)] {
        assert_eq!(sandbox.json(&format!("inspect tabs.tsv --decimal {mark}"))["columns"][0]["range"][0], least);
    }
}

#[test]
fn a_model_remembers_the_order_of_dates_and_the_decimal_mark() {
    let style = Style {
        separator: ";",
        number: |number| grouped(number, ".", ","),
        date: |[y, m, d]| format!("{d}/{m}/{y}"),
        ..CLEAN
    };
    let sandbox = Sandbox::with("houses.csv", style.write());
    sandbox.ok("train houses.csv --target price --hidden 8 --steps 20");
    let predict = |row: &str| sandbox.pipe(row.as_bytes(), "predict houses.safetensors -").stdout;
    let want = predict("1234,2022-03-04,Bern,true,5\n");
    assert_eq!((want.lines().count(), predict("1.234;4/3/2022;Bern;true;5\n")), (2, want.clone()));
    let notes = sandbox.pipe(b"1.234;4/3/2022;Bern;true;5\n", "predict houses.safetensors -").stderr;
    assert_has(&notes, &["decimal comma, as in training", "order dmy, as in training"]);
    assert_ne!(predict("1.234,2022-03-04,Bern,true,5\n"), want);
}

#[test]
fn a_broken_row_is_an_error_with_its_line() {
    let text = clean();
    let faults = [
        (text.replacen("São Paulo", "São Paulo, SP", 1), &["line 3", "has 7 cells", "quotes"][..]),
        (text.replacen(",Bern", "", 1), &["line 4", "has 5 cells"]),
        (format!("{text}12.5,2021-01"), &["line 62", "has 2 cells"]),
        (text.replacen("Bern", "\"Bern", 1), &["line 4", "never closed"]),
        (text.replacen("Bern", "\"Bern", 1).replacen("Bern,true", "Bern\",true", 5), &["line 4", "never closed"]),
        (HEADER.join(","), &["header but no rows"]),
        ("\n \n".into(), &["has no rows"]),
        ("<!DOCTYPE html><p>a,b".into(), &["web page"]),
        ("version https://git-lfs.github.com/spec/v1\n".into(), &["git lfs pull"]),
        ("[{\"price\": 1}]".into(), &["JSON"]),
    ];
    for (contents, words) in faults {
        Sandbox::with("houses.csv.gz", contents).fails(
            1,
            "train houses.csv.gz --target price",
            &[&["houses.csv.gz"], words].concat(),
        );
    }
}
