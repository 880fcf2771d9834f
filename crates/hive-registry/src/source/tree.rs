//! Finds the skills among the files of a folder, an archive or a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use hive_admit::{Bundle, File};
use hive_core::{Error, ErrorKind, Events, Parsed, Parser, Result, Version, VersionRange};
use serde_json::Value;
use walkdir::WalkDir;

use super::Package;
use crate::content::folder_name;
use crate::footprint::{self, MAX_BYTES, MAX_ENTRIES, is_litter};

const MAX_FILES: usize = 500_000;
/// Of all the skills that are taken from one source at once.
const MAX_TOTAL_BYTES: u64 = 4 * MAX_BYTES;

/// Files, by their paths with `/` between names.
pub(crate) trait Tree: Send + Sync {
    fn sizes(&self) -> BTreeMap<&str, u64>;

    /// The files at some of those paths, in that order.
    fn files(&self, paths: &[&str]) -> Result<Vec<File>>;
}

impl Tree for Bundle {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        self.files()
            .map(|(path, file)| (path, file.bytes().unwrap_or_default().len() as u64))
            .collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        Ok(paths.iter().filter_map(|path| self.get(path).cloned()).collect())
    }
}

pub(crate) struct Folder {
    path: PathBuf,
    sizes: BTreeMap<String, u64>,
}

impl Folder {
    pub(crate) fn new(path: PathBuf) -> Result<Self> {
        let (mut sizes, failed) = (BTreeMap::new(), |cause| Error::io("read", &path, &cause));
        for entry in WalkDir::new(&path)
            .min_depth(1)
            .into_iter()
            .filter_entry(|it| !is_litter(it.file_name()))
        {
            let entry = entry.map_err(|it| failed(it.into()))?;
            let name = entry.path().strip_prefix(&path).ok().and_then(Path::to_str);
            let name = name.ok_or_else(|| {
                failed(std::io::Error::other(format!(
                    "the name of {} is not UTF-8",
                    entry.path().display()
                )))
            })?;
            if entry.file_type().is_file() || entry.path_is_symlink() {
                sizes.insert(
                    name.replace(std::path::MAIN_SEPARATOR, "/"),
                    entry.metadata().map_err(|it| failed(it.into()))?.len(),
                );
            }
            if sizes.len() > MAX_FILES {
                return Err(failed(std::io::Error::other(format!(
                    "it has more than {MAX_FILES} files"
                ))));
            }
        }
        Ok(Self { path, sizes })
    }
}

impl Tree for Folder {
    fn sizes(&self) -> BTreeMap<&str, u64> {
        self.sizes.iter().map(|(path, size)| (path.as_str(), *size)).collect()
    }

    fn files(&self, paths: &[&str]) -> Result<Vec<File>> {
        let read = |path: PathBuf| {
            fs::symlink_metadata(&path)
                .and_then(|it| footprint::read_file(&path, it.is_symlink()))
                .map_err(|cause| Error::io("read", &path, &cause))
        };
        paths.iter().map(|path| read(self.path.join(path))).collect()
    }
}

pub(crate) struct Selection<'a> {
    pub(crate) tree: &'a dyn Tree,
    /// For a skill at the top.
    pub(crate) name: &'a str,
    pub(crate) parser: &'a dyn Parser,
    pub(crate) events: &'a Events,
}

/// A folder, as a prefix of paths: empty, or ending in `/`.
type Prefix<'a> = &'a str;

impl Selection<'_> {
    /// The wanted skills below `within` or, with none wanted, those in the usual places.
    pub(crate) fn packages(&self, within: Option<&str>, wanted: &[String]) -> Result<Vec<Package>> {
        let sizes = self.tree.sizes();
        let top = within.map_or_else(|| wrapper(&sizes).to_owned(), |it| format!("{it}/"));
        let is_description =
            |name: &str| self.parser.files().iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_visible =
            |path: &str| !path.split('/').any(|it| is_litter(it.as_ref()) || it == "node_modules");
        let folders: BTreeSet<Prefix<'_>> =
            (sizes.keys().filter(|path| path.starts_with(&top) && is_visible(&path[top.len()..])))
                .map(|path| path.split_at(path.rfind('/').map_or(0, |it| it + 1)))
                .filter_map(|(folder, name)| is_description(name).then_some(folder))
                .collect();
        let places = self.usual_places(&sizes, &top)?;
        let is_usual = |folder: &str| {
            is_usual(&folder[top.len()..])
                || places.iter().any(|it| folder.starts_with(it.as_str()))
        };
        let is_nested = |folder: &str| parents(folder).any(|it| folders.contains(it));
        let mut ranked: Vec<_> = folders
            .iter()
            .map(|it| ((is_nested(it), !is_usual(it)), it.matches('/').count(), *it))
            .collect();
        ranked.sort_unstable();
        let best = ranked.first().map(|it| it.0);
        let folders: Vec<_> = ranked
            .into_iter()
            .filter(|it| !wanted.is_empty() || Some(it.0) == best)
            .map(|it| it.2)
            .collect();

        let chosen =
            choose(self.describe(&sizes, &folders, wanted.is_empty())?, wanted, self.events)?;
        let bundles = self.read(&sizes, chosen.iter().map(|it| it.0), |_| true)?;
        let package = |((folder, Parsed { manifest, .. }), bundle): ((&str, Parsed), Bundle)| {
            let path = folder.strip_suffix('/').map(Into::into);
            Package { manifest, bundle, path, commit: None, url: None }
        };
        Ok(chosen.into_iter().zip(bundles).map(package).collect())
    }

    /// A skill that does not load is an error if it is the only one.
    fn describe<'a>(
        &self,
        sizes: &BTreeMap<&str, u64>,
        folders: &[Prefix<'a>],
        warns: bool,
    ) -> Result<Vec<(Prefix<'a>, Parsed)>> {
        let is_description =
            |path: &str| self.parser.files().iter().any(|it| it.eq_ignore_ascii_case(path));
        let mut described = Vec::new();
        for (folder, bundle) in
            folders.iter().zip(self.read(sizes, folders.iter().copied(), is_description)?)
        {
            let has_link = bundle.files().any(|it| it.1.bytes().is_none());
            let bundle = if has_link {
                self.read(sizes, [*folder].into_iter(), |_| true)?.remove(0)
            } else {
                bundle
            };
            // Repositories link each skill into the folders of several clients.
            if bundle.escaping_links().any(|it| is_description(it.0)) {
                continue;
            }
            let place = Path::new(if folder.is_empty() { self.name } else { folder });
            let (parsed, diagnostics) = self.parser.parse(&bundle.description(place, self.parser));
            let fault = diagnostics
                .iter()
                .find(|it| it.is_error())
                .map(ToString::to_string)
                .unwrap_or_default();
            match parsed {
                Some(parsed) => described.push((*folder, parsed)),
                None if folders.len() == 1 => {
                    return Err(Error::new(ErrorKind::InvalidSkill, fault));
                }
                None if warns => self.events.warn(format!("left out {fault}")),
                None => {}
            }
        }
        Ok(described)
    }

    /// In one batch, since each costs a git process.
    fn read<'a>(
        &self,
        sizes: &BTreeMap<&str, u64>,
        folders: impl Iterator<Item = Prefix<'a>>,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Vec<Bundle>> {
        let (mut groups, mut total) = (Vec::new(), 0);
        for folder in folders {
            let inside = sizes
                .range(folder..)
                .map_while(|(path, size)| Some((*path, path.strip_prefix(folder)?, *size)));
            let files: Vec<_> =
                inside.filter(|it| keep(it.1) && footprint::is_packaged(it.1)).collect();
            let bytes: u64 = files.iter().map(|it| it.2).sum();
            total += bytes;
            if files.len() > MAX_ENTRIES || bytes > MAX_BYTES || total > MAX_TOTAL_BYTES {
                let limits = format!(
                    "a skill may have {MAX_ENTRIES} files and {} MiB, and all together {} MiB",
                    MAX_BYTES >> 20,
                    MAX_TOTAL_BYTES >> 20
                );
                return Err(Error::new(
                    ErrorKind::InvalidSkill,
                    format!(
                        "`{}{folder}` is too large: {limits}",
                        if folder.is_empty() { self.name } else { "" }
                    ),
                ));
            }
            groups.push(files);
        }
        let mut files = self
            .tree
            .files(&groups.iter().flatten().map(|it| it.0).collect::<Vec<_>>())?
            .into_iter();
        groups
            .iter()
            .map(|group| Bundle::new(group.iter().map(|it| it.1.to_owned()).zip(files.by_ref())))
            .collect()
    }

    /// The folders that Claude Code's plugin manifests name.
    fn usual_places(&self, sizes: &BTreeMap<&str, u64>, top: &str) -> Result<Vec<String>> {
        let mut places = Vec::new();
        for name in ["marketplace.json", "plugin.json"] {
            let path = format!("{top}.claude-plugin/{name}");
            let Some(file) = sizes
                .get(&*path)
                .filter(|size| **size < 1 << 22)
                .map(|_| self.tree.files(&[&path]))
                .transpose()?
            else {
                continue;
            };
            let (text, _) = hive_core::text::decode_lossy(
                file.first().and_then(File::bytes).unwrap_or_default(),
            );
            let manifest: Value = serde_json::from_str(&text).unwrap_or_default();
            let plugins = manifest["plugins"]
                .as_array()
                .map_or(std::slice::from_ref(&manifest), Vec::as_slice);
            for plugin in plugins.iter().filter(|it| !it["source"].is_object()) {
                let base = [&manifest["metadata"]["pluginRoot"], &plugin["source"]]
                    .map(|it| it.as_str().unwrap_or_default())
                    .join("/");
                let listed = plugin["skills"]
                    .as_array()
                    .map_or(std::slice::from_ref(&plugin["skills"]), Vec::as_slice);
                let is_whole =
                    plugin["skills"].is_null() && base.contains(|c| c != '.' && c != '/');
                for inner in listed.iter().filter_map(Value::as_str).chain([if is_whole {
                    ""
                } else {
                    "skills"
                }]) {
                    let names = base
                        .split('/')
                        .chain(inner.split('/'))
                        .filter(|it| !matches!(*it, "" | "."));
                    places.push(names.fold(top.to_owned(), |path, name| path + name + "/"));
                }
            }
        }
        Ok(places)
    }
}

/// The one folder that holds everything, as in a `.skill` or a forge's download.
fn wrapper<'a>(sizes: &BTreeMap<&'a str, u64>) -> Prefix<'a> {
    let mut paths = sizes.keys().filter(|it| footprint::is_packaged(it));
    let first = paths.next().and_then(|it| it.get(..=it.find('/')?)).unwrap_or_default();
    if paths.all(|it| it.starts_with(first)) { first } else { "" }
}

fn parents(folder: Prefix<'_>) -> impl Iterator<Item = Prefix<'_>> {
    [0].into_iter()
        .chain(folder.match_indices('/').map(|it| it.0 + 1))
        .filter(|end| *end < folder.len())
        .map(|end| &folder[..end])
}

fn is_usual(folder: Prefix<'_>) -> bool {
    match folder.split_terminator('/').collect::<Vec<_>>()[..] {
        [] | [_] | ["skills", _] | ["skills", _, _] => true,
        [client, "skills", _] => client.starts_with('.'),
        _ => false,
    }
}

/// Of two with one name, the first wins unless the other is newer.
fn choose<'a>(
    mut found: Vec<(Prefix<'a>, Parsed)>,
    wanted: &[String],
    events: &Events,
) -> Result<Vec<(Prefix<'a>, Parsed)>> {
    found.sort_by_cached_key(|it| {
        std::cmp::Reverse(Version::precedence(it.1.manifest.version.as_deref()))
    });
    if wanted.is_empty() {
        let mut first = BTreeMap::new();
        for (folder, parsed) in found {
            let (name, body) = (parsed.manifest.name.clone(), parsed.body.clone());
            let winner: &(&str, Parsed) =
                first.entry(folder_name(name.as_str())).or_insert((folder, parsed));
            if winner.1.body != body {
                events.warn(format!("left out {folder}, since {} is `{name}` too", winner.0));
            }
        }
        return Ok(first.into_values().collect());
    }
    let pick = |wanted: &String| {
        let (name, range) = VersionRange::split(wanted)?;
        let is_named = |it: &&(&str, Parsed)| {
            folder_name(it.1.manifest.name.as_str()) == folder_name(name)
                || Path::new(it.0).ends_with(name)
        };
        let namesakes: Vec<_> = found.iter().filter(is_named).collect();
        if namesakes.is_empty() {
            return Err(Error::unknown(
                "skill",
                name,
                found.iter().map(|it| it.1.manifest.name.as_str()),
            ));
        }
        let fits = namesakes.iter().find(|it| {
            range.as_ref().is_none_or(|range| range.contains(it.1.manifest.version.as_deref()))
        });
        fits.map(|it| (*it).clone())
            .ok_or_else(|| Error::no_version(wanted, namesakes.iter().map(|it| &it.1.manifest)))
    };
    wanted.iter().map(pick).collect()
}
