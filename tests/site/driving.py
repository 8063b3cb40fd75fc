"""Steps that the browser tests share."""

from urllib.parse import urlencode

# Resolves once no file is on its way.
SETTLE = """async () => {
  while (document.querySelector(".loading")) await new Promise((resume) => setTimeout(resume, 5));
}"""
# As the history buttons change the state.
GO = f"""async (query) => {{
  history.pushState(null, "", `?${{query}}`);
  dispatchEvent(new PopStateEvent("popstate"));
  await ({SETTLE})();
}}"""
LISTED = "() => [...document.querySelectorAll('.models tbody th a')].map((link) => link.textContent)"
OVERFLOW = "() => document.documentElement.scrollWidth - document.documentElement.clientWidth"
PHONE = {"width": 390, "height": 844}


def query(**state):
    return urlencode({key: value for key, value in state.items() if value is not None}, doseq=True)


def settle(page):
    page.evaluate(SETTLE)


def load(page, url):
    page.goto(url)
    settle(page)


def visit(page, site, **state):
    """Like `load`, but without fetching a site that is already open."""
    if page.evaluate("document.querySelector('main h1[tabindex]') && location.origin + location.pathname") == site:
        show(page, **state)
    else:
        load(page, f"{site}?{query(**state)}")


def show(page, **state):
    page.evaluate(GO, query(**state))


def survey(page, queries, reader):
    """What the JavaScript function `reader` returns in each state, by query."""
    script = f"""async (queries) => {{
      const seen = [];
      for (const query of queries) seen.push(await ({GO})(query).then({reader}));
      return seen;
    }}"""
    return dict(zip(queries, page.evaluate(script, queries), strict=True))


def listed(page):
    settle(page)
    return page.evaluate(LISTED)


def address(page):
    return page.evaluate("location.search")


def text(locator):
    """With every kind of space as one plain one."""
    return " ".join(locator.text_content().split())


def texts(locator):
    return [text(each) for each in locator.all()]


def verdict(page):
    settle(page)
    return text(page.locator(".verdict"))


def command(page):
    return text(page.locator(".command code"))


def focused(page):
    """The key of the control that has the focus, or else its label or text."""
    return page.evaluate(
        "(({ dataset, ariaLabel, textContent }) => dataset.key ?? ariaLabel ?? textContent)(document.activeElement)"
    )


def is_on_screen(locator):
    """Whether all of it is in the window, with nothing over its middle."""
    return locator.evaluate("""(element) => {
      const { left, top, right, bottom } = element.getBoundingClientRect();
      const isInside = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
      return isInside && element.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    }""")


def cell(page, model_id, column):
    settle(page)
    return text(row(page, model_id).locator(f".column-{column}"))


def row(page, model_id):
    return page.locator(f'.models tr:has([data-key="open {model_id}"])')
