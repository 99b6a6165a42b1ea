//! For `#[serde(with = "stored_form")]`, on a field that keeps the model's type.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{As, Restore};

pub fn serialize<T: Restore, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.form().serialize(to)
}

pub fn deserialize<'de, T: Restore, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    As::deserialize(from).map(|it| it.0)
}
