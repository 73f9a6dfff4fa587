from dataclasses import dataclass, field

import msgspec
import pytest
from sqlalchemy import func, select

from galerne.bus import messages as m
from galerne.bus.outbox import Outbox
from galerne.engine.definitions import File, Model
from galerne.errors import InvalidError, NotFoundError, UnavailableError
from galerne.services.models import tables
from galerne.services.models.blobs import digest_of
from galerne.services.models.service import ModelsService
from tests.support.buses import new_bus, running
from tests.support.schemas import assert_migrations_match
from tests.support.waiting import wait_until


def dictionary(*names):
    variables = "".join(f'<variable name="{name}" type="string"/>' for name in names)
    return f'<creole><variables><family name="general">{variables}</family></variables></creole>'.encode()


BASE, AMON, PATCH = dictionary("ntp"), dictionary("mtu"), b"\xff\0 not text"
FILES = {digest_of(content): content for content in (BASE, AMON, PATCH)}
MODELS = [
    Model("base", dictionaries=(File("base.xml", digest_of(BASE)),)),
    Model("amon", parents=("base",), dictionaries=(File("amon.xml", digest_of(AMON)),)),
    Model("next", succeeds="base"),
]


def sources(*models):
    lineage = [{"name": model.name, "dictionaries": msgspec.to_builtins(model.dictionaries)} for model in models]
    return m.ModelSources(name=models[-1].name, lineage=lineage)


@dataclass
class World:
    db: object
    bus: object
    models: list = field(default_factory=lambda: list(MODELS))
    heard: list = field(default_factory=list)

    def stored(self):
        with self.db.read() as conn:
            counted = (tables.files, tables.versions, tables.updates)
            return [conn.scalar(select(func.count()).select_from(table)) for table in counted]


@pytest.fixture
def world(database, tmp_path, request):
    url = request.getfixturevalue("nats").url if database.shared else None
    with running(new_bus(database, tmp_path, url)) as bus, running(Outbox(database, bus)) as outbox:
        world = World(database, bus)
        bus.serve(
            m.ConfigurationModels, lambda _: m.ModelsInEffect(revision=1, models=msgspec.to_builtins(world.models))
        )
        with running(ModelsService(database, bus, outbox)):
            yield world


def test_migrations_build_the_declared_tables(database):
    assert_migrations_match(database, "models", tables.MIGRATIONS, tables.metadata)


def test_previewed_and_refused_flattenings_store_nothing_and_a_real_one_stores_all(world):
    call, amon = world.bus.call, sources(*MODELS[:2])
    [previewed] = call(m.ModelFlatten(models=[amon], files=FILES, dry_run=True)).versions
    twice = sources(MODELS[0], Model("twice", dictionaries=MODELS[0].dictionaries))
    good, bad = call(m.ModelFlatten(models=[amon, twice], files=FILES)).versions
    assert (good.errors, bad.digest, bad.errors[0].place) == ([], "", "base.xml:1")
    with pytest.raises(InvalidError, match=r"amon\.xml: no stored file"):
        call(m.ModelFlatten(models=[amon]))
    with pytest.raises(InvalidError, match="does not have the digest"):
        call(m.ModelFlatten(files={digest_of(BASE): AMON}))
    with pytest.raises(InvalidError, match="no stored file"):
        call(m.ModelFlatten(required=[digest_of(PATCH)]))
    with pytest.raises(NotFoundError):
        call(m.ModelGet(digest=previewed.digest))
    assert world.stored() == [0, 0, 0]

    assert call(m.ModelFlatten(models=[amon], files=FILES)).versions == [previewed]
    assert call(m.ModelFlatten(models=[amon], required=[digest_of(PATCH)])).versions == [previewed]
    assert world.stored() == [3, 1, 0]
    xml = call(m.ModelGet(digest=previewed.digest)).xml
    assert digest_of(xml.encode()) == previewed.digest
    assert '"ntp"' in xml and '"mtu"' in xml
    assert call(m.ModelFile(digest=digest_of(PATCH))).content == PATCH


def test_an_update_flattens_the_descendants_and_is_announced(world):
    call, new = world.bus.call, dictionary("ntp", "dns")
    call(m.ModelFlatten(files=FILES))
    world.bus.subscribe("test", {m.ModelFlattened: lambda event, _: world.heard.append(event)})
    reply = call(m.ModelUpdate(model="base", user="ci", dictionaries=[{"name": "new.xml", "text": new.decode()}]))
    [event] = wait_until(lambda: world.heard)
    assert ([model.name for model in event.models], event.user) == (["base", "amon"], "ci")
    assert event.models[0].digest == reply.digest
    xml = call(m.ModelGet(digest=event.models[1].digest)).xml
    assert '"dns"' in xml and '"mtu"' in xml
    given = [m.FileRef(name="new.xml", digest=digest_of(new))]
    assert call(m.ModelComponents(update=event.update)) == m.Components(model="base", user="ci", dictionaries=given)
    kept = call(m.ModelUpdate(model="base", user="ci", patches=[{"name": "a.patch", "base64": "/wA="}]))
    assert '"ntp"' in call(m.ModelGet(digest=kept.digest)).xml
    assert call(m.ModelFile(digest=digest_of(b"\xff\0"))).content == b"\xff\0"


def test_a_bad_update_names_its_cause_and_stores_nothing(world):
    world.bus.call(m.ModelFlatten(files=FILES))
    for fields, error, cause in [
        ({"model": "amonn", "packages": []}, NotFoundError, "did you mean 'amon'"),
        ({}, InvalidError, "give dictionaries"),
        ({"dictionaries": [{"name": "a.xml", "text": "<creole>"}]}, InvalidError, r"a\.xml:1"),
        ({"dictionaries": [{"name": "a.xml", "text": AMON.decode()}]}, InvalidError, r"\(in model/amon\)"),
        ({"patches": [{"name": "../a", "text": ""}]}, InvalidError, "not a file name"),
        ({"patches": [{"name": "a", "text": ""}] * 2}, InvalidError, "given 2 times"),
    ]:
        with pytest.raises(error, match=cause):
            world.bus.call(m.ModelUpdate(**{"model": "base", "user": "ci", **fields}))
    assert world.stored() == [3, 0, 0]


def test_updates_use_the_last_definitions_heard_when_configuration_is_down(world):
    def kept():
        with world.db.read() as conn:
            return conn.scalar(select(tables.definitions.c.models)) or ""

    wait_until(kept)
    world.models.append(Model("late"))
    world.bus.publish(m.ChangeCommitted(revision=2, author="a", models=True))
    wait_until(lambda: "late" in kept())
    world.bus.withdraw(m.ConfigurationModels)
    update = m.ModelUpdate(model="late", user="ci", packages=["squid"])
    assert world.bus.call(m.ModelGet(digest=world.bus.call(update).digest)).xml
    with world.db.write() as conn:
        conn.execute(tables.definitions.delete())
    with pytest.raises(UnavailableError, match="configuration"):
        world.bus.call(update)
