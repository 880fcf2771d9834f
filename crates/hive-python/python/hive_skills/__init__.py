"""Agent Skills for any application and any model, routed and confined.

A `Hive` holds the skills. It answers a request with a model of its own, or opens a `Workbench`
for a loop of yours. The modules `deepagents`, `pydantic_ai`, `openai_agents`, `google_adk` and
`agent_framework` fit a workbench into those frameworks.

Each call that does work has a twin for asyncio, whose name starts with `a`.
"""

from ._callbacks import Model, Tool
from ._conversation import Conversation
from ._errors import (
    ConfigError,
    HiveError,
    InvalidInputError,
    InvalidSkillError,
    ModelError,
    NotFoundError,
    RefusedError,
    ScriptError,
    UnavailableError,
)
from ._hive import Hive
from ._messages import Approval, Media, Message, Prompt, Reply, ToolCall, ToolReply, Usage
from ._results import (
    Change,
    Event,
    Finding,
    Judgement,
    Match,
    Outcome,
    PlanReport,
    ScriptReport,
    Skill,
    ToolUse,
)
from ._settings import Request, Settings
from ._workbench import Workbench, WorkbenchTool

__all__ = [
    "Approval",
    "Change",
    "ConfigError",
    "Conversation",
    "Event",
    "Finding",
    "Hive",
    "HiveError",
    "InvalidInputError",
    "InvalidSkillError",
    "Judgement",
    "Match",
    "Media",
    "Message",
    "Model",
    "ModelError",
    "NotFoundError",
    "Outcome",
    "PlanReport",
    "Prompt",
    "RefusedError",
    "Reply",
    "Request",
    "ScriptError",
    "ScriptReport",
    "Settings",
    "Skill",
    "Tool",
    "ToolCall",
    "ToolReply",
    "ToolUse",
    "UnavailableError",
    "Usage",
    "Workbench",
    "WorkbenchTool",
]
