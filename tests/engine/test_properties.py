"""Random histories, checked at every step. GALERNE_EXAMPLES=2000 runs many more of them."""

from collections import Counter
from contextlib import suppress
from random import Random

from hypothesis import HealthCheck, Phase, assume, given, note, settings
from hypothesis import strategies as st

from galerne.engine.changes.planning import plan_change
from galerne.engine.changes.plans import Blank
from galerne.engine.changes.tidying import operations_for, tidy
from galerne.engine.fleet import Fleet
from galerne.engine.layers import Write
from galerne.engine.operations import Change
from galerne.engine.selection import select
from galerne.errors import GalerneError
from tests.engine.histories import EXAMPLES, Operations, first_operations
from tests.engine.naive import OFF, Naive, NaiveFleet
from tests.support.engine import Sandbox, flattened, op

seeds = st.integers(0, 2**32)


def over_histories(test):
    quick = settings(
        max_examples=EXAMPLES,
        derandomize=True,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    return quick(given(seed=seeds)(test))


def history(seed, steps=40, junk=0.02, most=3):
    """Yields the sandbox, the operations, their options and their plan, for each change; then commits it."""
    rng = Random(seed)
    box = Sandbox()
    with suppress(GalerneError):
        box.do(*first_operations(rng), allow_invalid=True)
    assume(box.revision)
    for _ in range(steps):
        make = Operations(rng, box.fleet, junk)
        if rng.random() < 0.08 and box.fleet.order:
            name = rng.choice(box.fleet.order)
            report = make.report(name)
            note(f"{box.revision + 1}: report {name} {report}")
            yield box, None, {}, box.report(name, **report)
            continue
        operations = [make.any() for _ in range(1 if rng.random() < 0.7 else rng.randint(1, most))]
        if most > 1 and rng.random() < 0.1:
            operations = rng.choice([make.replacement, make.rivals])()
        options = {"skip_missing": rng.random() < 0.7}
        if rng.random() < 0.05:
            options["base_revision"] = make.revision()
        note(f"{box.revision + 1}: {operations} {options}")
        try:
            plan = box.plan(*operations, **options)
        except GalerneError:
            note("refused")
            continue
        yield box, operations, options, plan
        if rng.random() < 0.9:
            box.commit(plan)
        else:
            note("dropped")


def source(cell):
    return cell.kind, cell.layer and cell.layer.key, cell.stamp and cell.stamp.revision


def assert_same_answer(cell, answer, where):
    assert (OFF if cell.basis == "disabled" else cell.value) == answer.value, where
    if answer.kind != "column":
        assert source(cell) == answer[1:4], where
    assert len(cell.parts or ()) == len(answer.parts or ()), where
    for part, expected in zip(cell.parts or (), answer.parts or (), strict=True):
        assert_same_answer(part, expected, where)


def cold(fleet, world):
    """The same fleet as a process that starts would load it."""
    layers = [*fleet.shared.layers.values(), *fleet.servers.values()]
    return Fleet(last_uid=fleet.last_uid).after(fleet.revision, [Write(None, each) for each in layers], world.program)


def indexes(fleet):
    layers = {layer.key: layer for layer in (*fleet.shared.layers.values(), *fleet.servers.values())}
    return layers, fleet.order, *map(dict, (fleet.by_uid, fleet.by_id, fleet.by_lower_key, fleet.tag_keys))


@over_histories
def test_values_sources_and_status_equal_the_naive_ones(seed):
    rng = Random(seed)
    for box, _, _, plan in history(seed, steps=30):
        fleet = plan.after
        reference = NaiveFleet(fleet, box.world)
        shared = [layer for layer in fleet.shared.layers.values() if getattr(layer.definition, "model", None)]
        for naive in [*reference.servers.values(), *(Naive(reference, layer) for layer in shared)]:
            layer, resolution = naive.layer, fleet.resolve(naive.layer)
            assert resolution.values == naive.values(), layer.key
            for name in naive.variables:
                assert_same_answer(resolution.cell(name), naive.answer(name), (layer.key, name))
            assert {problem[:2] for problem in resolution.all_problems()} == naive.problems(), layer.key
            if layer.kind == "server":
                assert fleet.summary(layer).status == naive.status(), layer.key
            for name in rng.sample(sorted(naive.variables), min(1, len(naive.variables))):
                narrow = fleet.shared.resolver_for([name]).resolve(layer)
                assert_same_answer(narrow.cell(name), naive.answer(name), (layer.key, name))
        selector = Operations(rng, fleet, junk=0).selector()
        with suppress(GalerneError):
            picked = [each.layer.name for each in reference.servers.values()]
            assert select(fleet, [selector]) == [
                fleet.servers[name] for name in picked if reference.matches(fleet.servers[name].server, selector)
            ]


@over_histories
def test_a_replica_that_replays_the_writes_holds_the_same_fleet(seed):
    for box, _, _, plan in history(seed, most=5):
        fleet, world = plan.after, box.world
        assert indexes(fleet) == indexes(cold(fleet, world))
        if plan.writes:
            assert indexes(plan.before.after(fleet.revision, plan.writes, world.program)) == indexes(fleet)
        reference = NaiveFleet(fleet, world)
        for layer in reference.of_kind("model"):
            models = [reference.definition("model", name) for name in reversed(reference.model_lineage(layer.name))]
            sources = tuple((m.name, file.name, world.files[file.digest]) for m in models for file in m.dictionaries)
            assert layer.definition.digest == flattened(sources)[0].digest
        for layer in reference.of_kind("group"):
            assert set(layer.definition.members) <= set(fleet.order)
            assert layer.definition.model or not layer.entries


@over_histories
def test_a_plan_is_the_difference_between_the_whole_fleet_before_and_after(seed):
    for box, operations, _, plan in history(seed):
        before, after = (NaiveFleet(fleet, box.world).servers for fleet in (plan.before, plan.after))
        changed = {(after.get(uid) or before[uid]).layer.name for uid in before.keys() ^ after.keys()}
        differences, problems = Counter(), set()
        random = {
            (d.variable, name) for d, names in plan.differences.items() if d.after is Blank.RANDOM for name in names
        }
        for uid, new in after.items():
            name, old = new.layer.name, before.get(uid)
            problems |= {(new.layer.key, *found) for found in new.problems() - (old.problems() if old else set())}
            was, now = (old or new).values(), new.values()
            for variable in was | now:
                values = was.get(variable, Blank.ABSENT), now.get(variable, Blank.ABSENT)
                if values[0] != values[1]:
                    changed.add(name)
                    differences[
                        name, variable, values[0], Blank.RANDOM if (variable, name) in random else values[1]
                    ] += 1
        assert plan.changed == sorted(changed)
        assert Counter((name, *each) for each, names in plan.differences.items() for name in names) == differences
        listed = {(key, *problem[:2]) for problem, keys in plan.problems.items() for key in keys}
        assert {each for each in listed if each[0].startswith("server/")} == problems
        if operations and len(operations) == 1 and operations[0]["op"] == "set":
            shielded = sorted((name, *shield) for shield, names in plan.shielded.items() for name in names)
            assert operations[0]["keep_overrides"] or shielded == sorted(naive_shields(before, after, operations[0]))


def naive_shields(before, after, operation):
    """Each server in reach whose value comes from another layer than the one that was set."""
    for uid, naive in after.items():
        target = operation.get("target", naive.layer.key)
        if "selector" in operation:
            reached = before[uid].fleet.matches(naive.layer.server, operation["selector"])
        else:
            reached = naive.layer.name in operation.get("servers", [naive.layer.name])
        if reached and any(layer.key == target for layer in naive.chain):
            written = Naive(naive.fleet, naive.fleet.layers[target])
            units = {
                written.variables[name].master or name for name in operation["values"] if name in written.variables
            }
            for name in units & naive.variables.keys():
                if naive.answer(name).layer and naive.answer(name).kind != "probe":
                    whole = [layer.key for layer in naive.holders(name) if layer.entries[name].add is None]
                    if whole and whole[0] != target and name in written.layer.entries:
                        yield naive.layer.name, name, whole[0]


@over_histories
def test_a_dry_run_has_the_effect_of_the_change_that_follows(seed):
    """The second plan draws other random values, in a process that has worked nothing out yet."""
    for box, operations, options, plan in history(seed):
        if operations:
            again = plan_change(cold(box.fleet, box.world), Change(operations=operations, **options), box.world)
            assert list(again.effect()) == list(plan.effect())


def everything(fleet):
    """Every definition, and every value with its source."""
    seen = {}
    for layer in (*fleet.shared.layers.values(), *fleet.servers.values()):
        seen[layer.key] = layer.definition
        if getattr(layer.definition, "model", None):
            for name, cell in fleet.resolve(layer).all_cells().items():
                seen[layer.key, name] = cell.value, source(cell), [source(part) for part in cell.parts or ()]
    return seen


@over_histories
def test_a_revert_restores_values_and_their_sources(seed):
    for box, operations, _, plan in history(seed):
        if operations and plan.writes:
            box.commit(plan)
            undone = box.plan(op("revert", revision=box.revision))
            assert everything(undone.after) == everything(plan.before)
            del box.world.fleets[-1], box.world.written[-1]


@over_histories
def test_applying_twice_changes_nothing(seed):
    for box, operations, _, plan in history(seed, most=1):
        (operation,) = operations or [{"op": "report"}]
        if operation["op"] in ("apply", "set", "extend", "tag", "move", "restore") and "selector" not in operation:
            again = plan_change(plan.after, Change(operations=operations, skip_missing=True), box.world)
            assert again.writes == []


@over_histories
def test_tidying_changes_no_effective_value(seed):
    for step, (box, _, _, _) in enumerate(history(seed)):
        if step % 3 == 0:
            plan = box.plan(*operations_for(tidy(box.fleet, box.world, lambda layer: True)))
            before, after = (NaiveFleet(fleet, box.world).servers for fleet in (plan.before, plan.after))
            assert {uid: each.values() for uid, each in after.items()} == {u: e.values() for u, e in before.items()}


@over_histories
def test_nonsense_either_works_or_is_refused_clearly(seed):
    """`history` lets through every exception that is not a refusal."""
    for _, _, _, plan in history(seed, steps=120, junk=0.15, most=4):
        assert all(plan.effect())
        for layer in plan.after.servers.values():
            assert plan.after.resolve(layer).status in ("ok", "incomplete", "invalid")
