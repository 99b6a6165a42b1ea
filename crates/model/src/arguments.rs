//! Lays a case's arguments out as C++ would, and checks them against the compiled kernel.

use crate::{
    ElementType, KernelArtifact, Launch, Parameter, ParameterKind, Placement, Region, Value,
    words::count,
};

const POINTER_BYTES: usize = 8;
/// CUDA's widest vectors, such as `double4`, are aligned no further.
const WIDEST_ALIGNMENT: usize = 16;

/// One byte string for each parameter. `address_of` takes an index into `Launch::regions`.
pub fn pack(launch: &Launch, address_of: &mut dyn FnMut(usize) -> u64) -> Vec<Vec<u8>> {
    let packed = |value| {
        let mut bytes = Vec::new();
        write(value, address_of, &mut bytes);
        bytes
    };
    launch.args.iter().map(|argument| &argument.value).map(packed).collect()
}

/// Says what is wrong with the arguments, as far as the compiled kernel shows its parameters.
pub fn check(launch: &Launch, artifact: &KernelArtifact) -> Result<(), String> {
    artifact.parameters.as_ref().and_then(|it| mismatch(launch, it)).map_or(Ok(()), Err)
}

pub fn mismatch(launch: &Launch, parameters: &[Parameter]) -> Option<String> {
    if parameters.len() != launch.args.len() {
        let wanted: Vec<_> = parameters.iter().map(describe_parameter).collect();
        return Some(format!(
            "the case gives {}, and the kernel takes {} ({})",
            count(launch.args.len(), "argument"),
            parameters.len(),
            wanted.join(", "),
        ));
    }
    let mut packed = Vec::new();
    for (place, (argument, parameter)) in launch.args.iter().zip(parameters).enumerate() {
        packed.clear();
        write(&argument.value, &mut |_| 0, &mut packed);
        let size = packed.len();
        if size != parameter.size as usize || !suits(launch, &argument.value, parameter.kind) {
            return Some(format!(
                "argument {} (`{}`) is {}, and the kernel takes {}",
                place + 1,
                argument.name,
                describe_value(launch, &argument.value, size),
                describe_parameter(parameter),
            ));
        }
    }
    None
}

fn alignment(value: &Value) -> usize {
    match value {
        Value::Scalar { element, lanes } => match lanes.len() {
            width @ (2 | 4) => (element.size() * width).min(WIDEST_ALIGNMENT),
            _ => element.size(),
        },
        Value::Struct(fields) => fields.iter().map(|it| alignment(&it.value)).max().unwrap_or(1),
        Value::Null | Value::Pointer { .. } => POINTER_BYTES,
        Value::Bytes(_) => 1,
    }
}

fn write(value: &Value, address_of: &mut dyn FnMut(usize) -> u64, bytes: &mut Vec<u8>) {
    let pad = |bytes: &mut Vec<u8>| bytes.resize(bytes.len().next_multiple_of(alignment(value)), 0);
    pad(bytes);
    match value {
        Value::Scalar { element, lanes } => {
            for lane in lanes {
                bytes.extend_from_slice(&lane.to_le_bytes()[..element.size()]);
            }
        }
        Value::Struct(fields) if fields.is_empty() => bytes.push(0),
        Value::Struct(fields) => {
            fields.iter().for_each(|field| write(&field.value, address_of, bytes));
        }
        Value::Null => bytes.extend([0; POINTER_BYTES]),
        &Value::Pointer { region, offset } => {
            bytes.extend(address_of(region as usize).wrapping_add(offset).to_le_bytes())
        }
        Value::Bytes(raw) => bytes.extend(raw),
    }
    pad(bytes);
}

/// 16-bit floats are often passed as their bits, so they count as integers here.
fn is_wide_float(element: ElementType) -> bool {
    matches!(element, ElementType::F32 | ElementType::F64)
}

fn suits(launch: &Launch, value: &Value, kind: ParameterKind) -> bool {
    use ParameterKind as Kind;
    match (value, kind) {
        (_, Kind::Unknown | Kind::Aggregate) | (Value::Bytes(_), _) => true,
        (Value::Scalar { element, lanes }, Kind::Float) => lanes.len() == 1 && element.is_float(),
        (Value::Scalar { element, lanes }, Kind::Integer | Kind::IntegerOrPointer) => {
            lanes.len() == 1 && !is_wide_float(*element)
        }
        (&Value::Pointer { region, .. }, Kind::Pointer(Some(pointee))) => {
            let Region { buffer, placement, .. } = &launch.regions[region as usize];
            // A region at an address may be a pool of arrays of any types.
            *placement != Placement::Anywhere || may_view(buffer.element, pointee)
        }
        (Value::Pointer { .. } | Value::Null, Kind::Pointer(_) | Kind::IntegerOrPointer) => true,
        (Value::Pointer { .. } | Value::Null, Kind::Integer | Kind::Float)
        | (Value::Scalar { .. }, Kind::Pointer(_))
        | (Value::Struct(_), _) => false,
    }
}

/// A pointer to bytes may view anything, and signedness does not change the bits.
fn may_view(element: ElementType, pointee: ElementType) -> bool {
    element == pointee
        || matches!(pointee, ElementType::I8 | ElementType::U8)
        || element.size() == pointee.size() && !pointee.is_float() && !is_wide_float(element)
}

fn describe_value(launch: &Launch, value: &Value, size: usize) -> String {
    match value {
        Value::Scalar { element, lanes } if lanes.len() == 1 => {
            format!("a value of type {element}")
        }
        Value::Scalar { element, lanes } => format!("a vector of {} {element}", lanes.len()),
        Value::Struct(_) => format!("a struct of {size} bytes"),
        Value::Null => "a null pointer".to_owned(),
        &Value::Pointer { region, .. } => {
            format!("a buffer of {}", launch.regions[region as usize].buffer.element)
        }
        Value::Bytes(_) => format!("{size} bytes"),
    }
}

fn describe_parameter(parameter: &Parameter) -> String {
    let (size, bits) = (parameter.size, u64::from(parameter.size) * 8);
    match parameter.kind {
        ParameterKind::IntegerOrPointer if size as usize == POINTER_BYTES => {
            "a pointer or 64-bit integer".to_owned()
        }
        ParameterKind::Integer | ParameterKind::IntegerOrPointer => {
            format!("an integer of {bits} bits")
        }
        ParameterKind::Float => format!("an f{bits}"),
        ParameterKind::Pointer(Some(element)) => format!("a pointer to {element}"),
        ParameterKind::Pointer(None) => "a pointer".to_owned(),
        ParameterKind::Aggregate => format!("a struct or vector of {size} bytes"),
        ParameterKind::Unknown => format!("{size} bytes"),
    }
}
