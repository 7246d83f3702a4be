import shutil

import pytest
from bundle.tiny import tiny_config, tiny_models

from bag_tools.bundling.export import make_bundle


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A bundle of the default config on tiny models. Tests must not change it."""
    out = tmp_path_factory.mktemp("bundle") / "default"
    with tiny_models():
        make_bundle(tiny_config(), out)
    yield out
    shutil.rmtree(out)


@pytest.fixture
def copy(folder, tmp_path):
    """Of links, so unlink a file before changing it."""
    for file in folder.iterdir():
        (tmp_path / file.name).symlink_to(file)
    return tmp_path
