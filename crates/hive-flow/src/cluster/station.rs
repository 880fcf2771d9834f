//! A worker's side of a run.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use hive_core::{Error, ErrorKind, Events, Result, Usage, blocking};
use hive_plan::{Adapter, Assembly, Exam, Input, Node, Order, Plan, Symptom};
use hive_store::Store;
use moka::future::Cache;
use tempfile::TempDir;

use super::bench::{Bench, misfit};
use super::{Brief, Exchange, Parcel, Receipt, Ticket};
use crate::Crew;
use crate::attempt::for_steps;
use crate::cast::cast;

const MAX_RUNS: u64 = 128;
const KEPT_IDLE: Duration = Duration::from_mins(10);

/// Carries out orders for any run, with what it has fetched of the latest ones.
pub struct Station {
    workspace: String,
    store: Store,
    benches: Cache<(String, String), Arc<Bench>>,
    folder: Arc<TempDir>,
    /// Tells a later worker that the folder is not litter.
    _lock: File,
}

impl Station {
    /// Makes a folder of its own in Hive's home, and removes those of workers that have died.
    pub async fn open(home: &Path, workspace: Option<&str>, store: Store) -> Result<Self> {
        let workers = home.join("workers");
        let (folder, lock) = blocking(move || {
            claim_folder(&workers).map_err(|cause| Error::io("write in", &workers, &cause))
        })
        .await?;
        let benches = Cache::builder().max_capacity(MAX_RUNS).time_to_idle(KEPT_IDLE).build();
        Ok(Self {
            workspace: workspace.unwrap_or_default().into(),
            store,
            benches,
            folder: Arc::new(folder),
            _lock: lock,
        })
    }

    /// Finds who serves each step of a run, or why it cannot run.
    pub async fn begin(
        &self,
        ticket: &Ticket,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<Receipt> {
        let bench = self.bench(ticket, crew, events).await?;
        let Bench { plan, brief, schemas, .. } = &*bench;
        let parcel = match cast(plan, crew, schemas).await {
            Ok((casting, warnings)) => {
                let streak = |key| brief.ladder.get(&crate::digest(&key)).map(|it| (key, *it));
                let streaks = casting.ladder_keys(plan).filter_map(streak).collect();
                let (casting, approved) = (Arc::new(casting), brief.approved.clone());
                Parcel { warnings, ..Parcel::new(Ok(Input::Begin { casting, streaks, approved })) }
            }
            Err(refusal) => Parcel::new(Err(refusal)),
        };
        bench.send(&parcel).await
    }

    /// Carries out an order. However often one with an effect is given, it is carried out once at most.
    pub async fn attempt(
        &self,
        ticket: &Ticket,
        mut order: Order,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<Receipt> {
        let bench = self.bench(ticket, crew, events).await?;
        let (plan, casting) = (&bench.plan, bench.casting(ticket).await?);
        let node = plan.nodes().get(order.step).ok_or_else(misfit)?;
        for product in order.products() {
            bench.exchange.fetch(product).await?;
        }
        let (store, mark) = (
            &bench.exchange.store,
            format!("effects/{}/{}-{}", ticket.brief, order.step, order.number),
        );
        let confirmed = match confirm(crew, node, &mut order.assembly).await {
            Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Io) => {
                return Err(error);
            }
            confirmed => confirmed,
        };
        if order.has_effect && !store.create(&mark, "").await? {
            return bench.recall(&order, store.get(&mark).await?).await;
        }
        let (attempt, spent) = match confirmed {
            Ok(()) => bench.attempt(&order, casting, crew, events).await?,
            Err(refusal) => {
                let mut exam = Exam::new(plan, &order);
                exam.fail(Symptom::Refusal, &refusal.to_string());
                (exam.attempt, Usage::default())
            }
        };
        let parcel =
            Parcel { spent, ..Parcel::new(Ok(Input::Attempted { step: order.step, attempt })) };
        if !order.has_effect {
            return bench.send(&parcel).await;
        }
        let receipt = bench.send_patiently(&parcel).await?;
        // For the next worker, if the engine never hears this one's answer.
        store.put(&mark, receipt.parcel.clone()).await.ok();
        Ok(receipt)
    }

    async fn bench(&self, ticket: &Ticket, crew: &dyn Crew, events: &Events) -> Result<Arc<Bench>> {
        let open = async {
            let store = Exchange::part(&self.store, &self.workspace, &ticket.run);
            let brief: Brief = Exchange::read(&store, &ticket.brief).await?;
            let plan = Arc::new(Plan::from_value(brief.plan.clone())?);
            let (parent, watched) = (
                Arc::clone(&self.folder),
                crew.watch(for_steps(events.clone(), Arc::clone(&plan))),
            );
            let bench =
                blocking(move || Bench::new(parent.path(), store, plan, brief, watched)).await?;
            bench.exchange.fetch_base(&bench.brief.base).await?;
            Ok(Arc::new(bench))
        };
        let key = (ticket.run.clone(), ticket.brief.clone());
        self.benches.try_get_with(key, Box::pin(open)).await.map_err(Arc::unwrap_or_clone)
    }
}

/// Names each skill as this machine knows it.
async fn confirm(
    crew: &dyn Crew,
    node: &Node,
    Assembly { offer, input, output, .. }: &mut Assembly,
) -> Result<()> {
    *offer = Arc::new(crew.confirm(offer, node.intent.is_none().then_some(node)).await?);
    for adapter in [input, output] {
        if let Some(Adapter::Skill(offer)) = adapter {
            *offer = Arc::new(crew.confirm(offer, None).await?);
        }
    }
    Ok(())
}

fn claim_folder(workers: &Path) -> std::io::Result<(TempDir, File)> {
    fs::create_dir_all(workers)?;
    // One worker at a time, lest another's new folder be found before its lock is taken.
    let turn = File::create(workers.with_extension("lock"))?;
    turn.lock()?;
    for other in fs::read_dir(workers)?.flatten().map(|it| it.path()) {
        if File::open(other.join("lock")).is_ok_and(|it| it.try_lock().is_ok()) {
            fs::remove_dir_all(other).ok();
        }
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("").tempdir_in(workers)?;
    let lock = File::create(folder.path().join("lock"))?;
    lock.lock().map(|()| (folder, lock))
}
