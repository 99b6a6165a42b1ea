//! Installed programs, wrappers and ranks, over the scripted driver.

mod tooled {
    use std::process::Command;

    use archsweep_testkit::{Cluster, Site, Swept, full_toolkit, succeed};

    /// With `solver` in each of these folders, built with these flags.
    fn site(versions: &[(&str, &str)]) -> Site {
        site_with(include_str!("installed.cu"), versions)
    }

    fn site_with(source: &str, versions: &[(&str, &str)]) -> Site {
        let site = crate::scripted_site();
        site.write("source/solver.cu", source);
        site.write("source/runtime.cpp", include_str!("runtime.cpp"));
        site.write("app/input", "");
        for (folder, flags) in versions {
            std::fs::create_dir(site.path(folder)).unwrap();
            let mut nvcc = Command::new(full_toolkit("13.0").join("bin/nvcc"));
            nvcc.args(
                "-arch=compute_90 -cudart=none -nodlink solver.cu runtime.cpp -ldl -o".split(' '),
            );
            nvcc.arg(site.path(folder).join("solver")).args(flags.split_whitespace());
            succeed(nvcc.current_dir(site.path("source")));
        }
        site
    }

    fn check(site: &Site, [old, new]: [&str; 2], command: &str) -> Swept {
        let mut check = site.command("check --json ../report.json");
        for (name, setup) in [("old", old), ("new", new)] {
            check.args(["--environment", &format!("{name}=PATH=$PWD/../1:$PATH; {setup}")]);
        }
        let ran = check.args(["--", command]).current_dir(site.path("app")).output().unwrap();
        site.read_report(ran.into())
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn the_first_kernel_that_an_environment_changes_is_named() {
        let site = site(&[("1", ""), ("2", "-DWEIGHT=0.8f")]);
        let swept = check(&site, ["", "export UNUSED=1"], "solver").expect(0, "loaded driver");
        assert_eq!(swept.kernels("solver"), "negate: same, product: same");

        let swept =
            check(&site, ["", "PATH=$PWD/../2:$PATH"], "QUIET=1 solver").expect(1, "BLOCKED");
        assert_eq!(swept.kernels("solver"), "negate: same, product: differs by library");
        assert_eq!(swept.axes("solver"), "environment");

        let swept = check(&site, ["", "export COARSE=1"], "solver").expect(1, "launch 2");
        assert_eq!(swept.report["programs"][0]["first_difference"]["kernel"], "product");
        assert_eq!(swept.causes("solver"), "library");

        check(&site, ["export SEED=1", "export SEED=2"], "solver")
            .expect(1, "alters the inputs, before any kernel differs: launch 2, of `product`");
        check(&site, ["", "export UNUSED=1"], "SEED=$$ solver")
            .expect(1, "Its inputs already differ from run to run: launch 2, of `product`")
            .expect(1, "torch.manual_seed(0)")
            .expect(1, "UNDECIDED");
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn a_library_with_less_precision_is_followed_from_step_to_step() {
        let site = site(&[("1", "")]).set("STEPS", "1");
        let swept = check(&site, ["", "export COARSE=1"], "solver").expect(1, "leading bits");
        assert_eq!(swept.causes("solver"), "library");
        assert_eq!(swept.report["programs"][0]["first_difference"]["launch"], 2);
        assert!(swept.kernels("solver").contains("shift: same, square: not_compared"));

        let pooled =
            check(&site, ["", "export COARSE=1"], "POOL=1 solver").expect(1, "leading bits");
        assert_eq!(pooled.causes("solver"), "library");

        let with_tolerance = |coarse: u32| {
            let environments = format!(
                "environments.old.setup = 'true'\nenvironments.new.setup = 'export COARSE={coarse}'"
            );
            let (solver, keys) = (site.path("1/solver"), "kernels.tolerance = { rel = 1e-2 }");
            let case =
                format!("[[program]]\nname = 'solver'\nrun = {solver:?}\nenv.QUIET = '1'\n{keys}");
            crate::write_suite(&site, &environments, &case);
            site.sweep("run suite.toml")
        };
        let swept = with_tolerance(1).expect(0, "SAFE");
        assert!(swept.kernels("solver").contains("square: rounding by library"));
        // The second step is now far off, which the first one's rounding must not excuse.
        with_tolerance(2).expect(3, "not compared: `square`");
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn other_kernels_pass_only_if_the_same_place_has_the_same_results() {
        let site = site_with(include_str!("replaced.cu"), &[("1", "")]);
        for (mode, code, cause) in [
            ("cleared", 1, "library"),
            ("integers", 1, "library"),
            ("swamped", 3, ""),
            ("argument", 3, ""),
        ] {
            let swept = check(&site, ["", "export NEW=1"], &format!("solver {mode}"));
            assert_eq!(swept.expect(code, "").causes("solver"), cause, "{mode}");
        }
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn a_kernel_is_neither_passed_nor_blamed_without_evidence() {
        let site = site(&[("1", ""), ("2", "-DWEIGHT=0.8f"), ("3", "-DWEIGHT=0.70000005f")]);
        let other = "PATH=$PWD/../2:$PATH; export SEED=1";
        check(&site, ["", other], "QUIET=1 solver").expect(3, "never given equal inputs");
        check(&site, ["", "export SEED=1"], "QUIET=1 solver")
            .expect(0, "inputs differ from launch 2");

        let versions = ["export V=1", "PATH=$PWD/../3:$PATH; export V=2"];
        assert_eq!(check(&site, versions, "solver").causes("solver"), "library");
        assert_eq!(
            check(&site, versions, "QUIET=1 solver; echo version $V").causes("solver"),
            "unknown"
        );

        let run = |environments: &[(&str, &str)], words| {
            let each = environments
                .iter()
                .map(|(name, setup)| format!("environments.{name}.setup = 'PATH=$PWD/{setup}'\n"));
            crate::write_suite(
                &site,
                &String::from_iter(each),
                "[[program]]\nname = 'solver'\nrun = 'QUIET=1 solver'",
            );
            site.sweep(&format!("run suite.toml {words}"))
        };
        let three = [("a", "1:$PATH"), ("b", "2:$PATH"), ("c", "1:$PATH; export X=1")];
        run(&three, "").expect(1, "From environment a to environment c: SAFE");
        run(&three[..1], "").expect(0, "");
        site.run("baseline save latest accepted.toml").expect(0, "");
        run(&[("d", "1:$PATH; export COARSE=1")], "--baseline accepted.toml")
            .expect(3, "not compared: `coarse_product`");
    }

    #[test]
    #[ignore = "needs nvcc"]
    fn the_recorder_reaches_into_a_wrapper_that_drops_all_variables() {
        let site = site(&[("1", "")]).set("SCRIPTED_MISCOMPILE", "neg.s32>mov.b32");
        let inside = format!("LD_LIBRARY_PATH={}", site.path("driver").display());
        let wrapper = |mark| format!("['env', '-i', 'PATH=/usr/bin:/bin', '{inside}', '{mark}']");
        let (a, b, solver) = (wrapper("A=1"), wrapper("B=1"), site.path("1/solver"));
        let case = format!("[[program]]\nname = 'solver'\nrun = {solver:?}");
        crate::write_suite(
            &site,
            &format!("environments = {{ a.wrapper = {a}, b.wrapper = {b} }}"),
            &case,
        );
        let swept = site.sweep("run suite.toml").expect(0, "no finding");
        assert_eq!(swept.kernels("solver"), "negate: same, product: same");
    }

    #[test]
    #[ignore = "needs nvcc and MPICH; .ci/run installs them"]
    fn each_rank_is_compared_with_its_like_and_what_is_missing_is_told() {
        let site = site(&[("1", "")]);
        let two = ["", "export UNUSED=1"];
        let swept = check(&site, two, "mpirun -n 1 solver").expect(0, "no finding");
        assert!(!swept.ran.stdout.contains("ranks"), "{}", swept.ran.stdout);
        let swept =
            check(&site, two, "QUIET=1 mpirun -n 3 solver").expect(0, "3 ranks were given one GPU");
        assert_eq!(swept.report["programs"][0]["kernels"][0]["compared"], 3);
        check(&site, two, "mpirun -n 1 solver : -n 1 true")
            .expect(3, "nothing was heard of rank 1 of 2");
        site.write("two.toml", "gpu = [{}, {}]");
        let machine = site.path("two.toml");
        let site = site.set("SCRIPTED_MACHINE", machine).set("CUDA_VISIBLE_DEVICES", "0");
        check(&site, two, "CUDA_VISIBLE_DEVICES=1 solver").expect(3, "ran on another GPU");

        let site = site.set("SCRIPTED_MISCOMPILE", "neg.s32>mov.b32");
        let run = |ranks| {
            site.check(
                None,
                &format!("-- QUIET=1 mpirun -n {ranks} {}", site.path("1/solver").display()),
            )
        };
        run(1).expect(0, "no finding");
        assert_eq!(run(2).kernels("solver"), "negate: differs by miscompile, product: same");
    }

    #[test]
    #[ignore = "needs nvcc and Slurm; .ci/run installs them"]
    fn a_program_that_srun_starts_is_recorded() {
        let cluster = Cluster::start();
        let site = site(&[("1", ""), ("2", "-DWEIGHT=0.8f")]).set("SLURM_CONF", cluster.settings());
        let command = "QUIET=1 srun -p h100 -n 1 solver";
        let swept = check(&site, ["", "PATH=$PWD/../2:$PATH"], command).expect(1, "BLOCKED");
        assert_eq!(swept.kernels("solver"), "negate: same, product: differs by library");
        check(&site, ["", "true"], command).expect(3, "ran the same programs");
    }
}
