"""A small fleet whose values are those that other tools like to interpret."""

import json

SECRET = "s3cret {{ 1+1 }} $HOME"
AWKWARD = {
    "motd": "{{ 6*7 }}",
    "banner": "{% raw %}$(id) ${facts} %{::fqdn} 'é' \"😀\" \\n\nsecond line",
    "answer": "on",
    "day": "2024-01-02",
    "code": "010",
    "symbol": ":name",
    "port": 8080,
    "ntp": ["{{ 7*7 }}", "ntp.example.org"],
}
DICTIONARY = """<creole><variables><family name="general">
<variable name="hostname" type="string" mandatory="True"/>
<variable name="motd" type="string"/>
<variable name="banner" type="string"/>
<variable name="answer" type="string"/>
<variable name="day" type="string"/>
<variable name="code" type="string"/>
<variable name="symbol" type="string"/>
<variable name="port" type="number"><value>80</value></variable>
<variable name="mtu" type="number"><value>1500</value></variable>
<variable name="ntp" type="string" multi="True"/>
<variable name="unset" type="string"/>
<variable name="environment" type="string"><value>staging</value></variable>
<variable name="ansible_host" type="string"><value>127.0.0.1</value></variable>
<variable name="db_password" type="password"/>
</family></variables></creole>"""
FLEET = {
    "models": {"base": {"dictionaries": ["base.xml"]}, "gateway-2.9": {"parents": ["base"]}},
    "variants": {"site-a": {"parents": ["base"], "values": AWKWARD}},
    "groups": {"pilots": {"selector": "ring=pilot"}},
    "servers": {
        "gw-1": {
            "id": 21,
            "model": "gateway-2.9",
            "variants": ["site-a"],
            "tags": {"ring": "pilot", "town": "Saint-Étienne"},
            "values": {"hostname": "one", "db_password": SECRET},
        },
        "gw-2": {"model": "base", "values": {"hostname": "two"}},
        "bare": {"model": "base"},
    },
}
"""`bare` is incomplete: it has no hostname."""


def load(server, folder):
    (folder / "base.xml").write_text(DICTIONARY)
    (folder / "fleet.json").write_text(json.dumps(FLEET, ensure_ascii=False))
    server.api.apply(folder / "fleet.json")
    return server


def set_values(server, target, **values):
    return server.api.change({"op": "set", "target": target, "values": values})
