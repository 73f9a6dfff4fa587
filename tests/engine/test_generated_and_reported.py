"""The values that a change stores by itself."""

import pytest

from galerne.engine.changes.plans import Blank
from galerne.errors import ConflictError
from tests.creole.dictionaries import call, dictionary, var
from tests.engine.examples import alone
from tests.support.engine import model, op, reset, server, set_


@pytest.fixture
def saving():
    return alone(var("host") + var("uid", auto_save=True), call("fill", "concat", "uid", "id-", "$host"))


@pytest.fixture
def probed():
    dhcp = '<param name="condition">dhcp</param>', '<param name="parametre" type="eole">method</param>'
    return alone(
        var("method", "static")
        + var("ip", type="ip", mandatory=True)
        + var("url", mandatory=True)
        + var("dns", multi=True)
        + var("realm", "A", auto_freeze=True),
        call("auto", "auto_eth", "ip", *dhcp)
        + call("fill", "concat", "url", "http://", "$ip")
        + call("fill", "auto_dns", "dns"),
    )


def test_auto_save_is_stored_by_the_first_change_that_makes_it_computable(saving):
    assert saving.stored("s") == {}
    saving.do(set_("variant/v", host="first"))
    saving.do(set_("variant/v", host="second"))
    assert (saving.explain("s", "uid"), saving.stored("variant/v")) == (
        ("id-first", "generated", "s"),
        {"host": "second"},
    )


def test_nothing_is_generated_while_a_layer_gives_a_value(saving):
    saving.do(set_("variant/v", host="h", uid="given"))
    assert saving.explain("s", "uid") == ("given", "variant", "v")
    saving.do(reset("variant/v", "uid"))
    assert saving.explain("s", "uid") == ("id-h", "generated", "s")


def test_reset_generates_again_and_force_does_not(saving):
    saving.do(set_("variant/v", host="first"))
    saving.do(set_("variant/v", host="second"), reset("s", "uid"))
    plan = saving.do(op("set", "variant/v", values={"uid": "forced"}, force=True))
    assert (saving.values("s")["uid"], saving.values("t")["uid"]) == ("id-second", "id-first")
    assert plan.shielded == {("uid", "server/s"): ["s"], ("uid", "server/t"): ["t"]}


def test_each_server_draws_its_own_random_value_once():
    box = alone(var("token") + var("note"), call("auto", "gen_random", "token"))
    token = box.values("s")["token"]
    assert len(token) == 32
    assert token != box.values("t")["token"]
    box.do(set_("s", note="x"), server("s", prune=True))
    assert box.explain("s", "token") == (token, "generated", "s")
    previews = [box.plan(reset("s", "token")) for _ in range(2)]
    assert previews[0].differences == {("token", token, Blank.RANDOM): ["s"]}
    assert list(previews[0].effect()) == list(previews[1].effect())
    assert previews[0].writes[0].after.entries != previews[1].writes[0].after.entries


def test_a_variable_that_becomes_automatic_and_random_gets_a_value():
    box = alone(var("token"))
    box.do(set_("s", token="by hand"))
    box.do(model("m", dictionary(var("token"), call("auto", "gen_random", "token"))))
    assert box.explain("s", "token") == ("by hand", "generated", "s")


def test_a_probe_applies_only_while_its_condition_holds(probed):
    probed.do(set_("s", ip="10.0.0.1"))
    probed.report("s", ip="10.0.0.2")
    assert (probed.explain("s", "ip"), probed.status("t")) == (("10.0.0.1", "server", "s"), "incomplete")
    probed.do(set_("variant/v", method="dhcp"))
    assert (probed.explain("s", "ip"), probed.values("s")["url"]) == (("10.0.0.2", "probe", "s"), "http://10.0.0.2")
    assert (probed.explain("t", "ip"), probed.status("t")) == ((None, "default", None), "ok")


def test_a_report_makes_a_revision_only_if_it_alters_or_freezes_a_value(probed):
    assert probed.report("s").writes
    assert not probed.report("s", ip="10.0.0.2", method="dhcp", unknown="x").writes
    assert probed.report("s", dns=["a"]).changed == ["s"]
    assert not probed.report("s", dns=["a"]).writes


def test_a_report_is_never_refused_for_its_values(probed):
    probed.do(set_("s", method="dhcp"))
    probed.report("s", ip="not an address")
    assert (probed.values("s")["ip"], probed.status("s")) == ("not an address", "invalid")


def test_an_extension_builds_on_the_report(probed):
    probed.do(op("extend", "variant/v", variable="dns", add=["z"]))
    probed.report("s", dns=["a"])
    assert probed.parts("s", "dns") == [("a", "probe", "s"), ("z", "variant", "v")]
    assert not probed.report("s", dns=["a"]).writes


def test_the_first_report_freezes_and_changing_then_takes_unfreeze(probed):
    probed.do(reset("s", "realm"), set_("variant/v", realm="B"))
    probed.report("s")
    probed.do(op("set", "variant/v", values={"realm": "C"}, force=True))
    assert probed.values("s")["realm"] == "B"
    for operation in (set_("s", realm="D"), reset("s", "realm")):
        assert "takes unfreeze" in probed.refused(operation)
    assert not probed.do(set_("s", realm="B")).writes
    probed.do(set_("t", realm="D"), op("set", "s", values={"realm": "D"}, unfreeze=True))
    assert probed.values("s")["realm"] == "D"
    assert "takes unfreeze" in probed.refused(set_("s", realm="E"))


def test_a_revert_undoes_an_applied_probe_value_but_not_a_report(probed):
    probed.do(server("t", probed={"dns": ["from a dump"]}))
    probed.do(op("revert", revision=2))
    assert probed.explain("t", "dns") == ([], "default", None)
    probed.report("s")
    probed.report("s", dns=["a"])
    assert not probed.do(op("revert", revision=probed.revision)).writes


def test_a_revert_does_not_alter_what_was_frozen_since(probed):
    probed.do(set_("s", realm="B"))
    probed.report("s")
    plan = probed.do(op("revert", revision=2, skip_conflicts=True), op("restore", "s", revision=1))
    assert (probed.values("s")["realm"], len(plan.skipped)) == ("B", 2)


def test_no_lost_update_on_a_variable_that_a_report_also_gave(probed):
    start = probed.revision
    probed.report("s", dns=["reported"])
    probed.do(set_("s", dns=["mine"]), base_revision=start)
    assert "changed since" in probed.refused(set_("s", dns=["theirs"]), base_revision=start, error=ConflictError)
