//! Chat completions.

mod completion;
mod message;
mod request;

use axum::Extension;
use axum::response::Response;

use self::completion::Completion;
use self::request::ChatRequest;
use super::delivery::Delivery;
use super::wire::Body;
use crate::access::Caller;
use crate::conversation::Conversation;
use crate::failure::Answer;

/// Answer a conversation, as OpenAI does
///
/// The skills that the last message needs are added. A call of one of the request's own `tools`
/// comes back to the client. `model` picks a configured alias, and any other name the default.
#[utoipa::path(post, path = "/v1/chat/completions", tag = "OpenAI", request_body = ChatRequest, responses(
    (status = OK, description = "A completion, or with `stream` its chunks", content((Object = "application/json"), (Object = "text/event-stream"))),
))]
pub(super) async fn complete(
    Extension(caller): Extension<Caller>,
    Body(mut chat): Body<ChatRequest>,
) -> Answer<Response> {
    let warnings = chat.check()?;
    let tenant = &caller.tenant;
    let mut conversation =
        Conversation::find(&tenant.objects, chat.owner(&caller.actor), chat.take_items()?).await?;
    let mut task = caller.new_task("chat", conversation.message()?)?;
    conversation.place(&mut task);
    conversation.warnings.extend(warnings);
    conversation.files.extend(chat.stored_files());
    let (mut run, recorder) = conversation.into_run(tenant, None).await?;
    run.request = chat.apply(run.request, &tenant.hive)?;

    let delivery = Delivery { is_streamed: chat.stream == Some(true), is_background: false };
    run.stream_text(delivery.is_streamed, chat.schema().is_some());
    let completion = Completion::new(&chat, &task.id, recorder, caller.app.retention());
    delivery.answer(&caller, task, run, completion).await
}
