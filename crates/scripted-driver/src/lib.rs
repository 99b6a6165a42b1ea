//! Stands in for `libcuda.so.1` and `libnvidia-ml.so.1` in the tests. Kernels run on the reference
//! executor.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SCRIPTED_PROGRAMS` | A folder of built programs, in which the PTX of a bare cubin is sought. It may also lie there as `SHA256.ptx`, by the cubin's digest |
//! | `SCRIPTED_MISCOMPILE` | `OLD>NEW`: what optimised code has in place of some PTX |
//! | `SCRIPTED_NODE_TYPE` | The type that it tells of the nodes of a graph, which are all kernels |
//! | `SCRIPTED_DRIVER` | The CUDA version that it tells, such as 13000 |
//! | `SCRIPTED_MACHINE` | A TOML file of a `Machine`. Without it there is one sound GPU of capability 9.0 |

mod calls;
mod device;
mod machine;
mod nvml;
mod textures;
