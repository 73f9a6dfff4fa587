"""Where the client goes, with which token, and what it says when the answer is not Galerne's."""

import os
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from galerne import local
from galerne.client import Client, UnreachableError
from galerne.errors import InvalidError, UnauthenticatedError, UnavailableError
from tests.support.servers import ThreadServer
from tests.support.waiting import free_port


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("GALERNE_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))


@contextmanager
def answering(answer):
    """A server that sends these bytes, whatever it is asked, and hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.wfile.write(answer)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        with Client(f"http://127.0.0.1:{stand_in.server_port}", "token") as client:
            yield client
        stand_in.shutdown()


def user(*arguments, **options):
    with Client(*arguments, **options) as client:
        return client.overview()["user"]


def test_arguments_beat_variables_which_beat_the_local_server(server, monkeypatch, tmp_path):
    with pytest.raises(UnavailableError, match="galerne serve"):
        Client()
    local.announce(server.data, server.url)
    assert user() == user(f"{server.url}/api/v1/") == "admin"
    (tmp_path / "token").write_text(server.user("ada", "viewer").token + "\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("GALERNE_TOKEN_FILE", str(tmp_path / "token"))
    assert user() == "ada"
    monkeypatch.setenv("GALERNE_TOKEN", server.user("bob", "viewer").token)
    assert user() == "bob"
    monkeypatch.setenv("GALERNE_URL", f"http://127.0.0.1:{free_port()}")
    assert user(server.url, token_file=tmp_path / "token") == "ada"
    with pytest.raises(UnreachableError, match="Nothing answers"):
        user()


def test_the_local_token_goes_to_no_other_url(tmp_path):
    (tmp_path / local.TOKEN_FILE).write_text("token")
    local.announce(tmp_path, f"http://127.0.0.1:{free_port()}")
    Client().close()
    with pytest.raises(UnauthenticatedError, match="no token for"):
        Client(f"{local.find().url}/other")


def test_loopback_takes_no_proxy(server, monkeypatch):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    assert user(server.url, server.token) == "admin"


@pytest.mark.parametrize("url", ["127.0.0.1:1", "ftp://127.0.0.1", "http://127.0.0.1:x", "http://a:s3cret@127.0.0.1"])
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(InvalidError, match="GALERNE_URL") as refusal:
        Client(url, "token")
    assert "s3cret" not in str(refusal.value)


def test_a_malformed_token_is_refused_without_being_quoted():
    with pytest.raises(UnauthenticatedError, match="malformed") as refusal:
        Client(f"http://127.0.0.1:{free_port()}", "s3cret\nmore")
    assert "s3cret" not in str(refusal.value)


def test_a_private_authority_is_trusted_only_when_named(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, files = serialization.Encoding.PEM, {"tls_certificate": tmp_path / "cert", "tls_key": tmp_path / "key"}
    files["tls_certificate"].write_bytes(certificate.public_bytes(pem))
    files["tls_key"].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    with ThreadServer(tmp_path / "data", **files) as server:
        with pytest.raises(UnreachableError, match="GALERNE_CA_FILE"):
            user(server.url, server.token)
        with pytest.raises(InvalidError, match="Cannot use the certificates"):
            user(server.url, server.token, ca_file=tmp_path / "none")
        monkeypatch.setenv("GALERNE_CA_FILE", str(files["tls_certificate"]))
        assert user(server.url, server.token) == "admin"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n<html>", "did not answer in JSON"),
        (b"HTTP/1.0 502 Bad Gateway\r\n\r\n<html>", "answered 502"),
        (b"HTTP/1.0 404 Not Found\r\n\r\n[]", "not as Galerne would"),
        (b"HTTP/1.0 301 Moved\r\nLocation: /elsewhere\r\n\r\n", "towards /elsewhere"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{}", "did not come whole"),
    ],
)
def test_an_answer_that_is_not_galernes_is_an_error(answer, message):
    with answering(answer) as client, pytest.raises(UnreachableError, match=message):
        client.values("gw")


def test_a_write_with_no_answer_may_have_landed():
    with answering(b"") as client, pytest.raises(UnreachableError, match="may still have been written"):
        client.change([])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (b"Galerne-Servers: 2\r\n\r\n{}\n", "1 of its 2 servers"),
        (b'Galerne-Servers: 2\r\n\r\n{}\n{"na', "cut short"),
        (b"Galerne-Servers: 2\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n", "did not come whole"),
        (b"\r\n{}\n", "does not say how many"),
    ],
)
def test_a_short_export_raises(rest, message):
    answer = b"HTTP/1.1 200 OK\r\nGalerne-Revision: 1\r\n" + rest
    with answering(answer) as client, pytest.raises(UnreachableError, match=message):
        list(client.export())
