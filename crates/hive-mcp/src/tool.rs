use std::time::{Duration, Instant};

use hive_core::text::abridge;
use hive_core::{Result, Tool, ToolReply, ToolSpec, async_trait};
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;

use crate::McpClient;

/// As for a script's output.
const MAX_CHARACTERS: usize = 30_000;

pub(crate) struct McpTool {
    client: McpClient,
    tool: rmcp::model::Tool,
}

impl McpTool {
    pub(crate) fn new(client: McpClient, tool: &rmcp::model::Tool) -> Self {
        Self { client, tool: tool.clone() }
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        let name = ToolSpec::safe_name(&format!("{}__{}", self.client.name(), self.tool.name));
        let mut schema = (*self.tool.input_schema).clone();
        // OpenAI refuses an object with no list of properties.
        schema.entry("properties").or_insert(serde_json::Map::new().into());
        ToolSpec::new(name, self.tool.description.as_deref().unwrap_or_default(), schema.into())
    }

    fn is_parallel(&self) -> bool {
        self.tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true))
    }

    /// A call is never sent twice: one that is lost may still have had its effect.
    async fn call(&self, arguments: Value) -> Result<ToolReply> {
        let mut request = CallToolRequestParams::new(self.tool.name.clone());
        request.arguments = serde_json::from_value(arguments).ok();
        let peer = self.client.peer().await?;
        let cause = match tokio::time::timeout(self.client.timeout(), peer.call_tool(request)).await
        {
            Ok(Ok(result)) => return Ok(reply(&result)),
            Ok(Err(ServiceError::McpError(error))) => {
                format!("refused the call: {}", abridge(&error.message, MAX_CHARACTERS))
            }
            Ok(Err(fault)) => {
                if matches!(fault, ServiceError::TransportClosed) {
                    closed(&peer).await;
                }
                "was lost during the call, which may have taken effect".into()
            }
            Err(_) => "did not answer in time; the call may still take effect".into(),
        };
        Ok(ToolReply::failure(format!("Error: the MCP server `{}` {cause}", self.client.name())))
    }
}

/// rmcp fails a call before it marks its connection as closed, and the next call must not take that one.
async fn closed(peer: &Peer<RoleClient>) {
    let began = Instant::now();
    while !peer.is_transport_closed() && began.elapsed() < Duration::from_secs(10) {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

fn reply(result: &CallToolResult) -> ToolReply {
    let part = |block: &ContentBlock| match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::ResourceLink(link) => link.uri.clone(),
        ContentBlock::Resource(embedded)
            if let ResourceContents::TextResourceContents { text, .. } = &embedded.resource =>
        {
            text.clone()
        }
        _ => "[content that is not text]".into(),
    };
    let parts: Vec<String> = result.content.iter().map(part).collect();
    let structured = result.structured_content.as_ref().filter(|_| parts.is_empty());
    let text = structured.map_or_else(|| parts.join("\n"), Value::to_string);
    let text = abridge(&text, MAX_CHARACTERS);
    if result.is_error == Some(true) { ToolReply::failure(text) } else { ToolReply::success(text) }
}
