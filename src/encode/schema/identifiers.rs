//! Tells columns that name or count their rows, and so teach a model nothing about new ones.

use foldhash::HashSet;

use super::vocabulary::{FEW_VALUES, Spellings};
use crate::encode::Table;
use crate::encode::cells::{range, sample};
use crate::encode::spelling::number::is_whole;
use crate::encode::spelling::words;

/// Fewer texts than this are too few to tell.
const FEWEST_TEXTS: usize = 8;
const FEWEST_NUMBERS: usize = 5;
/// A count may have this many numbers for each row, since rows get left out.
const GAPS: f64 = 3.0;
const SAMPLE: usize = 10_000;
/// The last words of the names of counts, and the words which say that it is time that they count.
const COUNTERS: [&str; 13] =
    ["uid", "index", "idx", "no", "nr", "num", "number", "row", "rownames", "rownum", "record", "serial", "key"];
const PERIODS: [&str; 9] = ["time", "step", "hour", "day", "week", "month", "quarter", "year", "period"];
/// The names that pandas gives to an index that had none.
const UNNAMED: [&str; 5] = ["unnamed 0", "unnamed 0 1", "unnamed 0 2", "index level 0", "level 0"];
/// Words in the names of columns whose numbers are no amounts.
const CODES: [&str; 7] = ["id", "code", "zip", "zipcode", "postcode", "phone", "ticket"];

/// Whether texts are mostly different, or are many addresses.
pub fn are_names(name: &str, spellings: &Spellings) -> bool {
    let many = |distinct: usize| distinct >= FEWEST_TEXTS && 2 * distinct > spellings.cells();
    let is_email =
        |text: &&str| text.split_once('@').is_some_and(|(_, host)| host.contains('.') && !host.contains(' '));
    let are_addresses = || {
        words::of_name(name).last().is_some_and(|word| word == "address")
            || 2 * spellings.texts().filter(is_email).count() > spellings.count()
    };
    (many(spellings.count()) && (spellings.count() > SAMPLE || many(spellings.count_folded())))
        || (spellings.count() > FEW_VALUES && are_addresses())
}

/// Whether a column's name says that it identifies the rows, and its numbers agree. `values` reads them.
pub fn are_identifiers(table: &Table, column: usize, values: impl Fn() -> Vec<f64>) -> bool {
    let name = &table.columns[column].name;
    let words = words::of_name(name);
    let [first, last] = [words.first(), words.last()].map(|word| word.map_or("", String::as_str));
    // An index repeats where frames were joined.
    if UNNAMED.contains(&words.join(" ").as_str()) || (column == 0 && table.named && !table.has_name(column)) {
        return distinct_share(&values()) > 0.1;
    }
    let is_of_time = words.iter().any(|word| PERIODS.contains(&word.as_str()));
    // `userid` is such a name, and `grid` is not.
    let counts = COUNTERS.contains(&last) || (last.len() > 4 && last.ends_with("id")) || name.ends_with('#');
    ((first == "id" || last == "id") && distinct_share(&values()) > 0.5)
        // Houses of one street read as numbers with a unit.
        || (last == "address" && distinct_share(&values()) > 0.0)
        || (counts && !is_of_time && is_running_count(&values()))
}

/// Whether a name says that its column holds codes, which may have letters beside their digits.
pub fn may_be_codes(name: &str) -> bool {
    let words = words::of_name(name);
    words.last().is_some_and(|last| CODES.contains(&last.as_str()) || COUNTERS.contains(&last.as_str()))
}

/// Whether they are whole, all different, and leave few gaps.
pub fn is_running_count(values: &[f64]) -> bool {
    let [low, high] = range(values);
    high - low <= GAPS * values.len() as f64 && distinct_share(values) == 1.0
}

/// The share of whole numbers that are different. It is 0 if any has a fraction, or they are too few to tell.
fn distinct_share(values: &[f64]) -> f64 {
    let present = || sample(values, SAMPLE).copied().filter(|value| !value.is_nan());
    let distinct = present().map(f64::to_bits).collect::<HashSet<_>>().len();
    if present().all(is_whole) && distinct >= FEWEST_NUMBERS { distinct as f64 / present().count() as f64 } else { 0.0 }
}
