//! The invariants of a suite, for one that arrives from elsewhere.

use std::{collections::HashSet, hash::Hash, sync::Arc};

use archsweep_model::{
    Argument, Body, Buffer, Case, ElementType, Init, Launch, Matrix, Sampler, SourceKind, Sources,
    Storage, Suite, Texture, Value,
    launch::{Placement, Region},
    limits, number,
};

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        match $holds {
            true => {}
            false => return Err(format!($($message)+)),
        }
    };
}

pub(super) fn check_buffer(buffer: &Buffer) -> Result<(), String> {
    let Buffer { element, count, .. } = *buffer;
    ensure!(count > 0, "a buffer needs at least one element");
    ensure!(
        buffer.bytes() <= limits::BUFFER_BYTES,
        "{count} elements of {element} are past the limit of {} GiB for a buffer; lower its `count`",
        limits::BUFFER_BYTES >> 30
    );
    match buffer.init {
        Init::Poison | Init::Blob(_) => {}
        Init::Fill(bits) => ensure!(fits(element, bits), "`fill` does not fit {element}"),
        Init::Random(random) => ensure!(
            fits(element, random.min)
                && fits(element, random.max)
                && random.has_sound_bounds(element),
            "`min` and `max` of `random` must be finite, and `min` must not be above `max`"
        ),
    }
    let tolerance = buffer.output.and_then(|it| it.tolerance).unwrap_or_default();
    let mut bounds = [tolerance.abs, tolerance.rel].into_iter().flatten();
    ensure!(
        bounds.all(|it| it.is_finite() && it >= 0.0),
        "a tolerance must be finite and not negative"
    );
    Ok(())
}

pub(super) fn check_launch(launch: &Launch) -> Result<(), String> {
    ensure!(
        !launch.grid.contains(&0) && !launch.block.contains(&0),
        "the grid or block has a size of 0"
    );
    ensure!(
        (1..=limits::TIMEOUT_MS).contains(&launch.timeout_ms),
        "the timeout must be from 1 to {} ms",
        limits::TIMEOUT_MS
    );
    let cluster = launch.cluster.unwrap_or([1; 3]);
    ensure!(
        launch.grid.iter().zip(cluster).all(|(blocks, size)| blocks.is_multiple_of(size)),
        "the grid {:?} is not made of whole clusters of {cluster:?} blocks",
        launch.grid
    );
    let mut handles = HashSet::new();
    for texture in &launch.textures {
        let handle = texture.handle;
        check_texture(texture, launch).map_err(|it| format!("the texture {handle}: {it}"))?;
        let is_new = handles.insert((handle, texture.sampler.is_some()));
        ensure!(is_new, "more than one texture has the handle {handle}");
    }
    let bytes = check_arguments(&launch.args, 0)?;
    ensure!(
        bytes <= limits::ARGUMENT_BYTES,
        "the arguments take {bytes} bytes; the limit is {}, as in CUDA: pass large values in a buffer",
        limits::ARGUMENT_BYTES
    );
    check_names("buffer or symbol", launch.regions.iter().map(|it| &it.name))?;
    let mut fixed = Vec::new();
    for Region { name, buffer, placement } in &launch.regions {
        check_buffer(buffer).map_err(|problem| format!("`{name}`: {problem}"))?;
        if let &Placement::At(address) = placement {
            let (element, size) = (buffer.element, buffer.element.size() as u64);
            ensure!(
                (1..limits::ADDRESSES).contains(&address) && address % size == 0,
                "`{name}`: no element of {element} can lie at {address:#x}; give an `address` \
                 above 0 and below {:#x} that is a multiple of {size}",
                limits::ADDRESSES
            );
            fixed.push((address, address + buffer.bytes(), name));
        }
    }
    fixed.sort_unstable();
    for pair in fixed.windows(2) {
        ensure!(pair[0].1 <= pair[1].0, "the regions `{}` and `{}` overlap", pair[0].2, pair[1].2);
    }
    for (name, region, offset) in launch.pointers() {
        let size = launch.allocations().get(region as usize).map(|it| it.buffer.bytes());
        ensure!(size >= Some(offset), "`{name}` points outside its region");
    }
    ensure!(
        launch.regions.iter().any(|it| it.buffer.output.is_some()),
        "nothing would be compared: mark a buffer with `output = true`"
    );
    Ok(())
}

fn check_texture(texture: &Texture, launch: &Launch) -> Result<(), String> {
    let Texture { handle, storage, size: [width, height, depth], element, .. } = *texture;
    let most = limits::TEXTURE_HANDLE;
    ensure!((1..=most).contains(&handle), "a handle is from 1 to {most}");
    ensure!(texture.format().is_some(), "no GPU has textures of {element}");
    ensure!([1, 2, 4].contains(&texture.channels), "`channels` must be 1, 2 or 4");
    ensure!(texture.is_array() || texture.sampler.is_some(), "a surface needs an array");
    let fits = match storage {
        Storage::Linear => (height, depth) == (0, 0),
        Storage::Pitched => height > 0 && depth == 0,
        Storage::Array => height > 0 || depth == 0,
        Storage::Layered => depth > 0,
        Storage::Cube => (height, depth) == (width, 6),
    };
    ensure!(fits && width > 0, "the storage `{storage}` cannot have the size {:?}", texture.size);
    if let Some(Sampler { interpolates, has_unit_values, .. }) = texture.sampler {
        let is_small = !element.is_float() && element.size() < 4;
        ensure!(is_small || !has_unit_values, "`unit_values` is for integers of 8 or 16 bits");
        let can_filter = (element.is_float() || has_unit_values) && storage != Storage::Linear;
        ensure!(
            can_filter || !interpolates,
            "only floats and `unit_values` are filtered, and not in `linear` storage"
        );
    }
    let shape = |it: &Texture| (it.storage, it.size, it.row_bytes, it.element, it.channels);
    let shares_array = |it: &&Texture| {
        it.is_array()
            && texture.is_array()
            && (it.region, it.offset) == (texture.region, texture.offset)
    };
    let first = launch.textures.iter().find(shares_array);
    ensure!(
        first.is_none_or(|it| shape(it) == shape(texture)),
        "another has its texels, in another shape"
    );
    let row = u64::from(width) * texture.texel_bytes();
    ensure!(texture.row_bytes >= row, "`row_bytes` is less than the {row} that a row takes");
    ensure!(launch.holds(texture), "its {} bytes do not lie within its region", texture.bytes());
    Ok(())
}

pub(super) fn check_sources(sources: &Sources) -> Result<(), String> {
    ensure!(
        sources.files.len() <= limits::SOURCE_FILES,
        "there are {} source files and headers; the limit is {}: divide the case",
        sources.files.len(),
        limits::SOURCE_FILES
    );
    let workdir = Some(&sources.workdir).filter(|it| !it.is_empty());
    for path in sources.files.keys().chain(workdir) {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('\0');
        ensure!(
            path.len() <= limits::NAME_BYTES,
            "the path {path:.60}... has {} bytes; the limit is {}: shorten it",
            path.len(),
            limits::NAME_BYTES
        );
        ensure!(path.split('/').all(is_plain), "{path:?} is not a plain relative path");
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        ensure!(
            !folders.any(|it| sources.files.contains_key(it)),
            "a folder of {path:?} is also a file"
        );
    }
    ensure!(!sources.files.contains_key(&sources.workdir), "the suite's folder is also a file");
    check_axis("sources", Some(&sources.units))?;
    for unit in &sources.units {
        let is_there = sources.key_of(unit).is_some_and(|key| sources.files.contains_key(&key));
        ensure!(is_there, "the source {unit:?} is not among the case's files");
        ensure!(
            !unit.starts_with(['-', '@']),
            "a compiler would read the source {unit:?} as a flag"
        );
        ensure!(
            sources.units.len() == 1 || SourceKind::of(unit) == SourceKind::Cuda,
            "{unit:?} is already compiled, so it must be the case's only source"
        );
    }
    Ok(())
}

pub(super) fn check_matrix(matrix: &Matrix) -> Result<(), String> {
    ensure!(
        (1..=limits::REPEATS).contains(&matrix.repeats),
        "`repeats` must be from 1 to {}",
        limits::REPEATS
    );
    let sizes = [
        check_axis("toolkits", matrix.toolkits.as_deref())?,
        check_axis("targets", Some(&matrix.targets))?,
        check_axis("compute_capabilities", matrix.compute_capabilities.as_deref())?,
        check_axis("flags", Some(&matrix.flags))?,
        matrix.host_compilers.len().max(1),
        matrix.environments.len().max(1),
    ];
    let cells = sizes.into_iter().fold(1, usize::saturating_mul);
    ensure!(
        cells <= limits::CELLS,
        "the matrix has {cells} cells; the limit is {}: narrow it",
        limits::CELLS
    );
    ensure!(
        matrix.exclude.len().max(matrix.controls.len()) <= limits::EXCLUSIONS,
        "there are {} exclusions and {} controls; the limit is {} of each: give cases their own matrix",
        matrix.exclude.len(),
        matrix.controls.len(),
        limits::EXCLUSIONS
    );
    check_names("host compiler", matrix.host_compilers.iter())?;
    check_names("environment", matrix.environments.iter().map(|it| &it.name))?;
    matrix.environments.iter().try_for_each(|it| crate::validate_program::check_environment(it))?;
    check_names("flag set", matrix.flags.iter().map(|set| &set.name))?;
    matrix.flags.iter().try_for_each(|set| check_flags(&set.flags))
}

/// Checks the limits, the paths and all else that planning and running rely on.
pub fn validate(suite: &Suite) -> Result<(), String> {
    check_name(&suite.name).map_err(|it| format!("the suite's name {it}"))?;
    let count = suite.cases.len() + suite.rejected.len();
    ensure!(count > 0, "the suite has no cases");
    ensure!(
        count <= limits::CASES,
        "the suite has {count} cases; the limit is {}: divide it",
        limits::CASES
    );
    check_names("case", suite.cases.iter().map(|case| &case.name))?;
    let mut checked = HashSet::new();
    for case in &suite.cases {
        check_case(case, &mut checked).map_err(|problem| {
            format!("{}: case `{}`: {problem}", case.origin.escape_debug(), case.name)
        })?;
    }
    Ok(())
}

/// `checked` holds the addresses of shared parts, so that each is looked at once.
fn check_case(case: &Case, checked: &mut HashSet<*const ()>) -> Result<(), String> {
    if checked.insert(Arc::as_ptr(&case.matrix).cast()) {
        check_matrix(&case.matrix)?;
    }
    let kernel = match &case.body {
        Body::Kernel(kernel) => kernel,
        Body::Program(program) => return crate::validate_program::check_program(program),
    };
    check_name(&kernel.entry).map_err(|it| format!("the entry {it}"))?;
    check_flags(&kernel.options)?;
    if checked.insert(Arc::as_ptr(&kernel.sources).cast()) {
        check_sources(&kernel.sources)?;
    }
    if checked.insert(Arc::as_ptr(&kernel.launch).cast()) {
        check_launch(&kernel.launch)?;
    }
    Ok(())
}

/// The error completes a sentence that starts with what is named.
pub(super) fn check_name(name: &str) -> Result<(), String> {
    ensure!(!name.trim().is_empty(), "is empty");
    ensure!(
        name.len() <= limits::NAME_BYTES,
        "is longer than {} bytes: it has {}, so shorten it",
        limits::NAME_BYTES,
        name.len()
    );
    ensure!(!name.contains(char::is_control), "has a control character");
    Ok(())
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    for name in names {
        check_name(name).map_err(|it| format!("the name of one {what} {it}"))?;
        ensure!(seen.insert(name), "more than one {what} is named `{name}`");
    }
    Ok(())
}

fn check_flags(flags: &[String]) -> Result<(), String> {
    let is_bad = |flag: &String| flag.is_empty() || flag.contains(char::is_control);
    ensure!(!flags.iter().any(is_bad), "a flag is empty or has a control character");
    Ok(())
}

/// Gives the number of values, which is one for an axis that is left to the fleet.
fn check_axis<T: Eq + Hash>(key: &str, values: Option<&[T]>) -> Result<usize, String> {
    let Some(values) = values else { return Ok(1) };
    ensure!(!values.is_empty(), "`{key}` is empty");
    ensure!(values.iter().collect::<HashSet<_>>().len() == values.len(), "`{key}` repeats a value");
    Ok(values.len())
}

pub(super) fn check_depth(depth: usize) -> Result<(), String> {
    ensure!(
        depth <= limits::STRUCT_DEPTH,
        "structs nest more than {} deep, which is the limit; give the whole argument as `bytes`",
        limits::STRUCT_DEPTH
    );
    Ok(())
}

/// Gives the bytes that the arguments take, without padding.
fn check_arguments(args: &[Argument], depth: usize) -> Result<usize, String> {
    const POINTER_BYTES: usize = 8;
    check_depth(depth)?;
    check_names("argument", args.iter().map(|it| &it.name))?;
    let bytes = args.iter().map(|Argument { name, value }| match value {
        Value::Scalar { element, lanes } => {
            ensure!(!lanes.is_empty(), "`{name}` has no value");
            ensure!(lanes.iter().all(|&it| fits(*element, it)), "`{name}` does not fit {element}");
            Ok(lanes.len() * element.size())
        }
        Value::Struct(fields) => {
            ensure!(!fields.is_empty(), "`{name}` has no fields");
            check_arguments(fields, depth + 1)
        }
        Value::Null | Value::Pointer { .. } => Ok(POINTER_BYTES),
        Value::Bytes(bytes) => {
            ensure!(!bytes.is_empty(), "`{name}` has no value");
            Ok(bytes.len())
        }
    });
    bytes.sum()
}

fn fits(element: ElementType, bits: u64) -> bool {
    bits <= if element == ElementType::Bool { 1 } else { number::mask(element) }
}
