"""Getting in and out, and what guards every page."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browsers import assert_accessible
from tests.support.oidc import identity_provider_fixture  # noqa: F401
from tests.support.servers import ThreadServer

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ThreadServer(tmp_path_factory.mktemp("sign-in") / "data") as server:
        server.user("ana", "editor", password=PASSWORD)
        yield server


@pytest.fixture
def client(site):
    with httpx.Client(base_url=site.url, headers={"Accept": "text/html"}, trust_env=False) as opened:
        yield opened


def token(response):
    return re.search(r'name="csrf" value="(\w+)"', response.text)[1]


def link(site):
    return f"/link/{site.parts.accounts.sessions.issue_link('ana')}"


def test_a_password_leads_back_to_the_page_that_was_asked_for_and_signing_out_ends_it(visit, site, client):
    visit.tolerate(401)
    page = visit(site, "/drafts?from=mail", user=None)
    page.get_by_label("User name").fill("ana")
    page.get_by_label("Password").fill("not her password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("Wrong user name or password.")
    assert_accessible(page)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.url}/drafts?from=mail")

    cookie = next(each for each in page.context.cookies() if each["name"] == "galerne_session")
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
    client.cookies.set(cookie["name"], cookie["value"])
    assert client.get("/drafts").status_code == 200
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert client.get("/drafts").status_code == 303


def test_language_and_theme_are_remembered(visit, site):
    page = visit(site, "/login", user=None, color_scheme="light")
    page.get_by_role("button", name="Theme").click()
    page.get_by_role("button", name="Français").click()
    expect(page.get_by_role("heading")).to_have_text("Se connecter")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert_accessible(page)


def test_single_sign_on_lets_in_those_whose_groups_give_a_role(visit, identity_provider, tmp_path):
    visit.tolerate(403)
    identity_provider.set_user("eve", preferred_username="eve", groups=["ops"])
    identity_provider.set_user("guest", groups=["visitors"])
    with ThreadServer(tmp_path / "data", oidc=identity_provider.settings("ops=editor")) as server:
        page = visit(server, "/drafts", user=None)

        def sign_on(subject):
            # The provider's own form loads its styles from the internet, so it is filled in without the browser.
            asked = page.request.get(
                page.get_by_role("link", name="single sign-on").get_attribute("href"), max_redirects=0
            )
            page.goto(identity_provider.authorize(asked.headers["location"], subject))

        sign_on("guest")
        expect(page.get_by_role("alert")).to_contain_text("None of your groups gives access")
        sign_on("eve")
        expect(page).to_have_url(f"{server.url}/drafts")
        expect(page.get_by_role("link", name=re.compile("^eve@"))).to_be_visible()


def test_a_link_works_once(site, client):
    address = link(site)
    assert client.get(address).headers["location"] == "/servers"
    assert client.get("/drafts").status_code == 200
    client.cookies.clear()
    assert "already used" in client.get(address).text
    assert client.get("/drafts").headers["location"] == "/login?next=%2Fdrafts"


@pytest.mark.parametrize("to", ["//example.org", "/\\example.org", "/\t/example.org", "https://example.org", "drafts"])
def test_next_never_leaves_the_site(site, client, to):
    assert client.get(link(site), params={"next": to}).headers["location"] == "/servers"
    assert client.get("/login", params={"next": "/drafts?a=b"}).headers["location"] == "/drafts?a=b"


def test_the_sign_in_form_needs_its_own_token(client):
    fields = {"name": "ana", "password": PASSWORD}
    assert client.post("/login", data=fields).status_code == 403
    good = token(client.get("/login"))
    assert client.post("/login", data=fields | {"csrf": "é" * 64}).status_code == 403
    assert client.post("/login", data=fields | {"csrf": good}).status_code == 303


def test_a_post_needs_the_token_of_its_session_and_must_come_from_this_site(site, client):
    client.get(link(site))
    former = token(client.get("/drafts"))
    client.get(link(site))
    good = token(client.get("/drafts"))
    assert client.post("/logout").status_code == 403
    assert client.post("/logout", data={"csrf": former}).status_code == 403
    assert client.post("/logout", data={"csrf": good}, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert client.get("/drafts").status_code == 200
    assert client.post("/logout", headers={"X-CSRF-Token": good}).status_code == 303


def test_a_session_does_not_open_the_api(site, client):
    client.get(link(site))
    assert client.get("/api/v1/servers").status_code == 401


def test_bodies_are_bounded_and_malformed_ones_refused(site, client):
    assert client.post("/login", data={"name": "a" * 20_000}).status_code == 413
    client.get(link(site))
    headers = {"X-CSRF-Token": token(client.get("/drafts")), "Content-Type": "application/json"}
    for body, status in ((b" " * 5 * 2**20, 413), (b"[" * 10_000, 422), (b'{"view": 1}', 422), (b"\xff", 422)):
        assert client.post("/editor/sheet", content=body, headers=headers).status_code == status


def test_pages_carry_a_strict_policy_and_unknown_ones_are_pages_too(client):
    for path, status in (("/login", 200), ("/nowhere", 404)):
        response = client.get(path)
        assert (response.status_code, response.headers["content-type"]) == (status, "text/html; charset=utf-8")
        policy = response.headers["content-security-policy"]
        assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert client.get("/api/v1/nowhere").headers["content-type"] == "application/problem+json"


def test_behind_https_the_cookie_is_secure(tmp_path):
    with ThreadServer(tmp_path / "data", public_url="https://galerne.example.org") as server:
        code = server.parts.accounts.sessions.issue_link("admin")
        assert "; Secure" in httpx.get(f"{server.url}/link/{code}", trust_env=False).headers["set-cookie"]
