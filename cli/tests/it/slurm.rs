//! Runs whose agents a real Slurm places. The pools give reference devices.

use crate::{case, site, write_suite};

#[test]
fn mistakes_about_pools_and_coverage_are_named() {
    let site = site();
    write_suite(&site, "", &case("fill", "fill.cu"));
    site.run("run suite.toml --slurm").expect(2, "name their file with --config");
    site.run("run suite.toml --min-coverage 90%").expect(2, "needs --every-device");
    let pool = "[slurm.pools.a]\r\ncompute_capability = 8.0\r\npartition = 'p'\r\n";
    site.write("home/slurm.toml", format!("\u{feff}{pool}"));
    site.run("run suite.toml --slurm --pool b").expect(2, "the pools are a");
    site.write("home/slurm.toml", format!("{pool}time_limit = '30:00'\n"));
    site.run("run suite.toml --slurm").expect(2, "slurm.toml:4: give a duration with its unit");
    for (line, said) in [
        ("options = ['-Mother']", "set `cluster` under [slurm]"),
        ("options = ['--array=1-4']", "would not give one job"),
        ("max_gpus = 0", "slurm.toml:4"),
        ("[slurm]\ncluster = 'a,b'", "name one cluster"),
    ] {
        site.write("home/slurm.toml", format!("{pool}{line}\n"));
        site.run("run suite.toml --slurm").expect(2, said);
    }
}

#[test]
fn a_job_with_no_gres_takes_no_gpu() {
    let site = site().set("SLURM_JOB_ID", "7");
    let fleet = site.command("fleet").env_remove("CUDA_VISIBLE_DEVICES").output().unwrap();
    archsweep_testkit::Ran::from(fleet).expect(0, "this Slurm job was granted no GPU");
}

#[test]
fn a_coordinator_with_pools_runs_no_submitted_code_unless_told_to() {
    let site = site();
    // These keep the coordinator off any cluster that this machine belongs to.
    std::fs::create_dir(site.path("bin")).unwrap();
    for command in ["sbatch", "scancel", "squeue"] {
        std::os::unix::fs::symlink("/bin/true", site.path("bin").join(command)).unwrap();
    }
    let path = format!("{}:{}", site.path("bin").display(), std::env::var("PATH").unwrap());
    let site = site.set("PATH", path);
    let mark = site.path("built");
    let build = format!("build = 'touch {}'", mark.display());
    site.write("app/empty", "");
    write_suite(&site, "", &format!("[[program]]\nname = 'p'\ndir = 'app'\n{build}\nrun = 'true'"));
    let pool = "[slurm.pools.a]\ncompute_capability = 8.0\npartition = 'p'";
    let (_coordinator, url) = site.coordinator(&format!("wait_for_agents = '0s'\n{pool}"));
    site.run(&format!("run suite.toml --coordinator {url}")).expect(3, "`builder = true`");
    site.run(&format!("fleet --coordinator {url}")).expect(0, "No agents are connected");
    assert!(!mark.exists());
}

mod tooled {
    use std::os::unix::fs::PermissionsExt;

    use archsweep_testkit::{Cluster, Site, wait_until};

    use super::*;

    const SETTINGS: &str = "[slurm]\nbuilder = true\npoll = '200ms'\nattempts = 2\n\
        [slurm.pools.old]\ncompute_capability = '7.5'\npartition = 'a100'\ngres = 'gpu:a100:1'\nreference = true\n\
        [slurm.pools.new]\ncompute_capability = '9.0'\npartition = 'h100'\nreference = true\n";
    const BRANCH: &str =
        "__global__ void fill(int* out) { out[threadIdx.x] = __CUDA_ARCH__ >= 800; }";
    const SLOW: &str = "__global__ void fill(int* out) { unsigned x = threadIdx.x;
        for (int i = 0; i < 300000 + STEPS; i++) x = x * x + i;
        out[threadIdx.x] = x; }";
    const MATRIX: &str = "toolkits = ['12.4']\nrepeats = 1";

    fn login_node(cluster: &Cluster) -> Site {
        let site = site().set("SLURM_CONF", cluster.settings());
        site.write("branch.cu", BRANCH);
        site.write("home/slurm.toml", format!("listen = '127.0.0.1:0'\n{SETTINGS}"));
        site
    }

    #[test]
    #[ignore = "needs Slurm; .ci/run installs it"]
    fn two_pools_show_a_difference_and_a_cancelled_job_loses_nothing() {
        let cluster = Cluster::start();
        let site = login_node(&cluster);
        site.write("slow.cu", SLOW);
        let slow = |n| {
            case(&format!("slow{n}"), "slow.cu")
                + &format!("options = ['-DSTEPS={n}']\ntimeout = '60s'\n")
        };
        let cases = case("branch", "branch.cu") + &String::from_iter((0..11).map(slow));
        write_suite(&site, MATRIX, &cases);
        cluster.run("scontrol update PartitionName=h100 State=DOWN");
        let (_coordinator, url) = site.coordinator(SETTINGS);
        site.run(&format!("run suite.toml --coordinator {url} --detach")).expect(0, "");
        let runs = || site.run(&format!("runs --coordinator {url}")).stdout;

        wait_until("a cell is done", || {
            let line = runs();
            line.contains("of 12 cells done") && !line.contains(" 0 of 12 cells")
        });
        let first = cluster.run("squeue -h -p a100 -o %i");
        cluster.run(&format!("scancel {first}"));
        wait_until("another job ends the pool's cells", || runs().contains("12 of 12 cells done"));
        let second = cluster.run("squeue -h -p a100 -t running -o %i");
        assert!(!second.is_empty() && second != first, "the cancel came too late to test anything");

        wait_until("Slurm's reason shows", || runs().contains("is pending (PartitionDown)"));
        let waiting = cluster.run("squeue -h -p h100 -o %i");
        let script = cluster.run(&format!("scontrol write batch_script {waiting} -"));
        let seen = script + &cluster.run("scontrol show jobs") + &site.processes().join("\n");
        let token =
            std::fs::read_to_string(site.path("home/journals/coordinator.slurm/token")).unwrap();
        assert!(
            seen.contains("--pool=new")
                && !seen.contains(token.trim())
                && !seen.contains(&site.token())
        );

        cluster.run("scontrol update PartitionName=h100 State=UP");
        wait_until("the run ends", || runs().contains("differences"));
        let swept = site.sweep("report latest").expect(1, "24 ok");
        assert_eq!(
            (swept.axes("branch"), swept.causes("branch")),
            ("compute_capability".into(), "arch_path".into())
        );
        assert_eq!(swept.report["findings"].as_array().unwrap().len(), 1);
        wait_until("the queue is empty", || cluster.run("squeue -h").is_empty());
    }

    #[test]
    #[ignore = "needs Slurm; .ci/run installs it"]
    fn a_sweep_from_a_login_node_visits_each_node_and_names_the_rest() {
        let cluster = Cluster::start();
        let site = login_node(&cluster);
        write_suite(&site, MATRIX, &case("fill", "fill.cu"));
        let sweep =
            |more: &str| site.sweep(&format!("run suite.toml --slurm --every-device {more}"));
        let swept = sweep("").expect(0, "3 ok");
        let hosts =
            swept.of_case("cells", "fill").into_iter().map(|it| it["device"]["host"].to_string());
        assert_eq!(std::collections::BTreeSet::from_iter(hosts).len(), 3);
        assert_eq!(cluster.run("squeue -h"), "");

        let named = site.sweep("run suite.toml --slurm --host n1,n3").expect(0, "2 ok");
        assert_eq!(named.report["run"]["selection"]["hosts"]["total"], 3);

        cluster.run("scontrol update NodeName=n3 State=DRAIN Reason=fan");
        let swept = sweep("").expect(3, "2 of 3 devices were tested (66.6%)");
        swept.expect(3, "n3, CPU REF-7.5-n3 (last tested 2").expect(3, "lists the node as drained");
        sweep("--min-coverage 60% --host n*").expect(0, "not tested: n3");
        site.run("inventory").expect(0, "REF-7.5-n3");
        assert!(!site.run("inventory --forget n3").expect(0, "REF-9.0-n2").stdout.contains("n3"));
    }

    #[test]
    #[ignore = "needs Slurm; .ci/run installs it"]
    fn refusals_are_reported_and_a_killed_run_leaves_no_job() {
        let cluster = Cluster::start();
        let site = login_node(&cluster);
        write_suite(&site, MATRIX, &case("fill", "fill.cu"));
        let wrong = SETTINGS.replace("'a100'", "'typo'") + "agent = \"/no/such $(agent)\"\n";
        site.write("wrong.toml", format!("listen = '127.0.0.1:0'\n{wrong}"));
        let ran = site.run("run suite.toml --slurm --config wrong.toml");
        ran.expect(3, "pool old gave no device: sbatch failed: invalid partition specified: typo");
        ran.expect(3, "trying again (2 of 2)").expect(3, "/no/such $(agent): not found");
        let log = std::fs::read_dir(site.path("home/slurm-logs")).unwrap().next().unwrap();
        assert_eq!(log.unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);

        cluster.run("scontrol update PartitionName=h100 State=DOWN");
        let run = site.start("run suite.toml --slurm --pool new");
        wait_until("a job is queued", || !cluster.run("squeue -h").is_empty());
        drop(run);
        wait_until("the queue is empty", || cluster.run("squeue -h").is_empty());
    }
}
