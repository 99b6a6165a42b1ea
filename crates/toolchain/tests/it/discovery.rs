//! Where toolkits are found, and which are offered.

use std::{fs, os::unix::fs::symlink, path::Path};

use archsweep_model::{Capability, Compiler};
use archsweep_testkit::{full_toolkit, toolkit};
use archsweep_toolchain::{Search, Toolchain};

use crate::support::*;

fn link_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        symlink(entry.path(), to.join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_copied_toolkit_works_in_its_new_place() {
    let folder = tempfile::tempdir().unwrap();
    let copy =
        std::process::Command::new("cp").arg("-r").arg(toolkit("11.8")).arg(folder.path()).status();
    assert!(copy.unwrap().success());
    let moved = Toolchain::discover(&Search { install_dir: folder.path().into(), ..search(&[]) });
    assert!(Path::new(&moved.offers()[0].location).starts_with(&folder));
    let job = Job::new(&format!("#include <cuda_fp16.h>\n{PLAIN}")).by(NVRTC_11);
    assert_eq!(job.attempt(&moved, &|| false).unwrap().artifact, job.build().artifact);
}

#[test]
fn a_broken_toolkit_is_a_problem_and_no_offer() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("cut/lib")).unwrap();
    fs::create_dir(folder.path().join("empty")).unwrap();
    fs::write(folder.path().join("cut/lib/libnvrtc.so.12"), "\x7fELF").unwrap();
    let found = Toolchain::discover(&Search { install_dir: folder.path().into(), ..search(&[]) });
    assert_eq!(found.offers(), []);
    assert_says(
        &found.problems().join("\n"),
        &["empty has neither", "libnvrtc.so.12 does not work"],
    );
}

#[test]
fn a_second_discovery_starts_no_process() {
    let first = PLAIN_TOOLKITS.offers();
    let again = Toolchain::discover(&Search {
        helper: "/nonexistent".into(),
        ..search(&[toolkit("11.8")])
    });
    assert_eq!(again.offers(), first[..1]);
    assert_eq!(again.offers()[0].capabilities[0], Capability::new(3, 5));
}

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn each_compiler_says_what_it_is_and_targets() {
        assert_eq!(ALL.problems(), [""; 0]);
        let described = ALL.offers().into_iter().map(|it| {
            let (oldest, newest) = (it.capabilities[0], it.capabilities.last().unwrap());
            format!("{} {} {oldest} {newest}", it.id.compiler, it.id.version)
        });
        assert_eq!(
            Vec::from_iter(described),
            [
                "nvrtc 11.8.89 3.5 9.0",
                "nvrtc 12.4.127 5.0 9.0",
                "nvcc 13.0.88 7.5 12.1",
                "nvrtc 13.0.88 7.5 12.1"
            ]
        );
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn variables_lead_to_toolkits_and_to_wheels() {
        let venv = tempfile::tempdir().unwrap();
        let wheels = venv.path().join("lib/python3.11/site-packages/nvidia");
        link_tree(&toolkit("12.4").join("lib"), &wheels.join("cuda_nvrtc/lib"));
        link_tree(&toolkit("12.4").join("include"), &wheels.join("cuda_runtime/include"));
        let (home, full) = (toolkit("11.8"), full_toolkit("13.0"));
        let path = format!("{}/bin:{}", full.display(), std::env::var("PATH").unwrap());
        let environment = environment(&[
            ("CUDA_HOME", home.to_str().unwrap()),
            ("PATH", &path),
            ("VIRTUAL_ENV", venv.path().to_str().unwrap()),
        ]);
        let found = Toolchain::discover_in(&Search { system: true, ..search(&[]) }, &environment);
        let ids = Vec::from_iter(found.offers().into_iter().map(|it| it.id));
        assert!(ALL.offers().iter().all(|it| ids.contains(&it.id)), "{ids:?}");
        let job = Job::new(&format!("#include <cuda_fp16.h>\n{PLAIN}")).by(NVRTC_12);
        job.attempt(&found, &|| false).unwrap();

        assert_eq!(Toolchain::discover_in(&search(&[]), &environment).offers(), []);
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn nvcc_without_a_host_compiler_is_not_offered() {
        let environment = environment(&[("NVCC_CCBIN", "/nonexistent/g++")]);
        let found = Toolchain::discover_in(&search(&[full_toolkit("13.0")]), &environment);
        assert_eq!(
            Vec::from_iter(found.offers().iter().map(|it| it.id.compiler)),
            [Compiler::Nvrtc]
        );
        assert_says(&found.problems()[0], &["nvcc does not work", "/nonexistent/g++"]);
    }
}
