"""Real Chromium, from the system."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.common import needs

LAPTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 800}


@contextmanager
def chromium():
    program = needs("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


def watched_page(browser, viewport=LAPTOP):
    """A page, and a list that collects its errors, dialogs and requests to anywhere but loopback or a file."""
    page, problems = browser.new_page(viewport=viewport), []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or problems.append(request.url))
    return page, problems


def colours(canvas):
    """How many different colours a canvas shows."""
    return canvas.evaluate(
        "c => new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer)).size"
    )
