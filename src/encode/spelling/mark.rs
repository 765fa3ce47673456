//! The decimal mark.

use serde::{Deserialize, Serialize};

/// What stands between a number's whole part and its fraction.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Mark {
    /// `1.5`
    #[strum(to_string = "point", serialize = ".")]
    Point,
    /// `1,5`
    #[strum(to_string = "comma", serialize = ",")]
    Comma,
}

impl Mark {
    #[inline(always)]
    pub(super) fn sign(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}
