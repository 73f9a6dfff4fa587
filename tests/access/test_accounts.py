from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from argon2 import PasswordHasher
from sqlalchemy import event, select

from galerne.access import tables
from galerne.access.accounts import MIGRATIONS, Accounts
from galerne.access.grants import parse_grant
from galerne.access.principals import Grant, Principal
from galerne.access.records import Identity
from galerne.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError, UnauthenticatedError
from galerne.storage.database import Database
from tests.support.accounts import PASSWORD, ManualClock, quick_accounts
from tests.support.schemas import assert_migrations_match

ADMIN, EDITOR, VIEWER = Grant("admin", reveal=True), Grant("editor"), Grant("viewer")


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def accounts(database, clock):
    return quick_accounts(database, clock)


def identity(subject, name, *grants, issuer="https://sso.example.org"):
    return Identity(issuer, subject, name, ("staff",), grants)


def test_migrations_build_the_declared_tables(database):
    assert_migrations_match(database, "access", MIGRATIONS, tables.metadata)


def test_a_user_signs_in_whatever_the_case_and_the_keyboard(accounts, clock):
    accounts.users.create("Alice", "mot de passe \u00e9", [EDITOR, EDITOR])
    assert accounts.sign_in(" ALICE ", "mot de passe e\u0301", None).principal == Principal("Alice", (EDITOR,))
    assert [(user.name, user.last_sign_in) for user in accounts.users.list()] == [("Alice", clock.now)]


def test_bad_users_are_refused_with_the_cause(accounts):
    accounts.users.create("Alice")
    with pytest.raises(ConflictError, match="'Alice' already exists"):
        accounts.users.create("alice")
    for name in ("", "a b", "bob@sso", "bob\n", "a\0", "é", "a" * 129):
        with pytest.raises(InvalidError, match="cannot name a user"):
            accounts.users.create(name)
    with pytest.raises(InvalidError, match="from 8 to"):
        accounts.users.create("bob", "short")
    with pytest.raises(InvalidError, match="grant 2"):
        accounts.users.create("bob", grants=[EDITOR, Grant("editor", selector="")])
    with pytest.raises(NotFoundError, match="did you mean 'Alice'"):
        accounts.users.disable("alise")
    assert len(accounts.users.list()) == 1


def test_every_failed_sign_in_gets_the_same_answer(accounts):
    accounts.users.create("alice", PASSWORD)
    accounts.users.create("robot")
    accounts.users.create("gone", PASSWORD)
    accounts.users.disable("gone")
    attempts = [("alice", "wrong"), ("alice", "\ud800"), ("robot", ""), ("gone", PASSWORD), ("a\0\ud800", PASSWORD)]
    for name, password in attempts:
        with pytest.raises(UnauthenticatedError, match=r"^Wrong user name or password$"):
            accounts.sign_in(name, password, None)


def test_a_weaker_hash_is_replaced_at_sign_in(accounts, database, clock):
    accounts.users.create("alice", PASSWORD)
    Accounts(database, clock, hasher=PasswordHasher(2, 16, 1)).sign_in("alice", PASSWORD, None)
    with database.read() as conn:
        assert conn.scalar(select(tables.users.c.password_hash)).startswith("$argon2id$v=19$m=16,t=2")


def test_a_new_password_ends_sessions_and_links_but_not_tokens(accounts):
    accounts.users.create("alice", PASSWORD)
    session, link = accounts.sign_in("alice", PASSWORD, None), accounts.sessions.issue_link("alice")
    token = accounts.tokens.issue("alice", "ci").secret
    with pytest.raises(UnauthenticatedError):
        accounts.change_password("alice", "wrong", "another password", None)
    assert accounts.sessions.authenticate(session.secret) == session
    accounts.change_password("alice", PASSWORD, "another password", None)
    for use in (
        lambda: accounts.sessions.authenticate(session.secret),
        lambda: accounts.sessions.redeem_link(link),
        lambda: accounts.sign_in("alice", PASSWORD, None),
    ):
        with pytest.raises(UnauthenticatedError):
            use()
    assert accounts.authenticate(token) == accounts.sign_in("alice", "another password", None).principal


def test_the_last_admin_of_the_whole_fleet_stays(accounts):
    users = accounts.users
    users.create("root", grants=[ADMIN])
    users.create("regional", grants=[Grant("admin", variant="bfc")])
    users.create("spare", grants=[ADMIN])
    users.disable("spare")
    for remove in (users.delete, users.disable, lambda name: users.set_grants(name, [Grant("admin", variant="bfc")])):
        with pytest.raises(ConflictError, match="last admin"):
            remove("root")
    assert (users.get("root").grants, users.get("root").disabled) == ((ADMIN,), False)
    users.enable("spare")
    users.delete("root")
    assert [user.name for user in users.list()] == ["regional", "spare"]


def test_admins_removed_together_leave_one(accounts):
    names = [accounts.users.create(f"admin{number}", grants=[ADMIN]).name for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        removals = [pool.submit(accounts.users.delete, name) for name in names]
    assert [type(removal.exception()) for removal in removals].count(ConflictError) == 1
    assert len(accounts.users.list()) == 1


def test_replicas_that_start_together_make_one_admin(database_url, clock, tmp_path):
    path = tmp_path / "admin.token"

    def start(_):
        database = Database(database_url)
        try:
            accounts = quick_accounts(database, clock)
            return accounts.ensure_admin(path), accounts.authenticate(path.read_text().strip())
        finally:
            database.close()

    first = Database(database_url)
    first.ping()
    first.close()
    with ThreadPoolExecutor(4) as pool:
        made, principals = zip(*pool.map(start, range(4)), strict=True)
    assert (sum(made), set(principals)) == (1, {Principal("admin", (ADMIN,))})
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_first_start_that_fails_midway_is_done_again(accounts, database, tmp_path):
    def crash(_):
        raise RuntimeError("power cut")

    with pytest.raises(InvalidError, match="Cannot write the admin's token"):
        accounts.ensure_admin(tmp_path)
    path = tmp_path / "admin.token"
    event.listen(database.engine, "commit", crash)
    with pytest.raises(RuntimeError):
        accounts.ensure_admin(path)
    event.remove(database.engine, "commit", crash)
    database.close()
    assert path.exists()
    assert accounts.ensure_admin(path)
    assert accounts.authenticate(path.read_text().strip()).name == "admin"


def test_a_deleted_admin_returns_only_on_request(accounts, tmp_path):
    path = tmp_path / "admin.token"
    accounts.ensure_admin(path)
    accounts.users.create("alice", grants=[ADMIN])
    accounts.users.delete("admin")
    assert not accounts.ensure_admin(path)
    accounts.ensure_admin(path, reset=True)
    lost = path.read_text().strip()
    assert accounts.authenticate(lost).grants == (ADMIN,)
    accounts.ensure_admin(path, reset=True)
    with pytest.raises(UnauthenticatedError):
        accounts.authenticate(lost)


def test_grants_follow_renames_and_deletions_with_the_callers_write(accounts, database):
    def follow(grant):
        return replace(grant, variant="new") if grant.variant == "old" else None

    accounts.users.create("alice", grants=map(parse_grant, ["editor@variant/old", "editor@variant/gone", "viewer"]))
    accounts.users.create("bob", grants=[EDITOR])
    token = accounts.tokens.issue("alice", "ci").secret
    with pytest.raises(ConflictError), database.write() as conn:
        accounts.rewrite_grants(follow, conn)
        raise ConflictError("The rename is refused")
    assert len(accounts.authenticate(token).grants) == 3
    with database.write() as conn:
        assert accounts.rewrite_grants(follow, conn) == ["alice"]
    assert accounts.authenticate(token).grants == (Grant("editor", variant="new"), VIEWER)


def test_a_session_has_its_own_csrf_token_and_ends(accounts, clock):
    accounts.users.create("alice", PASSWORD)
    one, other = (accounts.sign_in("alice", PASSWORD, None) for _ in range(2))
    assert accounts.sessions.authenticate(one.secret).accepts(one.csrf)
    assert accounts.sessions.cached(one.secret) == one
    assert not any(map(one.accepts, (other.csrf, "", None, "é")))
    accounts.sessions.sign_out(one.secret)
    with pytest.raises(UnauthenticatedError):
        accounts.sessions.authenticate(one.secret)
    clock.advance(hours=11)
    assert accounts.sessions.authenticate(other.secret) == other
    clock.advance(hours=1)
    with pytest.raises(UnauthenticatedError, match="sign in again"):
        accounts.sessions.authenticate(other.secret)


def test_a_link_signs_in_once_and_not_for_long(accounts, clock):
    accounts.users.create("alice")
    link, late = (accounts.sessions.issue_link("alice") for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        clicks = [pool.submit(accounts.sessions.redeem_link, link) for _ in range(4)]
    assert [click.result().principal.name for click in clicks if not click.exception()] == ["alice"]
    clock.advance(minutes=15)
    with pytest.raises(UnauthenticatedError, match="expired"):
        accounts.sessions.redeem_link(late)


def test_single_sign_on_never_takes_over_an_account(accounts):
    accounts.users.create("admin", grants=[ADMIN])
    people = [
        identity("1", "admin", VIEWER),
        identity("2", "Admin", VIEWER),
        identity("1", "admin@sso", VIEWER, issuer="https://other.example.org"),
        identity("1", "renamed", VIEWER),
        identity("3", "Éloïse <b>@example.org", VIEWER),
        identity("4", "李", VIEWER),
    ]
    names = [accounts.sign_in_identity(person).principal.name for person in people]
    assert names == ["admin@sso", "Admin-2@sso", "admin-3@sso", "admin@sso", "Eloise-b@example.org", "user@sso"]
    assert accounts.users.get("admin").grants == (ADMIN,)
    with pytest.raises(ConflictError, match="signs in through"):
        accounts.users.set_password("admin@sso", PASSWORD)


def test_single_sign_on_replaces_grants_each_time(accounts):
    with pytest.raises(ForbiddenError, match="Your groups: staff"):
        accounts.sign_in_identity(identity("1", "alice"))
    assert accounts.users.list() == []
    accounts.sign_in_identity(identity("1", "alice", EDITOR))
    token = accounts.tokens.issue("alice@sso", "ci").secret
    assert accounts.authenticate(token).grants == (EDITOR,)
    assert accounts.sign_in_identity(identity("1", "alice", VIEWER)).principal.grants == (VIEWER,)
    with pytest.raises(ForbiddenError):
        accounts.sign_in_identity(identity("1", "alice"))
    assert accounts.authenticate(token).grants == ()
    accounts.users.disable("alice@sso")
    with pytest.raises(ForbiddenError, match="disabled"):
        accounts.sign_in_identity(identity("1", "alice", EDITOR))
