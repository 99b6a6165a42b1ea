//! Settings as people write them.

use std::fmt::Debug;

use super::*;

fn read_bytes<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("site.toml");
    std::fs::write(&path, bytes).unwrap();
    read(Some(&path))
}

#[test]
fn the_shipped_settings_load() {
    let configs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../configs");
    let coordinator: CoordinatorFile = read(Some(&configs.join("coordinator.toml"))).unwrap();
    let login: CoordinatorFile = read(Some(&configs.join("slurm.toml"))).unwrap();
    assert_eq!(login.slurm.unwrap().pools.len(), 2);
    let agent: AgentFile = read(Some(&configs.join("agent.toml"))).unwrap();
    assert_eq!(agent.coordinator, coordinator.listen.map(|it| format!("http://{it}")));
}

#[test]
fn a_file_from_windows_reads_like_a_clean_one() {
    let windows: CoordinatorFile = read_bytes(b"\xEF\xBB\xBFheartbeat = \"2s\"\r\n").unwrap();
    assert_eq!(windows.heartbeat, Some(Duration::from_secs(2)));
}

#[test]
fn values_mean_what_they_do_in_a_suite() {
    let text = "wait_for_agents = '2M'\nkeep_for = '2 Days'\n[slurm]\nlogs = '~/logs'\n\
                [slurm.pools.a]\ncompute_capability = 80\npartition = 'p'\ntime_limit = '5M'";
    let file: CoordinatorFile = read_bytes(text.as_bytes()).unwrap();
    assert_eq!(file.wait_for_agents, Some(Duration::from_secs(120)));
    assert_eq!(file.keep_for, Some(Duration::from_secs(2 * 86_400)));
    let (slurm, ampere) = (file.slurm.unwrap(), Capability::new(8, 0));
    assert_eq!(slurm.logs, Some(std::env::home_dir().unwrap().join("logs")));
    let pool = &slurm.pools["a"];
    assert_eq!((pool.compute_capability, pool.time_limit.as_secs()), (ampere, 300));
    for text in ["reference = [8.0]", "reference = [80]", "reference = 'SM80'"] {
        assert_eq!(read_bytes::<AgentFile>(text.as_bytes()).unwrap().reference.unwrap(), [ampere]);
    }
}

#[test]
fn a_file_as_people_type_it_reads_like_a_clean_one() {
    fn check<T: DeserializeOwned + Default + PartialEq + Debug>(
        clean: &str,
        slips: &[(&str, &str)],
    ) {
        let right: T = read_bytes(clean.as_bytes()).unwrap();
        for (from, to) in slips {
            assert!(clean.contains(from), "{from}");
            assert_eq!(read_bytes::<T>(clean.replace(from, to).as_bytes()).unwrap(), right, "{to}");
        }
    }
    check::<AgentFile>(
        "pool = '3'\nbuild_slots = 2\ngpus = false\ntoolkit_folders = ['/my cuda']\n[[toolkit]]\n\
         label = '2024'\nwrapper = ['srun', '-n', '1', 'my image']",
        &[
            ("'3'", "3"),
            ("'3'", "'3 '"),
            ("= 2", "= '2'"),
            ("build_slots", "Build-Slots"),
            ("false", "'False'"),
            ("['/my cuda']", "'/my cuda'"),
            ("[[toolkit]]", "[Toolkit]"),
            ("'2024'", "2024"),
            ("'1'", "1"),
            ("['srun', '-n', '1', 'my image']", "'srun  -n 1 \"my image\"'"),
        ],
    );
    check::<CoordinatorFile>(
        "[slurm.pools.A100]\ncompute_capability = '8.0'\npartition = 'gpu'\naccount = '12345'\n\
         time_limit = '4h'\nmax_jobs = 8\noptions = ['--qos=short', '--mem', '8G']",
        &[
            ("'8.0'", "8.0"),
            ("'gpu'", "'gpu\u{a0}'"),
            ("'12345'", "12345"),
            ("'4h'", "'4:00:00'"),
            ("'4h'", "04:00:00"),
            ("= 8", "= '8'"),
            ("['--qos=short', '--mem', '8G']", "'--qos=short --mem 8G'"),
        ],
    );
}

#[test]
fn a_file_past_the_limit_is_refused_with_its_size() {
    assert!(read_bytes::<AgentFile>(&vec![b' '; 1 << 20]).is_ok());
    let message = read_bytes::<AgentFile>(&vec![b' '; 3_000_000]).unwrap_err().to_string();
    let words = "has 3000000 bytes, and the limit for settings is 1 MiB; check that";
    assert!(message.contains(words), "{message}");
    let endless = read::<AgentFile>(Some(Path::new("/dev/zero"))).unwrap_err().to_string();
    assert!(endless.contains("has over 1048576 bytes"), "{endless}");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, complaint) in [
        ("\nheartbeet = \"2s\"", "site.toml:2: unknown field `heartbeet`"),
        ("keep_for = \"6m\"", "site.toml:1: \"6m\" is not an age of a day or more"),
        ("keep_size = \"200\"", "site.toml:1: \"200\" is not a size of 1 MB or more"),
        ("\n\nheartbeat = 2", "site.toml:3: 2 is not a duration with its unit"),
        ("heartbeat = '1ms'", "site.toml:1: \"1ms\" is not a duration"),
        ("listen = 7411", "site.toml:1: `7411` is not an IP address with a port"),
        ("\nheartbeat = “2s”", "curly quotes"),
        ("[slurm.pools.a]\ncompute_capability = '7.10'", "site.toml:2: `7.10` is not a"),
        ("[slurm.pools.a]\noptions = ['--time=4:00:00']", "site.toml:2: `--time=4:00:00` would"),
        ("[slurm.pools.a]\noptions = ['-p', 'debug']", "set `partition`"),
        ("[slurm.pools.a]\noptions = '--qos=a --time=5'", "set `time_limit`"),
        ("[slurm.pools.a]\noptions = ['--qos=a --time=5']", "one word for each"),
        ("[slurm.pools.a]\noptions = ['--qos a']", "one word for each"),
        ("[slurm.pools.a]\noptions = ['–qos=a']", "starts with a long dash"),
        ("[slurm.pools.a]\noptions = ['qos=a']", "`qos=a` is no option"),
        ("[slurm.pools.a]\noptions = '--comment=\"a'", "site.toml:2: `options` must be without an"),
        ("[slurm.pools.a]\ncompute_capability = 7.10", "site.toml:2: `7.10` is not a"),
        ("\n[slurm.pools.a]\npartition = 'p'", "site.toml:2: missing field `compute_capability`"),
        ("[[slurm.pools]]", "site.toml:1: `pools` must be a table, not a list"),
        ("\nmax_attempts = 2.5", "site.toml:2: `max_attempts` must be a whole number, not `2.5`"),
        ("insecure_plain_text = 'no'", "must be true or false, not `no`"),
        ("key = 'a'\nKey = 'b'", "site.toml:2: `key` is given twice"),
        ("keep_size = '1.000 GB'", "could mark thousands"),
        ("keep_size = 2000000", "with its unit"),
    ] {
        let message = read_bytes::<CoordinatorFile>(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
