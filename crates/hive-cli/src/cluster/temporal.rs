use hive_facade::cluster::Store;
use hive_facade::{Config, Error, ErrorKind, Result};
use hive_temporal::Temporal;
use serde_json::json;

use crate::args::{ClusterFlags, Common, Worker};
use crate::console::{self, Verdict};
use crate::setup::Setup;

/// Has the engine run its plans on Temporal, if one is named.
pub(crate) async fn submit_to(
    setup: Setup,
    flags: &ClusterFlags,
    store: Option<Store>,
) -> Result<Setup> {
    Ok(match connect(&setup.config, flags, store).await? {
        Some(temporal) => setup.adjust(|it| it.cluster(temporal)),
        None => setup,
    })
}

pub(crate) async fn work(common: &Common, args: &Worker) -> Result<Verdict> {
    let say = |document, line: &str| console::print(common.json, &document, || vec![line.into()]);
    if let Some(file) = &args.replay {
        hive_temporal::replay(crate::files::read_text(file, crate::files::MAX_BYTES)?.as_bytes())
            .await?;
        say(json!({ "replays": true }), "The history replays.");
        return Ok(Verdict::Success);
    }
    if args.engine.scripts.workdir.is_some() || !args.engine.scripts.files.is_empty() {
        return Err(Error::new(ErrorKind::InvalidInput, "a worker gets its files with each run")
            .with_hint("leave out --workdir and --file"));
    }
    let stop = crate::signals::interruption()?;
    let setup = Setup::for_server(common)?.engine(&args.engine)?;
    let store = args.cluster.store.open(&setup.config).await?;
    let temporal = connect(&setup.config, &args.cluster, store).await?.ok_or_else(|| {
        Error::new(ErrorKind::Config, "a worker needs Temporal")
            .with_hint("add --temporal HOST:PORT --store URL")
    })?;
    if let Some(workflow) = &args.history {
        console::line(temporal.history(workflow).await?);
        return Ok(Verdict::Success);
    }
    let hive = setup.build_and_warn().await?;
    let mut worker = hive_temporal::Worker::new(temporal, hive.clone());
    if let Some(concurrency) = args.concurrency {
        worker = worker.concurrency(concurrency);
    }
    if let Some(drain) = args.drain {
        worker = worker.drain(drain);
    }
    say(json!({ "ready": true }), "The worker is ready.");
    let ended = Box::pin(worker.run(stop)).await;
    hive.close().await;
    ended.map(|()| Verdict::Success)
}

async fn connect(
    config: &Config,
    flags: &ClusterFlags,
    store: Option<Store>,
) -> Result<Option<Temporal>> {
    let Some(address) = flags.address(config) else { return Ok(None) };
    let store = store.ok_or_else(|| {
        Error::new(ErrorKind::Config, "plans on Temporal need a store for their data")
            .with_hint("add --store s3://BUCKET, or a folder that all machines share")
    })?;
    Ok(Some(Temporal::connect(address, store).await?.task_queue(&flags.task_queue)))
}
