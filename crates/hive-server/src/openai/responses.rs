//! The Responses API.

mod input;
mod output;
mod placement;
mod request;
mod tools;

use std::time::Duration;

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::output::Output;
use self::placement::Placement;
use self::request::ResponseRequest;
use self::tools::Tools;
use super::container_files::MOUNT;
use super::delivery::Delivery;
use super::page::Page;
use super::wire::Body;
use crate::access::Caller;
use crate::conversation::{Conversation, Part};
use crate::database::{Status, Stored, Task};
use crate::failure::{Answer, Failure};

const PREFIX: &str = "resp_";

/// Its id is its task's.
#[derive(Serialize, Deserialize)]
struct StoredResponse {
    document: Value,
    /// The ids of the [`Part`]s that are its input items.
    input: Vec<String>,
}

impl Stored for StoredResponse {
    const KIND: &str = "response";
}

impl StoredResponse {
    async fn find(caller: &Caller, id: &str) -> Answer<(Task, Self)> {
        let missing = || Failure::missing("response");
        let id = id.strip_prefix(PREFIX).ok_or_else(missing)?;
        // The task first, since the two end together.
        let task = caller.app.database.task(&caller.tenant.name, id).await?.ok_or_else(missing)?;
        let mut response: Self = caller.tenant.objects.get(id).await?.ok_or_else(missing)?;
        if response.document["status"] == "in_progress" && task.status != Status::Running {
            output::fail(
                &mut response.document,
                &json!({ "message": "the server stopped before this response had ended" }),
            );
        }
        Ok((task, response))
    }
}

/// Make a response, as OpenAI does
///
/// The skills that the input needs are added. With the `shell` tool, commands run confined in a container.
#[utoipa::path(post, path = "/v1/responses", operation_id = "create_response", tag = "OpenAI", request_body = ResponseRequest, responses(
    (status = OK, description = "The response, or with `stream` its events", content((Object = "application/json"), (Object = "text/event-stream"))),
))]
pub(super) async fn create(
    Extension(caller): Extension<Caller>,
    Body(mut asked): Body<ResponseRequest>,
) -> Answer<Response> {
    asked.check()?;
    let tenant = &caller.tenant;
    let tools = Tools::read(asked.tools.as_deref().unwrap_or_default())?;
    let input = input::expand(&caller, asked.input.take()).await?;
    let mut conversation = continue_from(&caller, &asked, &input).await?;
    let mut task = caller.new_task("response", conversation.message()?)?;
    conversation.place(&mut task);
    let placement =
        placement::place(&caller, tools.container.as_ref(), &mut conversation, &mut task).await?;

    let names_mount = conversation.mentions(MOUNT)
        || asked.instructions.as_ref().is_some_and(|text| text.contains(MOUNT));
    let (mut run, recorder) = conversation.into_run(tenant, asked.instructions.as_deref()).await?;
    run.request = asked.apply(&tools, run.request, &tenant.hive)?;
    if names_mount {
        let note = format!(
            "{MOUNT} stands for the work folder. Leave it out of paths, and give them from that folder."
        );
        run.request = run.request.instruct(note);
    }
    if let Some(Placement { container, needs_restart }) = &placement {
        if *needs_restart {
            tenant.containers.stop(&container.id).await;
        }
        (run.hive, run.request) = tenant.containers.enter(tenant, container, run.request).await?;
    }

    let delivery = Delivery {
        is_streamed: asked.stream == Some(true),
        is_background: asked.background == Some(true),
    };
    run.stream_text(delivery.is_streamed, asked.schema().is_some());
    let container = placement.map(|placement| placement.container);
    let mut output =
        Output::new(&asked, &tools, &task, recorder, container, caller.app.retention());
    run.first_objects = output.begin(input, &run.inputs);
    delivery.answer(&caller, task, run, output).await
}

async fn continue_from(
    caller: &Caller,
    asked: &ResponseRequest,
    input: &[Value],
) -> Answer<Conversation> {
    let (objects, owner, items) =
        (&caller.tenant.objects, asked.owner(&caller.actor), input::items(input)?);
    let Some(id) = &asked.previous_response_id else {
        return Conversation::find(objects, owner, items).await;
    };
    let (task, _) = StoredResponse::find(caller, id).await.map_err(|failure| {
        failure.param("previous_response_id").code_if_missing("previous_response_not_found")
    })?;
    if task.status == Status::Running {
        return Err(Failure::invalid("the previous response is still in progress")
            .param("previous_response_id"));
    }
    Conversation::after(objects, Some(&task), owner, items).await
}

#[derive(Deserialize)]
pub(super) struct Retrieval {
    stream: Option<bool>,
}

/// Show a response
#[utoipa::path(get, path = "/v1/responses/{id}", operation_id = "show_response", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The response", body = Object)))]
pub(super) async fn show(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(retrieval): Query<Retrieval>,
) -> Answer<Json<Value>> {
    if retrieval.stream == Some(true) {
        return Err(Failure::unsupported("stream")
            .hint("a stream cannot be taken up again; ask without it"));
    }
    Ok(Json(StoredResponse::find(&caller, &id).await?.1.document))
}

/// List a response's input
#[utoipa::path(get, path = "/v1/responses/{id}/input_items", tag = "OpenAI", params(("id" = String, Path), Page), responses((status = OK, description = "One page", body = Object)))]
pub(super) async fn input_items(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(page): Query<Page>,
) -> Answer<Json<Value>> {
    let (task, response) = StoredResponse::find(&caller, &id).await?;
    let parts = caller.tenant.objects.get_all::<Part>(response.input).await?;
    let listed = parts
        .into_iter()
        .enumerate()
        .map(|(index, Part(item))| input::as_listed(item, &task.id, index));
    page.of_all(listed.collect())
}

/// Cancel a response
#[utoipa::path(post, path = "/v1/responses/{id}/cancel", operation_id = "cancel_response", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "The response as it ended", body = Object)))]
pub(super) async fn cancel(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    let (task, _) = StoredResponse::find(&caller, &id).await?;
    caller.cancel_task(&task).await?;
    let ended = async {
        while caller.tenant.running.lock().contains_key(&task.id) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(10), ended).await.ok();
    Ok(Json(StoredResponse::find(&caller, &id).await?.1.document))
}

/// Delete a response
#[utoipa::path(delete, path = "/v1/responses/{id}", operation_id = "delete_response", tag = "OpenAI", params(("id" = String, Path)), responses((status = OK, description = "It is gone, with its task", body = Object)))]
pub(super) async fn delete(
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Answer<Json<Value>> {
    caller.remove_task(&StoredResponse::find(&caller, &id).await?.0).await?;
    Ok(Json(json!({ "id": id, "object": "response.deleted", "deleted": true })))
}
