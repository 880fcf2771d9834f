//! One workspace's published skills and its nodes' policies, in a store that servers may share.
//!
//! No version is ever rewritten, and the index is worked out from a listing. So publishers meet
//! only over one version, where the store's conditional write picks the winner.

mod listing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use hive_facade::admission::Digest;
use hive_facade::cluster::{NodePolicy, Store};
use hive_facade::sharing::{Release, Remote, RemoteSkill};
use hive_facade::{Error, ErrorKind, Result, async_trait};
use serde_json::json;
use tokio::sync::{Mutex, watch};

use self::listing::{FORMAT, Record, version_key};
pub(crate) use self::listing::{Listed, Listing};

/// It gets new content after each change, so that one read tells whether to list again.
const MARK: &str = "changed";
/// For a writer that died before it could leave its mark.
const LISTED_AGAIN_AFTER: Duration = Duration::from_secs(30);

pub(crate) struct Registry {
    store: Store,
    known: Mutex<Known>,
    /// `None` while the store cannot be read.
    pub(crate) latest: watch::Sender<Option<Arc<Listing>>>,
}

#[derive(Default)]
struct Known {
    listing: Arc<Listing>,
    /// The mark from before that listing, and when that was.
    listed: Option<(Option<Vec<u8>>, Instant)>,
    /// When the last look began, and how it went.
    looked: Option<(Instant, Result<()>)>,
}

/// What came of offering a version.
pub(crate) enum PublishResult {
    New,
    Same,
    Taken,
}

impl Registry {
    pub(crate) fn new(store: &Store, workspace: &str) -> Self {
        Self {
            store: store.under("registry").under(workspace),
            known: Mutex::default(),
            latest: watch::Sender::default(),
        }
    }

    /// The archive comes first, so that no record names one that is not there.
    pub(crate) async fn publish(&self, release: Release, publisher: &str) -> Result<PublishResult> {
        let Release { manifest, archive, digest, judgement, .. } = release;
        let version = manifest.version.unwrap_or_default();
        let key = version_key(manifest.name.as_str(), &version).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidSkill,
                format!("`{}` needs a version such as 1.0.0", manifest.name),
            )
        })?;
        let record = Record {
            format: FORMAT,
            name: manifest.name,
            version,
            description: hive_facade::text::shorten(&manifest.description, 1024).into_owned(),
            tags: manifest.tags,
            intents: manifest.intents,
            permissions: json!(manifest.permissions),
            digest,
            judgement: json!(judgement),
            published: crate::now(),
            publisher: publisher.into(),
        };
        self.store.put(&archive_key(digest), archive).await?;
        let result = if self
            .store
            .create(&format!("versions/{key}"), json!(record).to_string())
            .await?
        {
            PublishResult::New
        } else {
            match Record::read(&self.store, &key).await? {
                Some(winner) if winner.digest == digest => PublishResult::Same,
                Some(_) => return Ok(PublishResult::Taken),
                // S3 also turns a writer away while another is still at it.
                None => {
                    return Err(Error::new(
                            ErrorKind::Unavailable,
                            "that version is being written, or is corrupt",
                    ).with_hint(format!("try again; if /status lists it as corrupt, delete versions/{key} from the store first")));
                }
            }
        };
        self.leave_mark().await.map(|()| result)
    }

    /// Whether there is such a version.
    pub(crate) async fn set_yanked(
        &self,
        name: &str,
        version: &str,
        is_yanked: bool,
    ) -> Result<bool> {
        let (key, listing) = (version_key(name, version), self.list().await?);
        let Some(key) = key.filter(|key| {
            listing.versions.iter().map(|it| &it.key).chain(&listing.corrupt).any(|it| it == key)
        }) else {
            return Ok(false);
        };
        self.change(&format!("yanked/{key}"), is_yanked.then(crate::now)).await.map(|()| true)
    }

    pub(crate) async fn set_policy(&self, node: &str, policy: Option<&NodePolicy>) -> Result<()> {
        self.change(&format!("policies/{node}"), policy.map(|it| it.as_value().to_string())).await
    }

    /// It holds every change that any server had made when this was called.
    pub(crate) async fn list(&self) -> Result<Arc<Listing>> {
        let asked = Instant::now();
        let mut known = self.known.lock().await;
        // Those who waited for one look share the next.
        let look = match known.looked.clone().filter(|it| it.0 > asked) {
            Some(look) => look,
            None => (Instant::now(), self.look(&mut known).await),
        };
        let listing = known.looked.insert(look).1.clone().map(|()| Arc::clone(&known.listing));
        let now = listing.as_ref().ok().cloned();
        self.latest.send_if_modified(|latest| {
            let before = std::mem::replace(latest, now);
            before.as_ref().map(Arc::as_ptr) != latest.as_ref().map(Arc::as_ptr)
        });
        listing
    }

    /// `None` if there is none. One that does not have its digest is refused.
    pub(crate) async fn archive(&self, digest: Digest) -> Result<Option<Vec<u8>>> {
        match self.store.get(&archive_key(digest)).await? {
            Some(bytes) if Digest::of(&bytes) != digest => Err(Error::new(
                ErrorKind::Unavailable,
                format!("the stored archive {digest} is corrupt"),
            )
            .with_hint("publishing the same version again mends it")),
            found => Ok(found),
        }
    }

    async fn look(&self, known: &mut Known) -> Result<()> {
        let mark = self.store.get(MARK).await?;
        if known
            .listed
            .as_ref()
            .is_none_or(|(seen, when)| *seen != mark || when.elapsed() > LISTED_AGAIN_AFTER)
        {
            let listing = Listing::read(&self.store, &known.listing).await?;
            let Listing { versions, policies, corrupt, .. } = &*known.listing;
            if (&listing.versions, &listing.policies, &listing.corrupt)
                != (versions, policies, corrupt)
            {
                known.listing = Arc::new(listing);
            }
            known.listed = Some((mark, Instant::now()));
        }
        Ok(())
    }

    async fn change(&self, key: &str, content: Option<String>) -> Result<()> {
        match content {
            Some(content) => self.store.put(key, content).await?,
            None => self.store.delete(key).await?,
        }
        self.leave_mark().await
    }

    async fn leave_mark(&self) -> Result<()> {
        self.store.put(MARK, hive_io::random_hex::<16>()?).await
    }
}

/// Makes what a workspace has published usable in its own runs.
#[async_trait]
impl Remote for Registry {
    async fn offers(&self) -> Result<Vec<RemoteSkill>> {
        Ok(self.list().await?.offered().into_values().map(Record::offer).collect())
    }

    async fn read(&self, address: &str) -> Result<Vec<u8>> {
        let lost =
            || Error::new(ErrorKind::Unavailable, format!("the registry has lost {address}"));
        self.archive(address.parse()?).await?.ok_or_else(lost)
    }
}

fn archive_key(digest: Digest) -> String {
    format!("archives/{}", digest.hex())
}
