//! Numbers that compare exactly. As a float, 1000.0000000000000001 would not be above 1000.

use std::cmp::Ordering;

use crate::json::Json;

/// The value is `0.<digits>` times ten to the `exponent`. Zero has no digits, and no sign.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    exponent: i64,
    /// With no zero at either end.
    digits: String,
}

impl Decimal {
    /// A JSON number, or text that is a plain decimal, such as `"900"` or `"-1.5"`.
    pub fn of(value: &Json) -> Option<Self> {
        match value {
            Json::Number(source) => {
                let (plain, exponent) = source.split_once(['e', 'E']).unwrap_or((source, "0"));
                Self::read(plain, exponent.parse().ok()?)
            }
            Json::String(text) => Self::read(text, 0),
            _ => None,
        }
    }

    fn read(plain: &str, exponent: i64) -> Option<Self> {
        let unsigned = plain.strip_prefix('-').unwrap_or(plain);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let all = format!("{whole}{fraction}");
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Self::default());
        }
        Some(Self {
            is_negative: unsigned.len() < plain.len(),
            exponent: exponent.checked_add(significant.len() as i64 - fraction.len() as i64)?,
            digits: significant.trim_end_matches('0').to_owned(),
        })
    }

    pub fn is_above(&self, other: &Self) -> bool {
        let size = |number: &Self| (!number.digits.is_empty(), number.exponent);
        let by_size = size(self)
            .cmp(&size(other))
            .then(self.digits.cmp(&other.digits));
        match (self.is_negative, other.is_negative) {
            (false, false) => by_size == Ordering::Greater,
            (true, true) => by_size == Ordering::Less,
            (is_negative, _) => !is_negative,
        }
    }
}
