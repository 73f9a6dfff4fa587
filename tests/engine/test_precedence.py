"""Which layer gives a value, and what the dictionary gives by itself."""

import pytest

from tests.creole.dictionaries import call, condition, dictionary, var
from tests.engine.examples import alone
from tests.support.engine import group, model, op, reset, server, set_, variant


def test_each_source_gives_way_to_the_next(box):
    box.do(
        server("gw", values={"fqdn": "own", "host": "gw"}),
        group("low", selector="region=bfc", model="base", priority=1, values={"fqdn": "low"}),
        group("high", members=["gw"], model="amon", priority=2, values={"fqdn": "high"}),
        variant("dijon", values={"fqdn": "dijon"}),
        variant("base", values={"fqdn": "lock"}, locked=["fqdn"]),
    )
    for source, target in [
        (("lock", "variant", "base"), "variant/base"),
        (("own", "server", "gw"), "gw"),
        (("high", "group", "high"), "group/high"),
        (("low", "group", "low"), "group/low"),
        (("dijon", "variant", "dijon"), "variant/dijon"),
    ]:
        assert box.explain("gw", "fqdn") == source
        box.do(reset(target, "fqdn"))
    assert box.explain("gw", "fqdn") == ("gw.example.org", "calculation", None)
    assert [box.explain("gw", name)[:2] for name in ("mtu", "note", "route")] == [
        (1500, "default"),
        (None, "default"),
        ([], "default"),
    ]


@pytest.mark.parametrize(
    ("name", "inherited", "own"),
    [("debug", True, False), ("metric", [], []), ("note", "x", ""), ("dns", ["x"], []), ("note", "x", None)],
)
def test_an_empty_value_is_an_override(box, name, inherited, own):
    box.do(set_("variant/base", **{name: inherited}), set_("gw", **{name: own}))
    assert box.explain("gw", name) == (own, "server", "gw")


def test_a_value_equal_to_the_inherited_one_is_an_override_until_it_is_reset(box):
    box.do(set_("variant/amon", ntp="a"), set_("gw", ntp="a"))
    plan = box.do(set_("variant/amon", ntp="b"))
    assert (plan.changed, plan.shielded) == (["lone"], {("ntp", "server/gw"): ["gw"]})
    box.do(reset("gw", "ntp"), server("new", "ddt"))
    assert box.explain("gw", "ntp") == box.explain("new", "ntp") == ("b", "variant", "amon")


def test_a_calculation_runs_on_each_servers_own_values(box):
    box.do(set_("gw", host="gw"), set_("fs", host="fs"), set_("variant/amon", domain="amon.org"))
    assert (box.values("gw")["url"], box.values("fs")["url"]) == ("https://gw.amon.org", "https://fs.example.org")


def test_a_group_reaches_only_the_members_of_its_model_and_follows_their_tags(box):
    box.do(group("g", selector="region=bfc", model="amon", priority=1, values={"ntp": "g"}))
    assert box.select("var.ntp=g") == ["gw"]
    plan = box.do(op("tag", "lone", tags={"region": "bfc"}), op("tag", "gw", tags={"region": None}))
    assert (plan.changed, box.select("var.ntp=g")) == (["gw", "lone"], ["lone"])


def test_variants_and_groups_resolve_like_servers(box):
    box.do(set_("variant/base", host="h"), group("g", model="amon", priority=1, values={"domain": "g.org"}))
    assert box.explain("variant/dijon", "host") == ("h", "variant", "base")
    assert box.explain("group/g", "fqdn") == ("h.g.org", "calculation", None)


def test_a_disabled_variable_is_absent_and_keeps_its_stored_value(box):
    box.do(set_("gw", proxy="p"))
    assert "proxy" not in box.values("gw")
    assert box.explain("gw", "proxy") == (None, "disabled", None)
    box.do(set_("variant/base", use_proxy="oui"))
    assert (box.values("gw")["proxy"], box.status("gw"), box.status("fs")) == ("p", "ok", "incomplete")


def test_what_the_dictionary_decides_cannot_be_set(box):
    assert "makes it automatic (base-1.xml:2)" in box.refused(set_("gw", url="x"))
    assert "makes it hidden (base-1.xml:2)" in box.refused(set_("variant/base", module="x"))
    box.do(set_("gw", fqdn="x"))


def test_a_frozen_variable_can_be_set_but_keeps_its_default():
    box = alone(var("mode", "fixed") + var("x", "d"), condition("frozen_if_in", "mode", ["fixed"], "x"))
    box.do(set_("s", x="own"), op("set", "variant/v", values={"x": "lock"}, lock=True))
    assert box.explain("s", "x") == ("d", "default", None)
    box.do(set_("s", mode="free"))
    assert box.values("s")["x"] == "lock"


def test_disabling_is_transitive_and_leaves_calculations_null():
    box = alone(
        var("a", "off") + var("b", "on") + var("c") + var("copy") + var("kept", "k") + var("asked"),
        condition("disabled_if_in", "a", ["off"], "b")
        + condition("disabled_if_not_in", "b", ["on"], "c")
        + condition("frozen_if_not_in", "b", ["never"], "kept")
        + condition("mandatory_if_not_in", "b", ["never"], "asked")
        + call("fill", "calc_val", "copy", "$b"),
    )
    box.do(set_("s", kept="own"))
    assert (box.values("s"), box.status("s")) == ({"a": "off", "copy": None, "kept": "own", "asked": None}, "ok")
    assert box.resolve("s").cell("copy").cause == "b"
    box.do(set_("s", a="on"))
    assert box.values("s") == {"a": "on", "b": "on", "c": None, "copy": "on", "kept": "k", "asked": None}
    assert box.status("s") == "incomplete"


def test_a_hidden_variable_is_delivered_and_not_mandatory():
    box = alone(
        var("modes", "a", "simple", multi=True) + var("x", "d") + var("y", mandatory=True),
        condition("hidden_if_in", "modes", ["simple"], "x", "y"),
    )
    box.do(set_("s", x="own"), set_("t", modes=["a"]))
    assert (box.values("s")["x"], box.status("s"), box.status("t")) == ("own", "ok", "incomplete")


def test_a_bad_inherited_value_is_reported_and_never_skipped(box):
    box.do(set_("variant/base", mtu=1400), set_("variant/amon", mtu=1), set_("gw", use_proxy="oui"), allow_invalid=True)
    assert (box.values("gw")["mtu"], box.status("gw")) == (1, "invalid")
    box.do(reset("variant/amon", "mtu"))
    assert box.status("gw") == "incomplete"


def test_text_is_converted_by_the_type_of_the_schema_that_reads_it(box):
    box.do(model("next", dictionary(var("note", type="number")), succeeds="amon"), server("s", "next"))
    box.do(set_("variant/amon", note="010", mtu="8080"))
    assert (box.values("lone")["note"], box.values("lone")["mtu"], box.values("s")["note"]) == ("010", 8080, 10)


def lock(name, **values):
    return op("set", f"variant/{name}", values=values, lock=True)


def test_a_lock_wins_and_refuses_new_overrides_but_keeps_the_old_ones(box):
    box.do(set_("gw", ntp="own"))
    box.do(lock("amon", ntp="locked"))
    assert (box.explain("gw", "ntp"), box.stored("gw")) == (("locked", "variant", "amon"), {"ntp": "own"})
    for target in ("lone", "gw", "variant/essl"):
        assert "locked by variant/amon" in box.refused(set_(target, ntp="x"))
    box.do(set_("fs", ntp="x"), set_("variant/base", ntp="x"))
    box.do(op("unlock", "variant/amon", variables=["ntp"]))
    assert (box.values("gw")["ntp"], box.values("lone")["ntp"]) == ("own", "locked")


def test_a_later_set_keeps_the_lock_and_a_reset_removes_it(box):
    box.do(set_("gw", ntp="own"), lock("amon", ntp="a"))
    box.do(set_("variant/amon", ntp="b"))
    assert box.values("gw")["ntp"] == "b"
    for lifting in (op("set", "variant/amon", values={"ntp": "c"}, lock=False), reset("variant/amon", "ntp")):
        after = box.plan(lifting, set_("lone", ntp="free")).after
        assert after.resolve(after.servers["gw"]).values["ntp"] == "own"


def test_a_lock_applies_after_the_values_of_its_own_change(box):
    box.do(lock("amon", ntp="locked"), set_("gw", ntp="own"))
    assert (box.values("gw")["ntp"], box.stored("gw")) == ("locked", {"ntp": "own"})


def test_a_lock_still_refuses_when_its_variant_is_renamed_in_the_same_change(box):
    box.do(lock("dijon", ntp="locked"))
    assert "locked by variant/lyon" in box.refused(op("rename", "variant/dijon", name="lyon"), set_("gw", ntp="x"))


def test_of_several_locks_an_ancestors_wins_then_the_first_listed(box):
    box.do(lock("essl-bfc", ntp="essl-bfc"), lock("dijon", ntp="dijon"))
    assert box.values("gw")["ntp"] == "dijon"
    box.do(lock("site", ntp="site"))
    assert (box.values("gw")["ntp"], box.values("fs")["ntp"]) == ("essl-bfc", "site")
    plan = box.do(lock("base", ntp="base"))
    assert (box.values("gw")["ntp"], plan.shielded) == ("base", {})


def test_unlocking_the_wrong_layer_says_where_the_lock_is(box):
    box.do(lock("amon", ntp="x"))
    assert "but on variant/amon" in box.refused(op("unlock", "variant/essl", variables=["ntp"]))


def test_unlocking_an_override_that_a_lock_silences_is_refused(box):
    box.do(set_("variant/essl", ntp="own"), lock("amon", ntp="x"))
    assert "but on variant/amon" in box.refused(op("unlock", "variant/essl", variables=["ntp"]))
    box.do(op("unlock", "variant/amon", variables=["ntp"]))
    assert box.do(op("unlock", "variant/amon", variables=["ntp"])).writes == []


def test_force_removes_overrides_and_locks_below_but_spares_groups_and_strangers(box):
    box.do(
        group("g", members=["lone"], model="base", priority=1, values={"ntp": "g"}),
        *(set_(target, ntp="own") for target in ("gw", "fs", "lone", "variant/dijon", "variant/essl-bfc")),
        lock("essl", ntp="locked"),
    )
    assert "expected" in box.refused(op("set", "variant/amon", values={"ntp": "new", "mtu": "x"}, force=True))
    plan = box.do(op("set", "variant/amon", values={"ntp": "new"}, force=True))
    holders = [key for key in ("gw", "fs", "lone", "variant/essl", "variant/essl-bfc", "group/g") if box.stored(key)]
    assert holders == ["fs", "group/g"]
    assert plan.shielded == {("ntp", "variant/dijon"): ["gw"], ("ntp", "group/g"): ["lone"]}


@pytest.mark.parametrize("flag", ["force", "lock"])
def test_force_and_lock_are_for_variants(box, flag):
    assert "apply to a variant" in box.refused(op("set", "gw", values={"ntp": "x"}, **{flag: True}))
