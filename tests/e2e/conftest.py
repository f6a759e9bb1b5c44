"""Fixtures for tests that use the built `rea` as a person or an MCP client would."""
import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Rea  # noqa: E402


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return Path(os.environ.get("REA_BUILD") or Path(__file__).resolve().parents[2] / "build").resolve()


@pytest.fixture
def rea(build, tmp_path, tmp_path_factory):
    """The product, run in `tmp_path` with a home of its own and none of the caller's settings."""
    # Socket paths are limited to 108 bytes, which a pytest folder can exceed.
    with tempfile.TemporaryDirectory(prefix="rea-") as control_folder:
        product = Rea(build / "bin/rea", tmp_path, tmp_path_factory.mktemp("home"), control_folder)
        yield product
        product.close()


@pytest.fixture
def mcp(rea):
    """An initialized MCP connection with no settings."""
    return rea.mcp()
