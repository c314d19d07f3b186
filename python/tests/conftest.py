"""Runs every test in the repository's root, with a cache folder that starts empty."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolate(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.chdir(Path(__file__).resolve().parents[2])
        yield
