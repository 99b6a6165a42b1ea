//! The part of a fleet that a run is about.

use std::fmt;

use crate::Device;

/// An empty list narrows nothing. A name that ends in `*` stands for all that start so.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    pub hosts: Vec<String>,
    pub pools: Vec<String>,
    /// The share of the devices that `every_device` may leave untested, in millionths.
    pub may_miss_ppm: u32,
}

impl Scope {
    pub fn is_narrow(&self) -> bool {
        !self.hosts.is_empty() || !self.pools.is_empty()
    }

    pub fn admits(&self, device: &Device) -> bool {
        self.admits_host(&device.host) && self.admits_pool(device.details.pool.as_deref())
    }

    pub fn admits_host(&self, host: &str) -> bool {
        self.hosts.is_empty() || self.hosts.iter().any(|it| Self::names(it, host))
    }

    pub fn admits_pool(&self, pool: Option<&str>) -> bool {
        self.pools.is_empty()
            || pool.is_some_and(|pool| self.pools.iter().any(|it| Self::names(it, pool)))
    }

    /// Where several hosts or pools may match, the one that this device is in.
    pub fn part_with(&self, device: &Device) -> Option<Self> {
        let is_several =
            |names: &[String]| names.len() > 1 || names.iter().any(|it| it.trim().ends_with('*'));
        let mut part = self.clone();
        if is_several(&self.hosts) {
            part.hosts = vec![device.host.clone()];
        }
        if is_several(&self.pools) {
            part.pools = Vec::from_iter(device.details.pool.clone());
        }
        (part != *self).then_some(part)
    }

    /// In either letter case, and with or without a host's domain.
    pub fn names(pattern: &str, name: &str) -> bool {
        let (pattern, name) = (pattern.trim().to_lowercase(), name.to_lowercase());
        match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => {
                name.strip_prefix(&pattern).is_some_and(|it| it.is_empty() || it.starts_with('.'))
            }
        }
    }
}

/// Such as `host n1 in pool a100`.
impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [("host", &self.hosts), ("pool", &self.pools)].into_iter();
        let lists = lists.filter(|(_, names)| !names.is_empty());
        let lists = lists.map(|(noun, names)| format!("{noun} {}", names.join(" or ")));
        f.write_str(&Vec::from_iter(lists).join(" in "))
    }
}

impl crate::Suite {
    pub fn scope(&self) -> &Scope {
        &self.request.scope
    }
}

#[test]
fn a_name_matches_whole_or_by_its_start() {
    assert!(Scope::names("N1", "n1.cluster.example") && Scope::names("n1*", "n17"));
    assert!(!Scope::names("n1", "n17") && !Scope::names("n1*", "gn1"));
}
