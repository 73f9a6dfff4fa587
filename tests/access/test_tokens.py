from datetime import timedelta

import pytest
from sqlalchemy import event, select

from galerne.access import store, tables
from galerne.access.principals import Grant, Principal
from galerne.errors import ConflictError, InvalidError, NotFoundError, UnauthenticatedError
from galerne.storage.database import Database
from tests.support.accounts import PASSWORD, ManualClock, quick_accounts

GRANTS = (Grant("maintainer", variant="bfc", reveal=True), Grant("viewer"))


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def accounts(database, clock):
    accounts = quick_accounts(database, clock)
    accounts.users.create("alice", PASSWORD, GRANTS)
    return accounts


def refusal(accounts, secret):
    assert accounts.cached(secret) is None
    with pytest.raises(UnauthenticatedError) as raised:
        accounts.authenticate(secret)
    return str(raised.value)


def test_a_token_follows_its_users_grants_and_can_only_narrow_them(accounts):
    whole = accounts.tokens.issue("alice", "laptop", role="admin").secret
    narrow = accounts.tokens.issue("alice", "ci", role="editor", reveal=False).secret
    assert accounts.authenticate(whole) == Principal("alice", GRANTS)
    assert accounts.authenticate(narrow).grants == (Grant("editor", variant="bfc"), Grant("viewer"))
    assert accounts.tokens.identify(narrow).narrowed
    accounts.users.set_grants("alice", [Grant("viewer", reveal=True)])
    assert accounts.authenticate(whole).grants == (Grant("viewer", reveal=True),)
    assert accounts.authenticate(narrow).grants == (Grant("viewer"),)


def test_a_machine_token_holds_its_server_and_no_grant(accounts):
    one, other = (accounts.tokens.issue_for_machine(uid, "gw") for uid in (0, 2**40))
    assert accounts.authenticate(one.secret) == Principal("machine:gw", (), 0)
    assert accounts.tokens.list(machine=0) == [one.token]
    assert accounts.tokens.list(user="alice") == []
    assert accounts.tokens.revoke_machines([0, 7]) == 1
    assert "revoked" in refusal(accounts, one.secret)
    assert accounts.authenticate(other.secret).machine == 2**40


def test_a_token_expires_after_90_days_unless_unlimited(accounts, clock):
    usual = accounts.tokens.issue("alice", "usual")
    unlimited = accounts.tokens.issue("alice", "unlimited", lifetime=None)
    clock.advance(days=90, seconds=-0.25)
    assert accounts.authenticate(usual.secret).name == "alice"
    clock.advance(seconds=0.25)
    assert "expired on 2030-04-01" in refusal(accounts, usual.secret)
    assert accounts.authenticate(unlimited.secret).name == "alice"
    assert {token.label: token.expired for token in accounts.tokens.list()} == {"usual": True, "unlimited": False}


def test_revoking_disabling_and_deleting_take_effect_at_once(accounts):
    revoked, kept = (accounts.tokens.issue("alice", "ci") for _ in range(2))
    assert accounts.authenticate(revoked.secret) == accounts.cached(revoked.secret)
    accounts.tokens.revoke(revoked.token.id)
    assert "revoked" in refusal(accounts, revoked.secret)
    accounts.authenticate(kept.secret)
    accounts.users.disable("alice")
    assert "disabled" in refusal(accounts, kept.secret)
    with pytest.raises(ConflictError, match="disabled"):
        accounts.tokens.issue("alice", "ci")
    accounts.users.enable("alice")
    accounts.authenticate(kept.secret)
    accounts.users.delete("alice")
    accounts.users.create("alice")
    assert "revoked" in refusal(accounts, kept.secret)


def test_a_revocation_during_a_lookup_is_not_forgotten(accounts, monkeypatch):
    issued, principal_of = accounts.tokens.issue("alice", "ci"), store.principal_of

    def revoke_meanwhile(row):
        accounts.tokens.revoke(issued.token.id)
        return principal_of(row)

    monkeypatch.setattr(store, "principal_of", revoke_meanwhile)
    accounts.authenticate(issued.secret)
    assert "revoked" in refusal(accounts, issued.secret)


def test_a_known_token_costs_no_query(accounts, database):
    secret = accounts.tokens.issue("alice", "ci").secret
    assert accounts.cached(secret) is None
    principal, queries = accounts.authenticate(secret), []
    accounts.sign_in("alice", PASSWORD, None)
    event.listen(database.engine, "before_cursor_execute", lambda *query: queries.append(query))
    assert (accounts.authenticate(secret), queries) == (principal, [])


def test_a_revocation_reaches_another_replica_within_a_second(postgres_url, clock):
    databases = [Database(postgres_url) for _ in range(2)]
    one, other = (quick_accounts(database, clock) for database in databases)
    issued = one.tokens.issue_for_machine(1, "gw")
    assert other.authenticate(issued.secret).machine == 1
    one.tokens.revoke(issued.token.id)
    clock.advance(seconds=0.9)
    assert "revoked" in refusal(other, issued.secret)
    for database in databases:
        database.close()


def test_no_credential_is_stored_shown_or_usable_as_another_kind(accounts, database):
    issued, session = accounts.tokens.issue("alice", "ci"), accounts.sign_in("alice", PASSWORD, None)
    link = accounts.sessions.issue_link("alice")
    with database.read() as conn:
        rows = [tuple(row) for table in tables.metadata.sorted_tables for row in conn.execute(select(table))]
    assert (len(rows), accounts.tokens.list()) == (4, [issued.token])
    with pytest.raises(NotFoundError) as mistake:
        accounts.tokens.revoke(issued.secret)
    shown = repr((rows, issued, session, accounts.users.list(), mistake.value))
    assert not any(secret in shown for secret in (issued.secret, session.secret, link, PASSWORD))
    accounts.sessions.authenticate(session.secret)
    for text in (session.secret, link, issued.token.id, "", "\0\ud800"):
        assert "unknown" in refusal(accounts, text)


def test_bad_tokens_are_refused_with_the_cause(accounts):
    for label in (" ", "a\0", "a" * 201):
        with pytest.raises(InvalidError, match="label"):
            accounts.tokens.issue("alice", label)
    for lifetime in (timedelta(0), timedelta.max):
        with pytest.raises(InvalidError, match="lifetime"):
            accounts.tokens.issue("alice", "ci", lifetime=lifetime)
    with pytest.raises(InvalidError, match="Unknown role"):
        accounts.tokens.issue("alice", "ci", role="root")
    assert accounts.tokens.list() == []
