from contextlib import ExitStack

import pytest
from argon2 import PasswordHasher, extract_parameters
from argon2.exceptions import VerifyMismatchError

from galerne.access.passwords import Passwords
from galerne.access.throttle import Throttle
from galerne.errors import ThrottledError, UnauthenticatedError, UnavailableError
from tests.support.accounts import PASSWORD, ManualClock, quick_accounts


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def throttle(clock):
    return Throttle(clock, per_user=2, per_address=3, capacity=10)


def fail(throttle, name, address=None, error=UnauthenticatedError):
    with pytest.raises(error), throttle.attempt(name, address):
        raise error("no")


def wait(throttle, name, address=None):
    """The seconds to wait before a good password is accepted."""
    try:
        with throttle.attempt(name, address):
            return 0
    except ThrottledError as error:
        return error.extra["retry_after"]


def test_a_user_is_limited_from_any_address_until_the_time_given(throttle, clock):
    fail(throttle, "alice", "192.0.2.1")
    clock.advance(seconds=100)
    fail(throttle, " ALICE", "192.0.2.2")
    assert (wait(throttle, "alice", "192.0.2.3"), wait(throttle, "bob", "192.0.2.1")) == (500, 0)
    clock.advance(seconds=499.5)
    assert wait(throttle, "alice") == 1
    clock.advance(seconds=0.5)
    assert wait(throttle, "alice") == 0


@pytest.mark.parametrize(
    ("address", "same", "other"),
    [("192.0.2.1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"), ("2001:db8::1", "2001:db8::2", "2001:db8:0:1::1")],
)
def test_an_address_is_limited_even_if_it_also_succeeds(throttle, address, same, other):
    for name in "abc":
        assert wait(throttle, "mine", address) == 0
        fail(throttle, name, address)
    assert (wait(throttle, "d", same), wait(throttle, "d", other)) == (600, 0)


def test_a_success_clears_the_user_and_an_outage_does_not_count(throttle):
    for _ in range(3):
        fail(throttle, "alice")
        fail(throttle, "alice", error=UnavailableError)
        assert wait(throttle, "alice") == 0


def test_attempts_under_way_count(throttle):
    with ExitStack() as burst:
        for _ in range(2):
            burst.enter_context(throttle.attempt("alice", None))
        assert wait(throttle, "alice") > 0
    assert wait(throttle, "alice") == 0


def test_memory_is_bounded(throttle):
    for number in range(100):
        fail(throttle, f"user{number}", f"192.0.2.{number}")
    assert len(throttle) == 10


def test_sign_in_limits_known_and_unknown_users_alike(database, clock, throttle):
    accounts = quick_accounts(database, clock, throttle=throttle)
    accounts.users.create("alice", PASSWORD)
    for name in ("alice", "nobody"):
        for _ in range(2):
            with pytest.raises(UnauthenticatedError):
                accounts.sign_in(name, "wrong", None)
        with pytest.raises(ThrottledError, match="try again in 600 s"):
            accounts.sign_in(name, PASSWORD, None)
    accounts.users.set_password("alice", "a new password")
    assert accounts.sign_in("alice", "a new password", None).principal.name == "alice"


def test_an_unknown_user_costs_the_same_hash():
    computed = []

    class Watched(PasswordHasher):
        def verify(self, stored, password):
            try:
                return super().verify(stored, password)
            except VerifyMismatchError:  # Only raised once the whole hash is computed.
                computed.append(extract_parameters(stored))
                raise

    passwords = Passwords(Watched(2, 32, 1))
    assert not passwords.matches(passwords.hash(PASSWORD), "wrong")
    assert not passwords.matches(None, "wrong")
    assert computed[0] == computed[1]
