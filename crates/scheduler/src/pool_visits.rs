//! What one run has had of the Slurm pools, and what it has still to visit.

use std::collections::{BTreeMap, BTreeSet};

use archsweep_judge::fleet::{Places, Visit};
use archsweep_model::{
    Device, DeviceClass, DeviceKind, Gpus, JobRequest, Release, Scope, Suite, TrialResources,
};
use archsweep_slurm::{Node, Pool};
use archsweep_suite::plan::is_asked_of;

use crate::{dispatch::Need, fleet::Fleet};

#[derive(Default)]
pub struct PoolVisits {
    pub is_planned: bool,
    /// The pools that have devices for some case, with the class that stands for those.
    pub pools: BTreeMap<String, DeviceClass>,
    /// Those of them whose nodes `sinfo` has still to list.
    pub unsurveyed: BTreeSet<String>,
    /// Still to visit, with the number of devices that a node should have.
    pub stops: BTreeMap<JobRequest, u32>,
    pub failed: BTreeMap<JobRequest, String>,
    /// What it waits for.
    pub status: Option<String>,
    /// Every pool, and every node that `sinfo` has listed, in the run's scope or not.
    pub places: Places,
    /// By pool, the nodes on which the inventory has each class that the pool's job did not bring.
    /// `None` until those jobs have come.
    sought: Option<BTreeMap<String, BTreeMap<DeviceClass, BTreeSet<String>>>>,
    /// Every stop, whatever became of it, with the devices that Slurm lists there.
    planned: BTreeMap<JobRequest, Gpus>,
    /// By UUID, the devices that jobs brought.
    devices: BTreeMap<String, Device>,
    /// By pool.
    classes: BTreeMap<String, BTreeSet<DeviceClass>>,
    /// By UUID, what each pool brought on each node. Pools may share a node, and a device too.
    brought: BTreeMap<JobRequest, BTreeMap<String, DeviceClass>>,
}

/// Stands for a pool's devices before any is known. It rules out nothing that they might run.
pub fn stand_in(pool: &Pool) -> Device {
    let class = DeviceClass {
        kind: if pool.reference { DeviceKind::Reference } else { DeviceKind::Gpu },
        compute_capability: pool.compute_capability,
        name: String::new(),
        driver: String::new(),
        driver_cuda: Release::new(u8::MAX, 0),
    };
    let (uuid, host, details) = Default::default();
    Device { class, uuid, host, memory_bytes: u64::MAX, platform: None, details }
}

impl PoolVisits {
    pub fn is_open(&self) -> bool {
        !self.stops.is_empty() || !self.unsurveyed.is_empty()
    }

    /// Takes in a pool, if the suite has a use for it.
    pub fn consider(&mut self, name: &str, pool: &Pool, suite: &Suite) -> bool {
        self.places.pools.insert(name.to_owned());
        let device = stand_in(pool);
        let cases = Vec::from_iter(
            suite.cases.iter().filter(|case| is_asked_of(&suite.request, case, &device, &[])),
        );
        // A step of a hunt is over long before a job would start.
        let needs_no_job = suite.is_inspection() || suite.is_search();
        if cases.is_empty() || needs_no_job || !suite.scope().admits_pool(Some(name)) {
            return false;
        }
        if !suite.scope().hosts.is_empty() || cases.iter().any(|case| case.matrix.every_device) {
            self.unsurveyed.insert(name.to_owned());
        } else {
            let request = JobRequest { pool: name.to_owned(), node: None };
            self.planned.insert(request.clone(), Gpus::new());
            self.stops.insert(request, 1);
        }
        self.pools.insert(name.to_owned(), device.class).is_none()
    }

    /// A job for any node brings one class of a pool that may have several. So once those jobs
    /// have come, this looks in the inventory for the others. It returns the pools to survey.
    pub fn seek<'a>(
        &mut self,
        listed: &'a [Device],
        suite: &Suite,
        met: impl Iterator<Item = &'a Device>,
    ) -> Vec<String> {
        if !self.is_planned || self.is_open() || self.sought.is_some() {
            return Vec::new();
        }
        // A class is not lost if its device came with another driver.
        let renewed = listed.iter().filter(|it| self.devices.contains_key(&it.uuid));
        let known = BTreeSet::from_iter(renewed.chain(met).map(|it| &it.class));
        let mut sought = BTreeMap::<_, BTreeMap<_, BTreeSet<_>>>::new();
        for device in listed.iter().filter(|it| !known.contains(&it.class)) {
            let Some(pool) = device.details.pool.clone() else { continue };
            let any_node = JobRequest { pool: pool.clone(), node: None };
            if self.planned.contains_key(&any_node)
                && !self.failed.contains_key(&any_node)
                && suite.cases.iter().any(|case| is_asked_of(&suite.request, case, device, &[]))
            {
                let nodes = sought.entry(pool).or_default().entry(device.class.clone());
                nodes.or_default().insert(device.host.clone());
            }
        }
        self.unsurveyed.extend(self.sought.insert(sought).keys().cloned());
        self.unsurveyed.iter().cloned().collect()
    }

    pub fn surveyed(&mut self, pool: &str, nodes: &Result<Vec<Node>, String>, scope: &Scope) {
        if !self.unsurveyed.remove(pool) {
            return;
        }
        self.places.hosts.extend(nodes.iter().flatten().map(|it| it.name.clone()));
        let request = |node| JobRequest { pool: pool.to_owned(), node };
        let chosen = match (self.sought.as_ref().and_then(|it| it.get(pool)), nodes) {
            (Some(classes), _) => Vec::from_iter(classes.values().filter_map(|hosts| {
                nodes.iter().flatten().find(|it| it.unusable.is_none() && hosts.contains(&it.name))
            })),
            (None, Ok(nodes)) if !nodes.is_empty() => {
                nodes.iter().filter(|node| scope.admits_host(&node.name)).collect()
            }
            (None, Ok(_)) => {
                return self.fail(request(None), "sinfo lists no node for it".to_owned());
            }
            (None, Err(reason)) => return self.fail(request(None), reason.clone()),
        };
        for node in chosen {
            let request = request(Some(node.name.clone()));
            self.planned.insert(request.clone(), node.gpus.clone());
            match &node.unusable {
                Some(state) => self.fail(request, format!("Slurm lists the node as {state}")),
                None => drop(self.stops.insert(request, node.devices())),
            }
        }
    }

    pub fn fail(&mut self, request: JobRequest, reason: String) {
        self.stops.remove(&request);
        self.failed.insert(request, reason);
    }

    pub fn note(&mut self, device: &Device) {
        let Some(pool) = device.details.job.as_ref().and(device.details.pool.as_ref()) else {
            return;
        };
        self.devices.insert(device.uuid.clone(), device.clone());
        let place = JobRequest { pool: pool.clone(), node: Some(device.host.clone()) };
        self.brought.entry(place).or_default().insert(device.uuid.clone(), device.class.clone());
        self.classes.entry(pool.clone()).or_default().insert(device.class.clone());
    }

    pub fn has_seen(&self, request: &JobRequest, devices: u32) -> bool {
        match &request.node {
            Some(_) => self.brought.get(request).is_some_and(|seen| seen.len() >= devices as usize),
            None => self.classes.contains_key(&request.pool),
        }
    }

    /// The job that would bring back a device for this need.
    pub fn source(&self, need: &Need, scope: &Scope) -> Option<JobRequest> {
        let (class, uuid) = need.device()?;
        let scope = if let Need::Within(_, part) = need { part } else { scope };
        let is_open =
            |pool: &String| self.pools.contains_key(pool) && scope.admits_pool(Some(pool));
        if let Some(uuid) = uuid {
            let Device { host, details, .. } = self.devices.get(uuid)?;
            return Some(JobRequest {
                pool: details.pool.clone().filter(is_open)?,
                node: Some(host.clone()),
            });
        }
        let (place, _) = self.brought.iter().find(|(JobRequest { pool, node }, classes)| {
            is_open(pool)
                && node.as_ref().is_some_and(|it| scope.admits_host(it))
                && classes.values().any(|it| it == class)
        })?;
        let any_will_do = scope.hosts.is_empty() && self.classes[&place.pool].len() == 1;
        Some(JobRequest { node: place.node.clone().filter(|_| !any_will_do), ..place.clone() })
    }

    /// Experiments keep to the run's scope, and may use devices whose jobs have ended.
    pub fn equip(
        &self,
        mut resources: TrialResources,
        scope: &Scope,
        fleet: &Fleet,
    ) -> TrialResources {
        resources.devices.retain(|it| scope.admits(it) && !self.devices.contains_key(&it.uuid));
        for (uuid, device) in &self.devices {
            resources.devices.push(device.clone());
            resources.sanitizer_on.extend(fleet.sanitized_in_jobs.get(uuid).cloned());
        }
        resources
    }

    pub fn visits(&self) -> Vec<Visit> {
        let unsurveyed =
            self.unsurveyed.iter().map(|it| JobRequest { pool: it.clone(), node: None });
        let open = self.failed.keys().chain(self.planned.keys()).cloned();
        let visit = |request: JobRequest| Visit {
            gpus: self.planned.get(&request).cloned().unwrap_or_default(),
            misfit: self.misfit(&request),
            failure: self.failed.get(&request).cloned().or_else(|| {
                let is_open =
                    self.stops.contains_key(&request) || self.unsurveyed.contains(&request.pool);
                is_open.then(|| "the run ended before Slurm started its job".to_owned())
            }),
            request,
        };
        BTreeSet::from_iter(open.chain(unsurveyed)).into_iter().map(visit).collect()
    }

    /// Says so if a stop gave devices, and none is what its pool's settings promise.
    fn misfit(&self, request: &JobRequest) -> Option<String> {
        let kind = |class: &DeviceClass| (class.kind, class.compute_capability);
        let given = match request.node {
            Some(_) => Vec::from_iter(self.brought.get(request)?.values()),
            None => Vec::from_iter(self.classes.get(&request.pool)?),
        };
        let promised = self.pools.get(&request.pool)?;
        if given.iter().any(|it| kind(it) == kind(promised)) {
            return None;
        }
        let (given, promised) = (describe(given.first()?), describe(promised));
        Some(format!("{request} gave {given}, where its settings say {promised}"))
    }
}

fn describe(class: &DeviceClass) -> String {
    let device = match class.kind {
        DeviceKind::Gpu => "GPU",
        DeviceKind::Reference => "reference device",
    };
    format!("a {device} of compute capability {}", class.compute_capability)
}
