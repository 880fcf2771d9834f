//! Hive as an MCP server. It keeps only each caller's sandbox, so stdio and HTTP share all of it.

mod files;
mod prompts;
mod skills;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use axum::http::request::Parts;
use hive_facade::models::{Media, Usage};
use hive_facade::scripts::KeptSandbox;
use hive_facade::tools::{ToolReply, Workbench};
use hive_facade::{Error, ErrorKind, Hive, Request, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
    GetPromptResponse, GetSkillRequestParams, GetSkillResult, Implementation, ListPromptsResult,
    ListResourcesResult, ListSkillsResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ResourceContents,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

pub(crate) use self::skills::Skills;
use crate::Role;
use crate::access::Caller;
use crate::failure::Answer;

const INSTRUCTIONS: &str = "Skills are instructions and scripts for particular tasks. Before a task that one might \
    cover, call search_skills, then activate_skill, and follow what it says.";

/// Serves MCP on stdin and stdout until the client leaves. Scripts work in `folder`.
pub async fn serve_mcp(hive: Hive, folder: PathBuf) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format!("the MCP client failed: {cause}"))
    };
    let sandbox = KeptSandbox::default();
    let handler = Handler { own: Some((Skills::new(hive), folder)), sandbox: sandbox.clone() };
    let served = match handler.serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|it| failed(&it)),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(fault) => Err(failed(&fault)),
    };
    for warning in sandbox.close().await {
        tracing::warn!("{warning}");
    }
    served
}

/// The gateway has checked the Host, the Origin and the token.
pub(crate) fn service() -> StreamableHttpService<Handler, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(crate::guards::MAX_JSON_BYTES);
    StreamableHttpService::new(|| Ok(Handler::default()), Arc::default(), config)
}

#[derive(Default)]
pub(crate) struct Handler {
    /// Over HTTP each request has its caller's.
    own: Option<(Skills, PathBuf)>,
    sandbox: KeptSandbox,
}

impl Handler {
    fn scope(&self, context: &RequestContext<RoleServer>) -> Result<(Skills, PathBuf), ErrorData> {
        let callers = |it: &Caller| (it.tenant.mcp_skills.clone(), it.mcp_folder());
        let scope = self.own.clone().or_else(|| caller(context).map(callers));
        scope.ok_or_else(|| ErrorData::internal_error("the request has no caller", None))
    }

    /// A workbench with no active skill, and its folder.
    async fn workbench(
        &self,
        context: &RequestContext<RoleServer>,
    ) -> Result<(Workbench, PathBuf), ErrorData> {
        let (skills, folder) = self.scope(context)?;
        let sandbox = match caller(context) {
            Some(caller) => caller
                .tenant
                .mcp_sandboxes
                .entry_by_ref(&caller.actor)
                .or_default()
                .await
                .into_value(),
            None => self.sandbox.clone(),
        };
        let request = Request::default().client_driven().workdir(&folder).sandbox(&sandbox);
        let bench = Box::pin(skills.hive.workbench(request)).await;
        Ok((bench.map_err(|error| internal(&error))?, folder))
    }
}

fn internal(error: &Error) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn caller(context: &RequestContext<RoleServer>) -> Option<&Caller> {
    context.extensions.get::<Parts>()?.extensions.get()
}

/// MCP has a block for an image, and embeds any other file as a resource.
fn block(media: &Media) -> ContentBlock {
    if media.is_image() {
        return ContentBlock::image(media.base64(), media.media_type());
    }
    let uri = format!("hive:{}", utf8_percent_encode(media.name(), NON_ALPHANUMERIC));
    ContentBlock::resource(
        ResourceContents::blob(media.base64(), uri).with_mime_type(media.media_type()),
    )
}

/// A tool that runs or writes is a task like any other: limited, audited and metered.
async fn as_task(
    caller: &Caller,
    subject: &str,
    work: impl Future<Output = Result<ToolReply>>,
) -> Answer<ToolReply> {
    caller.require(Role::Run, subject).await?;
    let (_slot, _drained, began) = (caller.slot()?, caller.app.tasks.token(), Instant::now());
    caller.tenant.quota.take(0).await?;
    caller.audit("mcp_call", subject).await?;
    let reply = caller.tenant.quota.watch(&caller.mcp_folder(), work).await?;
    caller.app.meter(&caller.tenant, Usage::default(), began).await?;
    Ok(reply?)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_tools()
            .enable_prompts()
            .enable_resources()
            .enable_skills()
            .build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("hive", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (bench, _) = self.workbench(&context).await?;
        Ok(ListToolsResult::with_all_items(tools::list(&bench)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (bench, folder) = self.workbench(&context).await?;
        let name = &*request.name;
        if bench.fixed_tools().iter().all(|tool| tool.spec().name != name) {
            return Err(ErrorData::invalid_params("there is no such tool", None));
        }
        let acts = tools::acts(name);
        let arguments = Value::Object(request.arguments.clone().unwrap_or_default());
        let subject = format!("{name} {}", arguments["skill"].as_str().unwrap_or_default());
        let work = Box::pin(tools::call(bench, &folder, name, arguments));
        let work = async {
            match caller(&context).filter(|_| acts) {
                Some(caller) => {
                    as_task(caller, subject.trim_end(), work).await.map_err(|it| it.error.message)
                }
                None => work.await.map_err(|it| it.to_string()),
            }
        };
        let reply = context
            .ct
            .run_until_cancelled(work)
            .await
            .unwrap_or_else(|| Err("the call was cancelled".into()));
        let ToolReply { text, failed, media, .. } =
            reply.unwrap_or_else(|why| ToolReply::failure(format!("Error: {why}")));
        let blocks =
            [ContentBlock::text(text)].into_iter().chain(media.iter().map(block)).collect();
        Ok(if failed { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) }
            .into())
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let cursor = request.and_then(|request| request.cursor);
        prompts::list(&self.scope(&context)?.0.hive, cursor).await.map_err(|error| internal(&error))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (skills, folder) = self.scope(&context)?;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let arguments = arguments[prompts::ARGUMENT].as_str().unwrap_or_default();
        let prompt = Box::pin(prompts::get(&skills.hive, &folder, &request.name, arguments)).await;
        prompt.map(Into::into).map_err(|error| ErrorData::invalid_params(error.to_string(), None))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        Ok(ListResourcesResult::with_all_items(files::list(self.scope(&context)?.1).await))
    }

    async fn list_skills(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListSkillsResult, ErrorData> {
        let page = self.scope(&context)?.0.page(request.and_then(|it| it.cursor)).await;
        let (skills, next) = page.map_err(|error| internal(&error))?;
        let mut result = ListSkillsResult::with_all_items(skills);
        result.next_cursor = next;
        Ok(result)
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetSkillResult, ErrorData> {
        let skill = self.scope(&context)?.0.get(&request.uri).await;
        skill
            .map(GetSkillResult::new)
            .ok_or_else(|| ErrorData::invalid_params("there is no such skill", None))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let file = match files::path_of(&request.uri) {
            Some(path) => files::read(&self.workbench(&context).await?.0, &path).await,
            None => self.scope(&context)?.0.read(&request.uri).await,
        };
        file.map(|it| ReadResourceResult::new(vec![it]).into())
            .ok_or_else(|| ErrorData::resource_not_found("there is no such file", None))
    }
}
