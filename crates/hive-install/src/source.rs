//! Where other people's skills come from.

mod absent;
mod address;
mod assembly;
mod files;
mod git;
pub(crate) mod github;
mod http;
pub(crate) mod index;
mod layout;
pub(crate) mod selection;
mod submodule;
pub(crate) mod tree;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use hive_admit::{Bundle, Digest, File};
use hive_core::{
    Error, ErrorKind, Event, Events, Manifest, Parser, Remote, RemoteFile, RemoteSkill, Result,
    Version, VersionRange,
};
use hive_io::blocking;
use hive_registry::Root;
use hive_registry::content::alike_names;
use hive_registry::skill_paths::{MAX_BYTES, MAX_ENTRIES};
use url::Url;

pub use self::address::Address;
pub(crate) use self::address::{Place, shown};
pub(crate) use self::assembly::Flaws;
pub(crate) use self::git::Repository;
pub(crate) use self::http::Http;
use self::index::Index;
use self::selection::{Selected, Selection};
use self::tree::{Folder, Tree};
use crate::archive;
use crate::mirror::SourceMirror;

const PARALLEL_DOWNLOADS: usize = 8;

/// Fetches skills from any [`Address`]. Clones share their connections.
#[derive(Clone)]
pub struct Fetcher {
    pub(crate) parser: Arc<dyn Parser>,
    pub(crate) events: Events,
    pub(crate) http: Http,
    servers: BTreeMap<String, Arc<dyn Remote>>,
    pub(crate) registries: Vec<Address>,
    is_verbatim: bool,
}

/// One skill, whole and in memory.
pub(crate) struct Package {
    pub(crate) manifest: Manifest,
    pub(crate) bundle: Bundle,
    pub(crate) flaws: Flaws,
    /// The names of the plugins that have it.
    pub(crate) plugins: Vec<String>,
    /// Its folder in a repository or an archive.
    pub(crate) path: Option<String>,
    pub(crate) commit: Option<String>,
    /// Its archive at an index.
    pub(crate) url: Option<String>,
}

/// What an address turns out to hold.
pub(crate) enum SourceContents {
    Files { tree: Arc<dyn Tree>, name: String, repository: Option<Arc<Repository>> },
    Listed(Arc<dyn Remote>),
}

impl Fetcher {
    /// It knows no registry and no MCP server yet.
    pub fn new(parser: Arc<dyn Parser>, events: Events) -> Self {
        Self {
            parser,
            http: Http::new(events.clone()),
            events,
            servers: BTreeMap::new(),
            registries: Vec::new(),
            is_verbatim: false,
        }
    }

    /// Has `mcp:NAME` stand for this server.
    #[must_use]
    pub fn server(mut self, name: impl Into<String>, server: Arc<dyn Remote>) -> Self {
        self.servers.insert(name.into(), server);
        self
    }

    /// Looks for a bare `name@range` here too, after the registries that it has.
    #[must_use]
    pub fn registry(mut self, address: Address) -> Self {
        self.registries.push(address);
        self
    }

    /// A root of the skills at a source, which are fetched into `cache` as they are needed.
    pub fn root(&self, address: Address, cache: &Path) -> Root {
        Root::mirror(SourceMirror::new(address, self.clone(), cache))
    }

    /// Each registry, and the newest version of each skill in it.
    pub async fn newest_offers(&self) -> Vec<(String, Result<Vec<RemoteSkill>>)> {
        let ask = async |address: &Address| match self.open(address).await? {
            SourceContents::Listed(remote) => {
                Ok(choose(&remote.offers().await?, &[])?.into_iter().cloned().collect())
            }
            SourceContents::Files { .. } => {
                Err(Error::new(ErrorKind::Config, format!("the registry {address} has no index")))
            }
        };
        let asked = self
            .registries
            .iter()
            .map(|address| async move { (address.source(), ask(address).await) });
        futures::future::join_all(asked).await
    }

    /// One that takes each skill's folder as it stands, and says nothing of what that lacks.
    pub(crate) fn verbatim(&self) -> Self {
        Self { is_verbatim: true, events: Events::default(), ..self.clone() }
    }

    /// The skills of these names, each perhaps with a range, or all of them.
    pub(crate) async fn select(
        &self,
        source_contents: &SourceContents,
        within: Option<&str>,
        wanted: &[String],
    ) -> Result<Vec<Package>> {
        match source_contents {
            SourceContents::Files { tree, name, repository } => {
                let Selected { mut packages, omissions, notes } = loop {
                    let (fetcher, tree, name) = (self.clone(), Arc::clone(tree), name.clone());
                    let (within, wanted) = (within.map(str::to_owned), wanted.to_vec());
                    let select =
                        move || fetcher.selection(&*tree, &name).select(within.as_deref(), &wanted);
                    let selected = blocking(select).await;
                    match repository {
                        Some(repository)
                            if !self.is_verbatim && repository.fetch_needed().await => {}
                        _ => break selected?,
                    }
                };
                let omissions = omissions.iter().map(|omission| format!("left out {omission}"));
                omissions.chain(notes).for_each(|message| self.events.warn(message));
                for package in &mut packages {
                    package.commit = repository.as_ref().map(|it| it.commit.clone());
                    self.warn_of_flaws(package);
                }
                Ok(packages)
            }
            SourceContents::Listed(remote) => {
                let (offers, mut packages) = (remote.offers().await?, Vec::new());
                for offer in choose(&offers, wanted)? {
                    packages.push(self.download(&**remote, offer).await?);
                }
                Ok(packages)
            }
        }
    }

    fn selection<'a>(&'a self, tree: &'a dyn Tree, name: &'a str) -> Selection<'a> {
        Selection { tree, name, parser: &*self.parser, is_verbatim: self.is_verbatim }
    }

    fn warn_of_flaws(&self, Package { manifest, bundle, flaws, .. }: &Package) {
        let alike = alike_names(bundle).map(|(one, other)| {
            format!("has `{one}` and `{other}`, which macOS and Windows take for one name")
        });
        for flaw in flaws.gaps.iter().filter(|_| flaws.fault.is_none()).chain(&alike) {
            self.events.warn(format!("`{}` {flaw}", manifest.name));
        }
    }

    /// As `open`, for a user who is waiting.
    pub(crate) async fn open_aloud(&self, address: &Address) -> Result<SourceContents> {
        self.events.emit(Event::Preparing { step: format!("fetching {address}") });
        self.open(address).await
    }

    pub(crate) async fn open(&self, address: &Address) -> Result<SourceContents> {
        match &address.place {
            Place::Local(path) => {
                let (path, http) = (path.clone(), self.http.clone());
                blocking(move || open_local(&path, http)).await
            }
            Place::Git(url) => {
                let tree = Arc::new(Repository::fetch(url, address.reference.as_deref()).await?);
                Ok(SourceContents::Files {
                    repository: Some(Arc::clone(&tree)),
                    tree,
                    name: stem(url),
                })
            }
            Place::Web(url) => self.open_web(url).await,
            Place::Server(name) | Place::Host(name) => {
                self.servers.get(name).cloned().map(SourceContents::Listed).ok_or_else(|| {
                    Error::unknown("MCP server", name, self.servers.keys().map(String::as_str))
                })
            }
            Place::Registry => Err(Error::new(
                ErrorKind::InvalidInput,
                format!("`{address}` is not a folder, an archive, a repository or a URL"),
            )),
        }
    }

    /// Every part is checked against its digest, and the skill against the name that it was listed under.
    pub(crate) async fn download(
        &self,
        remote: &dyn Remote,
        offer: &RemoteSkill,
    ) -> Result<Package> {
        let (name, mut files, mut size) = (offer.manifest.name.clone(), Vec::new(), 0);
        let invalid = |fault: String| {
            Error::new(ErrorKind::InvalidSkill, fault)
                .context(format_args!("cannot fetch `{}`", offer.manifest.name))
        };
        let fetch = |part: RemoteFile| async move {
            remote.read(&part.address).await.map(|bytes| (part, bytes))
        };
        let mut parts = stream::iter(offer.parts.clone()).map(fetch).buffered(PARALLEL_DOWNLOADS);
        while let Some((part, bytes)) = parts.try_next().await? {
            let found = Digest::of(&bytes);
            if let Some(listed) = part.digest.filter(|it| it.parse() != Ok(found)) {
                return Err(invalid(format!(
                    "{} has the digest {found}, and is listed with {listed}",
                    shown(&part.address)
                )));
            }
            size += bytes.len() as u64;
            if size > MAX_BYTES || offer.parts.len() > MAX_ENTRIES {
                return Err(invalid(format!(
                    "it has more than {MAX_ENTRIES} files or {} MiB",
                    MAX_BYTES >> 20
                )));
            }
            files.push((part.path, bytes));
        }
        let fetcher = self.clone();
        let package = blocking(move || {
            let tree = match files.as_slice() {
                [(None, bytes)] => archive::unpack(bytes, &|message| fetcher.events.warn(message))?,
                _ => Bundle::new(
                    files
                        .into_iter()
                        .map(|(path, bytes)| (path.unwrap_or_default(), downloaded(bytes))),
                )?,
            };
            fetcher.selection(&tree, name.as_str()).select(None, &[])
        });
        let mut package = package
            .await?
            .packages
            .into_iter()
            .next()
            .ok_or_else(|| invalid("it has no SKILL.md".into()))?;
        if hive_registry::content::folder_name(package.manifest.name.as_str())
            != hive_registry::content::folder_name(offer.manifest.name.as_str())
        {
            return Err(invalid(format!("it calls itself `{}`", package.manifest.name)));
        }
        self.warn_of_flaws(&package);
        package.manifest.version =
            package.manifest.version.or_else(|| offer.manifest.version.clone());
        let url =
            offer.parts.first().filter(|it| it.path.is_none() && it.address.starts_with("http"));
        Ok(Package {
            path: None,
            url: url.map(|it| address::without_password(&it.address)),
            ..package
        })
    }

    /// An index below the URL, else the URL's own file, else an index at the top of its site.
    async fn open_web(&self, url: &Url) -> Result<SourceContents> {
        if let Some(index) = Index::find(url, &self.http).await? {
            return Ok(SourceContents::Listed(Arc::new(index)));
        }
        if let Some(bytes) = self.http.get(url, MAX_BYTES).await?.filter(|it| is_skill_file(it)) {
            let (name, http) = (stem(url.path()), self.http.clone());
            return blocking(move || open_file(bytes, name, &http)).await;
        }
        let site = url.join("/").ok().filter(|_| !index::names_a_file(url));
        match site.filter(|site| site != url) {
            Some(site) if let Some(index) = Index::find(&site, &self.http).await? => {
                Ok(SourceContents::Listed(Arc::new(index)))
            }
            _ => Err(Error::new(
                ErrorKind::Unavailable,
                format!("{} has no index, archive or SKILL.md", shown(url.as_str())),
            )
            .with_hint("an index is a JSON object, and a repository's URL ends with .git")),
        }
    }
}

fn open_local(path: &Path, http: Http) -> Result<SourceContents> {
    let path = path.canonicalize().map_err(|cause| Error::io("open", path, &cause))?;
    let is_skill_md = path.file_name().is_some_and(|it| it.eq_ignore_ascii_case("SKILL.md"));
    let (name, folder) = (
        stem(&path.to_string_lossy()),
        if is_skill_md { path.with_file_name("") } else { path.clone() },
    );
    if !folder.is_dir() {
        let bytes = hive_io::read_file(&path, MAX_BYTES)
            .map_err(|cause| Error::io("read", &path, &cause))?;
        if !is_skill_file(&bytes) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("{} is not a zip, a tar.gz or a SKILL.md", path.display()),
            ));
        }
        return open_file(bytes, name, &http);
    }
    Ok(match Index::in_folder(&folder, http)? {
        Some(index) => SourceContents::Listed(Arc::new(index)),
        None => {
            SourceContents::Files { tree: Arc::new(Folder::new(folder)?), name, repository: None }
        }
    })
}

fn is_skill_file(bytes: &[u8]) -> bool {
    archive::is_archive(bytes)
        || hive_core::text::decode_lossy(&bytes[..bytes.len().min(64)])
            .0
            .trim_start()
            .starts_with("---")
}

fn open_file(bytes: Vec<u8>, name: String, http: &Http) -> Result<SourceContents> {
    let tree = if archive::is_archive(&bytes) {
        archive::unpack(&bytes, &|message| http.warn(message))?
    } else {
        Bundle::new([("SKILL.md".into(), File::plain(bytes))])?
    };
    Ok(SourceContents::Files { tree: Arc::new(tree), name, repository: None })
}

/// A listing of files has no modes.
fn downloaded(bytes: Vec<u8>) -> File {
    File::Regular { is_executable: bytes.starts_with(b"#!"), bytes }
}

/// The name of a skill that stands at the top of this source and gives none.
fn stem(source: &str) -> String {
    let mut names = source
        .rsplit(['/', '\\', ':'])
        .filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("SKILL.md"));
    names.next().and_then(|it| it.split('.').find(|it| !it.is_empty())).unwrap_or("skill").into()
}

/// The newest version of each wanted skill, or of every skill. A pre-release is the last choice.
pub(crate) fn choose<'a>(
    offers: &'a [RemoteSkill],
    wanted: &[String],
) -> Result<Vec<&'a RemoteSkill>> {
    let mut by_name: BTreeMap<&str, Vec<&RemoteSkill>> = BTreeMap::new();
    for offer in offers.iter().filter(|it| !it.is_yanked) {
        by_name.entry(offer.manifest.name.as_str()).or_default().push(offer);
    }
    let age = |offer: &&RemoteSkill| Version::precedence(offer.manifest.version.as_deref());
    if wanted.is_empty() {
        return Ok(by_name
            .into_values()
            .filter_map(|versions| versions.into_iter().max_by_key(age))
            .collect());
    }
    let newest = |wanted: &String| {
        let (name, range) = VersionRange::split(wanted)?;
        if !by_name.contains_key(name) && offers.iter().any(|it| it.manifest.name == name) {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("every version of `{name}` is yanked"),
            ));
        }
        let versions = by_name
            .get(name)
            .ok_or_else(|| Error::unknown("skill", name, by_name.keys().copied()))?;
        let fits = |it: &&RemoteSkill| {
            range.as_ref().is_none_or(|range| range.contains(it.manifest.version.as_deref()))
        };
        let found = versions.iter().copied().filter(fits).max_by_key(age);
        found.ok_or_else(|| Error::no_version(wanted, versions.iter().map(|it| &it.manifest)))
    };
    wanted.iter().map(newest).collect()
}
