"""Messages on the wire: CloudEvents out; CloudEvents in either mode, or bare data, in."""

import codecs
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import unquote

import orjson
from pydantic import ValidationError

from galerne.bus.kinds import PREFIX, Data, Event
from galerne.errors import Fault, GalerneError, InvalidError, error_for

SOURCE = "/galerne"
HEADERS = {"Content-Type": "application/cloudevents+json"}
PROBLEM = "problem"

D = TypeVar("D", bound=Data)


@dataclass(frozen=True, slots=True)
class Frame:
    """An event that is ready to be sent."""

    id: str
    topic: str
    body: bytes


@dataclass(frozen=True, slots=True)
class Parsed:
    """Bare data has no attributes: they are then empty."""

    data: Any
    id: str = ""
    source: str = ""
    type: str = ""


def frame(event: Event, id: str | None = None) -> Frame:
    id = id or str(uuid.uuid4())
    return Frame(id, event.topic, encode(event.topic, event.model_dump(mode="json"), id))


def encode(topic: str, data: Any, id: str | None = None) -> bytes:
    return orjson.dumps(
        {
            "specversion": "1.0",
            "id": id or str(uuid.uuid4()),
            "source": SOURCE,
            "type": f"{PREFIX}.{topic}",
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "datacontenttype": "application/problem+json" if topic == PROBLEM else "application/json",
            "data": data,
        }
    )


def parse(body: bytes, headers: Mapping[str, str]) -> Parsed:
    headers = {key.lower(): value for key, value in headers.items()}
    try:
        document = orjson.loads(body.removeprefix(codecs.BOM_UTF8) or b"{}")
    except orjson.JSONDecodeError as error:
        raise InvalidError(f"The message is not JSON in UTF-8 (line {error.lineno}, column {error.colno})") from None
    if not isinstance(document, dict):
        raise InvalidError("The message must be a JSON object")
    structured = headers.get("content-type", "").lower().startswith("application/cloudevents")
    if not structured and "ce-specversion" in headers:
        attributes = {key[3:]: unquote(value) for key, value in headers.items() if key.startswith("ce-")}
        return _checked(attributes, document)
    if structured or "specversion" in document:
        return _checked(document, document.get("data", {}))
    return Parsed(document)


def _checked(attributes: Mapping[str, Any], data: Any) -> Parsed:
    faults = [] if attributes.get("specversion") == "1.0" else [Fault('must be "1.0"', "specversion")]
    for name in ("id", "source", "type"):
        text = attributes.get(name)
        if not isinstance(text, str) or not 0 < len(text) <= 1_000 or not text.isprintable():
            faults.append(Fault("must be a printable text of 1 to 1,000 characters", name))
    if faults:
        raise InvalidError("The message is not a CloudEvent", faults)
    return Parsed(data, attributes["id"], attributes["source"], attributes["type"])


def typed(parsed: Parsed, topic: str, model: type[D]) -> D:
    if parsed.type not in ("", f"{PREFIX}.{topic}"):
        raise InvalidError(f"The type of a message on this subject is {PREFIX}.{topic}, not {parsed.type}")
    try:
        return model.model_validate(parsed.data)
    except ValidationError as error:
        faults = [
            Fault(found["msg"].removeprefix("Value error, "), ".".join(map(str, ("data", *found["loc"])))[:200])
            for found in error.errors()[:100]
        ]
        raise InvalidError(f"The data of {topic} is invalid", faults) from None


def encode_problem(error: GalerneError) -> bytes:
    problem = {"type": "about:blank", "title": error.title, "status": error.status, "detail": error.detail}
    return encode(PROBLEM, {**error.extra, **problem, "faults": [asdict(fault) for fault in error.faults]})


def decode_reply(body: bytes, topic: str, model: type[D]) -> D:
    """The reply, or the error that the other side raised."""
    parsed = parse(body, HEADERS)
    if parsed.type != f"{PREFIX}.{PROBLEM}":
        return typed(parsed, f"{topic}.reply", model)
    extra = {key: value for key, value in parsed.data.items() if key not in ("type", "title")}
    faults = [Fault(**fault) for fault in extra.pop("faults", ())]
    raise error_for(extra.pop("status"))(extra.pop("detail"), faults, **extra)
