//! Between the model's types and their forms at an edge of the system.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use archsweep_model::*;
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};

/// The edge of files and messages. Reports have another.
pub struct Stored;

pub trait Convert<For> {
    type Form: Serialize;
    fn form(&self) -> Self::Form;
}

pub trait Restore: Convert<Stored, Form: DeserializeOwned> + Sized {
    fn restore(form: Self::Form) -> Result<Self, String>;
}

/// A value of the model that is serialised in its stored form.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct As<T>(pub T);

impl<T: Convert<Stored>> Serialize for As<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.form().serialize(serializer)
    }
}

impl<'de, T: Restore> Deserialize<'de> for As<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::restore(Deserialize::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares the form of each of these types at an edge, and the conversion to it. A field with
/// `= default` is left out where it has its default. A field that the model renames keeps its name
/// here through `#[serde(rename)]`.
#[macro_export]
macro_rules! forms {
    ($edge:ty, $extra:tt: $($(#[$meta:meta])* $kind:ident $name:ident $body:tt)+) => {
        $(const _: () = { $crate::forms!(@$kind $edge, $extra $(#[$meta])* $name $body); };)+
    };
    (@struct $edge:ty, [$($extra:meta),*] $(#[$meta:meta])* $name:ident {
        $($(#[$note:meta])* $field:ident: $type:ty $(= $default:ident)?,)+
    }) => {
        #[derive(PartialEq, serde::Serialize)]
        $(#[$extra])* $(#[$meta])*
        pub struct Form {$(
            $(#[$note])* $(#[serde($default, skip_serializing_if = "is_default")])?
            $field: <$type as $crate::Convert<$edge>>::Form,
        )+}
        impl $crate::Convert<$edge> for $name {
            type Form = Form;
            fn form(&self) -> Form {
                Form { $($field: <$type as $crate::Convert<$edge>>::form(&self.$field),)+ }
            }
        }
        $crate::forms!(@restore $name [$($extra),*] form => Self { $($field: <$type>::restore(form.$field)?,)+ });
    };
    (@enum $edge:ty, [$($extra:meta),*] $(#[$meta:meta])* $name:ident {
        $($variant:ident $(($inner:ident: $of:ty))? $({ $($field:ident: $type:ty),+ })?,)+
    }) => {
        #[derive(PartialEq, serde::Serialize)]
        $(#[$extra])* $(#[$meta])*
        #[serde(rename_all = "snake_case")]
        pub enum Form {$(
            $variant $((<$of as $crate::Convert<$edge>>::Form))?
            $({ $($field: <$type as $crate::Convert<$edge>>::Form),+ })?,
        )+}
        impl $crate::Convert<$edge> for $name {
            type Form = Form;
            fn form(&self) -> Form {
                match self {$(
                    Self::$variant $(($inner))? $({ $($field),+ })? => Form::$variant
                    $((<$of as $crate::Convert<$edge>>::form($inner)))?
                    $({ $($field: <$type as $crate::Convert<$edge>>::form($field)),+ })?,
                )+}
            }
        }
        $crate::forms!(@restore $name [$($extra),*] form => match form {$(
            Form::$variant $(($inner))? $({ $($field),+ })? => Self::$variant
            $((<$of>::restore($inner)?))? $({ $($field: <$type>::restore($field)?),+ })?,
        )+});
    };
    (@restore $name:ident [$reads:meta] $form:ident => $value:expr) => {
        impl $crate::Restore for $name {
            fn restore($form: Form) -> Result<Self, String> {
                Ok($value)
            }
        }
    };
    (@restore $($only_written:tt)+) => {};
}

/// Forms that are read again.
macro_rules! stored {
    ($($types:tt)+) => {
        $crate::forms!($crate::Stored, [derive(serde::Deserialize)]: $($types)+);
    };
}
pub(crate) use stored;

/// Numbers, texts and words, which have one spelling everywhere.
macro_rules! plain {
    ($($type:ty),+) => {$(
        impl<For> Convert<For> for $type {
            type Form = Self;
            fn form(&self) -> Self {
                self.clone()
            }
        }
        impl Restore for $type {
            fn restore(form: Self) -> Result<Self, String> {
                Ok(form)
            }
        }
    )+};
}

plain! {
    bool, u8, u32, u64, i64, f64, String, Arc<str>, [u32; 3], [u32; 4], [u64; 2], [Edge; 3], Storage, u16, Arch, Axis, Basis,
    Capability, Cause, ChangeKind, Compiler, Date, DeviceKind, Digest, ElementType, ErrorCheck, Figure,
    GapKind, GroupVerdict, HazardKind, HuntGapKind, ImageKind, KernelVerdict, Label, Lack, Language, NoteKind, Openness, Release,
    Sanitizer, Standing, Status, Symptom, Target, UpgradeVerdict, Verdict, WaiverState, Writers
}

macro_rules! containers {
    ($(impl<$($key:ident)?> $type:ty as $form:ty: |$it:ident| $to:expr, $from:expr;)+) => {$(
        impl<For, $($key: Clone + Ord + Serialize,)? T: Convert<For>> Convert<For> for $type {
            type Form = $form;
            fn form(&self) -> Self::Form {
                let $it = self;
                $to
            }
        }
        impl<$($key: Clone + Ord + Serialize + DeserializeOwned,)? T: Restore> Restore for $type {
            fn restore($it: Self::Form) -> Result<Self, String> {
                $from
            }
        }
    )+};
}

containers! {
    impl<> Arc<T> as T::Form: |it| T::form(it), T::restore(it).map(Arc::new);
    impl<> Box<T> as T::Form: |it| T::form(it), T::restore(it).map(Box::new);
    impl<> Option<T> as Option<T::Form>: |it| it.as_ref().map(T::form), it.map(T::restore).transpose();
    impl<> Vec<T> as Vec<T::Form>:
        |it| it.iter().map(T::form).collect(), it.into_iter().map(T::restore).collect();
    impl<K> (K, T) as (K, T::Form): |it| (it.0.clone(), it.1.form()), Ok((it.0, T::restore(it.1)?));
    impl<K> BTreeMap<K, T> as BTreeMap<K, T::Form>:
        |it| it.iter().map(|(key, value)| (key.clone(), value.form())).collect(),
        it.into_iter().map(|(key, value)| Ok((key, T::restore(value)?))).collect();
}

impl<For, T: Convert<For>> Convert<For> for BTreeSet<T> {
    type Form = Vec<T::Form>;
    fn form(&self) -> Self::Form {
        self.iter().map(T::form).collect()
    }
}

impl<T: Restore + Ord> Restore for BTreeSet<T> {
    fn restore(form: Self::Form) -> Result<Self, String> {
        form.into_iter().map(T::restore).collect()
    }
}

impl<For, T: Convert<For>> Convert<For> for &T {
    type Form = T::Form;
    fn form(&self) -> Self::Form {
        T::form(self)
    }
}
