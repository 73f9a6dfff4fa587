"""The JSON documents that the use cases give, the API publishes and the client returns."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic cannot read the standard one before Python 3.12.

Status = Literal["ok", "incomplete", "invalid"]


class FaultDoc(TypedDict):
    message: str
    place: str
    variable: str | None


class ProblemDetails(TypedDict):
    """A refusal, as in RFC 9457."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[FaultDoc]


class Problem(TypedDict):
    variable: str
    kind: Literal["invalid", "missing", "warning", "orphan"]
    message: str


class Placement(TypedDict):
    id: int | None
    model: str
    release: str | None
    models: list[str]
    """Its model and that model's ancestors."""
    lineage: list[str]
    groups: list[str]
    tags: dict[str, str]


class Values(TypedDict):
    name: str
    revision: int
    status: Status
    problems: list[Problem]
    warnings: list[Problem]
    masked: list[str]
    """The secrets for which `values` holds a mask."""
    values: dict[str, Any]
    placement: NotRequired[Placement]


class Source(TypedDict):
    kind: Literal["server", "batch", "generated", "group", "variant", "calculation", "probe", "default", "disabled"]
    name: str | None
    """The layer's name, or the function's."""
    revision: int | None
    author: str | None
    time: str | None
    message: str | None
    selector: str | None
    locked: bool


class Origin(TypedDict):
    model: str
    dictionary: str
    line: int


class Sourced(TypedDict):
    value: Any
    source: Source


class Explanation(Sourced):
    variable: str
    type: str
    description: str
    secret: bool
    overrides: bool
    """This very layer stores the value, in place of what it would inherit."""
    note: str | None
    """Why it is disabled, null, awaited or decided by the dictionary."""
    defined_by: Origin
    redefined_by: list[Origin]
    calculated_by: Origin | None
    shadowed: list[Sourced]
    items: list[Sourced]
    """For an extended list, each item; for a column of a table, each cell."""
    problems: list[Problem]
    inputs: list["Explanation"]


class Sources(TypedDict):
    name: str
    revision: int
    status: Status
    problems: list[Problem]
    warnings: list[Problem]
    variables: dict[str, Sourced]
    """In display order, disabled ones included."""
    orphans: dict[str, Sourced]


class Component(TypedDict):
    kind: str
    name: str
    model: str
    active: bool
    reason: str | None
    dictionary: str | None
    container: str | None
    attributes: dict[str, str]


class Components(TypedDict):
    name: str
    revision: int
    components: list[Component]


class Server(TypedDict):
    id: int | None
    name: str
    model: str
    status: Status
    variants: list[str]
    tags: dict[str, str]
    description: str
    overrides: int
    """How many values it stores, generated ones aside."""
    values: NotRequired[dict[str, Any]]
    """Those asked for with `show`."""


class ServerDetails(Server):
    lineage: list[str]
    groups: list[str]
    release: str | None
    problems: list[Problem]


class Servers(TypedDict):
    revision: int
    total: int
    servers: list[Server]
    next: str | None
    """What to give as `after` for the next page."""


class Variant(TypedDict):
    name: str
    model: str
    parents: list[str]
    lineage: list[str]
    own: bool
    """It is its model's own variant."""
    description: str
    values: int
    locked: list[str]
    servers: int
    """How many inherit from it."""


class Variants(TypedDict):
    total: int
    variants: list[Variant]
    next: str | None


class Group(TypedDict):
    name: str
    selector: str | None
    members: list[str]
    model: str | None
    priority: int | None
    description: str
    values: int
    servers: int


class Groups(TypedDict):
    groups: list[Group]


class File(TypedDict):
    name: str
    digest: str


class Model(TypedDict):
    name: str
    parents: list[str]
    succeeds: str | None
    lineage: list[str]
    release: str | None
    description: str
    dictionaries: list[File]
    packages: list[str]
    patches: list[File]
    secrets: list[str]
    not_secrets: list[str]
    digest: str
    variables: int
    servers: int
    """How many have exactly this model."""


class Models(TypedDict):
    models: list[Model]


class Variable(TypedDict):
    name: str
    type: str
    family: str
    description: str
    mode: str
    multi: bool
    master: str | None
    mandatory: bool
    secret: bool
    settable: bool
    default: Any
    choices: list[Any] | None
    defined_by: Origin


class Variables(TypedDict):
    variables: list[Variable]


class Override(Sourced):
    target: str
    variable: str


class Overrides(TypedDict):
    total: int
    overrides: list[Override]


class SourceCount(TypedDict):
    kind: str
    name: str | None
    count: int


class SpreadValue(TypedDict):
    value: Any
    disabled: bool
    count: int
    servers: list[str]
    sources: list[SourceCount]


class Spread(TypedDict):
    variable: str
    revision: int
    total: int
    lacking: int
    """Selected servers whose model has no such variable."""
    distinct: int
    values: list[SpreadValue]


class ServerProblems(TypedDict):
    name: str
    status: Status
    problems: list[Problem]


class HeldUpdate(TypedDict):
    id: str
    model: str
    author: str
    time: str
    reason: str


class Problems(TypedDict):
    revision: int
    total: int
    servers: list[ServerProblems]
    held: list[HeldUpdate]


class Difference(TypedDict):
    variable: str
    kind: Literal["changes", "appears", "goes", "generated"]
    """`generated`: a random value, drawn at commit, which `after` does not show."""
    before: Any
    after: Any
    count: int
    servers: list[str]


class Shield(TypedDict):
    variable: str
    layer: str
    count: int
    servers: list[str]


class NewProblem(Problem):
    count: int
    targets: list[str]


class Edit(TypedDict):
    """One thing that is written, on one layer or identically on several."""

    action: Literal[
        "create", "delete", "define", "set", "reset", "extend", "lock", "unlock", "generate", "probe", "freeze"
    ]
    name: str | None
    """The variable; for `define`, the field."""
    before: Any
    after: Any
    count: int
    targets: list[str]


class LostOverride(TypedDict):
    target: str
    variable: str
    value: Any


class Plan(TypedDict):
    """Each list is cut to `limit` entries from `offset`, and `totals` has their lengths; so are the names inside."""

    id: str
    written: int
    changed: int
    shielded: int
    invalid: int
    incomplete: int
    edits: list[Edit]
    differences: list[Difference]
    changed_servers: list[str]
    shields: list[Shield]
    shielded_servers: list[str]
    problems: list[NewProblem]
    removed: list[LostOverride]
    overwritten: list[LostOverride]
    skipped: list[FaultDoc]
    warnings: list[FaultDoc]
    totals: dict[str, int]


class Outcome(TypedDict):
    revision: int | None
    plan: Plan


class Revision(TypedDict):
    revision: int
    author: str
    time: str
    message: str
    summary: list[str]
    written: int
    changed: int


class Log(TypedDict):
    revisions: list[Revision]
    next: int | None
    """What to give as `before` for the next page."""


class RevisionDetails(Revision):
    plan: Plan


class RevisionsDiff(TypedDict):
    before: int
    after: int
    plan: Plan


class DiffLine(TypedDict):
    variable: str
    left: Sourced | None
    """Null where the model has no such variable."""
    right: Sourced | None


class Side(TypedDict):
    target: str
    revision: int


class Diff(TypedDict):
    left: Side
    right: Side
    differences: list[DiffLine]
    not_compared: list[str]
    """Secrets, for a reader who may not learn whether they are equal."""


class Proposal(TypedDict):
    reason: Literal["redundant", "repeated"]
    variable: str
    variant: str | None
    value: Any
    count: int
    targets: list[str]


class Tidying(TypedDict):
    revision: int
    proposals: list[Proposal]
    operations: list[dict[str, Any]]
    """To send as a change, with `revision` as its `base_revision`."""


class DraftEdit(TypedDict, total=False):
    value: Any
    reset: bool
    force: bool
    lock: bool | None
    unfreeze: bool


class Draft(TypedDict):
    draft_id: str
    url: str
    target: str
    author: str
    base_revision: int
    time: str
    edits: dict[str, DraftEdit]


class Drafts(TypedDict):
    drafts: list[Draft]


class ReportTaken(TypedDict):
    revision: int | None
    drift: list[str]
    ignored: list[FaultDoc]


class Drifted(TypedDict):
    server: str
    variable: str
    expected: Any
    reported: Any
    time: str
    adoptable: bool


class Drift(TypedDict):
    revision: int
    total: int
    drift: list[Drifted]


class JournalEntry(TypedDict):
    id: int
    kind: str
    revision: int | None
    author: str
    time: str
    message: str
    summary: list[str]
    targets: list[str]
    variables: list[str]
    target_count: int
    variable_count: int
    changed: int


class Journal(TypedDict):
    entries: list[JournalEntry]
    next: int | None


class Overview(TypedDict):
    version: str
    revision: int
    user: str
    grants: list[str]
    models: int
    variants: int
    groups: int
    servers: int
