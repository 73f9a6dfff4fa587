"""Random dictionaries: each gets errors, or reads back from its flattened XML to the same schema."""

from pathlib import Path
from xml.sax.saxutils import escape

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from galerne.creole.flatten import Source, flatten
from tests.creole.dictionaries import assert_reads_back, call, condition, dictionary, flat, group, var

SETTINGS = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
TEXTS = ["", " ", "x", "010", "None", "é &<>\"'", "\n a\n", "a\r\nb\t", "\\n", "[", "😀"]
SAMPLES = {
    "string": TEXTS,
    "number": ["", "0", "-7", "010"],
    "float": ["", "1.10", "1e30"],
    "boolean": ["", "True", "false"],
    "oui/non": ["", "oui", "non"],
    "ip": ["", "192.0.2.1", "0.0.0.0"],
}
FAMILIES = ["general", "Réseau avancé", "reseau-avance", "x.y"]


def xml(text):
    return escape(text, {'"': "&quot;", "\r": "&#13;"})


def some_attributes(rng, **options):
    return {name: rng.choice(values) for name, values in options.items() if rng.random() < 0.3}


def random_constraints(rng, name, earlier, kinds):
    """Inputs and sources come from earlier variables, so there is no cycle."""
    source = rng.choice(earlier) if earlier else None
    effect = f"{rng.choice(['disabled', 'hidden', 'frozen', 'mandatory'])}_if_{rng.choice(['in', 'not_in'])}"
    items = rng.sample(SAMPLES[kinds[name]], 2)
    tag = rng.choice(["fill", "auto"])
    inputs = [f'<param type="eole" hidden="{rng.random() < 0.5}">{source}</param>'] if source else []
    calculation = rng.choice(["concat", "calc_multi_val", "auto_module", "calc_or_auto_network", "private"])
    options = [
        call("check", "valid_enum", name, xml(repr(items)), f'<param name="checkval">{rng.random() < 0.5}</param>'),
        call("check", rng.choice(["obligatoire", "valid_differ"]), name, *inputs),
        call(tag, calculation, name, xml(rng.choice(TEXTS)), '<param type="number" name="n">3</param>', *inputs),
        condition(effect, "absent", "x", name, fallback=True),
        condition("hidden_if_in", name, map(xml, items), f"family:{rng.choice(FAMILIES)}", "filelist:f"),
    ]
    if source:
        options += [condition(effect, source, map(xml, rng.sample(SAMPLES[kinds[source]], 2)), name, "servicelist:f")]
    return rng.choice(["", "\n"]).join(rng.sample(options, rng.randint(0, 3)))


def random_model(rng):
    kinds, files = {}, []
    for _ in range(rng.randint(1, 3)):
        declared, constraints, more = "", "", ""
        if kinds and rng.random() < 0.7:
            changes = some_attributes(rng, hidden=[True, False], remove_check=[True], remove_condition=[True])
            declared += var(rng.choice(list(kinds)), redefine=True, **changes)
        master = None
        for _ in range(rng.randint(1, 4)):
            name, earlier = f"v{len(kinds)}", list(kinds)
            kind = kinds[name] = rng.choice(list(SAMPLES))
            attributes = some_attributes(
                rng,
                multi=[True],
                mandatory=[True, False],
                hidden=[True],
                disabled=[True],
                mode=["basic", "normal", "expert"],
                description=list(map(xml, TEXTS)),
            )
            if master and rng.random() < 0.6:
                constraints += group(master, name)
            elif "multi" in attributes:
                master = name
            else:
                attributes |= some_attributes(rng, auto_save=[True], auto_freeze=[True])
            values = rng.sample(SAMPLES[kind], rng.randint(0, 2 if "multi" in attributes else 1))
            declared += var(name, *map(xml, values), type=kind, **attributes)
            constraints += random_constraints(rng, name, earlier, kinds)
        text = xml(rng.choice(TEXTS))
        more += f'<help><variable name="{name}">{text}</variable></help>'
        more += f'<variables><separators><separator name="{name}">{text}</separator></separators></variables>'
        parts = f'<file name="/{text}" filelist="f" source="{text}"/><service servicelist="f">{text}</service>'
        more += rng.choice(
            [
                "<files>{}</files>",
                "<containers><all>{}</all></containers>",
                '<containers><container name="c">{}</container></containers>',
            ]
        ).format(parts)
        family = {"name": rng.choice(FAMILIES)} | some_attributes(
            rng, hidden=[True], mode=["basic", "normal", "expert"]
        )
        files.append(
            dictionary(declared, constraints, family=" ".join(f'{k}="{v}"' for k, v in family.items()), more=more)
        )
    return files


@settings(SETTINGS, max_examples=300)
@given(st.randoms(use_true_random=True), st.text(max_size=8), st.text(max_size=8))
def test_a_flattened_model_reads_back_to_the_same_schema(rng, model, name):
    result = flatten([Source(model, f"{name}{n}", text.encode()) for n, text in enumerate(random_model(rng))])
    assert result.errors == ()
    assert_reads_back(result.schema)


@settings(SETTINGS, max_examples=300)
@given(st.randoms(use_true_random=True), st.binary(max_size=4))
def test_a_damaged_dictionary_loads_or_gets_errors_with_a_place(rng, noise):
    files = [Path(__file__).with_name("base_for_amon_2_6.xml").read_bytes(), *map(str.encode, random_model(rng))]
    which = rng.randrange(len(files))
    if rng.random() < 0.3:
        at = rng.randrange(len(files[which]))
        files[which] = files[which][:at] + noise + files[which][at + rng.randint(0, 3) :]
    else:  # Swapping attribute values keeps the XML well formed, and so reaches further.
        parts = files[which].split(b'"')
        for _ in range(3):
            parts[rng.randrange(1, len(parts), 2)] = rng.choice([b"", *parts[1::2]])
        files[which] = b'"'.join(parts)
    result = flat(*files)
    assert all(".xml:" in fault.place for fault in (*result.errors, *result.warnings))
