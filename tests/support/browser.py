"""Opens the HTML reports in Debian's headless Chromium."""

import base64
import contextlib
import json
import re
import zlib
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


def figures(card):
    """Each row's figure in a chart of bars or boxes, by its label."""
    texts = card.locator(".mark text").all_text_contents()
    return dict(zip(texts[::2], texts[1::2], strict=True))


def tip(page):
    """The tooltip's title and facts."""
    shown = page.locator("#tip:not([hidden])")
    labels, texts = (shown.locator(part).all_text_contents() for part in ("dt", "dd"))
    return shown.locator("strong").text_content(), dict(zip(labels, texts, strict=True))


LOOK_OVER = """() => {
  const main = document.querySelector('main');
  const seen = {kinds: [], faults: []};
  const look = () => {
    const charts = [...main.querySelectorAll('.chart')];
    seen.kinds.push(...charts.map(chart => chart.dataset.chart));
    if (charts.some(chart => !chart.firstChild)) seen.faults.push('a chart is empty');
    if (document.documentElement.scrollWidth > innerWidth) seen.faults.push('it is too wide');
    seen.faults.push(...main.innerHTML.match(/.{0,60}(NaN|undefined|Infinity|\\[object|>null|>false).{0,20}/g) ?? []);
  };
  look();
  for (const select of main.querySelectorAll('select')) {
    if (!select.isConnected) continue;
    select.selectedIndex = select.length - 1;
    select.dispatchEvent(new Event('change'));
    look();
  }
  return seen;
}"""


def walk_views(page):
    """Opens each view, and the last option of its choices. Gives the kinds of chart that were drawn."""
    kinds = set()
    for tab in tabs(page):
        show(page, tab)
        seen = page.evaluate(LOOK_OVER)
        assert not seen["faults"], (tab, seen["faults"])
        kinds.update(seen["kinds"])
    return kinds


def page_tables(path):
    """The rows that a page holds, by table. Stacks stay as they are packed."""
    packed = re.search(r'type="application/octet-stream">([^<]*)<', Path(path).read_text())[1]
    data = json.loads(zlib.decompress(base64.b64decode(packed)))

    def cells(column):
        is_text = column["unit"] == "text"
        return [(column["name"], data["texts"][v] if is_text and v is not None else v) for v in column["values"]]

    return {table["name"]: list(map(dict, zip(*map(cells, table["columns"]), strict=True))) for table in data["tables"]}
