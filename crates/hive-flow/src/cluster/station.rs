//! A worker's side of a run.

use std::fs::{self, File};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hive_core::{Error, ErrorKind, Event, Events, Result, Usage};
use hive_plan::{Adapter, Assembly, Attempt, Casting, Exam, Input, Node, Order, Plan, Symptom};
use hive_store::Store;
use moka::future::Cache;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{Brief, Exchange, Parcel, Receipt, Ticket};
use crate::attempt::{Workshop, for_steps};
use crate::cast::{Schemas, cast};
use crate::files::{Blobs, Layers, Stages};
use crate::journal::Journal;
use crate::values::Values;
use crate::{Crew, blocking, lock};

const MAX_RUNS: u64 = 128;
const KEPT_IDLE: Duration = Duration::from_mins(10);
/// An effect cannot be had again, so its result waits for a store that is down.
const SENDING: (usize, Duration) = (300, Duration::from_secs(2));

/// Carries out orders for any run, with what it has fetched of the latest ones.
pub struct Station {
    workspace: String,
    store: Store,
    benches: Cache<(String, String), Arc<Bench>>,
    folder: Arc<TempDir>,
    /// Tells a later worker that the folder is not litter.
    _lock: File,
}

/// What a worker holds of one run.
struct Bench {
    plan: Arc<Plan>,
    outline: Plan,
    brief: Brief,
    casting: OnceCell<Arc<Casting>>,
    schemas: Schemas,
    exchange: Arc<Exchange>,
    values: Values,
    layers: Arc<Layers>,
    stages: Arc<Stages>,
    watched: Events,
    folder: TempDir,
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

impl Bench {
    /// It blocks.
    fn new(
        parent: &Path,
        store: Store,
        plan: Arc<Plan>,
        brief: Brief,
        watched: Events,
    ) -> Result<Self> {
        let folder = tempfile::tempdir_in(parent)
            .and_then(|it| fs::create_dir(it.path().join("stages")).map(|()| it));
        let folder = folder.map_err(|cause| Error::io("write in", parent, &cause))?;
        let place = |name: &str| folder.path().join(name);
        let log = Journal::scratch(&place("objects.sqlite"))?;
        let values = Values { log: log.clone(), folder: place("outputs") };
        let blobs = Blobs { run: "worker".into(), folder: place("blobs"), is_durable: false };
        Ok(Self {
            outline: plan.outline()?,
            plan,
            casting: OnceCell::new(),
            schemas: Schemas::default(),
            exchange: Exchange::new(store, values.clone(), blobs.clone()),
            values,
            layers: Arc::new(Layers::new(log)),
            stages: Arc::new(Stages::new(place("stages"), brief.base.clone(), blobs)),
            brief,
            watched,
            folder,
        })
    }

    async fn casting(&self, ticket: &Ticket) -> Result<Arc<Casting>> {
        let read = async || {
            let digest = ticket.beginning.as_deref().ok_or_else(misfit)?;
            match Exchange::read::<Parcel>(&self.exchange.store, digest).await?.input? {
                Input::Begin { casting, .. } if casting.fits(&self.plan) => Ok(casting),
                _ => Err(misfit()),
            }
        };
        self.casting.get_or_try_init(read).await.cloned()
    }

    async fn attempt(
        &self,
        order: &Order,
        casting: Arc<Casting>,
        crew: &dyn Crew,
        events: &Events,
    ) -> Result<(Attempt, Usage)> {
        let spent = Arc::new(Mutex::new(Usage::default()));
        let (meter, host) = (Arc::clone(&spent), events.clone());
        let events = Events::new(move |event| match event {
            Event::Spent(usage) => *lock(&meter) += usage,
            other => host.emit(other),
        });
        let workshop = Workshop {
            plan: Arc::clone(&self.plan),
            casting,
            crew,
            schemas: self.schemas.clone(),
            values: self.values.clone(),
            layers: Arc::clone(&self.layers),
            stages: Arc::clone(&self.stages),
            scratch: self.folder.path().join("stages"),
            events: for_steps(events, Arc::clone(&self.plan)),
            watched: self.watched.clone(),
            only_effects_of: self.brief.is_in_doubt.then(|| self.brief.approved.clone()),
        };
        let attempt = workshop.attempt(order).await?;
        Ok((attempt, *lock(&spent)))
    }

    /// Answers an order that a worker has begun before, from the mark that it left.
    async fn recall(&self, order: &Order, mark: Option<Vec<u8>>) -> Result<Receipt> {
        let parcel = String::from_utf8(mark.unwrap_or_default()).unwrap_or_default();
        let earlier = async {
            let input = Exchange::read::<Parcel>(&self.exchange.store, &parcel).await?.input?;
            if let Some(product) = input.product() {
                self.exchange.fetch(product).await?;
            }
            Ok::<_, Error>(input.outlined(&self.plan, &self.outline))
        };
        match earlier.await {
            Ok(input) => Ok(Receipt { parcel, input: Some(input) }),
            Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
            Err(_) => {
                let attempt = Exam::interrupted(&self.plan, order);
                self.send(&Parcel::new(Ok(Input::Attempted { step: order.step, attempt }))).await
            }
        }
    }

    async fn send(&self, parcel: &Parcel) -> Result<Receipt> {
        let input = parcel.input.as_ref().ok();
        if let Some(product) = input.and_then(Input::product) {
            self.exchange.send(product).await?;
        }
        let input = input.map(|it| it.clone().outlined(&self.plan, &self.outline));
        Ok(Receipt { parcel: self.exchange.post(parcel).await?, input })
    }

    async fn send_patiently(&self, parcel: &Parcel) -> Result<Receipt> {
        for _ in 0..SENDING.0 {
            match self.send(parcel).await {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    tokio::time::sleep(SENDING.1).await;
                }
                sent => return sent,
            }
        }
        self.send(parcel).await
    }
}

/// Names each skill as this machine knows it.
async fn confirm(
    crew: &dyn Crew,
    node: &Node,
    Assembly { offer, input, output }: &mut Assembly,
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

fn misfit() -> Error {
    Error::new(ErrorKind::Refused, "the order does not fit the run's plan")
}
