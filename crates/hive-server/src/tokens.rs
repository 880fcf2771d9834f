use std::fmt;
use std::path::Path;
use std::str::FromStr;

use futures::{StreamExt, TryStreamExt, stream};
use hive_facade::admission::Digest;
use hive_facade::cluster::Store;
use hive_facade::{Error, ErrorKind, Result, Setting};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::database::Database;

const FORMAT: u32 = 1;
const PREFIX: &str = "hive_";
const SECRET_BYTES: usize = 32;
const ROLES: [(&str, Role); 5] = [
    ("node", Role::Node),
    ("read", Role::Read),
    ("run", Role::Run),
    ("publish", Role::Publish),
    ("admin", Role::Admin),
];

/// What a token may do in its workspace. Each role may also do what those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Follow the registry, and download its skills.
    Node,
    /// See skills, tasks, files and events.
    Read,
    /// Start and cancel tasks, and run scripts.
    Run,
    /// Publish and yank skills.
    Publish,
    /// Answer approvals, publish past a verdict, set policies, and read the audit log.
    Admin,
}

/// All that is kept of a bearer token, beside its hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Token {
    /// What the audit log calls it. It is no secret.
    pub id: String,
    /// Its tenant.
    pub workspace: String,
    /// What it may do.
    pub role: Role,
    /// Whose it is, in its maker's words. A node gets the policy of this name.
    pub name: String,
    /// When it was made, in RFC 3339.
    pub created: String,
}

/// The tokens in one store. A running server sees a change within a second.
#[derive(Clone)]
pub struct Tokens {
    /// By hash. SHA-256 is enough for 256 random bits.
    store: Store,
    audit: Database,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(flatten)]
    token: Token,
}

impl Tokens {
    /// Opens those in a store, or else those in Hive's home. Changes go into that home's audit log.
    pub async fn open(home: &Path, store: Option<Store>) -> Result<Self> {
        let database = Database::open(home).await?;
        Ok(Self::new(&database.store_or(store).await?, database))
    }

    pub(crate) fn new(store: &Store, audit: Database) -> Self {
        Self { store: store.under("tokens"), audit }
    }

    /// Makes a token, and gives its secret, which cannot be had again.
    pub async fn create(&self, workspace: &str, role: Role, name: &str) -> Result<(Token, String)> {
        crate::check_name("tenant", workspace)?;
        if role == Role::Node {
            crate::check_name("node", name).map_err(|it| {
                it.context(format_args!(
                    "a node's token needs a {}, which picks its policy",
                    Setting::TokenName
                ))
            })?;
        }
        let (id, secret) = (
            hive_io::random_hex::<4>()?,
            format!("{PREFIX}{}", hive_io::random_hex::<SECRET_BYTES>()?),
        );
        self.audit.audit([workspace, "operator", "create_token", &format!("{id} {role}")]).await?;
        let token = Token {
            id,
            workspace: workspace.into(),
            role,
            name: name.into(),
            created: crate::now(),
        };
        let stored = Stored { format: FORMAT, token };
        self.store.put(&hash(&secret), json!(stored).to_string()).await?;
        Ok((stored.token, secret))
    }

    /// Every token, the oldest first.
    pub async fn list(&self) -> Result<Vec<Token>> {
        let mut tokens: Vec<Token> = self.all().await?.into_iter().map(|it| it.1).collect();
        tokens.sort_by(|a, b| a.created.cmp(&b.created));
        Ok(tokens)
    }

    /// Ends the token with this id.
    pub async fn revoke(&self, id: &str) -> Result<Token> {
        let (hash, token) =
            self.all().await?.into_iter().find(|it| it.1.id == id).ok_or_else(|| {
                Error::new(ErrorKind::NotFound, "no token has that id")
                    .with_hint("`hive token list` shows them")
            })?;
        self.audit.audit([&token.workspace, "operator", "revoke_token", id]).await?;
        self.store.delete(&hash).await.map(|()| token)
    }

    /// One that is corrupt, or from a later Hive, lets nobody in.
    pub(crate) async fn find(&self, hash: &str) -> Result<Option<Token>> {
        let stored =
            self.store.get(hash).await?.and_then(|it| serde_json::from_slice::<Stored>(&it).ok());
        let is_sound = |it: &Stored| {
            it.format == FORMAT && crate::check_name("tenant", &it.token.workspace).is_ok()
        };
        Ok(stored.filter(is_sound).map(|it| it.token))
    }

    async fn all(&self) -> Result<Vec<(String, Token)>> {
        let read = |hash: String| async move {
            Ok::<_, Error>(self.find(&hash).await?.map(|it| (hash, it)))
        };
        let all: Vec<_> = stream::iter(self.store.keys().await?)
            .map(read)
            .buffer_unordered(16)
            .try_collect()
            .await?;
        Ok(all.into_iter().flatten().collect())
    }
}

pub(crate) fn hash(secret: &str) -> String {
    Digest::of(secret.as_bytes()).hex()
}

/// The store cannot tell, since it forgets a token that is revoked.
pub(crate) fn has_stored_form(secret: &str) -> bool {
    let bytes = secret.strip_prefix(PREFIX).and_then(|it| hex::decode(it).ok());
    bytes.is_some_and(|it| it.len() == SECRET_BYTES)
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = ROLES.iter().find(|it| it.0 == name).map(|it| it.1);
        found.ok_or_else(|| Error::unknown("role", name, ROLES.map(|it| it.0)))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(ROLES[*self as usize].0)
    }
}
