//! Lists, a page at a time.

use axum::Json;
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use crate::database::{Listing, Objects, Stored};
use crate::failure::{Answer, Failure};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Page {
    /// The id of the last entry of the page before.
    after: Option<String>,
    /// From 1 to 10,000. The default is 20.
    pub(super) limit: Option<u32>,
    #[param(inline)]
    order: Option<Order>,
}

/// The default is the newest first.
#[derive(Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Order {
    Asc,
    Desc,
}

impl Page {
    pub(super) const MAX: u32 = 10_000;

    pub(super) async fn of_stored<T: Stored>(
        self,
        objects: &Objects,
        filter: Listing,
        show: impl Fn(&T) -> Value,
    ) -> Answer<Json<Value>> {
        let limit = self.limit()?;
        let is_descending = self.order != Some(Order::Asc);
        let listing =
            Listing { after: self.after, is_descending, limit: Some(limit + 1), ..filter };
        Ok(wrap(objects.list(listing).await?.iter().map(show).collect(), limit))
    }

    /// For entries that are at hand, the oldest first.
    pub(super) fn of_all(self, mut entries: Vec<Value>) -> Answer<Json<Value>> {
        if self.order != Some(Order::Asc) {
            entries.reverse();
        }
        if let Some(after) = &self.after {
            let position = entries.iter().position(|entry| entry["id"] == *after);
            entries.drain(..=position.ok_or_else(|| Failure::missing("entry").param("after"))?);
        }
        Ok(wrap(entries, self.limit()?))
    }

    fn limit(&self) -> Answer<u32> {
        let limit = Some(self.limit.unwrap_or(20)).filter(|limit| (1..=Self::MAX).contains(limit));
        limit.ok_or_else(|| Failure::invalid("`limit` must be from 1 to 10000").param("limit"))
    }
}

fn wrap(mut entries: Vec<Value>, limit: u32) -> Json<Value> {
    let has_more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let [first, last] =
        [entries.first(), entries.last()].map(|entry| entry.map(|entry| &entry["id"]));
    Json(
        json!({ "object": "list", "data": entries, "first_id": first, "last_id": last, "has_more": has_more }),
    )
}
