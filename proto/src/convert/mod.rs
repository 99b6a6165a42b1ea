//! Conversions between the generated messages and the model. Reading never panics.

mod build;
mod fleet;
mod launch;
mod outcome;
mod run;

use std::str::FromStr;

use archsweep_formats::{As, Convert, Restore, Stored};
use archsweep_model::{Digest, ParseError};

use crate::{WireError, limits::DIGESTS, v1};

pub(crate) fn required<T>(value: Option<T>, field: &str) -> Result<T, WireError> {
    value.ok_or_else(|| WireError::malformed(format!("{field} is missing or of an unknown kind")))
}

pub(crate) fn optional<W, T: TryFrom<W, Error = WireError>>(
    wire: Option<W>,
) -> Result<Option<T>, WireError> {
    wire.map(T::try_from).transpose()
}

pub(crate) fn all<W, T: TryFrom<W, Error = WireError>>(wire: Vec<W>) -> Result<Vec<T>, WireError> {
    wire.into_iter().map(T::try_from).collect()
}

fn each<T: Into<W>, W>(values: impl IntoIterator<Item = T>) -> Vec<W> {
    values.into_iter().map(Into::into).collect()
}

/// The parts of a program, and checks, travel as JSON, in their stored forms.
pub(crate) fn to_json(value: &impl Convert<Stored>) -> String {
    serde_json::to_string(&value.form()).expect("the model's maps have text keys")
}

pub(crate) fn from_json<T: Restore>(text: &str) -> Result<T, WireError> {
    serde_json::from_str(text)
        .map(|As(it)| it)
        .map_err(|error| WireError::malformed(error.to_string()))
}

pub(crate) fn word<T: FromStr<Err = ParseError>>(text: &str) -> Result<T, WireError> {
    Ok(text.parse()?)
}

pub(crate) fn digest(bytes: &[u8]) -> Result<Digest, WireError> {
    let wrong = |_| WireError::malformed(format!("a digest has {} bytes, not 32", bytes.len()));
    bytes.try_into().map(Digest).map_err(wrong)
}

fn digests(wire: &[Vec<u8>]) -> Result<Vec<Digest>, WireError> {
    wire.iter().map(|bytes| digest(bytes)).collect()
}

fn digest_bytes(digests: &[Digest]) -> Vec<Vec<u8>> {
    digests.iter().map(|digest| digest.0.to_vec()).collect()
}

impl From<&[Digest]> for v1::Digests {
    fn from(digests: &[Digest]) -> Self {
        Self { digests: digest_bytes(digests) }
    }
}

impl TryFrom<v1::Digests> for Vec<Digest> {
    type Error = WireError;

    fn try_from(wire: v1::Digests) -> Result<Self, WireError> {
        if wire.digests.len() > DIGESTS {
            return Err(WireError::malformed(format!("one call names over {DIGESTS} digests")));
        }
        digests(&wire.digests)
    }
}
