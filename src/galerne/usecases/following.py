"""Keeps grants and machine tokens in step with the fleet, in the transaction of each change."""

from dataclasses import replace

from sqlalchemy import Connection

from galerne.access.accounts import Accounts
from galerne.access.principals import Grant
from galerne.engine.changes.placing import renamed_in_selector
from galerne.engine.changes.plans import Plan


def follow(accounts: Accounts, conn: Connection, plan: Plan) -> None:
    """A scope follows a rename, and ends with its variant, so that no later namesake inherits it."""
    moved = [(old, new) for old, new in plan.writes if old and (new is None or new.key != old.key)]
    if gone := [old.uid for old, new in moved if new is None and old.kind == "server"]:
        accounts.tokens.revoke_machines(gone, within=conn)
    variants = {old.name: new and new.name for old, new in moved if old.kind == "variant"}
    renames = [("name" if old.kind == "server" else old.kind, old.name, new.name) for old, new in moved if new]

    def rewrite(grant: Grant) -> Grant | None:
        if grant.variant in variants:
            name = variants[grant.variant or ""]
            return replace(grant, variant=name) if name else None
        selector = grant.selector
        for key, old, new in renames:
            selector = selector and renamed_in_selector(selector, (key,), old, new)
        return replace(grant, selector=selector)

    if variants or renames:
        accounts.rewrite_grants(rewrite, within=conn)
