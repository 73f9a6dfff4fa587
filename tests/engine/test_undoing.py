"""Revert and restore."""

from galerne.errors import ConflictError, NotFoundError
from tests.creole.dictionaries import dictionary
from tests.support.engine import group, model, op, server, set_, variant


def revert(revision, **fields):
    return op("revert", revision=revision, **fields)


def test_a_revert_brings_back_the_sources_and_former_inheritors_inherit_again(box):
    box.do(set_("gw", ntp="own"))
    box.do(op("set", selector="all", values={"ntp": "batch"}))
    box.do(revert(3))
    assert (box.revision, box.stored("fs"), box.explain("gw", "ntp")) == (4, {}, ("own", "server", "gw"))
    assert box.resolve("gw").cell("ntp").stamp.revision == 2
    assert box.do(revert(3)).writes == []
    box.do(revert(4))
    assert box.explain("fs", "ntp") == ("batch", "batch", "fs")


def test_a_batch_on_800_servers_is_undone_on_the_795_that_nobody_mended(box):
    names = [f"s{n:03}" for n in range(800)]
    box.do(*(server(name, "amon", tags={"wave": "1"}) for name in names))
    box.do(op("set", selector="wave=1", values={"mtu": 600}))
    box.do(*(set_(name, mtu=1400) for name in names[:5]))
    text = box.refused(revert(3), error=ConflictError)
    assert "server/s004: mtu: it was edited since revision 3" in text
    assert "skip_conflicts" in text
    plan = box.do(revert(3, skip_conflicts=True))
    assert (plan.changed, [each.place[7:] for each in plan.skipped]) == (names[5:], names[:5])
    assert box.select("var.mtu!=1500") == names[:5]


def test_a_revert_may_be_limited_to_variables_or_servers(box):
    box.do(op("set", selector="all", values={"ntp": "x", "note": "y"}))
    box.do(revert(2, variables=["ntp"], selector="region=bfc"), revert(2, servers=["fs"]))
    assert [box.stored(name) for name in ("gw", "fs", "lone")] == [{"note": "y"}, {}, {"ntp": "x", "note": "y"}]
    assert "did you mean 'ntp'" in box.refused(revert(2, variables=["ntpp"]))
    assert "the last one is 3" in box.refused(revert(4), error=NotFoundError)


def test_a_revert_of_a_force_brings_back_overrides_and_locks(box):
    box.do(set_("lone", ntp="own"), op("set", "variant/essl", values={"ntp": "locked"}, lock=True))
    box.do(op("set", "variant/base", values={"ntp": "forced"}, force=True))
    box.do(revert(3))
    assert (box.values("lone")["ntp"], box.fleet.shared.locks) == ("own", {"ntp": {"variant/essl"}})


def test_a_revert_keeps_what_was_edited_beside_it(box):
    box.do(op("tag", "gw", tags={"ring": "2"}), set_("gw", ntp="x"), op("move", "gw", remove_variants=["dijon"]))
    box.do(op("tag", "gw", tags={"new": "1"}), set_("gw", note="y"), op("rename", "gw", name="gw2"))
    box.do(revert(2))
    definition = box.layer("gw2").server
    assert (definition.tags, definition.variants) == ({"new": "1", "region": "bfc", "ring": "1"}, ("dijon", "essl-bfc"))
    assert box.stored("gw2") == {"note": "y"}


def test_a_revert_undoes_a_deletion_unless_the_name_was_taken(box):
    box.do(set_("gw", ntp="x"), group("g", members=["gw"]))
    box.do(op("delete", "gw"))
    box.do(server("gw", "base"))
    assert "its name was taken" in box.refused(revert(3), error=ConflictError)
    box.do(revert(4), revert(3))
    assert (box.stored("gw"), box.select("group=g,id=21")) == ({"ntp": "x"}, ["gw"])


def test_a_revert_undoes_the_replacement_of_a_server(box):
    box.do(op("rename", "gw", name="gw-old"), server("gw", "base"), op("delete", "fs"), server("fs", "base"))
    box.do(revert(2))
    assert [(each.name, each.server.model) for each in box.fleet.all("server")] == [
        ("fs", "files"),
        ("gw", "ddt"),
        ("lone", "amon"),
    ]


def test_a_reverted_rename_is_followed_by_what_came_since(box):
    box.do(op("rename", "model/amon", name="gateway"))
    box.do(server("new", "gateway"))
    box.do(revert(2))
    assert box.select("model=amon") == ["gw", "lone", "new"]


def test_a_revert_follows_later_renames(box):
    box.do(op("move", "gw", remove_variants=["essl-bfc"]), op("delete", "fs"))
    box.do(op("rename", "variant/dijon", name="beaune"), op("rename", "variant/essl-bfc", name="bfc"))
    box.do(revert(2))
    assert (box.layer("gw").server.variants, box.layer("fs").server.variants) == (("beaune", "bfc"), ("beaune",))


def test_what_was_put_to_use_since_is_a_conflict(box):
    box.do(model("m", parents=["base"]), variant("v", "m"), variant("unused", "m"))
    box.do(server("s", "m", "v"))
    assert "variant/v: it was put to use since revision 2" in box.refused(revert(2), error=ConflictError)
    plan = box.do(revert(2, skip_conflicts=True))
    assert sorted(each.place for each in plan.skipped) == ["model/m", "variant/m", "variant/v"]
    assert [write.layer.key for write in plan.writes] == ["variant/unused"]


def test_reverting_the_first_revision_empties_the_fleet(box):
    assert box.do(revert(1)).changed == ["fs", "gw", "lone"]
    assert not box.fleet.shared.layers
    box.do(revert(2))
    assert box.values("gw")["filter"] == "on"


def test_a_revert_brings_back_a_dictionary(box):
    box.do(model("amon", dictionary()))
    assert box.do(revert(2)).changed == ["gw", "lone"]
    assert box.values("gw")["filter"] == "on"


def test_restore_gives_a_layer_its_past_values_and_definition_under_its_present_name(box):
    box.do(set_("gw", ntp="old"))
    box.do(set_("gw", ntp="new", note="x"), set_("fs", ntp="new"), op("move", "gw", remove_variants=["dijon"]))
    box.do(op("rename", "gw", name="gw2"))
    assert box.do(op("restore", "gw2", revision=2)).changed == ["gw2"]
    assert (box.stored("gw2"), box.layer("gw2").server.variants) == ({"ntp": "old"}, ("dijon", "essl-bfc"))


def test_restore_follows_the_renames_of_what_the_layer_referred_to(box):
    box.do(set_("gw", ntp="x"), op("rename", "variant/dijon", name="beaune"), op("rename", "model/ddt", name="dept"))
    box.do(op("restore", "gw", revision=1))
    assert (box.stored("gw"), box.layer("gw").server.variants) == ({}, ("beaune", "essl-bfc"))


def test_restore_brings_back_a_deleted_layer_if_what_it_needs_is_there(box):
    box.do(op("delete", "gw"), op("delete", "variant/essl-bfc"))
    assert "there is no variant 'essl-bfc'" in box.refused(op("restore", "gw", revision=1))
    assert "did not exist at revision 2" in box.refused(op("restore", "gw", revision=2), error=NotFoundError)
    box.do(op("restore", "variant/essl-bfc", revision=1), op("restore", "gw", revision=1))
    assert box.select("variant=essl-bfc") == ["gw"]
