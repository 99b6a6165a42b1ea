//! `hunt`, with toolkits whose `ptxas` has planted faults, and the scripted driver as the GPU.

use std::{
    collections::BTreeSet,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use archsweep_testkit::{Site, Swept, toolkit, wait_until};
use serde_json::{Value, json};

const HIGH_PRODUCT: &str = r"s/mul\.hi\.s32/mul.hi.u32/";
const SATURATION: &str = r"s/sub\.sat\.s32/sub.s32/";
/// Only where a maximum is taken of a difference that was made just before.
const PAIR: &str =
    r"/^sub\.s32/{N;s/^\(sub.s32 \(%r[0-9]*\),.*\n\)max\(\..32 %r[0-9]*, \2,\)/\1min\3/}";

/// Gives the site a toolkit whose `ptxas` first runs `script`, which may change the PTX in `$ptx`.
/// The scripted driver runs that PTX. The cubin is of an empty kernel that stands for it, which is
/// quick, and keeps the real compiler's own faults out of the test.
fn plant(site: &Site, release: &str, script: &str) {
    let (real, folder) = (toolkit("12.4").join("bin/ptxas"), format!("toolkits/{release}"));
    let wrapper = format!(
        r#"#!/bin/sh
[ "$1" = --version ] && exec echo 'release {release},'
for word; do
    case $word in *.ptx) ptx=$word ;; *.cubin) cubin=$word ;; -O0) plain=1 ;; esac
done
grep -qs 'entry generated' "$ptx" || exec '{real}' "$@"
{script}
mv "$ptx" "$ptx.whole"
sed '/entry generated/q' "$ptx.whole" >"$ptx"
echo "{{ .reg .b64 %d; ld.param.u64 %d, [out]; st.u64 [%d], 0x$(sha256sum <"$ptx.whole" | cut -c -16); }}" >>"$ptx"
'{real}' "$@" || exit
mv "$ptx.whole" "$SCRIPTED_PROGRAMS/$(sha256sum <"$cubin" | cut -c -64).ptx"
"#,
        real = real.display()
    );
    let ptxas = format!("{folder}/bin/ptxas");
    site.write(&ptxas, wrapper);
    fs::set_permissions(site.path(&ptxas), Permissions::from_mode(0o755)).unwrap();
    let _ = symlink(toolkit(release).join("lib"), site.path(&folder).join("lib"));
}

fn miscompiling(edits: &[&str]) -> String {
    format!("[ -n \"$plain\" ] || sed -i -e '{}' \"$ptx\"", edits.join("' -e '"))
}

fn site() -> Site {
    let site = crate::scripted_site();
    let toolkits = site.path("toolkits");
    site.set("ARCHSWEEP_TOOLKITS", toolkits)
}

fn hunt(site: &Site, words: &str) -> Swept {
    site.sweep(&format!("hunt --language ptx {words}"))
}

fn findings(swept: &Swept) -> &[Value] {
    swept.report["findings"].as_array().unwrap()
}

#[track_caller]
fn finding_with<'a>(swept: &'a Swept, code: &str) -> &'a Value {
    let has_it = |it: &&Value| it["reduced"]["code"].as_str().unwrap().contains(code);
    findings(swept).iter().find(has_it).unwrap_or_else(|| panic!("{}", swept.ran.stdout))
}

#[test]
fn three_planted_faults_are_three_findings_which_a_baseline_then_knows() {
    let site = site();
    plant(&site, "12.4", &miscompiling(&[HIGH_PRODUCT, SATURATION, PAIR]));
    let first = hunt(&site, "--count 1500 --seed 1").expect(1, "DIFFERENCES: 3 findings");
    for (code, instructions) in [("mul.hi.s32", 1), ("sub.sat.s32", 1), ("max.", 2)] {
        let finding = finding_with(&first, code);
        assert_eq!(finding["cause"], "miscompile", "{}", first.ran.stdout);
        assert_eq!(finding["reduced"]["instructions"], instructions, "{}", first.ran.stdout);
        assert_eq!(finding["reduced"]["capabilities"], json!(["9.0"]));
        assert!(finding["explanation"]["workaround"].as_str().unwrap().contains("-Xptxas=-O0"));
    }
    let search = &first.report["run"]["hunt"];
    assert_eq!((&search["seed"], &search["kernels"]), (&json!(1), &json!(1500)));
    assert!(search["avoided"].as_u64().unwrap() > 0);
    assert_eq!(fs::read_dir(site.path("home/runs")).unwrap().count(), 1);

    let case = finding_with(&first, "mul.hi.s32")["case"].as_str().unwrap();
    site.run(&format!("repro latest {case} folder")).expect(0, "");

    site.run("baseline save latest known.toml").expect(0, "");
    plant(&site, "12.4", &miscompiling(&[HIGH_PRODUCT, PAIR, r"s/^abs\.s32/neg.s32/"]));
    let second = hunt(&site, "--count 400 --seed 2 --baseline known.toml");
    let second = second.expect(1, "1 new finding");
    assert_eq!(finding_with(&second, "abs.s32")["standing"], "new");
    assert_eq!(finding_with(&second, "mul.hi.s32")["standing"], "known");
    assert_eq!(
        second.report["baseline"]["fixed"][0]["case"],
        finding_with(&first, "sub.sat")["case"]
    );
}

#[test]
fn only_a_fault_that_the_new_toolkit_brings_blocks_the_upgrade() {
    let site = site();
    plant(&site, "11.8", &miscompiling(&[HIGH_PRODUCT, SATURATION]));
    plant(&site, "12.4", &miscompiling(&[HIGH_PRODUCT]));
    let safe = hunt(&site, "--count 300 --seed 3").expect(1, "2 findings");
    assert_eq!(safe.report["upgrades"][0]["verdict"], "safe", "{}", safe.ran.stdout);
    let [shared, fixed] = ["mul.hi", "sub.sat"].map(|it| &finding_with(&safe, it)["reduced"]);
    assert_eq!(shared["toolkits"], json!(["11.8", "12.4"]));
    assert_eq!((&shared["first_bad"], &shared["first_fixed"]), (&Value::Null, &Value::Null));
    assert_eq!(fixed["first_fixed"], "12.4");

    plant(&site, "11.8", ":");
    let blocked = hunt(&site, "--count 200 --seed 3").expect(1, "first bad in CUDA 12.4");
    assert_eq!(blocked.report["upgrades"][0]["verdict"], "blocked");
}

#[test]
fn a_fault_that_the_new_toolkit_has_fixed_hides_no_new_one() {
    let site = site();
    plant(&site, "11.8", &miscompiling(&[HIGH_PRODUCT]));
    plant(&site, "12.4", ":");
    hunt(&site, "--count 200 --seed 3").expect(1, "1 finding");
    site.run("baseline save latest known.toml").expect(0, "");
    plant(&site, "12.4", &miscompiling(&[r"s/mul\.hi\.u32/mul.lo.u32/"]));
    let later = hunt(&site, "--count 200 --seed 4 --baseline known.toml").expect(1, "new finding");
    assert_eq!(finding_with(&later, "mul.hi.u32")["standing"], "new");
}

#[test]
fn a_capability_that_got_no_kernel_is_not_covered() {
    let site = site();
    plant(&site, "12.4", ":");
    site.write("machine", "gpu = [{ capability = '8.0' }, { capability = '9.0' }]");
    let machine = site.path("machine");
    let site = site.set("SCRIPTED_MACHINE", machine);
    hunt(&site, "--count 20 --seed 3").expect(0, "20 kernels");
    hunt(&site, "--count 1 --resume latest").expect(3, "PTX on compute capability 9.0");
}

#[test]
fn a_kernel_that_crashes_the_compiler_is_found_among_the_others() {
    let site = site();
    plant(&site, "12.4", r#"[ -z "$plain" ] && grep -q 'dp4a\.s32\.s32' "$ptx" && kill -SEGV $$"#);
    let swept = hunt(&site, "--count 384 --seed 4").expect(1, "DIFFERENCES: 1 finding");
    let finding = finding_with(&swept, "dp4a.s32.s32");
    assert_eq!(
        (&finding["cause"], &finding["reduced"]["instructions"]),
        (&json!("build_failure"), &json!(1))
    );
    assert_eq!(finding["explanation"]["workaround"], "It builds with -Xptxas=-O0.");
    assert_eq!(swept.report["run"]["hunt"]["kernels"], 384);
}

/// True of a module in which one kernel has this code, and an earlier one that.
fn beside(this: &str, that: &str) -> String {
    let program = format!("/^K[0-9]*:/ {{ b = a }} /{that}/ {{ a = 1 }} /{this}/ && b {{ c = 1 }}");
    format!("[ -z \"$plain\" ] && awk '{program} END {{ exit !c }}' \"$ptx\"")
}

#[test]
fn a_wrong_result_that_needs_another_kernel_is_a_finding_which_a_baseline_then_knows() {
    let site = site();
    let company = beside(r"mul\.hi\.s32", "xor");
    plant(&site, "12.4", &format!("{company} && sed -i '{HIGH_PRODUCT}' \"$ptx\""));
    let swept = hunt(&site, "--count 8 --seed 1 --no-explain").expect(1, "DIFFERENCES: 1 finding");
    let code = finding_with(&swept, "mul.hi.s32")["reduced"]["code"].as_str().unwrap();
    assert!(code.contains("only beside 1 other kernel"), "{code}");
    assert_eq!(swept.report["gaps"], json!([]));
    site.run("baseline save latest known.toml").expect(0, "");
    let again = hunt(&site, "--count 1 --seed 1 --baseline known.toml --no-explain").expect(0, "");
    assert_eq!(finding_with(&again, "mul.hi.s32")["standing"], "known");
}

#[test]
fn a_crash_that_needs_several_kernels_is_a_finding() {
    let site = site();
    plant(&site, "12.4", r#"grep -q '^K9:' "$ptx" && kill -SEGV $$"#);
    let swept = hunt(&site, "--count 16 --seed 3 --no-explain").expect(1, "DIFFERENCES: 1 finding");
    assert_eq!(finding_with(&swept, "only beside 9 other kernels")["cause"], "build_failure");
    assert_eq!(swept.report["gaps"], json!([]));
}

#[test]
fn what_fails_only_once_is_told_and_blocks_if_it_is_a_result() {
    for (mishap, exit) in [("kill -SEGV $$", 0), (r#"sed -i 's/^add\./sub./' "$ptx""#, 3)] {
        let site = site();
        let once = format!("grep -q '^K3:' \"$ptx\" && mkdir '{}'", site.path("once").display());
        plant(&site, "12.4", &format!("{once} 2>/dev/null && {mishap}"));
        hunt(&site, "--count 4 --seed 3").expect(exit, "and not when run again");
    }
}

#[test]
fn a_compiler_that_crashes_now_and_then_is_not_green() {
    let site = site();
    let first = format!("mkdir '{}'$(sha256sum <\"$ptx\" | cut -c -16)", site.path("m").display());
    plant(&site, "12.4", &format!("grep -q '^K20:' \"$ptx\" && {first} 2>&- && kill -SEGV $$"));
    hunt(&site, "--count 128 --seed 3").expect(3, "not for the first time");
}

#[test]
fn a_wrong_result_beside_a_crash_is_not_lost_with_it() {
    let wrong = format!("{} && sed -i '{HIGH_PRODUCT}' \"$ptx\"", beside(r"mul\.hi\.s32", "xor"));
    let crash = |site: &Site| {
        let once = format!("grep -q '^K3:' \"$ptx\" && mkdir '{}'", site.path("once").display());
        format!("{once} 2>&- && kill -SEGV $$")
    };
    let (one, two) = (site(), site());
    plant(&one, "12.4", &format!("{}\n{wrong}", crash(&one)));
    plant(&two, "11.8", &crash(&two));
    let once = format!("grep -q '^K3:' \"$ptx\" && mkdir '{}'", two.path("wrong").display());
    plant(&two, "12.4", &format!(r#"{once} 2>&- && sed -i 's/^add\./sub./' "$ptx""#));
    for site in [one, two] {
        hunt(&site, "--count 8 --seed 1 --no-explain").expect(3, "and not when run again");
    }
}

#[test]
fn a_crash_beside_any_kernel_is_told_by_its_own_code_and_hides_behind_no_other() {
    let site = site();
    let crash = |code| {
        let program = format!("/^K1:/ {{ a = 1 }} /{code}/ && a {{ c = 1 }} END {{ exit !c }}");
        format!("awk '{program}' \"$ptx\" && kill -SEGV $$")
    };
    plant(&site, "12.4", &crash(r"mul\.hi\.s32"));
    let words = "--count 8 --seed 1 --no-explain";
    let first = hunt(&site, words).expect(1, "DIFFERENCES: 1 finding");
    site.run("baseline save latest known.toml").expect(0, "");
    hunt(&site, &format!("{words} --baseline known.toml")).expect(0, "no new finding");
    plant(&site, "12.4", &format!("{}\n{}", crash(r"mul\.hi\.s32"), crash("xor")));
    let words = "--count 8 --seed 2 --no-explain --baseline known.toml";
    let later = hunt(&site, words).expect(1, "1 new finding");
    assert_eq!(finding_with(&later, "xor")["standing"], "new");
    assert_eq!(finding_with(&first, "mul.hi.s32")["cause"], "build_failure");
}

#[test]
fn a_toolkit_that_fails_on_everything_is_told_once_and_not_searched() {
    let site = site();
    plant(&site, "12.4", "kill -SEGV $$");
    let swept = hunt(&site, "--for 1h").expect(1, "a plain copy fails");
    assert_eq!((findings(&swept).len(), swept.causes("plain_ptx")), (1, "build_failure".into()));
}

#[test]
fn a_compiler_that_hangs_is_a_build_failure() {
    let site = site();
    plant(&site, "12.4", "[ -z \"$plain\" ] && exec sleep 600");
    site.run("hunt --build-timeout 0s").expect(2, "at least 1s");
    let swept = hunt(&site, "--build-timeout 1s --no-explain").expect(1, "stopped after 1 s");
    assert_eq!(swept.causes("plain_ptx"), "build_failure");
}

#[test]
fn a_compiler_that_is_kept_from_running_has_not_hung() {
    let site = site();
    let pause = "(sleep 3; kill -CONT $$) & kill -STOP $$";
    plant(&site, "12.4", &format!("grep -q '^K3:' \"$ptx\" && {{ {pause}; }}"));
    let swept = hunt(&site, "--count 4 --seed 3 --build-timeout 1s").expect(0, "4 kernels");
    assert_eq!(swept.report["gaps"], json!([]));
}

#[test]
fn a_device_that_is_wrong_in_every_build_is_not_blamed_and_not_green() {
    let site = site();
    plant(&site, "12.4", &format!("plain=; {}", miscompiling(&[HIGH_PRODUCT])));
    let swept = hunt(&site, "--count 200 --seed 3").expect(3, "in every build");
    assert!(findings(&swept).is_empty() && swept.ran.stdout.contains("mul.hi.s32"));
}

#[test]
fn a_guard_that_every_build_drops_is_shown_by_a_branch_in_its_place() {
    let site = site();
    plant(
        &site,
        "12.4",
        &format!("plain=; {}", miscompiling(&[r"s/^@!*%p[0-9]* add\.s32/add.s32/"])),
    );
    let swept = hunt(&site, "--count 200 --seed 8").expect(1, "DIFFERENCES: 1 finding");
    let finding = finding_with(&swept, " add.s32");
    assert_eq!(finding["explanation"]["workaround"], Value::Null);
    assert_eq!(swept.report["gaps"], json!([]));
}

#[test]
fn a_fault_that_passes_in_the_last_run_is_not_green() {
    let site = site();
    plant(&site, "12.4", &miscompiling(&[HIGH_PRODUCT]));
    hunt(&site, "--count 100 --seed 3").expect(1, "mul.hi.s32");
    plant(&site, "12.4", ":");
    hunt(&site, "--resume latest --count 1").expect(3, "and not when run again");
}

#[test]
fn ctrl_c_keeps_what_was_found_and_the_hunt_can_go_on() {
    let site = site();
    plant(&site, "12.4", &miscompiling(&[HIGH_PRODUCT]));
    let log = fs::File::create(site.path("log")).unwrap();
    let mut command = site.command("hunt --language ptx --for 1h --seed 5 --json report.json");
    command.env("RUST_LOG", "archsweep_hunt=info").stdout(std::process::Stdio::piped()).stderr(log);
    let running = archsweep_testkit::Background::from(command.spawn().unwrap());
    wait_until("a fault is found", || {
        fs::read_to_string(site.path("log")).unwrap().contains("is_new=true")
    });
    let stopped = site.read_report(running.interrupt()).expect(1, "the search was stopped");
    let cases =
        |it: &Swept| BTreeSet::from_iter(findings(it).iter().map(|it| it["case"].to_string()));
    assert_eq!(finding_with(&stopped, "mul.hi.s32")["cause"], "miscompile");

    let resumed = hunt(&site, "--resume latest --count 100").expect(1, "DIFFERENCES: 1 finding");
    assert_eq!(cases(&resumed), cases(&stopped));
    assert!(!resumed.ran.stdout.contains("was stopped"));
    assert_eq!(resumed.report["run"]["hunt"]["kernels"], 100);
}

#[test]
fn with_no_gpu_it_says_what_it_cannot_see_and_is_green_only_if_that_was_asked_for() {
    let site = crate::site();
    let said = "cannot see wrong code from ptxas";
    let asked =
        site.sweep("hunt --count 250 --seed 6 --toolkit 13.0 --reference 9.0").expect(0, said);
    assert_eq!(asked.report["run"]["hunt"]["kernels"], 250);
    site.run("hunt --count 1 --toolkit 13.0 --language ptx").expect(3, said);
}

#[test]
fn a_fleet_keeps_only_the_last_run_of_a_hunt() {
    let site = crate::site();
    let (_coordinator, url) = site.coordinator("wait_for_agents = '0s'");
    let site = site.set("ARCHSWEEP_COORDINATOR", &url);
    site.run("hunt --count 10").expect(3, "no device is on offer");
    let _agent = site.agent("node", &url, "--reference 8.0", "");
    wait_until("the agent joins", || site.run("fleet").stdout.contains("13.0"));
    site.run("hunt --count 100 --seed 7 --toolkit 13.0 --reference")
        .expect(0, "100 kernels from seed 7");
    assert_eq!(site.run("runs").stdout.matches(" hunt").count(), 1);

    // The last run of the next hunt has the same blobs, so only its steps could add any.
    let bytes = |folder: &str| -> u64 {
        let files = walkdir::WalkDir::new(site.path(folder)).into_iter().flatten();
        files.filter_map(|it| it.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len()).sum()
    };
    let stores = ["home/blobs", "home/journals", "node/blobs", "node/build-cache"];
    let lasting = || stores.map(|it| bytes(it) - bytes(&format!("{it}/transient")));
    let transient = || ["home", "node"].map(|it| bytes(&format!("{it}/blobs/transient")));
    wait_until("the steps' blobs are gone", || transient() == [0, 0]);
    let before = lasting();
    site.run("hunt --count 100 --seed 8 --toolkit 13.0 --reference").expect(0, "100 kernels");
    assert!(transient().iter().all(|&it| it > 0));
    wait_until("the stores are as they were", || transient() == [0, 0] && lasting() == before);
    site.run("export latest hunt.archive").expect(0, "");
}
