//! Numbers, words, digests and containers, as protobuf holds them.

use std::{collections::BTreeMap, sync::Arc};

use archsweep_formats::As;
use archsweep_model::*;

use super::Wire;
use crate::WireError;

macro_rules! values {
    ($(impl [$($generics:tt)*] $($model:ty)|+ as $wire:ty: |$it:ident| $write:expr, $read:expr;)+) => {
        $(values!(@each [$($generics)*] $wire, $it, $write, $read, $($model),+);)+
    };
    (@each $generics:tt $wire:ty, $it:ident, $write:expr, $read:expr, $($model:ty),+) => {
        $(values!(@one $generics $wire, $it, $write, $read, $model);)+
    };
    (@one [$($generics:tt)*] $wire:ty, $it:ident, $write:expr, $read:expr, $model:ty) => {
        impl<$($generics)*> Wire<$wire> for $model {
            fn write(self) -> $wire {
                let $it = self;
                $write
            }

            fn read($it: $wire) -> Result<Self, WireError> {
                $read
            }
        }
    };
}

values! {
    impl [] bool as bool: |it| it, Ok(it);
    impl [] u32 as u32: |it| it, Ok(it);
    impl [] u64 as u64: |it| it, Ok(it);
    impl [] i64 as i64: |it| it, Ok(it);
    impl [] f64 as f64: |it| it, Ok(it);
    impl [] u8 as u8: |it| it, Ok(it);
    impl [] u8 as u32: |it| it.into(), it.try_into().map_err(|_| WireError::malformed("a byte is over 255"));
    impl [] String as String: |it| it, Ok(it);
    impl [] Arc<str> as String: |it| it.to_string(), Ok(it.into());
    impl [] Arch | Capability | Compiler | DeviceKind | ElementType | HazardKind | ImageKind | Lack | Openness
        | Release | Sanitizer | Status | Verdict as String: |it| it.to_string(), Ok(it.parse()?);
    // The parts of a program, checks, envelopes and textures travel as JSON, in their stored forms.
    impl [] Check | EnvelopeResult | EnvelopeTask | Environment | Package | ProgramBuild | ProgramExecution
        | ProgramRun | Reach | Texture as String:
        |it| serde_json::to_string(&As(it)).expect("the model's maps have text keys"),
        serde_json::from_str(&it).map(|As(it)| it).map_err(|it| WireError::malformed(it.to_string()));
    impl [] Digest as Vec<u8>: |it| it.0.to_vec(),
        it.try_into().map(Digest).map_err(|_| WireError::malformed("a digest does not have 32 bytes"));
    impl [] Sizes as Vec<u32>: |it| it.to_vec(),
        it.try_into().map_err(|_| WireError::malformed("a grid or block does not have three sizes"));
    impl [] Option<Sizes> as Vec<u32>: |it| it.map_or(Vec::new(), Vec::from),
        (!it.is_empty()).then(|| Sizes::read(it)).transpose();
    impl [W, T: Wire<W>] Box<T> as W: |it| T::write(*it), T::read(it).map(Box::new);
    impl [W, T: Wire<W> + Clone] Arc<T> as W: |it| T::write(Arc::unwrap_or_clone(it)), T::read(it).map(Arc::new);
    impl [W, T: Wire<W>] Option<T> as Option<W>: |it| it.map(T::write), it.map(T::read).transpose();
    impl [W, T: Wire<W>] Vec<T> as Vec<W>:
        |it| it.into_iter().map(T::write).collect(), read_all(it);
    impl [] Outputs as Vec<crate::v1::OutputResult>:
        |it| Vec::from_iter(it).write(), read_all::<_, OutputResult>(it).map(Outputs::from);
    impl [W, T: Wire<W>] BTreeMap<String, T> as BTreeMap<String, W>:
        |it| it.into_iter().map(|(key, value)| (key, value.write())).collect(),
        it.into_iter().map(|(key, value)| Ok((key, T::read(value)?))).collect();
}

/// `collect` would shrink the decoder's roomy vector in place, and leave the heap full of holes.
fn read_all<W, T: Wire<W>>(wire: Vec<W>) -> Result<Vec<T>, WireError> {
    let mut all = Vec::with_capacity(wire.len());
    for it in wire {
        all.push(T::read(it)?);
    }
    Ok(all)
}

type Sizes = [u32; 3];
