//! Launches with their arguments and buffers.

use archsweep_model::{
    Argument, Buffer, Init, Launch, Output, Placement, Random, Region, Tolerance, Value,
};

use super::{all, digest, each, optional, required, word};
use crate::{
    WireError,
    v1::{self, argument, buffer},
};

impl From<&Launch> for v1::Launch {
    fn from(Launch { grid, block, shared_bytes, timeout_ms, regions, args }: &Launch) -> Self {
        let region = |Region { name, buffer, placement }: &Region| v1::Region {
            name: name.clone(),
            buffer: Some(buffer.into()),
            address: if let Placement::At(address) = placement { Some(*address) } else { None },
            is_variable: *placement == Placement::Variable,
        };
        Self {
            grid: grid.to_vec(),
            block: block.to_vec(),
            shared_bytes: *shared_bytes,
            timeout_ms: *timeout_ms,
            args: each(args),
            regions: regions.iter().map(region).collect(),
        }
    }
}

impl TryFrom<v1::Launch> for Launch {
    type Error = WireError;

    fn try_from(wire: v1::Launch) -> Result<Self, WireError> {
        let not_three = |_| WireError::malformed("a grid or block does not have three sizes");
        let region = |v1::Region { name, buffer, address, is_variable }| {
            let unplaced = if is_variable { Placement::Variable } else { Placement::Anywhere };
            let placement = address.map_or(unplaced, Placement::At);
            Ok(Region { name, buffer: required(buffer, "Region.buffer")?.try_into()?, placement })
        };
        let launch = Self {
            grid: wire.grid.try_into().map_err(not_three)?,
            block: wire.block.try_into().map_err(not_three)?,
            shared_bytes: wire.shared_bytes,
            timeout_ms: wire.timeout_ms,
            args: all(wire.args)?,
            regions: wire.regions.into_iter().map(region).collect::<Result<_, WireError>>()?,
        };
        match launch.pointers().iter().all(|it| (it.1 as usize) < launch.allocations().len()) {
            true => Ok(launch),
            false => Err(WireError::malformed("an argument points into no region")),
        }
    }
}

impl From<&Argument> for v1::Argument {
    fn from(Argument { name, value }: &Argument) -> Self {
        let value = match value {
            Value::Scalar { element, lanes } => argument::Value::Scalar(argument::Scalar {
                element: element.to_string(),
                lanes: lanes.clone(),
            }),
            Value::Struct(fields) => {
                argument::Value::Record(argument::Struct { fields: each(fields) })
            }
            Value::Null => argument::Value::Null(argument::Null {}),
            &Value::Pointer { region, offset } => {
                argument::Value::Pointer(argument::Pointer { region, offset })
            }
            Value::Bytes(bytes) => argument::Value::Raw(bytes.clone()),
        };
        Self { name: name.clone(), value: Some(value) }
    }
}

impl TryFrom<v1::Argument> for Argument {
    type Error = WireError;

    // prost refuses messages nested over 100 deep, which bounds this recursion.
    fn try_from(wire: v1::Argument) -> Result<Self, WireError> {
        let value = match required(wire.value, "Argument.value")? {
            argument::Value::Scalar(argument::Scalar { element, lanes }) => {
                Value::Scalar { element: word(&element)?, lanes }
            }
            argument::Value::Record(record) => Value::Struct(all(record.fields)?),
            argument::Value::Null(_) => Value::Null,
            argument::Value::Pointer(argument::Pointer { region, offset }) => {
                Value::Pointer { region, offset }
            }
            argument::Value::Raw(bytes) => Value::Bytes(bytes),
        };
        Ok(Self { name: wire.name, value })
    }
}

impl From<&Buffer> for v1::Buffer {
    fn from(&Buffer { element, count, init, output }: &Buffer) -> Self {
        let init = match init {
            Init::Poison => buffer::Init::Poison(buffer::Poison {}),
            Init::Blob(digest) => buffer::Init::Blob(digest.0.to_vec()),
            Init::Random(Random { seed, min, max }) => {
                buffer::Init::Random(buffer::Random { seed, min, max })
            }
            Init::Fill(bits) => buffer::Init::Fill(bits),
        };
        let output = output.map(|Output { tolerance, expected, allow_nan }| buffer::Output {
            allow_nan,
            tolerance: tolerance.map(|Tolerance { ulp, abs, rel }| buffer::Tolerance {
                ulp,
                abs,
                rel,
            }),
            expected: expected.map(|digest| digest.0.to_vec()),
        });
        Self { element: element.to_string(), count, init: Some(init), output }
    }
}

impl TryFrom<v1::Buffer> for Buffer {
    type Error = WireError;

    fn try_from(wire: v1::Buffer) -> Result<Self, WireError> {
        let init = match required(wire.init, "Buffer.init")? {
            buffer::Init::Poison(_) => Init::Poison,
            buffer::Init::Blob(bytes) => Init::Blob(digest(&bytes)?),
            buffer::Init::Random(buffer::Random { seed, min, max }) => {
                Init::Random(Random { seed, min, max })
            }
            buffer::Init::Fill(bits) => Init::Fill(bits),
        };
        let (element, output) = (word(&wire.element)?, optional(wire.output)?);
        Ok(Self { element, count: wire.count, init, output })
    }
}

impl TryFrom<buffer::Output> for Output {
    type Error = WireError;

    fn try_from(wire: buffer::Output) -> Result<Self, WireError> {
        let tolerance = |buffer::Tolerance { ulp, abs, rel }| Tolerance { ulp, abs, rel };
        Ok(Self {
            tolerance: wire.tolerance.map(tolerance),
            expected: wire.expected.as_deref().map(digest).transpose()?,
            allow_nan: wire.allow_nan,
        })
    }
}
