"""Headless Chromium, as fixtures, and the few things that a user does on a page."""

import shutil
from itertools import count

import pytest

import probkb

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("pygraphviz", reason="no draw extra")
    playwright = pytest.importorskip("playwright.sync_api", reason="no Playwright")
    if not chromium_path():
        pytest.skip("no chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium_path(), args=QUIET)


@pytest.fixture
def tab(browser):
    yield from _tab(browser)


@pytest.fixture
def other_tab(browser):
    yield from _tab(browser)


@pytest.fixture
def phone(browser):
    yield from _tab(browser, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)


def _tab(browser, **options):
    """A tab in which a script's error fails the test."""
    page, errors = browser.new_page(**options), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def show(tab, tmp_path):
    """Writes a model's page as a file, and opens it."""
    names = count()

    def show(kb, fragment="", on=tab, **options):
        kb = probkb.load(kb) if isinstance(kb, str) else kb
        kb.explore(path := tmp_path / f"{next(names)}.html", **options)
        on.goto(path.as_uri() + fragment)

    return show


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def click(tab, *names):
    for name in names:
        button(tab, name).click()


def reads(tab, name, value):
    """Wait until a state's button shows this value."""
    expect(button(tab, name).locator(".value")).to_have_text(value)


def card(tab, name):
    return tab.get_by_role("group", name=name, exact=True)


def facts(tab):
    return tab.locator("#facts li > span:first-child")
