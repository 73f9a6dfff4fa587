"""A real Chromium. A test fails if a page logs an error, or asks for anything beyond loopback."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browsers import Visitors, launch

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    # Playwright keeps an event loop running in this thread, so it must end before other packages' tests.
    with sync_playwright() as playwright, launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def visit(browser):
    """`visit(server, "/servers", user="admin", locale="fr")` gives a page, in a browser context of its own."""
    with Visitors(browser) as visitors:
        yield visitors
    assert visitors.errors == []
    assert {urlsplit(url).hostname for url in visitors.requested} <= {"127.0.0.1", None}
