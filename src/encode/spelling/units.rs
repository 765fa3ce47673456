//! Units of measure, and the factors between them.

/// The unit of a number that means just itself, as 0.1 does where it stands for 10%.
pub const ONE: &str = "1";
pub const SECOND: &str = "s";

type Quantity = &'static [(&'static str, f64)];

const RATIOS: Quantity =
    &[(ONE, 1.0), ("%", 1e-2), ("‰", 1e-3), ("k", 1e3), ("K", 1e3), ("M", 1e6), ("mn", 1e6), ("B", 1e9), ("bn", 1e9)];
#[rustfmt::skip]
const QUANTITIES: [Quantity; 9] = [
    RATIOS,
    &[
        ("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), (SECOND, 1.0), ("sec", 1.0), ("second", 1.0),
        ("m", 60.0), ("min", 60.0), ("minute", 60.0), ("h", 3600.0), ("hr", 3600.0), ("hour", 3600.0), ("d", 86_400.0),
        ("day", 86_400.0), ("week", 604_800.0),
    ],
    &[
        ("B", 1.0), ("kB", 1e3), ("MB", 1e6), ("GB", 1e9), ("TB", 1e12), ("PB", 1e15), ("KiB", 1024.0),
        ("MiB", 1_048_576.0), ("GiB", 1_073_741_824.0), ("TiB", 1_099_511_627_776.0),
    ],
    &[("µg", 1e-6), ("mg", 1e-3), ("g", 1.0), ("kg", 1e3), ("t", 1e6), ("oz", 28.349_523_125), ("lb", 453.592_37)],
    &[("mm", 1e-3), ("cm", 1e-2), ("m", 1.0), ("km", 1e3), ("in", 0.0254), ("ft", 0.3048), ("mi", 1609.344)],
    &[("ml", 1e-3), ("cl", 1e-2), ("dl", 0.1), ("l", 1.0), ("L", 1.0)],
    &[("mW", 1e-3), ("W", 1.0), ("kW", 1e3), ("MW", 1e6), ("GW", 1e9)],
    &[("mWh", 1e-3), ("Wh", 1.0), ("kWh", 1e3), ("MWh", 1e6), ("GWh", 1e9)],
    &[("Hz", 1.0), ("kHz", 1e3), ("MHz", 1e6), ("GHz", 1e9)],
];

/// A unit's size: by its very spelling, or else as a plural, and in any letter case unless that leaves doubt.
fn size(quantity: Quantity, unit: &str) -> Option<f64> {
    let loosely = |unit: &str| {
        let mut alike = quantity.iter().filter(|(name, _)| name.len() > 1 && name.eq_ignore_ascii_case(unit));
        alike.next().filter(|_| alike.next().is_none())
    };
    let singular = || loosely(unit.strip_suffix(['s', 'S']).filter(|stem| stem.len() > 1)?);
    let exact = quantity.iter().find(|(name, _)| *name == unit);
    exact.or_else(|| loosely(unit)).or_else(singular).map(|&(_, size)| size)
}

/// What turns a number of one unit into a number of the other, if they measure the same thing.
pub fn factor(from: &str, to: &str) -> Option<f64> {
    if from == to {
        return Some(1.0);
    }
    let known = QUANTITIES.iter().find_map(|quantity| Some(size(quantity, from)? / size(quantity, to)?));
    known.or_else(|| from.eq_ignore_ascii_case(to).then_some(1.0))
}

pub fn is_known(unit: &str) -> bool {
    QUANTITIES.iter().any(|quantity| size(quantity, unit).is_some())
}

/// The size of a unit that only scales its number, as `%` and `K` do. A bare number may or may not be in it.
pub fn ratio(unit: &str) -> Option<f64> {
    RATIOS.iter().find(|(name, _)| *name == unit).map(|&(_, size)| size)
}

/// `$1.2M` without its `M`, and the million.
pub fn strip_multiplier(text: &str) -> Option<(&str, f64)> {
    RATIOS
        .iter()
        .filter(|(_, size)| *size > 1.0)
        .find_map(|&(suffix, size)| Some((text.strip_suffix(suffix)?.trim_end(), size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_of_one_quantity_convert() {
        let pairs =
            [("TB", "gb"), ("MW", "mW"), ("KG", "g"), ("days", "h"), ("M", "K"), ("Boxes", "boxes"), ("kg", "m")];
        let want = [Some(1e3), Some(1e9), Some(1e3), Some(24.0), Some(1e3), Some(1.0), None];
        assert_eq!(pairs.map(|(from, to)| factor(from, to)), want);
        let doubtful = [("mw", "kW"), ("K", "m"), ("mw", "MW"), ("h", "m"), ("km", "m")];
        assert_eq!(doubtful.map(|(from, to)| factor(from, to)), [None, None, Some(1.0), Some(60.0), Some(1e3)]);
    }
}
