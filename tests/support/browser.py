"""Opens the HTML reports in Debian's headless Chromium."""

import contextlib
from pathlib import Path

from playwright.sync_api import sync_playwright

from support.tracing import layertrace

LAPTOP = {"width": 1366, "height": 768}


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium-headless-shell")


@contextlib.contextmanager
def opened(browser, path, address="", **options):
    """Fails at its end if the page logged anything, asked for anything, or showed a dialog."""
    url = Path(path).resolve().as_uri()
    page = browser.new_page(**{"viewport": LAPTOP} | options)
    page.set_default_timeout(120_000)
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(("blob:", url)) or complaints.append(request.url))
    try:
        page.goto(url + address)
        page.wait_for_selector("main")
        yield page
    finally:
        page.close()
    assert not complaints, complaints


def report_page(browser, *arguments, command="report", **options):
    layertrace(command, *arguments, "-o", "page.html")
    return opened(browser, "page.html", **options)


def tabs(page):
    return page.locator(".tabs a").all_text_contents()


def follow(page, link):
    """Clicks a link, and waits until the page has answered its new address."""
    page.evaluate("() => { window.moved = new Promise(done => addEventListener('hashchange', () => done())); }")
    link.click()
    page.evaluate("() => window.moved")


def show(page, tab):
    link = page.locator(".tabs").get_by_role("link", name=tab, exact=True)
    if not page.url.endswith(link.get_attribute("href")):
        follow(page, link)


def column(table, heading):
    """The texts of a column, in the rows that are shown."""
    index = table.locator("th").all_text_contents().index(heading)
    return table.locator(f"tr[tabindex] > td:nth-child({index + 1})").all_text_contents()
