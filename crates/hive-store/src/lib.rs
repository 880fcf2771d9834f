//! A folder or a bucket that several machines share.
//!
//! A [`Store`] keeps objects by key. [`Store::open`] takes the address of a folder or, with the
//! feature `s3`, of a bucket, and [`Store::under`] narrows a store to one prefix. [`Store::put`]
//! replaces an object, while [`Store::create`] lets only one of many writers win, so machines can
//! agree without a lock.
//!
//! ```
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = tempfile::tempdir()?;
//!     let store = hive_store::Store::folder(folder.path()).await?;
//!     assert!(store.create("pdf/1.0.0", "first").await?);
//!     assert!(!store.create("pdf/1.0.0", "second").await?, "only one writer wins");
//!     Ok(())
//! }
//! ```

mod address;

use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;
pub use hive_core;
use hive_core::{Error, ErrorKind, Result, Setting};
use object_store::buffered::BufWriter;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use tokio::io::AsyncWriteExt;

/// Objects by key, such as `runs/7/plan`. Clones share their connections.
///
/// A failure of the store itself is [`ErrorKind::Unavailable`], and never quotes its answer, which
/// may hold a key.
#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// Empty, or else it ends in a slash.
    prefix: String,
}

impl Store {
    /// Opens a folder, a `file://` URL or, with the feature `s3`, `s3://BUCKET/PREFIX`.
    ///
    /// A bucket's keys, region and endpoint come from AWS's usual variables. The last two may also
    /// follow the URL, as in `?endpoint=http://127.0.0.1:8333&region=eu-west-1`.
    pub async fn open(address: &str) -> Result<Self> {
        let store = address::open(address).await?;
        // Some servers ignore the condition, and would let two publishers both win.
        let probe =
            async { Ok(store.create("probe", "").await? && store.create("probe", "").await?) };
        match probe.await {
            Ok(false) => Ok(store),
            Ok(true) => Err(Error::new(ErrorKind::Config, "the store ignores `If-None-Match`")
                .with_hint("use one that has conditional writes")),
            Err(error) => {
                Err(Error::with_hint(error, "check its address, its bucket and the keys"))
            }
        }
    }

    /// Opens a folder, and makes it if it is missing.
    pub async fn folder(path: &Path) -> Result<Self> {
        let failed = |cause| Error::io("keep a store in", path, &cause);
        tokio::fs::create_dir_all(path).await.map_err(failed)?;
        let objects = object_store::local::LocalFileSystem::new_with_prefix(path);
        let objects = objects.map_err(|it| failed(it.into()))?.with_fsync(true);
        Ok(Self { objects: Arc::new(objects), prefix: String::new() })
    }

    /// The part whose keys start with this and a slash.
    #[must_use]
    pub fn under(&self, prefix: &str) -> Self {
        Self { objects: Arc::clone(&self.objects), prefix: format!("{}{prefix}/", self.prefix) }
    }

    /// `None` if there is no such object.
    pub async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(object) = self.find(key).await? else { return Ok(None) };
        Ok(Some(object.bytes().await.map_err(failure)?.into()))
    }

    /// Writes an object whole, over any other.
    pub async fn put(&self, key: &str, bytes: impl Into<Vec<u8>>) -> Result<()> {
        self.objects.put(&self.key(key)?, bytes.into().into()).await.map(drop).map_err(failure)
    }

    /// Writes an object unless there is one, and says whether it did. Of many writers, one does.
    pub async fn create(&self, key: &str, bytes: impl Into<Vec<u8>>) -> Result<bool> {
        let (key, payload) = (self.key(key)?, bytes.into().into());
        match self.objects.put_opts(&key, payload, PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
            written => written.map(|_| true).map_err(failure),
        }
    }

    /// Removes an object, if it is there.
    pub async fn delete(&self, key: &str) -> Result<()> {
        match self.objects.delete(&self.key(key)?).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted.map_err(failure),
        }
    }

    /// Every key, in order.
    pub async fn keys(&self) -> Result<Vec<String>> {
        let found = self.objects.list(Some(&self.key("")?)).try_filter_map(async |it| {
            Ok(it.location.as_ref().strip_prefix(&self.prefix).map(str::to_owned))
        });
        let mut keys: Vec<String> = found.try_collect().await.map_err(failure)?;
        keys.sort_unstable();
        Ok(keys)
    }

    /// Copies a file of any size to an object.
    pub async fn upload(&self, key: &str, path: &Path) -> Result<()> {
        let file = tokio::fs::File::open(path).await;
        let mut file = file.map_err(|cause| Error::io("read", path, &cause))?;
        let mut object = BufWriter::new(Arc::clone(&self.objects), self.key(key)?);
        let copied = tokio::io::copy(&mut file, &mut object).await;
        match copied {
            Ok(_) => object.shutdown().await,
            Err(cause) => object.abort().await.map_err(Into::into).and(Err(cause)),
        }
        .map_err(|cause| {
            failure(object_store::Error::Generic { store: "upload", source: cause.into() })
        })
    }

    /// Copies an object of any size to a file, and says whether there is one.
    pub async fn download(&self, key: &str, path: &Path) -> Result<bool> {
        let Some(object) = self.find(key).await? else { return Ok(false) };
        let unwritable = |cause| Error::io("write", path, &cause);
        let mut file = tokio::fs::File::create(path).await.map_err(unwritable)?;
        let mut chunks = object.into_stream();
        while let Some(chunk) = chunks.try_next().await.map_err(failure)? {
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        file.flush().await.map(|()| true).map_err(unwritable)
    }

    async fn find(&self, key: &str) -> Result<Option<object_store::GetResult>> {
        match self.objects.get(&self.key(key)?).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => found.map(Some).map_err(failure),
        }
    }

    fn key(&self, key: &str) -> Result<Key> {
        Key::parse(format!("{}{key}", self.prefix)).map_err(|_| {
            Error::new(ErrorKind::InvalidInput, format!("{key:?} cannot be a key in a store"))
        })
    }
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failure(fault: object_store::Error) -> Error {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    tracing::warn!(%fault, "the store failed");
    let causes = std::iter::successors(Some(&fault as &dyn std::error::Error), |it| it.source());
    let system = causes.filter_map(|it| it.downcast_ref::<std::io::Error>()).last();
    let why = match (&fault, system) {
        (PermissionDenied { .. } | Unauthenticated { .. }, _) => "it refuses these keys".into(),
        (NotFound { .. }, _) => "it has no such bucket".into(),
        (_, Some(cause)) => cause.kind().to_string(),
        _ => format!("it gave an error or no answer, which {} shows", Setting::DebugLog),
    };
    Error::new(ErrorKind::Unavailable, format!("cannot use the store: {why}"))
}
