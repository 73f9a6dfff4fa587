import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from galerne.access.vault import Vault
from galerne.engine.values import Sealed
from galerne.errors import UnavailableError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "keys" / "secret.key"


@pytest.fixture
def vault(path):
    return Vault.open(path, create=True)


def test_every_scalar_comes_back_with_its_type(vault):
    @settings(derandomize=True, deadline=None)
    @given(st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters()))
    def check(value):
        back = vault.unseal(vault.seal(value))
        assert (back, type(back)) == (value, type(value))

    check()


def test_a_cipher_text_tells_neither_equality_nor_length(vault):
    texts = [vault.seal("a"), vault.seal("a"), vault.seal("a longer password")]
    assert len(set(texts)) == 3
    assert len(set(map(len, texts))) == 1
    assert texts[0].startswith(f"enc:v1:{vault.key_id}:")


def test_the_key_file_is_private_and_reused(vault, path):
    vault.rotate()
    assert path.stat().st_mode & 0o777 == 0o600
    assert Vault.open(path, create=True).unseal(vault.seal("x")) == "x"


def test_a_missing_file_is_not_made_silently(path):
    vault = Vault.open(path, create=False)
    assert (vault.usable, vault.key_id, vault.key_ids) == (False, None, ())
    for write in (lambda: vault.seal("x"), vault.rotate, vault.retire):
        with pytest.raises(UnavailableError, match=r"secret\.key is missing"):
            write()
    assert not path.parent.exists()


def test_a_file_that_cannot_be_made_says_why(tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in Vault.open(tmp_path / "file" / "key", create=True).fault


@pytest.mark.parametrize("content", [b"", b"{}", b"[1]", b"\xff\x00", b'{"format": 1, "keys": ['])
def test_a_damaged_file_is_reported_and_left_alone(vault, path, content):
    path.write_bytes(content)
    assert "damaged" in Vault.open(path, create=True).fault
    assert path.read_bytes() == content


def test_an_altered_key_does_not_pass_for_the_original(vault, path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"keys": [base64.b64encode(bytes(32)).decode()]}))
    assert "damaged" in vault.fault


def test_what_no_key_opens_is_kept_as_it_is(vault, tmp_path):
    own = vault.seal("x")
    foreign = Vault.open(tmp_path / "other", create=True).seal("x")
    head = f"enc:v1:{vault.key_id}:"
    for text in (foreign, own[:-8] + "AAAAAAAA", head, head + "é!", own.removeprefix("enc:v1:"), "plain", ""):
        sealed = vault.unseal(text)
        assert isinstance(sealed, Sealed)
        assert vault.seal(sealed) == Vault.open(tmp_path / "none", create=False).seal(sealed) == text


def test_a_wrong_key_never_writes_until_the_right_file_is_back(vault, path, tmp_path):
    wrong = Vault.open(tmp_path / "other", create=True)
    wrong.expect(vault.key_id)
    assert wrong.key_id is None
    with pytest.raises(UnavailableError, match=f"lacks key {vault.key_id}"):
        wrong.seal("x")
    wrong.path.write_bytes(path.read_bytes())
    assert vault.unseal(wrong.seal("x")) == "x"


def test_a_file_lost_or_swapped_while_running_stops_writes_but_not_reads(vault, path, tmp_path):
    text = vault.seal("x")
    path.unlink()
    assert (vault.usable, vault.unseal(text)) == (False, "x")
    Vault.open(path, create=True)
    assert (vault.usable, vault.unseal(text)) == (False, "x")


def test_rotation_keeps_old_texts_readable_until_retirement(vault):
    old_id, old = vault.key_id, vault.seal("x")
    new_id = vault.rotate()
    new = vault.seal("x")
    assert vault.key_ids == (old_id, new_id)
    assert (vault.is_current(old), vault.is_current(new), vault.unseal(old)) == (False, True, "x")
    assert vault.retire() == (old_id,)
    assert isinstance(vault.unseal(old), Sealed)
    assert vault.unseal(new) == "x"


def test_a_replica_follows_rotation_and_retirement(vault, path):
    first = vault.key_id
    replica = Vault.open(path, create=False)
    replica.expect(first)
    assert replica.usable
    vault.rotate()
    vault.retire()
    assert replica.unseal(vault.seal("x")) == "x"
    assert vault.is_current(replica.seal("x"))
    replica.expect(first)  # A database restored from before the rotation.
    assert not replica.usable


def test_replicas_that_start_and_rotate_together_lose_no_key(path):
    def start(number):
        vault = Vault.open(path, create=True)
        vault.rotate()
        return vault.seal(number)

    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(start, range(8)))
    vault = Vault.open(path, create=False)
    assert [vault.unseal(text) for text in texts] == list(range(8))
    assert len(vault.key_ids) == 9


def test_digests_are_keyed_and_outlive_rotation(vault, path, tmp_path):
    before = vault.digest("plan", b"data")
    vault.rotate()
    vault.retire()
    assert Vault.open(path, create=False).digest("plan", b"data") == before
    keyless = [Vault.open(tmp_path / "none", create=False) for _ in range(2)]
    others = [
        vault.digest("etag", b"data"),
        vault.digest("pland", b"ata"),
        *(v.digest("plan", b"data") for v in keyless),
    ]
    assert len({before, *others}) == 5
    assert keyless[0].digest("plan", b"data") == others[2]
