import contextlib
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright, request):
    """Chromium, unless a test asks for Firefox by an indirect parameter."""
    name = getattr(request, "param", "chromium")
    program = shutil.which(name) or pytest.skip(f"{name} is not installed")
    if name == "chromium":
        launched = playwright.chromium.launch(executable_path=program)
    else:  # This channel speaks WebDriver BiDi, so it needs no patched build.
        launched = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
    with contextlib.closing(launched):
        yield launched


@pytest.fixture
def page(browser):
    """A tab in which a script error, or anything that the security policy blocks, is a failure."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []
