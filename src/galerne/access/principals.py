"""Who is asking, and what they were granted."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["viewer", "editor", "maintainer", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "editor", "maintainer", "admin")
"""Each role includes those before it."""


@dataclass(frozen=True, slots=True)
class Grant:
    """A role over the whole fleet, over a variant and its descendants, or over the servers of a selector."""

    role: Role
    variant: str | None = None
    selector: str | None = None
    reveal: bool = False
    """The separate right to read secrets, within the same scope."""

    @property
    def scoped(self) -> bool:
        return self.variant is not None or self.selector is not None


@dataclass(frozen=True, slots=True)
class Credential:
    """The limits of the token or session in use. They bind every credential that it makes."""

    token_id: str | None = None
    role: Role | None = None
    reveal: bool = True
    horizon: datetime | None = None
    """When the token ends; for a session, when the token that asked for its sign-in link does."""
    user_grants: tuple[Grant, ...] = ()
    """Before `role` and `reveal` narrow them."""

    @property
    def narrowed(self) -> bool:
        return self.role not in (None, "admin") or not self.reveal


@dataclass(frozen=True, slots=True)
class Principal:
    name: str
    """Recorded as the author of its changes."""
    grants: tuple[Grant, ...] = ()
    machine: int | None = None
    """For a machine token, the `uid` of its server: it survives a rename, and no later namesake gets it."""
    credential: Credential = field(default=Credential(), compare=False)
