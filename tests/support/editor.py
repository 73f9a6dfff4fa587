"""Drives the editor's page as a user would."""

from playwright.sync_api import expect


class Editor:
    def __init__(self, page):
        self.page, self.review = page, page.locator("#review")
        self.ready()

    def ready(self):
        """The server has every edit, and its answer is drawn."""
        self.page.wait_for_selector("#editor[data-state=ready]")
        return self

    def field(self, name):
        return self.page.locator(f'[data-variable="{name}"]')

    def input(self, name):
        return self.field(name).locator(".variable-control").locator("input, select, textarea")

    def source(self, name):
        return self.field(name).locator(".variable-origin .badge")

    def cell(self, label, row):
        return self.page.get_by_label(f"{label}, row {row}", exact=True)

    def type(self, name, text):
        self.input(name).fill(text)
        self.ready()

    def press(self, name, button):
        self.field(name).get_by_role("button", name=button).click()
        self.ready()

    def open_family(self, label):
        self.page.get_by_role("tab", name=label).click()
        self.ready()

    def open_review(self):
        self.ready().page.locator("#open-review").click()
        expect(self.review).to_be_visible()
        return self.review

    def confirm(self, message=""):
        self.page.fill("#message", message)
        with self.page.expect_navigation():
            self.review.get_by_role("button", name="Save", exact=True).click()
        expect(self.page.locator("#saved")).to_be_visible()
        self.ready()

    def save(self, message=""):
        self.open_review()
        self.confirm(message)
