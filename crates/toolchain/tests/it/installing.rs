//! Installing, and the ways in which it fails.

use std::{fs, path::Path, process::Command, thread};

use archsweep_toolchain::{InstallError, Search, Toolchain, install};

use crate::support::*;

fn visible(folder: &Path) -> Vec<String> {
    let names =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    names.filter(|it| !it.ends_with(".lock")).collect()
}

#[test]
fn installs_at_the_same_time_fetch_once_and_leave_one_toolkit() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join(".11.8.partial/toolkit/left-by-a-crash")).unwrap();
    let fetches = || {
        let mut count = 0;
        install(folder.path(), "11.8", false, &mut |it| {
            count += u32::from(it.starts_with("fetching"))
        })
        .unwrap();
        count
    };
    let total = thread::scope(|scope| {
        [scope.spawn(fetches), scope.spawn(fetches)].map(|it| it.join().unwrap())
    });
    assert_eq!(total.iter().sum::<u32>(), 1);
    assert_eq!(visible(folder.path()), ["11.8"]);
    let found = Toolchain::discover(&Search { install_dir: folder.path().into(), ..search(&[]) });
    assert_eq!(found.offers()[0].id.version, "11.8.89");
}

#[test]
fn a_version_that_cannot_be_had_is_named_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let error = |version, full| install(folder.path(), version, full, &mut |_| {}).unwrap_err();
    assert_says(&error("../12", false).to_string(), &["major and minor"]);
    assert_says(&error("10.2", false).to_string(), &["oldest that can is 11.8"]);
    assert_says(&error("11.8", true).to_string(), &["oldest that can is 12.0"]);
    let missing = error("12.77", false);
    assert!(matches!(missing, InstallError::NoSuchVersion { .. }), "{missing}");
    assert_eq!(visible(folder.path()), [""; 0]);
}

#[test]
fn a_missing_tool_and_an_unreachable_index_are_told_apart() {
    let folder = tempfile::tempdir().unwrap();
    let error = |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = Command::new(search(&[]).helper);
        command.arg("install").arg(folder.path()).args(arguments).envs(variables.iter().copied());
        String::from_utf8(command.env_remove("MAMBA_EXE").output().unwrap().stderr).unwrap()
    };
    assert_says(&error(&["12.4"], &[("PATH", "/nonexistent")]), &["pip was not found"]);
    assert_says(
        &error(&["12.4", "--full"], &[("PATH", "/nonexistent")]),
        &["micromamba was not found"],
    );

    let index = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/simple", index.local_addr().unwrap());
    thread::spawn(move || index.incoming().for_each(drop));
    let variables = [
        ("PIP_INDEX_URL", &*url),
        ("PIP_EXTRA_INDEX_URL", &url),
        ("PIP_RETRIES", "1"),
        ("no_proxy", "127.0.0.1"),
    ];
    assert_says(&error(&["12.4"], &variables), &["pip could not reach its packages"]);
}
