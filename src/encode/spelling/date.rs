//! Dates and times, as seconds. A date counts from the start of 1970, in UTC if it has an offset.

use arrayvec::ArrayVec;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::number::is_whole;

pub const DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Years of two digits are of the century from this one on, unless their column says otherwise.
pub const FIRST_YEAR: u32 = 1940;
/// The number that spreadsheets give to the first day of 1970.
const SERIAL_OF_1970: f64 = 25_569.0;

/// The order of day, month and year in a date such as `01/02/03`.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

/// A date with or without a time. `order` matters only where neither a long year comes first nor the month is a word.
pub fn instant(text: &str, order: DateOrder) -> Option<f64> {
    instant_from(text, order, FIRST_YEAR)
}

/// The same, where a year of two digits is of the century from `first_year` on.
pub fn instant_from(text: &str, order: DateOrder, first_year: u32) -> Option<f64> {
    standard(text.as_bytes()).or_else(|| spelt_freely(text, order, first_year))
}

/// Whether a date has an offset, and so is an instant and not a local time.
pub fn has_offset(date: &str) -> bool {
    match date.as_bytes() {
        [.., b'Z'] => true,
        // Large files end in seconds, or have no time.
        [.., b':', _, _, b':', _, _] | [_, _, _, _, _, _, _, _, _, _] => false,
        bytes => bytes.iter().skip_while(|&&byte| byte != b':').any(|byte| b"+-UG".contains(byte)),
    }
}

pub fn has_long_year(date: &str) -> bool {
    // A fraction of a second or an offset may have four digits too.
    let mut digits = 0;
    date.bytes().take_while(|&byte| byte != b':').any(|byte| {
        digits = if byte.is_ascii_digit() { digits + 1 } else { 0 };
        digits == 4
    })
}

/// `2024-01-31` and `2024-01-31 09:30:00`. Large files have these, and their fields are in fixed places.
#[inline]
fn standard(bytes: &[u8]) -> Option<f64> {
    let pair = |place: usize| {
        let [tens, ones] = [bytes[place], bytes[place + 1]].map(|digit| u32::from(digit.wrapping_sub(b'0')));
        (tens < 10 && ones < 10).then_some(10 * tens + ones)
    };
    let clock = match bytes.strip_suffix(b"Z").filter(|rest| rest.len() > 10).unwrap_or(bytes) {
        [_, _, _, _, b'-', _, _, b'-', _, _] => 0,
        [_, _, _, _, b'-', _, _, b'-', _, _, b' ' | b'T', _, _, b':', ..=b'5', _, b':', ..=b'5', _] => {
            3600 * pair(11)? + 60 * pair(14)? + pair(17)?
        }
        _ => return None,
    };
    Some(midnight(100 * pair(0)? + pair(2)?, pair(5)?, pair(8)?)? + f64::from(clock))
}

fn spelt_freely(text: &str, order: DateOrder, first_year: u32) -> Option<f64> {
    let Some(colon) = text.bytes().position(|byte| byte == b':') else {
        return compact(text).or_else(|| day(text, order, first_year));
    };
    let (date, time) = text.split_at(text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    Some(day(date.trim_suffix('T'), order, first_year)? + clock(time)?)
}

pub fn is_date(text: &str) -> bool {
    instant(text, DateOrder::Dmy).or_else(|| instant(text, DateOrder::Mdy)).is_some()
}

/// Whether a text starts as a date does whose order must be known.
pub fn needs_order(text: &str) -> bool {
    let weekday = text.bytes().take_while(|byte| byte.is_ascii_alphabetic() || matches!(byte, b',' | b' ')).count();
    matches!(
        text.as_bytes()[weekday..],
        [b'0'..=b'9', b'/' | b'-' | b'.', b'0'..=b'9', ..]
            | [b'0'..=b'9', b'0'..=b'9', b'/' | b'-' | b'.', b'0'..=b'9', ..]
    )
}

/// The number 20240131.
pub fn from_digits(number: f64) -> Option<f64> {
    let digits = Some(number as u32).filter(|digits| is_whole(number) && (19_000_000..22_000_000).contains(digits))?;
    midnight(digits / 10_000, digits / 100 % 100, digits % 100)
}

/// A spreadsheet's count of days, from 1927 to 2119.
pub fn from_serial(number: f64) -> Option<f64> {
    (10_000.0..80_000.0).contains(&number).then(|| ((number - SERIAL_OF_1970) * DAY).round())
}

/// `20240131T093000`
fn compact(text: &str) -> Option<f64> {
    let (date, clock) = text.trim_suffix('Z').split_once('T')?;
    let clock: u32 = clock.parse().ok().filter(|_| clock.len() == 6)?;
    Some(from_digits(date.parse().ok()?)? + f64::from(clock / 10_000 * 3600 + clock / 100 % 100 * 60 + clock % 100))
}

fn day(text: &str, order: DateOrder, first_year: u32) -> Option<f64> {
    let mut numbers = ArrayVec::<(u32, usize), 3>::new();
    let mut named_month = None;
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        if first.is_ascii_digit() {
            let digits = take(&mut rest, u8::is_ascii_digit);
            numbers.try_push((digits.parse().ok()?, digits.len())).ok()?;
        } else if first.is_ascii_alphabetic() {
            let word = take(&mut rest, u8::is_ascii_alphabetic);
            let starts = |name: &&str| {
                word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
            };
            if let Some(month) = MONTHS.iter().position(starts) {
                named_month = Some(month as u32 + 1);
            } else if !WEEKDAYS.iter().any(starts) && !["st", "nd", "rd", "th"].contains(&word) {
                return None;
            }
        } else if "-/., \u{a0}年月日".contains(first) {
            rest = &rest[first.len_utf8()..];
        } else {
            return None;
        }
    }
    let (year, month, day) = match (named_month, &numbers[..], order) {
        (Some(month), &[year @ (_, 4)], _) => (year, month, 1),
        (Some(month), &[year @ (_, 4), (day, ..=2)] | &[(day, ..=2), year], _) => (year, month, day),
        (None, &[year @ (1800..2200, 4), (month, 2)], _) if text.contains(['-', '/']) => (year, month, 1),
        // Neither a version such as 1.2.10 nor a list such as 1 2 10 is a date.
        (None, &[(_, ..=2), (_, middle), (_, 2)], _)
            if !text.contains(['-', '/']) && (middle == 1 || !text.contains('.')) =>
        {
            return None;
        }
        (None, &[year @ (_, 4), (month, ..=2), (day, ..=2)], _)
        | (None, &[year, (month, ..=2), (day, ..=2)], DateOrder::Ymd)
        | (None, &[(day, ..=2), (month, ..=2), year], DateOrder::Dmy)
        | (None, &[(month, ..=2), (day, ..=2), year], DateOrder::Mdy) => (year, month, day),
        _ => return None,
    };
    match year {
        (year, 4) => midnight(year, month, day),
        (year, 2) => midnight(first_year.saturating_add((year + 100 - first_year % 100) % 100), month, day),
        _ => None,
    }
}

#[inline]
fn midnight(year: u32, month: u32, day: u32) -> Option<f64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() as f64)
}

/// A time of day or a duration, which may be negative or start with days: `9:30`, `-0:10:00`, `2 days, 3:04:05`.
pub fn time(text: &str) -> Option<f64> {
    clock(text).or_else(|| match text.split_once(" day") {
        Some((days, rest)) => {
            Some(DAY * f64::from(days.parse::<i32>().ok()?) + clock(rest.trim_start_matches(['s', ',', ' ', '+']))?)
        }
        None => Some(-clock(text.strip_prefix('-')?)?),
    })
}

/// `9:30`, `09:30:15.5 pm`, `21:30+01:00`
pub fn clock(text: &str) -> Option<f64> {
    let mut rest = text;
    let hours: u32 = take(&mut rest, u8::is_ascii_digit).parse().ok()?;
    let minutes = sixtieths(&mut rest)?;
    let mut seconds = 0.0;
    if rest.starts_with(':') {
        seconds = f64::from(sixtieths(&mut rest)?);
        if let Some(fraction) = rest.strip_prefix(['.', ',']) {
            rest = fraction;
            let digits = take(&mut rest, u8::is_ascii_digit);
            seconds += digits.parse::<f64>().ok()? / 10_f64.powi(digits.len().min(300) as i32);
        }
    }
    rest = rest.trim_start();
    let hours = match rest.split_at_checked(2) {
        Some((half, zone)) if ["am", "pm"].iter().any(|word| word.eq_ignore_ascii_case(half)) && hours <= 12 => {
            rest = zone.trim_start();
            hours % 12 + if half.starts_with(['p', 'P']) { 12 } else { 0 }
        }
        _ => hours,
    };
    Some(f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds - offset(rest)?)
}

/// A colon and two digits.
fn sixtieths(rest: &mut &str) -> Option<u8> {
    *rest = rest.strip_prefix(':')?;
    Some(take(rest, u8::is_ascii_digit)).filter(|digits| digits.len() == 2)?.parse().ok().filter(|&count| count <= 60)
}

/// The seconds that `+05:30` or `UTC` is ahead of UTC.
pub fn offset(zone: &str) -> Option<f64> {
    let zone = ["Z", "UTC", "GMT"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    let Some(digits) = zone.strip_prefix(['+', '-']) else { return zone.is_empty().then_some(0.0) };
    let (hours, minutes) = digits.split_once(':').or(digits.split_at_checked(2)).unwrap_or((digits, ""));
    let minutes: u8 = if minutes.is_empty() { 0 } else { minutes.parse().ok()? };
    let seconds = f64::from(hours.parse::<u8>().ok()?) * 3600.0 + f64::from(minutes) * 60.0;
    Some(if zone.starts_with('-') { -seconds } else { seconds })
}

/// An instant as ISO 8601 writes it, to the millisecond. Midnight is left out.
pub fn spell(seconds: f64) -> String {
    let millis = (seconds * 1e3).round() as i64;
    let day = 1000 * DAY as i64;
    let since = jiff::SignedDuration::from_hours(24 * millis.div_euclid(day));
    match (Date::constant(1970, 1, 1).checked_add(since), millis.rem_euclid(day)) {
        (Ok(date), 0) => date.to_string(),
        (Ok(date), time) => format!("{date} {}", spell_time(time as f64 / 1e3)),
        (Err(_), _) => seconds.to_string(),
    }
}

/// The same for an instant that is known to be in UTC.
pub fn spell_utc(seconds: f64) -> String {
    let local = spell(seconds);
    if local.contains(':') { local + "Z" } else { local + " 00:00:00Z" }
}

/// A time of day or a duration, to the nanosecond.
pub fn spell_time(seconds: f64) -> String {
    let sign = if seconds < 0.0 { "-" } else { "" };
    let nanos = (seconds.abs() * 1e9).round() as u128;
    let whole = nanos / 1_000_000_000;
    let fraction = nanos % 1_000_000_000;
    let clock = format!("{sign}{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
    match fraction {
        0 => clock,
        _ if fraction.is_multiple_of(1_000_000) => format!("{clock}.{:03}", fraction / 1_000_000),
        _ => format!("{clock}.{fraction:09}"),
    }
}

/// Cuts off and returns the bytes at the start that pass a test, which only ASCII may.
fn take<'a>(rest: &mut &'a str, test: impl Fn(&u8) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.bytes().take_while(test).count());
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    const JANUARY_31: f64 = 1_706_659_200.0;

    #[test]
    fn every_spelling_of_a_day_is_that_day() {
        let spellings = [
            "2024-01-31",
            "2024/1/31",
            "31/01/2024",
            "31.1.2024",
            "31.01.24",
            "31-Jan-24",
            "31st January 2024",
            "Wed, Jan 31, 2024",
            "2024年1月31日",
            "20240131T000000",
            "2024-01-31 12:00 AM",
            "2024-01-30T19:00:00-05:00",
            "2024-01-31T05:30:00.000+0530",
            "31/01/2024 00:00:00 UTC",
        ];
        for text in spellings {
            assert_eq!(instant(text, DateOrder::Dmy), Some(JANUARY_31), "{text}");
        }
        assert_eq!([instant("1/31/24", DateOrder::Mdy), instant("24-01-31", DateOrder::Ymd)], [Some(JANUARY_31); 2]);
        assert_eq!([from_digits(20_240_131.0), from_serial(45_322.0)], [Some(JANUARY_31); 2]);
    }

    #[test]
    fn other_texts_are_not_dates() {
        for text in ["2023-02-29", "1.2.10", "1 2 10", "10-20", "May", "may 5", "555-123-4567", "12:30", "2024", "é:"]
        {
            assert!(!is_date(text), "{text}");
        }
    }

    #[test]
    fn what_is_spelt_reads_back() {
        for (seconds, text) in [(JANUARY_31, "2024-01-31"), (-0.5, "1969-12-31 23:59:59.500")] {
            assert_eq!((spell(seconds).as_str(), instant(text, DateOrder::Dmy)), (text, Some(seconds)));
        }
    }

    #[test]
    fn times_count_from_midnight() {
        assert_eq!(["9:30", "9:30:01.5 PM", "25:00:00"].map(time), [34_200.0, 77_401.5, 90_000.0].map(Some));
        let durations = ["-0:00:30", "2 days 00:01:00", "1 day, 0:00:01", "-1 days +23:59:00", &spell_time(1.5e-6)];
        assert_eq!(durations.map(time), [-30.0, 172_860.0, 86_401.0, -60.0, 1.5e-6].map(Some));
        assert_eq!(["9", "9:5", "9:75", "13:00 pm", "1:00x"].map(time), [None; 5]);
    }
}
