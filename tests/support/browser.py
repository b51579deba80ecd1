"""What the tests of the page and the reports do to a browser."""

import contextlib
import re

from axe_playwright_python.sync_playwright import Axe

from tests.support.server import until


def assert_accessible(page):
    # A report's frame runs no script, so reports are checked by themselves.
    found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False})
    assert found.violations_count == 0, found.generate_report()


def assert_fits(page, width):
    """Nothing sticks out of the page, and no number is broken across lines."""
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(_BROKEN_NUMBERS) == []


_BROKEN_NUMBERS = r"""() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  for (let node; (node = texts.nextNode()); ) {
    for (const found of node.data.matchAll(/(?<=^|\s)\d[\d,.]*\d%?(?=\s|$)/g)) {
      const range = new Range();
      range.setStart(node, found.index);
      range.setEnd(node, found.index + found[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => box.top));
      if (lines.size > 1) broken.push(found[0]);
    }
  }
  return broken;
}"""


class Network:
    """Notes the page's requests to the API, and delays or breaks those that a test names."""

    def __init__(self, page):
        self.page, self.sent, self._rules = page, [], []
        page.route("**/v1/**", self._handle)

    def _handle(self, route):
        self.sent.append(line := f"{route.request.method} {route.request.url.split('/v1/')[1]}")
        rule = next((rule for rule in self._rules if re.search(rule[0], line)), None)
        if rule is None:
            return route.continue_()
        self._rules.remove(rule)
        return rule[1](route)

    def once(self, pattern, *handlers):
        """Each handler gets one of the next requests that match."""
        self._rules += [(pattern, handler) for handler in handlers]

    def count(self, pattern):
        return sum(bool(re.search(pattern, line)) for line in self.sent)

    def wait(self, condition):
        until(lambda: self.page.wait_for_timeout(10) or condition())

    @contextlib.contextmanager
    def holding(self, pattern):
        """The next request that matches goes out only when the block ends."""
        held = []
        self.once(pattern, lambda route: held.append(route))
        yield
        self.wait(lambda: held)
        held[0].continue_()


def drop(route):
    route.abort()


def answer(status, headers=None, /, **document):
    return lambda route: route.fulfill(status=status, headers=headers, json=document)
