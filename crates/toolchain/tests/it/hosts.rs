//! Host compilers, and the environment in which a program is built.

use std::{fs, path::Path};

use archsweep_model::Status;
use archsweep_testkit::full_toolkit;
use archsweep_toolchain::{Search, Site, SiteCompiler, SiteToolkit, Toolchain};

use crate::support::*;

const PROGRAM: &str = "#include <cstdio>\nint main() { std::printf(\"%d\", MARK); }";

/// A compiler on the `PATH` of its set-up alone, which is g++ with these options.
fn host(folder: &Path, name: &str, options: &str) -> SiteCompiler {
    fs::create_dir(folder.join(name)).unwrap();
    write_script(&folder.join(name).join("site-g++"), &format!("exec g++ {options} \"$@\""));
    let (setup, program) = (format!("PATH=$PWD/{name}:$PATH"), Some("site-g++".into()));
    SiteCompiler { name: name.into(), setup, program, wrapper: Vec::new() }
}

fn toolchain(folder: &Path, wrapper: &[&str], hosts: Vec<SiteCompiler>) -> Toolchain {
    let wrapper = wrapper.iter().map(|&it| it.to_owned()).collect();
    let toolkit = SiteToolkit { wrapper, folder: Some(full_toolkit("13.0")), ..<_>::default() };
    let site = Site::new(vec![toolkit], hosts, folder).into();
    Toolchain::discover(&Search { site, ..search(&[]) })
}

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_program_is_built_by_the_pair_that_was_asked_for() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        fs::write(folder.join("main.cu"), PROGRAM).unwrap();
        let plain = host(folder, "plain", "-DMARK=1");
        let wrapper = vec!["env".into(), "INSIDE=2".into()];
        let wrapped = SiteCompiler { wrapper, ..host(folder, "wrapped", "-DMARK=$INSIDE") };
        let nvcc = Job::new("").by(NVCC).spec.compiler.unwrap();
        let mut identities = Vec::new();
        for (wrapper, host, printed) in [(&[][..], wrapped, "2"), (&["env", "A=it's"], plain, "1")]
        {
            let toolchain = toolchain(folder, wrapper, vec![host.clone()]);
            let environment = toolchain.build_environment(&nvcc, Some(&host.name)).unwrap();
            let mut command = environment.command("sh");
            let ran = command.args(["-c", "nvcc main.cu && ./a.out"]).current_dir(folder).output();
            assert_eq!(ran.as_ref().unwrap().stdout, printed.as_bytes(), "{ran:?}");
            let unnamed = toolchain.build_environment(&nvcc, None).unwrap();
            identities.extend([environment.identity, unnamed.identity]);
        }
        assert_eq!(std::collections::HashSet::<_>::from_iter(identities).len(), 4);
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_refused_pair_has_nvccs_reason_and_a_broken_compiler_no_offer() {
        let folder = tempfile::tempdir().unwrap();
        let future = host(folder.path(), "future", "-U__GNUC__ -D__GNUC__=99");
        let broken =
            SiteCompiler { name: "c++".into(), setup: "echo gone; false".into(), ..<_>::default() };
        let toolchain = toolchain(folder.path(), &[], vec![future, broken]);
        assert_says(&toolchain.problems().concat(), &["`c++` does not work", "gone"]);
        let names = Vec::from_iter(toolchain.host_compilers().into_iter().map(|it| it.name));
        assert!(["future", "g++"].iter().all(|&it| names.contains(&it.into())), "{names:?}");

        let nvcc = Job::new("").by(NVCC).spec.compiler.unwrap();
        let refusal = toolchain.build_environment(&nvcc, Some("future")).unwrap_err();
        assert_eq!(refusal.status, Status::Unsupported);
        assert_says(&refusal.message, &["nvcc 13.0 refuses future", ": unsupported GNU version"]);
        assert_eq!(
            toolchain.build_environment(&nvcc, Some("c++")).unwrap_err().status,
            Status::NotRun
        );
        assert!(archsweep_toolchain::system().glibc.starts_with("2."));
    }
}
