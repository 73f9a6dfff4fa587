"""The state of each machine, from the outcome of its last pull."""

from tests.integrations.fleet import SECRET, set_values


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


def test_a_configuration_is_whole_or_refused(steady):
    machine = steady.machine("gw-1")
    assert machine.read("/servers/GW-1/configuration")["values"]["db_password"] == SECRET
    assert machine.get("/servers/gw-2/configuration").status_code == 403
    assert machine.get("/servers/GW-2/configuration").status_code == 403
    refused = steady.api.get("/servers/bare/configuration")
    assert (refused.status_code, refused.json()["errors"][0]["variable"]) == (409, "hostname")
    local = steady.user("local", "viewer@variant/site-a")
    assert "gw-2" not in local.get("/servers/GW-2/configuration").text
    assert local.get("/servers/gw-1/configuration").status_code == 403
    without = local.read("/servers/gw-1/configuration", secrets="omit")
    assert without["server"]["omitted"] == ["db_password"]
    assert "db_password" not in without["values"]


def test_the_command_lists_states_with_their_causes(fleet):
    post(fleet.api, "gw-1", "failed", exit_status=3)
    post(fleet.api, "gw-2")
    done = fleet.run("deliveries", "--state", "failed,never")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["SERVER", "bare", "gw-1"]
    assert "the command exited with 3" in done.stdout
    assert "1 up to date, 0 behind, 1 failed, 0 edited on site, 1 never pulled" in done.stderr
