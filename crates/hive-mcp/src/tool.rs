use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hive_core::text::abridge;
use hive_core::{Media, Result, Tool, ToolReply, ToolServer, ToolSpec, async_trait};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ResourceContents,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::McpClient;

/// As for a script's output.
const MAX_CHARACTERS: usize = 30_000;
/// How often a server may ask to be called again with its own state.
const MAX_ROUNDS: u32 = 10;
const DIGEST_LENGTH: usize = 6;

struct McpTool {
    client: McpClient,
    name: String,
    tool: rmcp::model::Tool,
}

/// Each tool as `SERVER__TOOL`. A name that is cut, or is not told apart by the characters that
/// providers allow, ends in a digest of the real one. A number could pass to another tool when the list changes.
pub(crate) fn all(client: &McpClient, tools: &[rmcp::model::Tool]) -> Vec<Arc<dyn Tool>> {
    let full_name = |tool: &rmcp::model::Tool| format!("{}__{}", client.name(), tool.name);
    let mut uses = HashMap::<String, usize>::new();
    for tool in tools {
        *uses.entry(ToolSpec::safe_name(&full_name(tool))).or_default() += 1;
    }
    let offer = |tool: &rmcp::model::Tool| {
        let full = full_name(tool);
        let mut name = ToolSpec::safe_name(&full);
        if name != full && (name.len() < full.len() || uses[&name] > 1) {
            let digest = format!("{:016x}", xxh3_64(full.as_bytes()));
            name.truncate(ToolSpec::MAX_NAME_LENGTH - DIGEST_LENGTH - 1);
            name = format!("{name}_{}", &digest[..DIGEST_LENGTH]);
        }
        Arc::new(McpTool { client: client.clone(), name, tool: tool.clone() }) as _
    };
    tools.iter().map(offer).collect()
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        let mut description = self.tool.description.as_deref().unwrap_or_default().to_owned();
        if !self.name.ends_with(&*self.tool.name) {
            description = format!("{}: {description}", self.tool.name);
        }
        let mut schema = (*self.tool.input_schema).clone();
        // OpenAI refuses an object with no list of properties.
        schema.entry("properties").or_insert(serde_json::Map::new().into());
        ToolSpec::new(&self.name, description, schema.into())
    }

    fn is_parallel(&self) -> bool {
        self.is_read_only()
    }

    /// A call is never sent twice: one that is lost may still have had its effect.
    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let mut request = CallToolRequestParams::new(self.tool.name.clone());
        request.arguments = serde_json::from_value(arguments).ok();
        let link = match self.client.link().await {
            Ok(link) => link,
            Err(error) => return ToolReply::from_error(error),
        };
        let cause = match tokio::time::timeout(self.client.timeout(), send(&link.peer, request))
            .await
        {
            Ok(Ok(Some(result))) => {
                // Word of a change can arrive after the result, and so too late for the next step.
                if !self.is_read_only() {
                    self.client.listing().mark_stale();
                }
                self.client.listing().refresh(&link.peer).await;
                return Ok(reply(result));
            }
            Ok(Ok(None)) => "wants input from the user, for which Hive cannot ask".into(),
            Ok(Err(ServiceError::McpError(error))) => {
                format!("refused the call: {}", abridge(&error.message, MAX_CHARACTERS))
            }
            Ok(Err(fault)) => {
                if matches!(fault, ServiceError::TransportClosed) {
                    closed(&link.peer).await;
                }
                link.stderr.explain("was lost during the call, which may have taken effect").await
            }
            Err(_) => "did not answer in time; the call may still take effect".into(),
        };
        Ok(ToolReply::failure(format!("Error: the MCP server `{}` {cause}", self.client.name())))
    }
}

impl McpTool {
    fn is_read_only(&self) -> bool {
        self.tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true))
    }
}

/// `None` if the server goes on only with input, of which Hive has declared that it has none.
async fn send(
    peer: &Peer<RoleClient>,
    mut request: CallToolRequestParams,
) -> Result<Option<CallToolResult>, ServiceError> {
    for round in 0..MAX_ROUNDS {
        match peer.call_tool_once(request.clone()).await? {
            CallToolResponse::Complete(result) => return Ok(Some(result)),
            CallToolResponse::InputRequired(wanted)
                if wanted.request_state.is_some()
                    && wanted.input_requests.as_ref().is_none_or(BTreeMap::is_empty) =>
            {
                request.request_state = wanted.request_state;
                tokio::time::sleep(Duration::from_millis(50) * round).await;
            }
            _ => break,
        }
    }
    Ok(None)
}

/// rmcp fails a call before it marks its connection as closed, and the next call must not take that one.
async fn closed(peer: &Peer<RoleClient>) {
    let began = Instant::now();
    while !peer.is_transport_closed() && began.elapsed() < Duration::from_secs(10) {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn reply(result: CallToolResult) -> ToolReply {
    let mut texts = Vec::new();
    let mut media = Vec::new();
    // What is not base64 is then found to be no image.
    let mut show = |name: Option<String>, data: &str| {
        let name = name.unwrap_or_else(|| format!("image {}", media.len() + 1));
        media.push(Media::new(name, BASE64_STANDARD.decode(data).unwrap_or_default()));
    };
    for block in result.content {
        match block {
            ContentBlock::Text(text) => texts.push(text.text),
            ContentBlock::Image(image) => show(None, &image.data),
            ContentBlock::ResourceLink(link) => texts.push(link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => texts.push(text),
                ResourceContents::BlobResourceContents {
                    uri, mime_type: Some(kind), blob, ..
                } if kind.starts_with("image/") || kind == "application/pdf" => {
                    show(uri.rsplit('/').next().map(Into::into), &blob);
                }
                _ => texts.push("[a file that is not text, an image or a PDF]".into()),
            },
            _ => texts.push("[content that is not text, an image or a PDF]".into()),
        }
    }
    let structured = result.structured_content.filter(|_| texts.is_empty());
    let text = structured.map_or_else(|| texts.join("\n"), |value| value.to_string());
    let mut reply = ToolReply::success(abridge(&text, MAX_CHARACTERS));
    reply.failed = result.is_error == Some(true);
    reply.media = media;
    reply
}
