//! The types of a panel's fields: which values fit each, and how typed text becomes one.

use std::fmt;

use super::{typed_number, words};
use crate::json::Json;

words!(FieldType {
    String = "string", Int = "int", Float = "float", Bool = "bool", Json = "json", Enum = "enum", Timestamp = "timestamp",
});

/// The last second of the year 9999.
const LAST_DATE: f64 = 253_402_300_799.0;

/// Why typed text is no value for its field. A type is the one that was wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypedError {
    Unreadable(FieldType),
    WrongType(FieldType),
    /// It may stand for a decimal point.
    Comma,
}

impl fmt::Display for TypedError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(wanted) | Self::WrongType(wanted) => {
                write!(f, "Enter {}.", wanted.described())
            }
            Self::Comma => f.write_str("Enter it without a comma, and with a point for decimals."),
        }
    }
}

impl std::error::Error for TypedError {}

impl FieldType {
    /// Whether a value is of this type. `null` is of every type.
    pub fn fits(self, value: &Json) -> bool {
        match (self, value) {
            (Self::Json, _) | (_, Json::Null) => true,
            (Self::String, Json::String(_))
            | (Self::Float, Json::Number(_))
            | (Self::Bool, Json::Bool(_)) => true,
            (Self::Enum, value) => value.is_scalar(),
            (Self::Int, Json::Number(digits)) => {
                !digits.trim_end_matches(".0").contains(['.', 'e', 'E'])
            }
            (Self::Timestamp, value) => value
                .as_f64()
                .is_some_and(|seconds| (0.0..=LAST_DATE).contains(&seconds)),
            _ => false,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::String => "text",
            Self::Int => "a whole number",
            Self::Float => "a number",
            Self::Bool => "true or false",
            Self::Json => "JSON",
            Self::Enum => "one of its options",
            Self::Timestamp => "a time in unix seconds",
        }
    }

    /// The type under which a value that no panel declares is edited.
    pub fn of(value: &Json) -> Self {
        match value {
            Json::String(_) => Self::String,
            Json::Number(_) => Self::Float,
            Json::Bool(_) => Self::Bool,
            _ => Self::Json,
        }
    }

    /// Reads what a person typed into a field of this type.
    pub fn read_typed(self, typed: &str) -> Result<Json, TypedError> {
        let source = match self {
            Self::String | Self::Enum => return Ok(typed.into()),
            Self::Bool => typed.trim().to_owned(),
            Self::Json if typed.contains(',') => typed.trim().to_owned(),
            Self::Float if typed_number::may_have_decimal_comma(typed) => {
                return Err(TypedError::Comma);
            }
            _ => typed_number::read(typed).unwrap_or_else(|| typed.trim().to_owned()),
        };
        let value = Json::parse(&source).map_err(|_| TypedError::Unreadable(self))?;
        let is_stray_null = value == Json::Null && self != Self::Json;
        if is_stray_null || !self.fits(&value) {
            return Err(TypedError::WrongType(self));
        }
        Ok(value)
    }
}
