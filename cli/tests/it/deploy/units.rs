//! The systemd units.

use std::fs;

const SERVICES: [&str; 3] =
    ["archsweep-coordinator.service", "archsweep-agent.service", "archsweep-nightly.service"];
const TIMER: &str = "archsweep-nightly.timer";

fn read(name: &str) -> String {
    fs::read_to_string(format!("{}/{name}", super::ROOT)).unwrap()
}

fn unit(name: &str) -> String {
    read(&format!("deploy/systemd/{name}"))
}

#[test]
fn the_docs_name_each_key_that_the_oldest_systemd_lacks() {
    const IN_239: &str = "After CapabilityBoundingSet Description Environment EnvironmentFile
        ExecStart ExecStartPre KillMode LimitNOFILE LockPersonality MemoryDenyWriteExecute
        NoNewPrivileges OnCalendar Persistent PrivateDevices PrivateTmp ProtectControlGroups
        ProtectHome ProtectKernelModules ProtectKernelTunables ProtectSystem RandomizedDelaySec
        RemoveIPC Restart RestartSec RestrictAddressFamilies RestrictNamespaces RestrictRealtime
        StateDirectory StateDirectoryMode SystemCallArchitectures SystemCallErrorNumber
        SystemCallFilter TimeoutStartSec Type UMask User WantedBy Wants";
    let docs = read("docs/fleet/deploying.md");
    let (_, newer) = docs.split_once("need systemd 239").unwrap();
    let (newer, _) = newer.split_once("\n\n").unwrap();
    let units = String::from_iter(SERVICES.into_iter().chain([TIMER]).map(unit));
    for (key, _) in
        units.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.split_once('='))
    {
        let is_old = IN_239.split_whitespace().any(|it| it == key);
        assert!(is_old || newer.contains(&format!("`{key}`")), "which systemd brought {key}?");
    }
}

mod tooled {
    use std::process::Command;

    use archsweep_testkit::{Ran, Site, succeed};

    use super::*;

    fn site() -> Site {
        let site = Site::new(crate::BINARY);
        for name in SERVICES.into_iter().chain([TIMER]) {
            site.write(name, unit(name).replace("/usr/local/bin/archsweep", crate::BINARY));
        }
        site
    }

    fn verify(site: &Site, names: &[&str]) -> Command {
        let mut verify = Command::new("systemd-analyze");
        verify.arg("verify").args(names.iter().map(|it| site.path(it)));
        verify
    }

    #[test]
    #[ignore = "needs systemd-analyze; .ci/run installs it"]
    fn systemd_accepts_the_units_and_rates_them_as_hardened() {
        let site = site();
        let mut verify = verify(&site, &SERVICES);
        verify.arg(site.path(TIMER)).arg("--recursive-errors=no");
        // A key that it does not know is only a warning.
        let verified = Ran::from(verify.output().unwrap());
        assert!(!verified.expect(0, "").stderr.contains("archsweep"), "{verified:?}");
        for service in SERVICES {
            let words = ["security", "--offline=true", "--threshold=30"];
            succeed(Command::new("systemd-analyze").args(words).arg(site.path(service)));
        }
    }

    #[test]
    #[ignore = "needs systemd-analyze; .ci/run installs it"]
    fn the_agent_follows_fabric_manager_and_the_making_of_its_device_files() {
        let site = site();
        // At this level it prints the unit as it understood it.
        let dump = verify(&site, &[SERVICES[1]]).env("SYSTEMD_LOG_LEVEL", "debug").output();
        let dump = Ran::from(dump.unwrap()).stdout;
        let lines = |start| Vec::from_iter(dump.lines().filter(|it| it.trim().starts_with(start)));
        let has_manager =
            |tie| lines(tie).iter().any(|it| it.contains("nvidia-fabricmanager.service"));
        // It is the site's to say whether Fabric Manager runs at all.
        assert_eq!(
            ["After:", "Wants:", "Requires:"].map(has_manager),
            [true, false, false],
            "{dump}"
        );
        let commands = lines("Command Line:");
        let order = ["nvidia-smi --list-gpus", "nvidia-modprobe -u", "archsweep agent"];
        assert_eq!(commands.len(), order.len(), "{commands:?}");
        assert!(commands.iter().zip(order).all(|(line, it)| line.contains(it)), "{commands:?}");
    }
}
