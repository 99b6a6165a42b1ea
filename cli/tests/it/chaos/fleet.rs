//! A coordinator and two agents as real processes, each behind a proxy, and ways to hurt them.

use std::fs;

use archsweep_client::Remote;
use archsweep_model::{Progress, Summary};
use archsweep_testkit::{Background, Site};
use rustix::process::{Pid, Signal, kill_process};
use tokio::runtime::Runtime;

use super::proxy::Proxy;

pub const DEVICES: &str = "--reference 7.5,8.0";
/// An agent is lost after 1 s of silence. No task is given up, however often it is begun.
const SETTINGS: &str = "heartbeat = '250ms'\nwait_for_agents = '10m'\nmax_attempts = 100000";

pub struct Fleet {
    agents: Vec<Background>,
    coordinator: Option<Background>,
    /// One for each agent, and the last for the client.
    pub proxies: [Proxy; 3],
    /// The test's own view, through no proxy.
    direct: Remote,
    runtime: Runtime,
    pub site: Site,
}

impl Fleet {
    pub fn start() -> Self {
        let site = crate::site();
        // With one toolkit to find, an agent is soon back.
        let toolkits = site.path("toolkits");
        fs::create_dir(&toolkits).unwrap();
        std::os::unix::fs::symlink(archsweep_testkit::toolkit("12.4"), toolkits.join("12.4"))
            .unwrap();
        let site = site.set("ARCHSWEEP_TOOLKITS", toolkits);
        let (runtime, (coordinator, url)) = (Runtime::new().unwrap(), site.coordinator(SETTINGS));
        let mut fleet = Self {
            agents: Vec::new(),
            coordinator: Some(coordinator),
            proxies: [(); 3].map(|()| Proxy::start(&runtime, &url)),
            direct: runtime.block_on(Remote::connect(&url, &site.token())).unwrap(),
            runtime,
            site,
        };
        fleet.agents = vec![fleet.agent(0), fleet.agent(1)];
        fleet
    }

    pub fn runs(&self) -> (Vec<Progress>, Vec<Summary>) {
        self.runtime.block_on(self.direct.list()).unwrap()
    }

    pub fn kill_coordinator(&mut self) {
        self.proxies.iter().for_each(|proxy| proxy.point_at(None));
        drop(self.coordinator.take());
        let (coordinator, url) = self.site.coordinator(SETTINGS);
        self.coordinator = Some(coordinator);
        self.direct = self.runtime.block_on(Remote::connect(&url, &self.site.token())).unwrap();
        self.proxies.iter().for_each(|proxy| proxy.point_at(Some(&url)));
    }

    pub fn kill_agent(&mut self, index: usize) {
        assert!(!self.agents[index].has_ended(), "agent {index} ended by itself");
        drop(self.agents.remove(index));
        self.agents.insert(index, self.agent(index));
    }

    /// Kills every worker and compiler of both agents, and says how many there were.
    pub fn kill_workers(&self) -> usize {
        let agents = Vec::from_iter(self.agents.iter().map(|it| it.id().to_string()));
        let child = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.to_owned();
            agents
                .contains(&parent)
                .then(|| Pid::from_raw(stat.split(' ').next()?.parse().ok()?))?
        };
        let children = Vec::from_iter(fs::read_dir("/proc").unwrap().flatten().filter_map(child));
        children.into_iter().filter(|&it| kill_process(it, Signal::KILL).is_ok()).count()
    }

    fn agent(&self, index: usize) -> Background {
        self.site.agent(&format!("agent{index}"), &self.proxies[index].url, DEVICES, "")
    }
}
