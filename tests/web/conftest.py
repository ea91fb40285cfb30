from tests.page.browser import browser, other_tab, tab
from tests.web.serving import lawn, serve

__all__ = ["browser", "lawn", "other_tab", "serve", "tab"]
