//! The standard headers for NVRTC, which has no host compiler to take them from.
//!
//! What CUDA's own C++ library has comes from there, under `std`. Math functions are NVRTC's
//! built-in ones, which are those that nvcc uses.

use std::{fs, io, path::Path};

use crate::workspace::write_undated;

/// Headers that stand for the one of the same name under `cuda/std`.
const FROM_CUDA_STD: &[&str] = &[
    "array",
    "atomic",
    "bit",
    "chrono",
    "climits",
    "complex",
    "concepts",
    "functional",
    "initializer_list",
    "iterator",
    "limits",
    "numbers",
    "numeric",
    "optional",
    "ratio",
    "span",
    "tuple",
    "type_traits",
    "utility",
];

/// Headers that have nothing for device code but what NVRTC declares by itself.
const BUILT_IN: &[&str] = &[
    "cassert",
    "assert.h",
    "iostream",
    "new",
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_functions.h",
    "device_launch_parameters.h",
    "device_atomic_functions.h",
    "math_functions.h",
    "vector_functions.h",
];

const OWN: &[(&str, &str)] = &[
    ("algorithm", include_str!("algorithm.h")),
    ("archsweep_base.h", include_str!("base.h")),
    ("cfloat", include_str!("cfloat.h")),
    ("cmath", include_str!("cmath.h")),
    ("cstddef", include_str!("cstddef.h")),
    ("cstdint", include_str!("cstdint.h")),
    ("cstdio", "#include <archsweep_base.h>\nnamespace std { using ::printf; }\n"),
    (
        "cstdlib",
        "#include <archsweep_base.h>\nnamespace std { using ::abs; using ::labs; using ::llabs; using ::malloc; using ::free; }\n",
    ),
    ("cstring", "#include <archsweep_base.h>\nnamespace std { using ::memcpy; using ::memset; }\n"),
    ("sys/types.h", include_str!("types.h")),
];

/// The C headers, each of which is its C++ twin.
const FROM_C: &[&str] =
    &["float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"];

/// The header for a name that nvcc knows without being asked, through those that it always reads.
pub(crate) fn implied_by_nvcc(name: &str) -> Option<&'static str> {
    const INTEGERS: &[&str] = &[
        "CHAR", "SCHAR", "UCHAR", "SHRT", "USHRT", "INT", "UINT", "LONG", "ULONG", "LLONG",
        "ULLONG",
    ];
    let bounded = name.strip_suffix("_MAX").or(name.strip_suffix("_MIN"));
    match name {
        _ if include_str!("cmath.h").contains(&format!("#define {name} ")) => Some("cmath"),
        _ if bounded.is_some_and(|it| INTEGERS.contains(&it)) => Some("climits"),
        "int8_t" | "int16_t" | "int32_t" | "int64_t" => Some("cstdint"),
        "ushort" | "uint" | "ulong" => Some("sys/types.h"),
        "NULL" => Some("cstddef"),
        _ => None,
    }
}

pub(crate) fn write(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder.join("sys"))?;
    let write = |name: &str, text: &str| {
        write_undated(&folder.join(name), format!("#pragma once\n{text}").as_bytes())
    };
    for name in FROM_CUDA_STD {
        let adopt =
            "namespace cuda { namespace std {} }\nnamespace std { using namespace ::cuda::std; }";
        write(
            name,
            &format!("#include <archsweep_base.h>\n#include <cuda/std/{name}>\n{adopt}\n"),
        )?;
    }
    for name in FROM_C {
        write(&format!("{name}.h"), &format!("#include <c{name}>\n"))?;
    }
    write("inttypes.h", "#include <cstdint>\n")?;
    write("cinttypes", "#include <cstdint>\n")?;
    BUILT_IN.iter().try_for_each(|name| write(name, "#include <archsweep_base.h>\n"))?;
    OWN.iter().try_for_each(|(name, text)| write(name, text))
}
