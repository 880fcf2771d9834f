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
use crate::attachment::Inputs;
use crate::conversation::Conversation;
use crate::failure::Answer;
use crate::tasks::Run;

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
    let (tenant, mut warnings) = (&caller.tenant, chat.check()?);
    let mut conversation =
        Conversation::find(&tenant.objects, chat.owner(&caller.actor), chat.take_items()?).await?;
    let mut task = caller.new_task("chat", conversation.message()?)?;
    conversation.place(&mut task);
    warnings.append(&mut conversation.warnings);
    let mut files = std::mem::take(&mut conversation.files);
    files.extend(chat.stored_files());
    let (request, recorder) = conversation.into_request(None)?;
    let request = chat.apply(request, &tenant.hive)?;

    let mut run = Run::new(tenant.hive.clone(), request, Inputs::stage(tenant, files).await?);
    let delivery = Delivery { is_streamed: chat.stream == Some(true), is_background: false };
    // An answer that must be corrected to fit a schema cannot be shown as it comes.
    run.is_streamed = delivery.is_streamed && chat.schema().is_none();
    run.warnings = warnings;
    let completion = Completion::new(&chat, &task.id, recorder);
    delivery.answer(&caller, task, run, completion).await
}
