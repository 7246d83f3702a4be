import pytest
from browsing import chromium, launched

from bag_tools.cli import main


@pytest.fixture
def ovood(monkeypatch, tmp_path, capsys):
    """Runs a command on the blob detector, checks its exit code, and returns what it printed."""
    from recordings import BLOBS, load_blobs  # It needs libraries that benchmarks do without.

    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)
    monkeypatch.chdir(tmp_path)

    def run(command, *words, code=0):
        returned = main([command, *(BLOBS if command in ("detect", "sweep") else ()), *words])
        out, err = capsys.readouterr()
        assert returned == code, err
        assert code != 2 or err.count("\n") == 1
        return out + err

    return run


@pytest.fixture(scope="module")
def browser(require):
    """Not kept for the session, since Playwright holds this thread's event loop."""
    if not chromium():
        require("no Chromium on the PATH")
    with launched() as browser:
        yield browser


@pytest.fixture
def browse(browser):
    """Opens an address in a new tab. No page may fail, run a name, or call another host."""
    context, problems = browser.new_context(), []
    context.set_default_timeout(60_000)
    context.on("weberror", lambda error: problems.append(error.error))

    def open_tab(address, width=1280):
        page, own = context.new_page(), ("data:", address.rpartition("/")[0])
        page.on("request", lambda asked: asked.url.startswith(own) or problems.append(asked.url))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        return page

    yield open_tab
    problems += ["a name ran as code" for page in context.pages if page.evaluate("window.injected")]
    context.close()
    assert not problems
