"""The peers, each on the first shape. Each gives its figures, and the values of the sampled servers.

They import their library themselves, so that one's memory does not count in another's.
"""

import os
import tempfile
from pathlib import Path

import orjson

from benchmarks.fleets import BATCH, Fleet
from benchmarks.measuring import median_of, memory_mib, timed


def floor(size, sample):
    """`parent | own`, then orjson. Calculated variables hold a text of the right length; nothing is calculated."""
    fleet = Fleet(size)
    merged = {"root": _defaults(fleet, lambda *_: "text-12345text-12345") | fleet.root.values}
    for layer in (*fleet.regions, *fleet.sites):
        merged[layer.name] = merged[layer.parents[0]] | layer.values
    servers = list(fleet.servers())

    def export(_):
        for server in servers:
            orjson.dumps(merged[server.parents[0]] | server.values)

    values = [merged[servers[n].parents[0]] | servers[n].values for n in sample]
    return {"export": median_of(export, range(5)), "values": values}


def ansible(size, sample):
    """Its variable manager merges groups and hosts. Templates are rendered outside the clock, to check the values."""
    os.environ["ANSIBLE_HOME"] = (home := tempfile.TemporaryDirectory()).name
    from ansible.inventory.manager import InventoryManager
    from ansible.parsing.dataloader import DataLoader
    from ansible.plugins.loader import init_plugin_loader
    from ansible.template import Templar, trust_as_template
    from ansible.vars.manager import VariableManager

    init_plugin_loader()
    fleet, loader = Fleet(size), DataLoader()
    inventory = InventoryManager(loader, parse=False)
    defaults = _defaults(fleet, lambda one, other: trust_as_template(f"{{{{ {one} }}}}{{{{ {other} }}}}"))
    for layer in (fleet.root, *fleet.regions, *fleet.sites):
        inventory.add_group(layer.name)
        inventory.groups[layer.name].vars = layer.values if layer.parents else defaults | layer.values
        if layer.parents:
            inventory.groups[layer.parents[0]].add_child_group(inventory.groups[layer.name])
    hosts = []
    for server in fleet.servers():
        inventory.add_host(server.name, server.parents[0])
        hosts.append(inventory.get_host(server.name))
        hosts[-1].vars |= server.values
    inventory.reconcile_inventory()
    manager = VariableManager(loader, inventory)

    def read(host):
        found = manager.get_vars(host=host, include_hostvars=False)
        return {name: found[name] for name in defaults}

    def export():
        for host in hosts:
            orjson.dumps(read(host))

    figures = {"export": timed(export), "memory": memory_mib()}
    values = [Templar(loader, found).template(found) for found in (read(hosts[n]) for n in sample)]
    home.cleanup()
    return figures | {"values": orjson.loads(orjson.dumps(values))}


def reclass(size, sample):
    """It reads its classes from YAML files again for each node, and interpolates references."""
    import reclass_rs

    fleet = Fleet(size)
    with tempfile.TemporaryDirectory() as folder:
        defaults = _defaults(fleet, lambda one, other: f"${{{one}}}${{{other}}}")
        servers = [fleet.server(n) for n in sample]
        for kind, layers in (("classes", [fleet.root, *fleet.regions, *fleet.sites]), ("nodes", servers)):
            Path(folder, kind).mkdir()
            for layer in layers:
                document = {
                    "classes": layer.parents,
                    "parameters": layer.values if layer.parents else defaults | layer.values,
                }
                Path(folder, kind, f"{layer.name}.yml").write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))
        inventory, values = reclass_rs.Reclass(folder), []

        def read(server):
            values.append(inventory.nodeinfo(server.name).parameters)
            orjson.dumps(values[-1])

        return {"export": median_of(read, servers) * size, "extrapolated": True, "values": values}


def tiramisu(size, sample):
    import tiramisu as t

    fleet = Fleet(size)
    root = t.MetaConfig([], name="root", optiondescription=t.OptionDescription("root", "", _options(t, fleet)))
    configs = {"root": root}
    for layer in (*fleet.regions, *fleet.sites):
        configs[layer.name] = configs[layer.parents[0]].config.new(layer.name, type="metaconfig")
    for layer in (fleet.root, *fleet.regions, *fleet.sites):
        _store(configs[layer.name], layer.values)
    servers = []
    for server in fleet.servers():
        servers.append(configs[server.parents[0]].config.new(server.name))
        _store(servers[-1], server.values)
    figures, values = {"memory": memory_mib(), "extrapolated": True}, []

    def read(config):
        config.property.read_write()
        found = {option.name(): value for option, value in config.value.get().items()}
        orjson.dumps(found)
        return found

    def with_sources(config):
        return [(value, config.option(name).owner.get()) for name, value in read(config).items()]

    figures["export"] = median_of(lambda n: values.append(read(servers[n])), sample) * size
    figures["sources"] = median_of(lambda n: with_sources(servers[n - 1]), sample)
    edits = fleet.root_edits()[:5]
    figures["root_change"] = median_of(lambda name: root.option(name).value.set("changed"), edits)
    figures["batch"] = median_of(lambda name: [_store(each, {name: "batch"}) for each in servers[:BATCH]], edits)
    return figures | {"values": values}


PEERS = {"floor": floor, "ansible": ansible, "reclass-rs": reclass, "tiramisu": tiramisu}


def disagreements(peer, fleet, theirs, ours):
    """Only Tiramisu applies conditions, so the others may have more variables; and the floor calculates nothing."""
    skipped = {variable.name for variable in fleet.variables if variable.inputs and peer == "floor"}
    names = ours.keys() | theirs.keys() if peer == "tiramisu" else ours.keys() - skipped
    return sorted(name for name in names if theirs.get(name, ...) != ours.get(name, ...))


def _defaults(fleet, calculation):
    return {each.name: calculation(*each.inputs) if each.inputs else each.default for each in fleet.variables}


def _store(config, values):
    for name, value in values.items():
        config.option(name).value.set(value)


def _options(t, fleet):
    kinds = {"string": t.StrOption, "number": t.IntOption, "ip": t.IPOption, "domain": t.DomainnameOption}
    options = {}
    for variable in fleet.variables:
        default, properties = variable.default, ()
        if variable.inputs:
            default = t.Calculation(_joined, t.Params(tuple(t.ParamOption(options[name]) for name in variable.inputs)))
        if variable.switch:
            properties = (t.Calculation(_disabled_if_off, t.Params(t.ParamOption(options[variable.switch]))),)
        if variable.type == "oui/non":
            options[variable.name] = t.ChoiceOption(variable.name, "", ("oui", "non"), default)
        else:
            options[variable.name] = kinds[variable.type](variable.name, "", default, properties=properties)
    return list(options.values())


def _joined(one, other):
    return one + other


def _disabled_if_off(switch):
    return "disabled" if switch == "non" else None
