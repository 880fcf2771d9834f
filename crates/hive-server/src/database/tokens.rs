use std::fmt;
use std::path::Path;
use std::str::FromStr;

use hive_facade::{Digest, Error, ErrorKind, Result};
use rusqlite::{OptionalExtension, Row};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Database, json, ledger};

const COLUMNS: &str = "id, workspace, role, name, created";
const ROLES: [(&str, Role); 4] =
    [("read", Role::Read), ("run", Role::Run), ("publish", Role::Publish), ("admin", Role::Admin)];

/// What a token may do in its workspace. Each role may also do what those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// See skills, tasks, files and events.
    Read,
    /// Start and cancel tasks, and run scripts.
    Run,
    /// Publish and yank skills.
    Publish,
    /// Answer approvals, publish past a verdict, and read the audit log.
    Admin,
}

/// All that is kept of a bearer token, beside its hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// What the audit log calls it. It is no secret.
    pub id: String,
    /// Its tenant.
    pub workspace: String,
    /// What it may do.
    pub role: Role,
    /// Whose it is, in its maker's words.
    pub name: String,
    /// When it was made, in RFC 3339.
    pub created: String,
}

/// The tokens of one home. A running server sees a change within a second.
#[derive(Clone)]
pub struct Tokens(pub(crate) Database);

impl Tokens {
    /// Opens the server's records in Hive's home, or makes them.
    pub async fn open(home: &Path) -> Result<Self> {
        Database::open(home).await.map(Self)
    }

    /// Makes a token, and gives its secret, which cannot be had again.
    pub async fn create(&self, workspace: &str, role: Role, name: &str) -> Result<(Token, String)> {
        let is_plain =
            |it: char| it.is_alphanumeric() && !it.is_uppercase() || matches!(it, '-' | '_');
        if !(1..=64).contains(&workspace.len()) || !workspace.chars().all(is_plain) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                format!("`{workspace}` cannot name a tenant"),
            )
            .with_hint("use up to 64 bytes of lower-case letters, digits, `-` and `_`"));
        }
        let (id, secret) =
            (crate::random_hex::<4>()?, format!("hive_{}", crate::random_hex::<32>()?));
        let token = Token {
            id,
            workspace: workspace.into(),
            role,
            name: name.into(),
            created: crate::now(),
        };
        let hash = hash(&secret);
        let stored = self.0.with(move |connection| {
            let Token { id, workspace, name, created, .. } = &token;
            let transaction = connection.transaction()?;
            let values = [id, &hash, workspace, &json!(role).to_string(), name, created];
            transaction.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", values)?;
            ledger::audit(
                &transaction,
                [workspace, "operator", "create_token", &format!("{id} {role}")],
            )?;
            transaction.commit().map(|()| token)
        });
        Ok((stored.await?, secret))
    }

    /// Every token, the oldest first.
    pub async fn list(&self) -> Result<Vec<Token>> {
        let query = format!("SELECT {COLUMNS} FROM tokens ORDER BY created");
        self.0.with(move |it| it.prepare(&query)?.query_map([], token)?.collect()).await
    }

    /// Ends the token with this id.
    pub async fn revoke(&self, id: &str) -> Result<Token> {
        let (statement, owned) =
            (format!("DELETE FROM tokens WHERE id = ? RETURNING {COLUMNS}"), id.to_owned());
        let revoked = self.0.with(move |connection| {
            let transaction = connection.transaction()?;
            let Some(token) = transaction.query_row(&statement, [owned], token).optional()? else {
                return Ok(None);
            };
            ledger::audit(&transaction, [&token.workspace, "operator", "revoke_token", &token.id])?;
            transaction.commit().map(|()| Some(token))
        });
        let unknown = || {
            Error::new(ErrorKind::NotFound, "no token has that id")
                .with_hint("`hive token list` shows them")
        };
        revoked.await?.ok_or_else(unknown)
    }

    pub(crate) async fn exists(&self, id: &str) -> Result<bool> {
        let id = id.to_owned();
        self.0.with(|it| it.prepare("SELECT 1 FROM tokens WHERE id = ?")?.exists([id])).await
    }

    pub(crate) async fn find(&self, hash: String) -> Result<Option<Token>> {
        let query = format!("SELECT {COLUMNS} FROM tokens WHERE hash = ?");
        self.0.with(move |it| it.query_row(&query, [hash], token).optional()).await
    }
}

pub(crate) fn hash(secret: &str) -> String {
    Digest::of(secret.as_bytes()).hex()
}

fn token(row: &Row<'_>) -> rusqlite::Result<Token> {
    Ok(Token {
        id: row.get(0)?,
        workspace: row.get(1)?,
        role: json(row, 2)?,
        name: row.get(3)?,
        created: row.get(4)?,
    })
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
