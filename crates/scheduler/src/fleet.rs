//! The connected agents, and what they offer between them.

use std::collections::{BTreeMap, HashMap, HashSet, btree_map};

use archsweep_model::{
    CompilerId, CompilerOffer, Device, DeviceClass, Offer, System, Time, TrialResources,
};

use crate::{dispatch::Need, task::AgentKey};

pub struct Agent {
    pub identity: String,
    pub offer: Offer,
    pub last_heard: Time,
}

/// All that decides whether a device suits a case.
pub type Model = (DeviceClass, u64);

pub fn model_of(device: &Device) -> Model {
    (device.class.clone(), device.memory_bytes)
}

#[derive(Default)]
pub struct Fleet {
    pub agents: BTreeMap<AgentKey, Agent>,
    /// The UUIDs of devices that had a sanitizer in a Slurm job, which may have ended.
    pub sanitized_in_jobs: HashSet<String>,
    connections: HashMap<String, AgentKey>,
    compilers: Census<(CompilerId, Option<System>), CompilerOffer>,
    models: Census<Model, Device>,
}

impl Fleet {
    pub fn connection_of(&self, identity: &str) -> Option<AgentKey> {
        self.connections.get(identity).copied()
    }

    /// Returns whether the agent brings a compiler or a model of device that no other has.
    pub fn add(&mut self, key: AgentKey, agent: Agent) -> bool {
        let mut is_novel = false;
        for compiler in usable_compilers(&agent.offer) {
            is_novel |=
                self.compilers.add((compiler.id.clone(), compiler.system.clone()), compiler);
        }
        for device in &agent.offer.devices {
            is_novel |= self.models.add(model_of(device), device);
            if device.details.job.is_some() && Need::can_sanitize(&agent.offer, device) {
                self.sanitized_in_jobs.insert(device.uuid.clone());
            }
        }
        self.connections.insert(agent.identity.clone(), key);
        self.agents.insert(key, agent);
        is_novel
    }

    pub fn remove(&mut self, key: AgentKey) -> Option<Agent> {
        let agent = self.agents.remove(&key)?;
        self.connections.remove(&agent.identity);
        for compiler in usable_compilers(&agent.offer) {
            self.compilers.remove((compiler.id.clone(), compiler.system.clone()));
        }
        for device in &agent.offer.devices {
            self.models.remove(model_of(device));
        }
        Some(agent)
    }

    /// Each compiler once, and nvcc once for each kind of machine that has it.
    pub fn compilers(&self) -> Vec<CompilerOffer> {
        self.compilers.examples()
    }

    /// One device of each model.
    pub fn models(&self) -> Vec<Device> {
        self.models.examples()
    }

    pub fn resources(&self, budget_us: u64) -> TrialResources {
        let offers = || self.agents.values().map(|agent| &agent.offer);
        let sanitized = offers().flat_map(|offer| {
            offer.devices.iter().filter(|device| Need::can_sanitize(offer, device))
        });
        TrialResources {
            compilers: self.compilers(),
            devices: self.devices().cloned().collect(),
            sanitizer_on: sanitized.map(|device| device.uuid.clone()).collect(),
            disassembler: offers().any(|offer| offer.tools.disassembler && offer.build_slots > 0),
            budget_us,
        }
    }

    pub fn has_builder(&self) -> bool {
        self.agents.values().any(|agent| agent.offer.build_slots > 0)
    }

    pub fn has_compiler(&self, id: &CompilerId) -> bool {
        self.compilers.0.keys().any(|(known, _)| known == id)
    }

    pub fn has_model(&self, model: &Model) -> bool {
        self.models.0.contains_key(model)
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device> {
        self.agents.values().flat_map(|agent| &agent.offer.devices)
    }
}

fn usable_compilers(offer: &Offer) -> &[CompilerOffer] {
    if offer.build_slots == 0 { &[] } else { &offer.compilers }
}

/// How many there are of each kind, with the first as an example.
struct Census<Kind, T>(BTreeMap<Kind, (usize, T)>);

impl<Kind, T> Default for Census<Kind, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Kind: Ord, T: Clone> Census<Kind, T> {
    fn add(&mut self, kind: Kind, example: &T) -> bool {
        let (count, _) = self.0.entry(kind).or_insert_with(|| (0, example.clone()));
        *count += 1;
        *count == 1
    }

    fn remove(&mut self, kind: Kind) {
        if let btree_map::Entry::Occupied(mut entry) = self.0.entry(kind) {
            entry.get_mut().0 -= 1;
            if entry.get().0 == 0 {
                entry.remove();
            }
        }
    }

    fn examples(&self) -> Vec<T> {
        self.0.values().map(|(_, example)| example.clone()).collect()
    }
}
