"""Models, variants, groups and servers: their lineages, their names, and their limits."""

from itertools import permutations

import pytest

from galerne.engine.changes.plans import Blank
from galerne.errors import ConflictError, NotFoundError
from tests.creole.dictionaries import dictionary, var
from tests.engine.examples import AMON, BASE
from tests.support.engine import Sandbox, group, model, op, reset, server, set_, variant


def lineage(box, name):
    return list(box.fleet.hierarchy.server_lineage(box.layer(name).server))


def test_the_lineage_is_the_c3_linearisation(box):
    assert lineage(box, "gw") == ["dijon", "essl-bfc", "ddt", "essl", "amon", "site", "base"]


@pytest.mark.parametrize("names", list(permutations("abc")))
def test_in_a_diamond_a_child_beats_its_ancestor_and_the_first_listed_wins_whatever_the_names(box, names):
    top, first, second = names
    box.do(
        server("s", "base", first, second),
        variant(second, top, values={"ntp": "second", "note": "second"}),
        variant(first, top, values={"note": "first"}),
        variant(top, "base", values={"ntp": "top", "note": "top"}),
    )
    assert (box.values("s")["ntp"], box.values("s")["note"]) == ("second", "first")


def test_a_site_variant_gives_one_gateway_to_servers_of_two_models(box):
    assert box.do(set_("variant/dijon", gateway="10.0.0.1")).changed == ["fs", "gw"]
    assert box.explain("gw", "gateway") == box.explain("fs", "gateway") == ("10.0.0.1", "variant", "dijon")
    assert box.stored("gw") == {}


def test_a_cycle_is_refused_by_name(box):
    box.do(variant("a", "base"), variant("b", "a"))
    assert "a → b → a" in box.refused(variant("a", "b"))
    assert box.refused(model("amon", parents=["essl"])).splitlines()[1:] == [
        "  model/amon: inheritance cycle amon → essl → amon; remove one parent"
    ]


def test_a_contradictory_order_is_refused_by_name(box):
    box.do(variant("a", "base"), variant("b", "base"), variant("ab", "a", "b"), variant("ba", "b", "a"))
    assert "contradictory inheritance order between a, b" in box.refused(server("s", "base", "ab", "ba"))
    assert "contradictory" in box.refused(server("s", "base", "a", "ab"))
    box.do(server("s", "base", "ab", "a"))


def test_a_change_of_parents_that_breaks_a_server_below_names_it(box):
    box.do(variant("a", "base"), variant("b", "base"), server("s", "base", "a", "b"))
    assert "server/s: contradictory" in box.refused(variant("b", "a"))
    box.do(variant("a", "b"))


def test_a_model_has_its_own_variant_which_follows_its_parents(box):
    assert box.layer("variant/ddt").definition.parents == ("essl", "site")
    box.do(model("files", parents=["amon", "site"]))
    assert box.layer("variant/files").definition.parents == ("amon", "site")
    assert "change the model" in box.refused(variant("ddt", "essl"))
    assert "delete the model" in box.refused(op("delete", "variant/ddt"))
    assert "use its own variant" in box.refused(set_("model/ddt", ntp="x"))


def test_a_variant_takes_the_most_specific_model_of_its_parents(box):
    box.do(variant("v", "essl-bfc", "amon"))
    assert box.layer("variant/v").definition.model == "essl"


def test_parents_of_unrelated_models_need_a_joining_model(box):
    assert "create a model with the parents [essl, site]" in box.refused(variant("v", "essl-bfc", "dijon"))
    assert "create a model with the parents [amon, site]" in box.refused(server("s", "amon", "dijon"))
    box.do(variant("v", "essl-bfc", "dijon", model="ddt"))


@pytest.mark.parametrize("name", ["", "-a", "a b", "é", "a/b", "a" * 129, "a\n"])
def test_a_bad_name_is_refused(box, name):
    assert "cannot name a server" in box.refused(server(name, "base"))
    box.do(server("A0._-" + "a" * 123, "base"))


def test_names_and_ids_are_unique_within_a_kind(box):
    assert "letter case" in box.refused(server("GW", "base"), error=ConflictError)
    assert "same id, 21" in box.refused(server("s", "base", id=21), error=ConflictError)
    assert "already exists" in box.refused(op("create", "gw", model="base"), error=ConflictError)
    assert "needs a variant of its name" in box.refused(model("dijon"), error=ConflictError)
    box.do(server("dijon", "base", id=21), server("gw", id=22))
    assert box.layer("lone").server.id is None


def test_an_unknown_name_suggests_the_nearest(box):
    assert "did you mean 'dijon'" in box.refused(server("s", "ddt", "dijom"))
    assert "did you mean 'amon'" in box.refused(server("s", "amom"))
    assert "did you mean 'lone'" in box.refused(set_("lome", ntp="x"), error=NotFoundError)


def test_what_is_in_use_cannot_be_deleted(box):
    box.do(group("g", selector="variant=essl-bfc"))
    assert "in use by server/fs, server/gw" in box.refused(op("delete", "variant/dijon"), error=ConflictError)
    assert "in use by server/fs;" in box.refused(op("delete", "model/files"), error=ConflictError)
    assert "group/g" in box.refused(op("delete", "gw"), op("delete", "variant/essl-bfc"), error=ConflictError)
    assert box.do(op("delete", "fs"), op("delete", "model/files")).changed == ["fs"]
    assert box.fleet.get("variant/files") is None


def test_a_deleted_server_leaves_its_groups(box):
    box.do(group("g", members=["gw", "fs"]))
    box.do(op("delete", "gw"))
    assert box.layer("group/g").definition.members == ("fs",)
    assert "'gw' is not a server" in box.refused(group("g", members=["gw"]))


def test_whatever_refers_to_a_renamed_thing_follows(box):
    box.do(
        group("g", selector="model=amon,variant=dijon,name=gw", members=["gw"], model="amon", priority=1),
        variant("amon", values={"ntp": "x"}),
    )
    renames = {"model/amon": "gateway", "variant/dijon": "beaune", "gw": "GW"}
    plan = box.do(*(op("rename", target, name=name) for target, name in renames.items()))
    definition = box.layer("group/g").definition
    assert definition.selector == "model=gateway,variant=beaune,name=GW"
    assert (definition.members, definition.model, plan.changed) == (("GW",), "gateway", [])
    assert box.explain("GW", "ntp") == ("x", "variant", "gateway")
    assert box.resolve("GW").program.schema.variables["filter"].origin.model == "gateway"
    assert "already exists" in box.refused(op("rename", "GW", name="fs"), error=ConflictError)
    assert box.do(op("rename", "GW", name="GW")).writes == []


def test_a_server_moved_to_the_successor_keeps_its_site_and_groups(box):
    box.do(
        model("amon", release="2.8.0"),
        model("next", dictionary(var("ntp") + var("town") + var("mtu", type="number")), succeeds="ddt"),
        variant("amon", values={"ntp": "x", "filter": "off"}),
        variant("dijon", values={"town": "Dijon"}),
        group("g", selector="region=bfc", model="ddt", priority=1, values={"mtu": 1400}),
    )
    box.do(op("move", "gw", model="next"))
    assert box.values("gw") == {"ntp": "x", "town": "Dijon", "mtu": 1400}
    assert (box.select("model=ddt"), box.select("variant=ddt"), box.status("gw")) == ([], ["gw"], "ok")
    assert box.fleet.hierarchy.release("next") == "2.8.0"
    box.do(model("next", release="2.9.0"))
    assert box.fleet.hierarchy.release("next") == "2.9.0"


def test_300_servers_move_to_the_next_release_in_one_change():
    box = Sandbox(
        model("old", dictionary(var("kept") + var("differs", "1") + var("goes", "x"))),
        model("new", dictionary(var("kept") + var("differs", "2") + var("comes", "y")), succeeds="old"),
        *(server(f"s{n:03}", "old", values={"kept": str(n)}) for n in range(300)),
    )
    plan = box.do(op("move", selector="model=old", model="new"))
    assert {difference: len(names) for difference, names in plan.differences.items()} == {
        ("differs", "1", "2"): 300,
        ("goes", "x", Blank.ABSENT): 300,
        ("comes", Blank.ABSENT, "y"): 300,
    }
    assert (box.revision, len(plan.changed), box.values("s299")["kept"]) == (2, 300, "299")


def test_a_new_site_takes_the_place_of_the_old_one(box):
    box.do(variant("lyon", "site"), op("move", "gw", add_variants=["lyon"], remove_variants=["dijon"]))
    assert box.layer("gw").server.variants == ("lyon", "essl-bfc")
    assert "server/gw: it cannot inherit from variant/lyon" in box.refused(op("move", "gw", model="essl"))


def test_a_value_whose_variable_left_is_kept_and_applies_again(box):
    box.do(set_("lone", filter="off"))
    assert box.do(model("amon", dictionary())).changed == ["gw", "lone"]
    assert "filter" not in box.values("lone")
    assert box.stored("lone") == {"filter": "off"}
    assert box.plan(reset("lone", "filter")).writes[0].after.entries == {}
    box.do(model("amon", AMON))
    assert box.explain("lone", "filter") == ("off", "server", "lone")


def test_a_dictionary_that_makes_a_stored_value_invalid_is_refused(box):
    box.do(set_("fs", town="Dijon"))
    retyped = model("site", dictionary(var("town", type="number")))
    assert "server/fs: town: expected" in box.refused(retyped)
    box.do(retyped, allow_invalid=True)
    assert (box.status("fs"), box.values("fs")["town"], box.status("gw")) == ("invalid", "Dijon", "ok")


def test_a_broken_dictionary_is_refused_with_its_place(box):
    assert "site-1.xml:2: ntp" in box.refused(model("site", dictionary(var("ntp"))))
    box.do(model("site", dictionary(var("ntp", "x", redefine=True))))
    assert (box.values("gw")["ntp"], box.values("lone")["ntp"]) == ("x", "pool.example.org")


def test_a_dictionary_that_breaks_only_a_descendant_names_it(box):
    assert "(in model ddt)" in box.refused(model("amon", dictionary(var("town"))))
    box.do(model("amon", dictionary(var("city"))))


def test_a_group_with_values_needs_a_model_and_a_priority_of_its_own(box):
    box.do(group("g", selector="all", model="base", priority=1), group("plain", selector="all"))
    assert "already has the priority 1" in box.refused(group("h", model="base", priority=1))
    assert "both a model and a priority" in box.refused(group("h", model="base"))
    assert "give it a model and a priority" in box.refused(set_("group/plain", ntp="x"))


@pytest.mark.parametrize("selector", ["status=ok", "var.ntp=x", "group=g"])
def test_values_never_decide_membership(box, selector):
    box.do(group("g", selector="name=g*,id=21,model=amon,variant=dijon,ring"))
    assert "may use only tags" in box.refused(group("h", selector=selector))
    assert box.select("group=g") == ["gw"]


def chain(levels):
    return [variant(f"v{n}", f"v{n - 1}" if n > 2 else "base") for n in range(2, levels + 1)]


@pytest.mark.parametrize("order", [list, reversed])
def test_inheritance_is_limited_to_100_levels(order):
    box = Sandbox(model("base", BASE), variant("base", values={"ntp": "top"}))
    assert "more than 100 levels" in box.refused(*order(chain(101)))
    box.do(*order(chain(100)), server("s", "base", "v100"))
    assert box.values("s")["ntp"] == "top"


def test_a_value_is_limited_to_1_mb(box):
    assert "at most 1,048,576 bytes" in box.refused(set_("gw", note="x" * (2**20 + 1)))
    assert "limited to 1 MB" in box.refused(server("gw", orphans={"gone": "x" * (2**20 + 1)}))
    box.do(set_("gw", note="x" * 2**20))


def test_extensions_cannot_grow_a_list_past_the_limit(box):
    box.do(op("extend", "gw", variable="dns", add=["x" * 600_000]))
    assert "at most 1,048,576 bytes" in box.refused(op("extend", "gw", variable="dns", add=["y" * 600_000]))
