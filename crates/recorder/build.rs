//! Compiles this crate a second time, as the shared library that the first one carries.
//!
//! Stable Cargo cannot depend on such an artifact. The crate has no dependencies, so rustc will do.

use std::{env, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(preloaded)");
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["src/lib.rs", "--crate-name=archsweep_recorder", "--crate-type=cdylib"]);
    rustc.args(["--edition=2024", "--cfg=preloaded", "--target", &env::var("TARGET")?]);
    rustc.args([
        "-Copt-level=2",
        "-Cpanic=abort",
        "-Cstrip=symbols",
        "-Ctarget-feature=-crt-static",
    ]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg("-o").arg(PathBuf::from(env::var("OUT_DIR")?).join("recorder.so"));
    if rustc.status()?.success() { Ok(()) } else { Err("the recorder does not compile".into()) }
}
