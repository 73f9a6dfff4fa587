"""The editor in a real Chromium, timed by the page's own clock up to the frame that shows the answer."""

import statistics

from playwright.sync_api import sync_playwright

from benchmarks.fleets import server_name
from tests.support.browsers import launch

_WATCH = """
window.drawn = (test) => new Promise((resolve) => {
  const look = () => {
    const editor = document.getElementById("editor");
    if (editor?.dataset.state !== "ready" || !test(editor)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  };
  const observer = new MutationObserver(look);
  observer.observe(document, { attributes: true, subtree: true });
});
window.opened = drawn((editor) => editor.querySelector("[data-variable]"));
"""
_EDIT = """async ([name, text]) => {
  const input = document.querySelector(`[data-variable=${name}] input[data-key=value]`);
  const answers = document.getElementById("editor").dataset.answers;
  const answered = drawn((editor) => editor.dataset.answers !== answers);
  const started = performance.now();
  input.value = text;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  return await answered - started;
}"""


def measure(run, repeats):
    """Each opening is of another server, from the link to its editor; the scripts are in the browser's cache."""
    name, openings, edits = run.fleet.root_edits()[0], [], []
    with sync_playwright() as playwright, launch(playwright) as browser:
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.add_init_script(_WATCH)
        page.goto(run.api.post("/links", json={}).raise_for_status().json()["url"])
        for number in range(repeats + 1):
            run.idle()
            page.goto(f"{run.server.url}/servers/{server_name(number)}/edit?variable={name}")
            openings.append(page.evaluate("opened") / 1000)
            edits += [page.evaluate(_EDIT, [name, f"typed-{each}"]) / 1000 for each in range(3)]
    return {"open": statistics.median(openings[1:]), "first_open": openings[0], "edit": statistics.median(edits)}
