//! The values that an approver puts in place of a request's own.

use std::mem::discriminant;

use crate::decimal::Decimal;
use crate::json::Json;
use crate::sort::sorted_by;

/// By field, in the order of the names. It holds no value that was left as it was.
#[derive(Clone, Debug, Default)]
pub struct Edits(Vec<(String, Json)>);

/// They are the same by value: 240 is 240.0.
impl PartialEq for Edits {
    fn eq(&self, other: &Self) -> bool {
        have_same_values(&self.0, &other.0)
    }
}

impl Eq for Edits {}

impl Edits {
    /// Nothing if they change a field that is not `editable`, or change its type.
    pub fn read(written: &Json, fields: &Json, editable: &[String]) -> Option<Self> {
        if !written.is_object() || written.first_repeated_key().is_some() {
            return None;
        }
        let mut edits = Vec::new();
        for (name, value) in written.entries() {
            let asked = fields.only(name)?;
            if is_same_value(asked, value) {
                continue;
            }
            if !editable.contains(name) || discriminant(asked) != discriminant(value) {
                return None;
            }
            edits.push((name.clone(), value.clone()));
        }
        Some(Self(by_name(edits)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entries(&self) -> &[(String, Json)] {
        &self.0
    }

    pub fn get(&self, field: &str) -> Option<&Json> {
        let (_, value) = self.0.iter().find(|(name, _)| name == field)?;
        Some(value)
    }

    pub fn json(&self) -> Json {
        Json::Object(self.0.clone())
    }

    pub fn put_into(&self, mut fields: Json) -> Json {
        for (name, value) in &self.0 {
            fields.set(name, value.clone());
        }
        fields
    }

    /// Such as `amount: 1200 -> 240`, a line for each.
    pub fn in_words(&self, fields: &Json) -> Vec<String> {
        let line = |(name, value): &(String, Json)| {
            format!(
                "{name}: {} -> {value}",
                fields.get(name).unwrap_or(&Json::Null)
            )
        };
        self.0.iter().map(line).collect()
    }
}

fn by_name(entries: Vec<(String, Json)>) -> Vec<(String, Json)> {
    sorted_by(entries, |a, b| a.0.cmp(&b.0))
}

fn have_same_values(a: &[(String, Json)], b: &[(String, Json)]) -> bool {
    a.len() == b.len()
        && a.iter()
            .zip(b)
            .all(|(a, b)| a.0 == b.0 && is_same_value(&a.1, &b.1))
}

fn is_same_value(a: &Json, b: &Json) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Json::Number(_), Json::Number(_)) => {
            Decimal::of(a).is_some_and(|a| Some(a) == Decimal::of(b))
        }
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_value(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            have_same_values(&by_name(a.clone()), &by_name(b.clone()))
        }
        _ => false,
    }
}
