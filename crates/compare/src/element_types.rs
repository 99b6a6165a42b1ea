//! What the bytes of a recorded region stand for. No record says, so this goes by the kernel's
//! parameters, by the floats in its PTX, and by how two results differ.

use archsweep_model::*;

use crate::likeness;

pub fn with_type(buffer: Buffer, element: ElementType) -> Option<Buffer> {
    let size = element.size() as u64;
    buffer.bytes().is_multiple_of(size).then(|| Buffer {
        element,
        count: buffer.bytes() / size,
        ..buffer
    })
}

/// What the parameters that point into it are declared as.
fn pointers(region: &Region, launch: &Launch, code: &KernelCode) -> Vec<ParameterKind> {
    let Placement::At(address) = region.placement else { return Vec::new() };
    let points_into = |it: &Argument| {
        let Value::Bytes(bytes) = &it.value else { return false };
        bytes
            .as_chunks()
            .0
            .iter()
            .any(|it| u64::from_le_bytes(*it).wrapping_sub(address) < region.buffer.bytes())
    };
    let all = launch.args.iter().zip(code.artifact.parameters.iter().flatten());
    all.filter(|it| points_into(it.0)).map(|it| it.1.kind).collect()
}

/// Their type, if they agree on one.
fn declared(pointers: &[ParameterKind]) -> Option<ElementType> {
    let mut kinds = pointers.iter().copied();
    match kinds.next()? {
        // A pointer to bytes may view anything.
        ParameterKind::Pointer(Some(ElementType::U8 | ElementType::I8)) => None,
        first @ ParameterKind::Pointer(element) if kinds.all(|it| it == first) => element,
        _ => None,
    }
}

/// The first of these types in whose last bits all that sets the arrays apart lies.
pub fn close_as(
    source: &dyn Arrays,
    buffer: Buffer,
    types: &[ElementType],
    arrays: &[Digest],
) -> Option<Buffer> {
    let is_close = |buffer: &Buffer| {
        arrays.iter().all(|&it| {
            it == arrays[0]
                || likeness::is_close(source, *buffer, (arrays[0], it))
                    && !likeness::differ_as_integers(source, *buffer, (arrays[0], it), false)
        })
    };
    types.iter().filter_map(|&it| with_type(buffer, it)).find(is_close)
}

/// `arrays` are the results that the region is known to have had.
pub fn of(
    source: &dyn Arrays,
    region: &Region,
    (launch, code): (&Launch, &KernelCode),
    arrays: &[Digest],
) -> Buffer {
    let (buffer, pointers) = (region.buffer, pointers(region, launch, code));
    let has_ptx = !code.artifact.ptx.is_empty();
    let widest = code.floats.first().copied().filter(|_| has_ptx);
    let usual =
        || widest.into_iter().chain([ElementType::I32]).find_map(|it| with_type(buffer, it));
    let by_difference = || {
        close_as(source, buffer, &code.floats, arrays)
            .filter(|_| arrays.iter().any(|it| *it != arrays[0]))
    };
    if let Some(declared) = declared(&pointers).and_then(|it| with_type(buffer, it)) {
        return declared;
    }
    let guess = by_difference().or_else(usual).unwrap_or(buffer);
    let has_integers = pointers.iter().any(
        |it| matches!(it, ParameterKind::Pointer(Some(it)) if !it.is_float() && it.size() > 1),
    );
    let is_wrong = arrays.iter().any(|&it| {
        it != arrays[0]
            && likeness::differ_as_integers(source, guess, (arrays[0], it), has_integers)
    });
    with_type(buffer, ElementType::I32).filter(|_| is_wrong).unwrap_or(guess)
}
