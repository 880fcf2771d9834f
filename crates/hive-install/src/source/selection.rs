//! Picks the wanted skills from a tree, and accounts for what it leaves.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use hive_core::{Error, ErrorKind, Parsed, Parser, Result, Setting, Version, VersionRange};
use hive_registry::content::folder_name;
use hive_registry::plugin;

use super::Package;
use super::assembly::Assembly;
use super::files::{Files, is_within};
use super::layout::{Layout, Location};
use super::tree::Tree;

/// Of a list in a message.
const MAX_SHOWN: usize = 5;

pub(crate) struct Selection<'a> {
    pub(crate) tree: &'a dyn Tree,
    /// For a skill at the top.
    pub(crate) name: &'a str,
    pub(crate) parser: &'a dyn Parser,
    /// Whether a skill is its folder as it stands, litter and all, as some lock files pin it.
    pub(crate) is_verbatim: bool,
}

#[derive(Default)]
pub(crate) struct Selected {
    pub(crate) packages: Vec<Package>,
    /// The skills that should have been taken and could not be. Each follows the words "left out".
    pub(crate) omissions: Vec<String>,
    /// What else the source holds.
    pub(crate) notes: Vec<String>,
}

type Described<'a> = (Location<'a>, Parsed);
/// A skill's folder, and why it does not load.
type Broken<'a> = (&'a str, Error);

impl<'a> Selection<'a> {
    /// The wanted skills below `within` or, with none wanted, those in the usual places.
    pub(crate) fn select(&self, within: Option<&str>, wanted: &[String]) -> Result<Selected> {
        let files = Files::new(self.tree, self.is_verbatim)?;
        let layout = Layout::new(&files, within)?;
        let locations = layout.skills(self.parser);
        if wanted.is_empty() {
            return self.all(&files, &layout, locations);
        }
        let (found, broken) = self.describe(&files, locations)?;
        let pick = |wanted: &String| {
            pick(&files, &found, wanted).map_err(|error| match error.kind() {
                ErrorKind::NotFound => explain(error, wanted, &files, &layout, &broken),
                _ => error,
            })
        };
        let chosen = wanted.iter().map(pick).collect::<Result<_>>()?;
        Ok(Selected { packages: self.assemble(&files, chosen)?, ..Selected::default() })
    }

    fn all(
        &self,
        files: &Files<'a>,
        layout: &Layout<'_, 'a>,
        mut locations: Vec<Location<'a>>,
    ) -> Result<Selected> {
        let best = locations.first().map(|location| location.rank);
        let others = locations.split_off(locations.partition_point(|it| Some(it.rank) == best));
        let mut selected = Selected { notes: layout.notes.clone(), ..Selected::default() };
        for (gap, is_likely) in layout.gaps() {
            if locations.iter().any(|location| is_within(&gap.path, location.folder)) {
                continue;
            }
            if is_likely || locations.is_empty() {
                files.tree.need(gap);
                selected.omissions.push(format!("`{}`, which {}", gap.path, gap.cause));
            } else {
                selected.notes.push(format!("left out `{}`, which {}", gap.path, gap.cause));
            }
        }
        let (found, broken) = self.describe(files, locations)?;
        if let ([], [(_, fault)]) = (&found[..], &broken[..]) {
            return Err(fault.clone());
        }
        selected.omissions.extend(broken.iter().map(|(_, fault)| fault.message().to_owned()));
        let chosen = distinct(files, found, &mut selected.omissions);
        selected.notes.extend(passed_over(&others, &chosen));
        for absent in &layout.absent {
            let reason = super::absent::reason(absent);
            selected
                .notes
                .push(format!("left out the plugin `{}`: {reason}", plugin::shown(&absent.name)));
        }
        let parts = layout.other_parts().join(", ");
        if !parts.is_empty() {
            selected.notes.push(format!("Hive installs a plugin's skills, and not its {parts}"));
        }
        Ok(Selected { packages: without_copies(self.assemble(files, chosen)?), ..selected })
    }

    /// The skills that load, the newest first, and the others.
    fn describe(
        &self,
        files: &Files<'a>,
        locations: Vec<Location<'a>>,
    ) -> Result<(Vec<Described<'a>>, Vec<Broken<'a>>)> {
        let is_description =
            |path: &str| self.parser.files().iter().any(|it| it.eq_ignore_ascii_case(path));
        let mut skills = Vec::new();
        for location in &locations {
            let mut skill = Assembly::new(files, location.folder, self.name, is_description);
            skill.follow_links(true)?;
            skills.push(skill);
        }
        Assembly::read_all(files, &mut skills)?;
        let (mut found, mut broken) = (Vec::new(), Vec::new());
        for (location, skill) in locations.into_iter().zip(skills) {
            let (bundle, flaws) = skill.finish()?;
            let place = if location.folder.is_empty() { self.name } else { location.folder };
            let description = bundle.description(Path::new(place), self.parser);
            let (parsed, diagnostics) = self.parser.parse(&description);
            let invalid = |message| Error::new(ErrorKind::InvalidSkill, message);
            let gap = flaws.gaps.first().map(|gap| invalid(format!("{place} {gap}")));
            match (flaws.fault.map(|fault| fault.context(place)).or(gap), parsed) {
                (Some(fault), _) => broken.push((location.folder, fault)),
                (None, Some(parsed)) => found.push((location, parsed)),
                (None, None) => {
                    let fault = diagnostics.iter().find(|it| it.is_error());
                    let fault = fault.map(ToString::to_string).unwrap_or_default();
                    broken.push((location.folder, invalid(fault)));
                }
            }
        }
        found.sort_by_cached_key(|(_, parsed)| {
            Reverse(Version::precedence(parsed.manifest.version.as_deref()))
        });
        Ok((found, broken))
    }

    fn assemble(&self, files: &Files<'a>, chosen: Vec<Described<'a>>) -> Result<Vec<Package>> {
        let mut skills = Vec::new();
        for (location, _) in &chosen {
            let mut skill = Assembly::new(files, location.folder, self.name, |_| true);
            if !self.is_verbatim {
                skill.meet_gaps(location.folder);
                skill.follow_links(false)?;
            }
            skills.push(skill);
        }
        Assembly::read_all(files, &mut skills)?;
        let mut packages = Vec::new();
        for ((location, Parsed { manifest, .. }), mut skill) in chosen.into_iter().zip(skills) {
            if !self.is_verbatim {
                if let Some(root) = &location.plugin_folder {
                    skill.add_plugin_files(root)?;
                }
                skill.fetch_large_files()?;
                skill.compose_names();
            }
            let (bundle, flaws) = skill.finish()?;
            let (path, plugins) =
                (location.folder.strip_suffix('/').map(Into::into), location.plugins);
            packages.push(Package {
                manifest,
                bundle,
                flaws,
                plugins,
                path,
                commit: None,
                url: None,
            });
        }
        Ok(packages)
    }
}

/// Of two with one name the first is taken, unless they belong to different plugins.
fn distinct<'a>(
    files: &Files<'_>,
    found: Vec<Described<'a>>,
    omissions: &mut Vec<String>,
) -> Vec<Described<'a>> {
    let mut by_name: BTreeMap<String, Vec<Described<'a>>> = BTreeMap::new();
    for (location, parsed) in found {
        let namesakes = by_name.entry(folder_name(parsed.manifest.name.as_str())).or_default();
        let is_rival = |(other, _): &&Described<'_>| {
            other.plugins.is_empty() && location.plugins.is_empty()
                || other.plugins.iter().any(|plugin| location.plugins.contains(plugin))
        };
        match namesakes.iter().find(is_rival) {
            Some((first, _)) if files.are_copies(first.folder, location.folder) => {}
            Some((first, _)) => omissions.push(format!(
                "{}, since {} is `{}` too",
                location.folder, first.folder, parsed.manifest.name
            )),
            // One that is no plugin's has no other name to take.
            None if location.plugins.is_empty() => namesakes.insert(0, (location, parsed)),
            None => namesakes.push((location, parsed)),
        }
    }
    by_name.into_values().flatten().collect()
}

/// Marketplaces put copies of one skill into several plugins.
fn without_copies(packages: Vec<Package>) -> Vec<Package> {
    let (mut kept, mut positions) = (Vec::<Package>::new(), BTreeMap::new());
    for package in packages {
        let key = (package.manifest.name.clone(), package.bundle.digest());
        match *positions.entry(key).or_insert(kept.len()) {
            position if position < kept.len() => kept[position].plugins.extend(package.plugins),
            _ => kept.push(package),
        }
    }
    kept
}

fn pick<'a>(files: &Files<'_>, found: &[Described<'a>], wanted: &str) -> Result<Described<'a>> {
    let (name, range) = VersionRange::split(wanted)?;
    let is_named = |(location, parsed): &&Described<'_>| {
        let name = plugin::unqualified(&location.plugins, name);
        let own = plugin::unqualified(&location.plugins, parsed.manifest.name.as_str());
        folder_name(own) == folder_name(name) && (own.contains(':') || !name.contains(':'))
            || folder_name(parsed.manifest.name.as_str()) == name
            || Path::new(location.folder).ends_with(name)
    };
    let namesakes: Vec<_> = found.iter().filter(is_named).collect();
    if namesakes.is_empty() {
        let known = |(location, parsed): &Described<'_>| {
            let own = &parsed.manifest.name;
            let qualified = plugin::qualified(&location.plugins, own.as_str());
            qualified.filter(|_| name.contains(':')).unwrap_or_else(|| own.clone())
        };
        let known: Vec<_> = found.iter().map(known).collect();
        return Err(Error::unknown("skill", name, known.iter().map(hive_core::SkillName::as_str)));
    }
    let fits = |(_, parsed): &&&Described<'_>| {
        range.as_ref().is_none_or(|range| range.contains(parsed.manifest.version.as_deref()))
    };
    let fitting: Vec<_> = namesakes.iter().filter(fits).map(|it| (*it).clone()).collect();
    let mut choices = distinct(files, fitting, &mut Vec::new()).into_iter();
    let first = choices
        .next()
        .ok_or_else(|| Error::no_version(wanted, namesakes.iter().map(|it| &it.1.manifest)))?;
    let is_alike =
        choices.as_slice().iter().all(|(other, _)| files.are_copies(other.folder, first.0.folder));
    if is_alike || first.0.plugins.is_empty() {
        return Ok(first);
    }
    let names = [first].into_iter().chain(choices);
    let names = names.filter_map(|(location, _)| plugin::qualified(&location.plugins, name));
    let names: Vec<_> = names.map(|name| name.to_string()).collect();
    Err(Error::new(ErrorKind::InvalidInput, format!("several plugins have a skill `{name}`"))
        .with_hint(format!("name one of {}", names.join(", "))))
}

/// Why a wanted skill is not found, where there is more to say than that it is unknown.
fn explain(
    unknown: Error,
    wanted: &str,
    files: &Files<'_>,
    layout: &Layout<'_, '_>,
    broken: &[Broken<'_>],
) -> Error {
    let name = wanted.rsplit_once('@').map_or(wanted, |(name, _)| name);
    let (plugin, skill) = name.split_once(':').unwrap_or((name, name));
    let gaps: Vec<_> = layout.gaps().into_iter().filter(|(_, is_likely)| *is_likely).collect();
    for (gap, _) in &gaps {
        files.tree.need(gap);
    }
    if let Some((_, fault)) = broken.iter().find(|(folder, _)| Path::new(folder).ends_with(skill)) {
        return fault.clone();
    }
    if let Some(absent) = layout.absent.iter().find(|absent| absent.name == plugin) {
        return unknown.with_hint(format!(
            "the plugin `{plugin}` is left out: {}",
            super::absent::reason(absent)
        ));
    }
    match (gaps.first(), broken) {
        (Some((gap, _)), _) => gap.error().context(format_args!("`{name}` is not found")),
        (None, [(_, fault), ..]) => {
            let hint = unknown.hint().map(|hint| format!("{hint}; ")).unwrap_or_default();
            unknown.with_hint(format!("{hint}one skill does not load: {fault}"))
        }
        (None, []) => unknown,
    }
}

/// Names the skills that only `--skill` takes, but for copies of those that are taken.
fn passed_over(others: &[Location<'_>], chosen: &[Described<'_>]) -> Option<String> {
    let taken: BTreeSet<_> = chosen.iter().map(|it| Path::new(it.0.folder).file_name()).collect();
    let folders = others.iter().map(|location| location.folder.trim_end_matches('/'));
    let folders: Vec<_> =
        folders.filter(|it| !taken.contains(&Path::new(it).file_name())).collect();
    let more = match folders.len().checked_sub(1)?.saturating_sub(MAX_SHOWN - 1) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    Some(format!(
        "a skill within another or in an unusual place is installed as one only with {}: {}{more}",
        Setting::SkillNames,
        folders[..folders.len().min(MAX_SHOWN)].join(", ")
    ))
}
