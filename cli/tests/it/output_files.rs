//! What output options may replace, and what they leave when a run cannot start.

use std::{
    fs::{
        File, Permissions, {self},
    },
    os::unix::fs::{PermissionsExt, symlink},
};

use archsweep_testkit::{Site, wait_until};

use crate::{case, site, write_suite};

const RUN: &str = "run suite.toml --reference 8.0,9.0 --toolkit 12.4 --compiler nvrtc";
const ALL: &str = "--json r.json --html r.html --junit r.xml --markdown r.md";
const REPORTS: [&str; 4] = ["r.json", "r.html", "r.xml", "r.md"];

fn read(site: &Site, name: &str) -> Vec<u8> {
    fs::read(site.path(name)).unwrap_or_default()
}

#[test]
fn no_output_replaces_a_file_of_the_users() {
    let site = site();
    let program = "[[program]]\nname = 'p'\ngpu = false\ndir = 'app'\nrun = 'cat mesh.json'\n";
    site.write("app/mesh.json", "{\"cells\": 4}\n");
    site.write("app/Makefile", "all:\n");
    site.write("empty.h", "");
    site.write(
        "waivers.md",
        "[[waiver]]\ncase = 'fill'\ncause = 'race'\nreason = 'r'\nuntil = 2099-01-01\n",
    );
    write_suite(&site, "", &(case("fill", "fill.cu") + program));
    let run = "run suite.toml --reference 8.0,9.0 --toolkit 12.4";
    let run = format!("{run} --compiler nvrtc");
    site.run(&run).expect(0, "");
    site.run("baseline save latest accepted.json").expect(0, "");
    symlink("fill.cu", site.path("soft.json")).unwrap();
    fs::hard_link(site.path("fill.cu"), site.path("hard.json")).unwrap();

    let own = [
        "suite.toml",
        "fill.cu",
        "empty.h",
        "accepted.json",
        "waivers.md",
        "app/Makefile",
        "app/mesh.json",
    ];
    let before = own.map(|name| read(&site, name));
    let part = format!("{run} --case fill");
    for name in own.into_iter().chain(["soft.json", "hard.json", "new/../suite.toml"]) {
        let option = if name.ends_with(".md") { "--markdown" } else { "--json" };
        for command in [&run, &part, "inspect suite.toml", "report latest"] {
            site.run(&format!("{command} {option} {name}")).expect(2, "not an earlier report");
        }
        site.run(&format!("export latest {name}")).expect(2, name);
        site.run(&format!("report latest --outputs {name}")).expect(2, name);
    }
    assert_eq!(own.map(|name| read(&site, name)), before);

    let other =
        String::from_utf8(read(&site, "accepted.json")).unwrap().replace("\"test\"", "\"other\"");
    for text in ["import zlib\nfingerprint = zlib.crc32\n", &other] {
        site.write("taken", text);
        site.run("baseline merge accepted.json -o taken").expect(2, "left as it is");
        assert_eq!(read(&site, "taken"), text.as_bytes());
    }

    symlink("twice.json", site.path("dangling")).unwrap();
    for other in ["--html app/../twice.json", "--junit dangling", "--outputs twice.json"] {
        site.run(&format!("report latest --json twice.json {other}")).expect(2, "the same file");
    }
    assert!(!site.path("twice.json").exists());
}

#[test]
fn earlier_outputs_and_streams_are_written_over() {
    let site = site();
    write_suite(&site, "", &case("fill", "fill.cu"));
    site.write("r.json", "{}");
    site.write("made-by-mktemp", "");
    site.run(&format!("{RUN} {ALL}")).expect(0, "");
    fs::set_permissions(site.path("r.md"), Permissions::from_mode(0o600)).unwrap();
    for _ in 0..2 {
        site.run("report latest --junit made-by-mktemp --html r.json --markdown r.md")
            .expect(0, "");
        site.run("export latest kept").expect(0, "");
    }
    assert!(read(&site, "r.json").starts_with(b"<!doctype"));
    assert_eq!(site.path("r.md").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    site.run("report latest --json /dev/stdout --html /dev/null").expect(0, "\"verdict\"");
    site.write("log", "last night\n");
    let log = File::options().append(true).open(site.path("log")).unwrap();
    let mut command = site.command("report latest --markdown /dev/stdout");
    assert!(command.stdout(log).status().unwrap().success());
    let log = String::from_utf8(read(&site, "log")).unwrap();
    assert!(log.starts_with("last night\nCONSISTENT") && log.contains("## CONSISTENT"), "{log}");
}

#[test]
fn a_run_that_gives_no_verdict_leaves_no_earlier_one() {
    let site = site();
    write_suite(&site, "", &case("fill", "fill.cu"));
    site.write("bad.toml", "[[kernel");
    site.write("slow.toml", "[[program]]\nname = 'p'\ngpu = false\nrun = 'sleep 60'\n");
    symlink("linked.xml", site.path("r.xml")).unwrap();
    site.run(RUN).expect(0, "");
    let pass = || {
        site.run(&format!("report latest {ALL}")).expect(0, "");
        assert!(REPORTS.iter().all(|name| !read(&site, name).is_empty()));
    };
    let are_gone = || REPORTS.iter().all(|name| read(&site, name).is_empty());
    for (words, code) in [
        ("run suite.toml", 3),
        ("run bad.toml", 2),
        ("inspect absent.toml", 2),
        ("run suite.toml --baseline bad.toml", 2),
        ("run suite.toml --toolkit newest", 2),
        ("run suite.toml --agent-config bad.toml", 2),
        ("report 1999", 2),
    ] {
        pass();
        site.run(&format!("{words} {ALL}")).expect(code, "");
        assert!(are_gone(), "{words}");
    }
    pass();
    let _killed = site.start(&format!("run slow.toml --reference 9.0 {ALL}"));
    wait_until("the earlier reports are gone", are_gone);
    assert!(site.path("r.xml").is_symlink());
}

#[test]
fn a_home_is_closed_to_others_by_any_command() {
    let site = site();
    write_suite(&site, "", &case("fill", "fill.cu"));
    let mode = |name| site.path(name).metadata().unwrap().permissions().mode() & 0o777;
    site.run(RUN).expect(0, "");
    assert_eq!(mode("home"), 0o700);
    fs::set_permissions(site.path("home"), Permissions::from_mode(0o755)).unwrap();
    site.run("runs").expect(0, "consistent");
    assert_eq!(mode("home"), 0o700);

    fs::set_permissions(site.path("."), Permissions::from_mode(0o755)).unwrap();
    assert!(site.command(RUN).env("ARCHSWEEP_HOME", ".").output().unwrap().status.success());
    assert_eq!([".", "runs", "blobs", "journals"].map(mode), [0o755, 0o700, 0o700, 0o700]);
}

#[test]
fn a_programs_folder_does_not_carry_the_home_along() {
    let site = site();
    let run = "test -e fill.cu -a ! -e home/token -a ! -e home/runs -a ! -e key && echo 1";
    write_suite(
        &site,
        "",
        &format!("[[program]]\nname = 'p'\ngpu = false\ndir = '.'\nrun = '{run}'"),
    );
    site.write("home/token", "a-token-of-every-role");
    site.write("home/runs/private", "");
    symlink("home/token", site.path("key")).unwrap();
    site.run("run suite.toml --reference 8.0,9.0").expect(0, "");
}

#[test]
fn the_cache_is_closed_to_others() {
    let site = site();
    fs::create_dir_all(site.path("cache/archsweep/probes")).unwrap();
    for name in ["cache", "cache/archsweep"] {
        fs::set_permissions(site.path(name), Permissions::from_mode(0o755)).unwrap();
    }
    let listed = site.command("toolkit list").env("XDG_CACHE_HOME", site.path("cache")).output();
    assert!(listed.unwrap().status.success());
    let mode = |name| site.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["cache", "cache/archsweep"].map(mode), [0o755, 0o700]);
}
