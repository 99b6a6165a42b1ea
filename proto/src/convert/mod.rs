//! Conversions between the generated messages and the model. Reading never panics.

mod build;
mod fleet;
mod launch;
mod outcome;
mod run;
mod values;

use archsweep_model::{BuildFailure, Digest, Offer, Progress, Summary};

use crate::{WireError, limits::DIGESTS, messages::RunEvent, v1};

/// A value of the model that travels as a `W`.
pub(crate) trait Wire<W>: Sized {
    fn write(self) -> W;
    fn read(wire: W) -> Result<Self, WireError>;
}

/// Converts both ways, from one description of each of these kinds:
///
/// - `Model = message { fields }`, where both have the same fields;
/// - `Model = message { fields } as (pattern)`, where the model nests them in another way;
/// - `Model = message: [fields] (pattern) = (pattern)`, with one such line for each variant.
macro_rules! wire {
    ($model:ty = $($path:ident)::+ { $($field:ident),+ } $(, $($check:tt)+)?) => {
        wire!($model = $($path)::+ { $($field),+ } as (Self { $($field),+ }) $(, $($check)+)?);
    };
    ($model:ty = $($path:ident)::+ { $($field:ident),+ } as $own:tt $(, $($check:tt)+)?) => {
        wire!($model = $($path)::+: [$($field),+] $own = ($($path)::+ { $($field),+ }) $(, $($check)+)?);
    };
    ($model:ty = $wire:ty: $([$($field:ident),*] ($($own:tt)+) = ($($sent:tt)+))+
        $(, local $local:ident)? $(, refuse |$it:ident| $is_bad:expr => $flaw:literal)?) => {
        impl $crate::convert::Wire<$wire> for $model {
            #[allow(unused_variables, reason = "a `local` field is not sent")]
            fn write(self) -> $wire {
                match self {$($($own)+ => {
                    $(let $field = $field.write();)*
                    $($sent)+
                })+}
            }

            fn read(wire: $wire) -> Result<Self, $crate::WireError> {
                $(let $local = Default::default();)?
                let value = match wire {$($($sent)+ => {
                    $(let $field = $crate::convert::Wire::read($field)?;)*
                    $($own)+
                })+};
                $(let $it = &value;
                if $is_bad {
                    return Err($crate::WireError::malformed($flaw));
                })?
                Ok(value)
            }
        }

        /// Protobuf lets any message be absent.
        impl $crate::convert::Wire<Option<$wire>> for $model {
            fn write(self) -> Option<$wire> {
                Some(self.write())
            }

            fn read(wire: Option<$wire>) -> Result<Self, $crate::WireError> {
                Self::read($crate::convert::required(wire, stringify!($model))?)
            }
        }
    };
}
pub(crate) use wire;

/// Those that other crates send by themselves.
macro_rules! public {
    ($($name:ident),+) => {$(
        impl From<$name> for v1::$name {
            fn from(value: $name) -> Self {
                value.write()
            }
        }

        impl TryFrom<v1::$name> for $name {
            type Error = WireError;

            fn try_from(wire: v1::$name) -> Result<Self, WireError> {
                Self::read(wire)
            }
        }
    )+};
}

public!(BuildFailure, Offer, Progress, RunEvent, Summary);

pub(crate) fn required<T>(value: Option<T>, field: &str) -> Result<T, WireError> {
    value.ok_or_else(|| WireError::malformed(format!("{field} is missing or of an unknown kind")))
}

impl From<&[Digest]> for v1::Digests {
    fn from(digests: &[Digest]) -> Self {
        Self { digests: digests.to_vec().write() }
    }
}

impl TryFrom<v1::Digests> for Vec<Digest> {
    type Error = WireError;

    fn try_from(wire: v1::Digests) -> Result<Self, WireError> {
        let count = wire.digests.len();
        if count > DIGESTS {
            return Err(WireError::malformed(format!(
                "one call names {count} digests, and the limit is {DIGESTS}; ask in several calls"
            )));
        }
        Self::read(wire.digests)
    }
}
