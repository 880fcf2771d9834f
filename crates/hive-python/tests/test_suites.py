"""The frameworks' own suites for a back end, unchanged."""

import pytest
from hive_skills.deepagents import HiveSandbox
from hive_skills.pydantic_ai import HiveWorkspace
from langchain_tests.integration_tests import SandboxIntegrationTests
from pydantic_ai.workspaces.conformance import WorkspaceBackendSuite


class TestSandbox(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self, hive):
        with hive.workbench() as bench:
            yield HiveSandbox(bench)


class TestWorkspace(WorkspaceBackendSuite):
    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    def backend(self, hive):
        with hive.workbench() as bench:
            yield HiveWorkspace(bench)
