//! `hive.lock`.

use std::cmp::Reverse;
use std::path::Path;

use hive_admit::Digest;
use hive_core::{Result, SkillName, Version};
use serde::{Deserialize, Serialize};

use crate::content::folder_name;
use crate::{document, plugin};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    /// By name, the newest version first.
    pub skills: Vec<Entry>,
}

/// One version of one skill.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: SkillName,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// What `update` stays within.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<String>,
    pub source: String,
    /// The names that may stand in front of its own, as in `plugin:skill`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<String>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub digest: Digest,
}

impl Lock {
    pub fn read(file: &Path) -> Result<Self> {
        let mut lock: Self = document::read(file)?.unwrap_or_default();
        lock.sort();
        Ok(lock)
    }

    /// The versions that share a folder, the one that is in it first.
    pub fn versions(&self, folder: &str) -> &[Entry] {
        let start = self.skills.partition_point(|it| *it.folder() < *folder);
        let count = self.skills[start..].iter().take_while(|it| it.folder() == folder).count();
        &self.skills[start..start + count]
    }

    /// The folder for a name as a user types it, perhaps with a plugin's in front.
    pub fn folder_of(&self, name: &str) -> String {
        let is_meant = |entry: &&Entry| {
            let own = plugin::unqualified(&entry.plugins, name);
            own != name && folder_name(own) == folder_name(entry.own_name())
        };
        self.skills.iter().find(is_meant).map_or_else(|| folder_name(name), Entry::folder)
    }

    /// The versions that only the store holds.
    pub fn spares(&self) -> impl Iterator<Item = &Entry> {
        self.skills.chunk_by(|a, b| a.folder() == b.folder()).flat_map(|versions| &versions[1..])
    }

    pub fn insert(&mut self, entry: Entry) {
        let order = entry.order();
        self.skills.insert(self.skills.partition_point(|it| it.order() < order), entry);
    }

    fn sort(&mut self) {
        self.skills.sort_by_cached_key(Entry::order);
    }
}

impl Entry {
    pub fn folder(&self) -> String {
        folder_name(self.name.as_str())
    }

    /// Its name with no plugin's in front.
    pub fn own_name(&self) -> &str {
        plugin::unqualified(&self.plugins, self.name.as_str())
    }

    pub fn is_qualified(&self) -> bool {
        self.name != self.own_name()
    }

    /// The name to install it under: `plugin:skill` if another plugin's skill has the plain one.
    pub fn name_among<'a>(&self, known: impl Iterator<Item = &'a Self>) -> SkillName {
        let own = folder_name(self.own_name());
        let namesakes: Vec<_> = known.filter(|it| folder_name(it.own_name()) == own).collect();
        let is_same = |other: &&&Self| {
            (&other.source, &other.path) == (&self.source, &self.path)
                || other.plugins.iter().any(|plugin| self.plugins.contains(plugin))
        };
        // A skill of no plugin and from another source is a rival, which only force replaces.
        let is_beside = |other: &&Self| {
            other.folder() == own && (!other.plugins.is_empty() || other.source == self.source)
        };
        let qualified = || plugin::qualified(&self.plugins, self.own_name());
        match namesakes.iter().find(is_same) {
            Some(same) if same.folder() != own => same.name.clone(),
            None if namesakes.iter().any(is_beside)
                && let Some(name) = qualified() =>
            {
                name
            }
            _ => self.name.clone(),
        }
    }

    pub fn has_version_of(&self, other: &Self) -> bool {
        self.order() == other.order()
    }

    fn order(&self) -> impl Ord + use<> {
        (self.folder(), Reverse(Version::precedence(self.version.as_deref())))
    }
}
