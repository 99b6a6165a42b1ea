//! A build's key changes with each of its inputs, and with nothing else.

use std::collections::HashSet;

use archsweep_testkit::full_toolkit;
use archsweep_toolchain::Toolchain;

use crate::support::*;

fn one_build_under_two_names_has_one_recipe(choice: Choice) {
    let job = |flags: &[&str]| Job::new(PLAIN).by(choice).flags(flags);
    let builds: [&[&[&str]]; 4] = [
        &[&[], &["-O3", "-Xcompiler=-fPIC", "-fmad=true", "-Xptxas=-v,-O3"]],
        &[&["-fmad=false", "-DA", "-DB=2"], &["-D", "B=2", "-DA=1", "--fmad=false"]],
        // The same code as the first, from another request.
        &[&["-DA"]],
        &[&["-Xptxas=-O1"], &["-Xptxas", "--opt-level=1"]],
    ];
    let mut all = HashSet::from([job(&[]).by(NVRTC_11).build().artifact.log.recipe]);
    for names in builds {
        let recipes =
            HashSet::<_>::from_iter(names.iter().map(|it| job(it).build().artifact.log.recipe));
        assert!(recipes.len() == 1 && recipes.is_disjoint(&all), "{names:?}");
        all.extend(recipes);
    }
}
by_each_compiler!(one_build_under_two_names_has_one_recipe, [NVRTC_12]);

mod tooled {
    use super::*;

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn each_input_is_in_the_key() {
        let job = |header: &str| Job::of(&[("k.cu", PLAIN), ("k.h", header)]).by(NVRTC_12);
        let variants = [
            job(""),
            job("// changed"),
            job("").entry("other"),
            job("").symbols(&["w"]),
            job("").flags(&["-DA", "-DB"]),
            job("").flags(&["-DB", "-DA"]),
            job("").flags(&["-DA-DB"]),
            job("").target("compute_90"),
            job("").by(NVRTC_13),
            job("").by(NVCC),
        ];
        let keys = HashSet::<_>::from_iter(variants.iter().map(|it| ALL.key(&it.spec)));
        assert_eq!(keys.len(), variants.len());
        assert!(keys.contains(&ALL.key(&job("").spec)));
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn the_variables_that_nvcc_reads_are_in_its_key_and_take_effect() {
        let with = |changes| {
            Toolchain::discover_in(&search(&[full_toolkit("13.0")]), &environment(changes))
        };
        let job = Job::new(PLAIN).by(NVCC);
        assert_eq!(with(&[("EDITOR", "ed")]).key(&job.spec), ALL.key(&job.spec));
        assert_ne!(with(&[("CPATH", "/opt/include")]).key(&job.spec), ALL.key(&job.spec));

        let steered = with(&[("NVCC_APPEND_FLAGS", "-fmad=false")]);
        assert_ne!(steered.key(&job.spec), ALL.key(&job.spec));
        assert!(!ptx(&job.attempt(&steered, &|| false).unwrap()).contains("fma."));
        let by_nvrtc = job.by(NVRTC_13).spec;
        assert_eq!(steered.key(&by_nvrtc), ALL.key(&by_nvrtc));
    }

    #[test]
    #[ignore = "needs micromamba and g++; .ci/run has them"]
    fn a_replaced_host_compiler_changes_the_key() {
        let folder = tempfile::tempdir().unwrap();
        let host = folder.path().join("g++");
        let job = Job::new(PLAIN).by(NVCC).flags(&["-ccbin", host.to_str().unwrap()]);
        write_script(&host, "exec g++ \"$@\"");
        let before = ALL.key(&job.spec);
        write_script(&host, "exec g++ -O1 \"$@\"");
        assert_ne!(ALL.key(&job.spec), before);
    }
}
