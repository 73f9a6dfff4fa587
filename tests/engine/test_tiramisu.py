"""Tiramisu, a later release of the engine under Creole, as an oracle for single inheritance."""

from random import Random

import tiramisu as t
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tiramisu.error import PropertiesOptionError

from tests.creole.dictionaries import call, condition, dictionary, var
from tests.engine.histories import EXAMPLES
from tests.support.engine import Sandbox, model, reset, server, set_, variant

WORDS = ["a", "b", "c"]
TREE = {"variant/m": ["variant/v", "server/near"], "variant/v": ["variant/w"], "variant/w": ["server/s", "server/t"]}


def join(*parts):
    return None if None in parts else "".join(parts)


def first(*parts):
    return next((part for part in parts if part), None)


def when(source=..., *, effect, word, negated, transitive):
    """Tiramisu leaves out a disabled source."""
    return effect if (transitive if source is ... else (source == word) != negated) else None


def twin_schemas(rng):
    """One random schema, as Creole XML and as Tiramisu's options; and the variables that may be set."""
    declared, constraints, options, settable = "", "", {}, []
    for number in range(8):
        name, properties, earlier = f"v{number}", [], list(options)
        default = rng.choice([*WORDS, None])
        declared += var(name, *filter(None, [default]), mandatory=False)
        tag = rng.choice([None, None, "fill", "fill", "auto"]) if earlier else None
        if tag:
            function, run = rng.choice([("concat", join), ("calc_val_first_value", first)])
            inputs = rng.choices(earlier, k=rng.randint(1, 2))
            constraints += call(
                tag, function, name, *(f'<param type="eole" hidden="False">{n}</param>' for n in inputs)
            )
            params = [t.ParamOption(options[each], notraisepropertyerror=True) for each in inputs]
            default = t.Calculation(run, t.Params(tuple(params)))
        if tag != "auto":
            settable.append(name)
        for _ in range(rng.choice([0, 0, 1, 1, 2]) if earlier else 0):
            effect, source = rng.choice(["disabled", "mandatory"]), rng.choice(earlier)
            word, negated = rng.choice(WORDS), rng.random() < 0.3
            constraints += condition(f"{effect}_if_{'not_in' if negated else 'in'}", source, [word], name)
            fixed = {"effect": effect, "word": word, "negated": negated, "transitive": effect == "disabled"}
            params = t.Params(
                t.ParamOption(options[source], notraisepropertyerror=True),
                {key: t.ParamValue(value) for key, value in fixed.items()},
            )
            properties.append(t.Calculation(when, params))
        options[name] = t.StrOption(name, name, default, properties=tuple(properties))
    return dictionary(declared, constraints), t.OptionDescription("root", "root", list(options.values())), settable


def configs_for(root):
    configs = {}

    def build(key):
        children = [build(child) for child in TREE.get(key, ())]
        name = key.partition("/")[2]
        configs[key] = t.MetaConfig(children, name=name) if children else t.Config(root, name=name)
        return configs[key]

    build("variant/m")
    return configs


def read(config, names):
    """The values, and the variables that are missing."""
    values = {}
    for name in names:
        try:
            values[name] = config.option(name).value.get()
        except PropertiesOptionError:
            continue
    return values, {n for n in values if not values[n] and "mandatory" in config.option(n).property.get()}


@settings(max_examples=EXAMPLES * 2, derandomize=True, database=None, deadline=None, phases=[Phase.generate])
@given(st.integers(0, 2**32))
def test_tiramisu_agrees_on_inheritance_calculations_and_conditions(seed):
    rng = Random(seed)
    text, root, settable = twin_schemas(rng)
    configs = configs_for(root)
    servers = server("near", "m"), server("s", "m", "w"), server("t", "m", "w")
    box = Sandbox(model("m", text), variant("v", "m"), variant("w", "v"), *servers)
    variables = box.fleet.shared.programs["m"].schema.variables
    for config in configs.values():
        config.property.read_write()
        config.property.remove("cache")
    for _ in range(14):
        key, name = rng.choice(sorted(configs)), rng.choice(settable)
        configs[key].property.remove("disabled")
        if rng.random() < 0.8:
            value = rng.choice([*WORDS, None])
            configs[key].option(name).value.set(value)
            box.do(set_(key, **{name: value}))
        else:
            configs[key].option(name).value.reset()
            box.do(reset(key, name))
        configs[key].property.add("disabled")
    for key, config in configs.items():
        assert (box.values(key), set(box.resolve(key).problems)) == read(config, variables), key
