//! Several machines: their shared store, a node's policy, and what it takes to put plans on a
//! workflow engine, as `hive-temporal` does.

use hive_core::Result;
pub use hive_flow::{Cluster, News, Receipt, Submission, Ticket};
pub use hive_plan;
use hive_plan::Order;
pub use hive_store::Store;

pub use crate::node::{Following, NodePolicy};
use crate::planning::Crew;
use crate::{Hive, Request};

/// Carries out a workflow's orders with one engine's skills, models and policy, as they are then.
pub struct Station {
    hive: Hive,
    station: hive_flow::Station,
}

impl Station {
    /// A station that keeps its copies in the engine's home.
    pub async fn open(hive: Hive, store: Store) -> Result<Self> {
        let workspace = hive.0.settings.workspace.as_deref();
        Ok(Self { station: hive_flow::Station::open(hive.home(), workspace, store).await?, hive })
    }

    /// The workspace whose runs it is for. It is empty for none.
    pub fn workspace(&self) -> &str {
        self.hive.0.settings.workspace.as_deref().unwrap_or_default()
    }

    /// Finds who serves each step of a run, or why it cannot run.
    pub async fn begin(&self, ticket: &Ticket) -> Result<Receipt> {
        let crew = Crew::new(&self.hive.0, &Request::default()).await?;
        Box::pin(self.station.begin(ticket, &crew, &self.hive.0.events)).await
    }

    /// Carries out an order. However often one with an effect is given, it is carried out once at most.
    pub async fn attempt(&self, ticket: &Ticket, order: Order) -> Result<Receipt> {
        let crew = Crew::new(&self.hive.0, &Request::default()).await?;
        Box::pin(self.station.attempt(ticket, order, &crew, &self.hive.0.events)).await
    }
}
