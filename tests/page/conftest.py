from tests.page.browser import browser, phone, show, tab

__all__ = ["browser", "phone", "show", "tab"]
