//! The outputs of an outcome, which most cells of a case have in common.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    slice,
    sync::Arc,
    vec,
};

use crate::OutputResult;

/// A list whose clones share their items until one of them is changed.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Outputs(Arc<Vec<OutputResult>>);

impl Deref for Outputs {
    type Target = Vec<OutputResult>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Outputs {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Vec<OutputResult>> for Outputs {
    fn from(outputs: Vec<OutputResult>) -> Self {
        Self(outputs.into())
    }
}

impl FromIterator<OutputResult> for Outputs {
    fn from_iter<I: IntoIterator<Item = OutputResult>>(outputs: I) -> Self {
        Vec::from_iter(outputs).into()
    }
}

impl IntoIterator for Outputs {
    type Item = OutputResult;
    type IntoIter = vec::IntoIter<OutputResult>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.0).into_iter()
    }
}

impl<'a> IntoIterator for &'a Outputs {
    type Item = &'a OutputResult;
    type IntoIter = slice::Iter<'a, OutputResult>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
