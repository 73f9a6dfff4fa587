"""The state of each machine, from the outcome of its last pull."""

import pytest

from tests.integrations.fleet import load, set_values


@pytest.fixture
def fleet(server, tmp_path):
    return load(server, tmp_path)


def post(api, name, outcome="applied", **more):
    etag = api.get(f"/servers/{name}/values").headers["ETag"]
    return api.post(f"/servers/{name}/deliveries", json={"outcome": outcome, "etag": etag, "revision": 1, **more})


def states(api, **params):
    return {each["server"]: each["state"] for each in api.read("/deliveries", **params)["deliveries"]}


def test_a_machine_is_behind_only_while_its_own_values_differ(fleet):
    for name in ("gw-1", "gw-2"):
        assert post(fleet.machine(name), name).json()["state"] == "up_to_date"
    set_values(fleet, "server/gw-1", port=81)
    assert states(fleet.api) == {"bare": "never", "gw-1": "behind", "gw-2": "up_to_date"}
    fleet.api.change({"op": "revert", "revision": 2})
    assert states(fleet.api, selector="name=gw-1") == {"gw-1": "up_to_date"}


def test_counts_cover_the_selection_whatever_the_page(fleet):
    post(fleet.api, "gw-1", "failed", exit_status=3)
    post(fleet.api, "gw-2", "edited")
    listed = fleet.api.read("/deliveries", state=["failed", "edited"], limit=1)
    assert listed["counts"] == {"up_to_date": 0, "behind": 0, "failed": 1, "edited": 1, "never": 1}
    assert (listed["revision"], listed["total"]) == (1, 2)
    assert [(each["server"], each["exit_status"]) for each in listed["deliveries"]] == [("gw-1", 3)]


def test_only_the_machine_or_an_editor_speaks_for_a_server_and_never_in_free_text(fleet):
    machine = fleet.machine("gw-1")
    assert machine.post("/servers/gw-2/deliveries", json={"outcome": "applied"}).status_code == 403
    assert machine.get("/deliveries").status_code == 403
    assert post(fleet.user("reader", "viewer"), "gw-1").status_code == 403
    assert post(machine, "gw-1", "failed", detail="what the command printed").status_code == 422
    assert set(states(fleet.api).values()) == {"never"}
    assert states(fleet.user("local", "viewer@variant/site-a")) == {"gw-1": "never"}
