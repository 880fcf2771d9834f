use std::time::{Duration, SystemTime};

use futures::stream::BoxStream;
use futures::{StreamExt, future};
use hive_facade::cluster::Store;
use hive_facade::cluster::{Cluster, Submission, WorkflowEvent};
use hive_facade::{Error, ErrorKind, Result, async_trait};
use temporalio_client::errors::{ClientConnectError, WorkflowInteractionError, WorkflowStartError};
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, Request, Status};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, WorkflowCancelOptions,
    WorkflowFetchHistoryOptions, WorkflowStartOptions,
};
use temporalio_common::envconfig::{LoadClientConfigProfileOptions, load_client_config_profile};
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

use crate::failure;
use crate::workflow::{PlanWorkflow, TOOK};

/// A Temporal server, with the store that its workers share. Clones share their connections.
#[derive(Clone)]
#[must_use]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) store: Store,
    task_queue: String,
}

impl Temporal {
    /// Connects to `HOST:PORT`. The namespace, the API key and TLS come from Temporal's usual
    /// variables, such as `TEMPORAL_NAMESPACE`.
    pub async fn connect(address: &str, store: Store) -> Result<Self> {
        let wrong = |fault| failure(ErrorKind::Config, "use Temporal's settings", &fault);
        let variables = LoadClientConfigProfileOptions::builder().disable_file(true).build();
        let mut profile = load_client_config_profile(variables, None).map_err(wrong)?;
        profile.address = Some(address.into());
        let namespace = profile.namespace.take().unwrap_or_else(|| "default".into());
        let mut options = ConnectionOptions::try_from(profile).map_err(wrong)?;
        options.connect_timeout = Some(Duration::from_secs(10));
        let connection = Connection::connect(options).await.map_err(|fault| {
            match fault {
                ClientConnectError::SystemInfoCallError(status) => refusal(&status),
                other => failure(ErrorKind::Unavailable, "reach Temporal", &other),
            }
            .with_hint("check that it runs at that HOST:PORT, such as 127.0.0.1:7233")
        })?;
        let describe =
            DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
        let client = Client::new(connection, ClientOptions::new(namespace).build());
        let mut client = client.map_err(|it| failure(ErrorKind::Config, "use Temporal", &it))?;
        // Later, a missing namespace could not be told from a missing workflow.
        WorkflowService::describe_namespace(&mut client, Request::new(describe))
            .await
            .map_err(|it| refusal(&it))?;
        Ok(Self { client, store, task_queue: "hive".into() })
    }

    /// Uses this task queue in place of `hive`. A workspace but `default` has `NAME-WORKSPACE`.
    pub fn task_queue(self, name: impl Into<String>) -> Self {
        Self { task_queue: name.into(), ..self }
    }

    /// A workflow's history, to [`replay`](crate::replay). Its id starts with that of its run.
    pub async fn history(&self, workflow: &str) -> Result<String> {
        let handle = self.client.get_workflow_handle::<PlanWorkflow>(workflow);
        let json = handle.fetch_history(WorkflowFetchHistoryOptions::default()).to_json().await;
        let json = json.map_err(|it| failure(ErrorKind::NotFound, "fetch the history", &it))?;
        Ok(String::from_utf8_lossy(&json).into_owned())
    }

    /// A worker has one workspace's skills and grants, so no other's run may reach it.
    pub(crate) fn queue(&self, workspace: &str) -> String {
        match workspace {
            "" | "default" => self.task_queue.clone(),
            _ => format!("{}-{workspace}", self.task_queue),
        }
    }
}

#[async_trait]
impl Cluster for Temporal {
    fn store(&self) -> &Store {
        &self.store
    }

    async fn submit(&self, name: &str, workspace: &str, submission: &Submission) -> Result<()> {
        let options = WorkflowStartOptions::new(self.queue(workspace), name).build();
        match self.client.start_workflow(PlanWorkflow::run, submission.clone(), options).await {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(WorkflowStartError::Rpc(status)) => Err(refusal(&status)),
            Err(fault) => Err(failure(ErrorKind::Io, "start a workflow", &fault)),
        }
    }

    fn follow(&self, name: &str, waits: bool) -> BoxStream<'static, Result<WorkflowEvent>> {
        let options = WorkflowFetchHistoryOptions::builder().wait_new_event(waits).build();
        let history = self.client.get_workflow_handle::<PlanWorkflow>(name).fetch_history(options);
        let news = history.filter_map(|event| {
            future::ready(match event {
                Ok(event) => news(event).map(Ok),
                Err(WorkflowInteractionError::NotFound(_)) => Some(Ok(WorkflowEvent::Unknown)),
                Err(fault) => Some(Err(interaction(fault))),
            })
        });
        news.boxed()
    }

    async fn cancel(&self, name: &str) -> Result<()> {
        let workflow = self.client.get_workflow_handle::<PlanWorkflow>(name);
        match workflow.cancel(WorkflowCancelOptions::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(fault) => Err(interaction(fault)),
        }
    }
}

fn news(event: HistoryEvent) -> Option<WorkflowEvent> {
    Some(match event.attributes? {
        Attributes::WorkflowPropertiesModifiedEventAttributes(change) => {
            let stored_result =
                serde_json::from_slice(&change.upserted_memo?.fields.get(TOOK)?.data).ok()?;
            let time = event.event_time.and_then(|it| SystemTime::try_from(it).ok());
            WorkflowEvent::Took(stored_result, time.unwrap_or_else(SystemTime::now))
        }
        Attributes::WorkflowExecutionCompletedEventAttributes(_) => WorkflowEvent::Finished,
        Attributes::WorkflowExecutionFailedEventAttributes(failed) => {
            let causes = std::iter::successors(failed.failure.as_ref(), |it| it.cause.as_deref());
            WorkflowEvent::Failed(format!(
                "a worker failed: {}",
                causes.last().map_or("", |it| &it.message)
            ))
        }
        Attributes::WorkflowExecutionCanceledEventAttributes(_)
        | Attributes::WorkflowExecutionTerminatedEventAttributes(_)
        | Attributes::WorkflowExecutionTimedOutEventAttributes(_) => WorkflowEvent::Stopped,
        _ => return None,
    })
}

fn interaction(fault: WorkflowInteractionError) -> Error {
    match fault {
        WorkflowInteractionError::Rpc(status) => refusal(&status),
        other => failure(ErrorKind::Io, "use Temporal", &other),
    }
}

fn refusal(status: &Status) -> Error {
    let kind = match status.code() {
        Code::InvalidArgument
        | Code::NotFound
        | Code::PermissionDenied
        | Code::Unauthenticated
        | Code::FailedPrecondition
        | Code::Unimplemented => ErrorKind::Config,
        _ => ErrorKind::Unavailable,
    };
    Error::new(kind, format!("cannot use Temporal: {}", status.message()))
}
