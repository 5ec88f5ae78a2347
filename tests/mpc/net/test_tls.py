import contextlib
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import mpc
from mpc.net import tls
from mpc.net.identity import BadIdentity, create_identity, self_sign
from mpc.net.tls import Address, Endpoint, NoPartner
from protocols import reveal, scalar_product

PEM = serialization.Encoding.PEM
WAIT = 30


class Hosts:
    """Three identities, a free loopback port, and threads to play the hosts."""

    def __init__(self, folder, threads):
        self.folder, self.start = folder, threads.submit
        for name in ("bank", "lender", "stranger"):
            create_identity(name, folder)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.where = probe.getsockname()
        self.address = f"127.0.0.1:{self.where[1]}"

    def files(self, name, partner):
        return {"identity": self.folder / f"{name}.key", "partner": self.folder / f"{partner}.crt"}

    def listen(self, name="bank", partner="lender", wait=WAIT):
        return self.start(Endpoint(**self.files(name, partner), listen=self.address).open, wait)

    def connect(self, name="lender", partner="bank", wait=WAIT):
        return self.start(Endpoint(**self.files(name, partner), connect=self.address).open, wait)

    def dial(self):
        for _ in range(WAIT * 100):
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection(self.where, WAIT)
            time.sleep(0.01)
        raise AssertionError("nobody listens")

    def write(self, name, key, certificate):
        form = serialization.PrivateFormat.PKCS8
        (self.folder / f"{name}.key").write_bytes(key.private_bytes(PEM, form, serialization.NoEncryption()))
        (self.folder / f"{name}.key").chmod(0o600)
        (self.folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))


@pytest.fixture
def hosts(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        yield Hosts(tmp_path, threads)


def assert_linked(listener, connector):
    with listener.result() as one, connector.result() as other:
        assert one.version() == other.version() == "TLSv1.3"
        one.sendall(b"hello")
        assert other.recv(5) == b"hello"


def test_the_connector_may_start_first(hosts, caplog):
    connector = hosts.connect()
    while "Still trying" not in caplog.text and not connector.done():
        time.sleep(0.01)
    assert_linked(hosts.listen(), connector)


@pytest.mark.parametrize("side", [Hosts.listen, Hosts.connect])
def test_nobody_waits_for_ever(hosts, side):
    with pytest.raises(NoPartner, match=hosts.address):
        side(hosts, wait=0.1).result()


def test_a_listener_outlasts_idlers_scans_and_noise(hosts, monkeypatch):
    monkeypatch.setattr(tls, "MAX_CALLERS", 4)
    monkeypatch.setattr(tls, "HANDSHAKE_SECONDS", 2 * WAIT)
    listener = hosts.listen()
    with contextlib.ExitStack() as callers:
        hosts.dial().close()
        for words in (b"GET / HTTP/1.0\r\n\r\n", b"\x16\x03\x01\x02", *[b""] * 8):
            callers.enter_context(hosts.dial()).sendall(words)
        assert_linked(listener, hosts.connect())


def test_a_silent_caller_is_dropped(hosts, monkeypatch, caplog):
    monkeypatch.setattr(tls, "HANDSHAKE_SECONDS", 0)
    listener = hosts.listen()
    with hosts.dial() as idler:
        assert idler.recv(1) == b""
    monkeypatch.undo()
    assert_linked(listener, hosts.connect())
    assert "did not say who it is" in caplog.text


def test_a_stranger_who_connects_is_refused_and_the_listener_goes_on(hosts, caplog):
    listener = hosts.listen()
    with pytest.raises(mpc.LinkError, match=r"refuses your certificate, .*stranger\.crt"):
        hosts.connect("stranger").result()
    assert_linked(listener, hosts.connect())
    assert "lender.crt (compare fingerprints)" in caplog.text


def test_a_stranger_who_listens_is_refused(hosts):
    listener = hosts.listen("stranger")
    with pytest.raises(mpc.LinkError, match=r"its certificate is not .*bank\.crt"):
        hosts.connect().result()
    assert_linked(listener, hosts.connect(partner="stranger"))


def test_the_partners_name_on_another_key_is_refused(hosts):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    hosts.write("twin", key, self_sign(key, "lender", now - timedelta(1), now + timedelta(1)))
    listener = hosts.listen()
    with pytest.raises(mpc.LinkError, match="refuses your certificate"):
        hosts.connect("twin").result()
    assert_linked(listener, hosts.connect())


def test_a_certificate_that_the_pinned_one_signed_is_refused(hosts):
    now, authority = datetime.now(UTC), Ed25519PrivateKey.generate()
    for name, key in (("authority", authority), ("signed", Ed25519PrivateKey.generate())):
        names = [x509.Name.from_rfc4514_string(f"CN={part}") for part in ("authority", name)]
        dates = now - timedelta(1), now + timedelta(1)
        builder = x509.CertificateBuilder(*names, key.public_key(), x509.random_serial_number(), *dates)
        builder = builder.add_extension(x509.BasicConstraints(key is authority, None), critical=True)
        hosts.write(name, key, builder.sign(authority, None))
    listener = hosts.listen("signed")
    with pytest.raises(mpc.LinkError, match=r"its certificate is not .*authority\.crt"):
        hosts.connect(partner="authority").result()
    listener.result().close()


@pytest.mark.parametrize("fault", ["TLS 1.2", "no certificate"])
def test_only_mutual_tls_1_3_is_spoken(hosts, fault):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.load_verify_locations(hosts.folder / "bank.crt")
    if fault == "TLS 1.2":
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(hosts.folder / "lender.crt", hosts.folder / "lender.key")
    listener = hosts.listen()
    with pytest.raises((ssl.SSLError, ConnectionResetError)), context.wrap_socket(hosts.dial()) as link:
        link.recv(1)
    assert_linked(listener, hosts.connect())


def test_another_kind_of_server_is_named(hosts):
    with socket.create_server(hosts.where) as server:
        connector = hosts.connect()
        with server.accept()[0] as link:
            link.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            with pytest.raises(mpc.LinkError, match=r"does not speak mutual TLS 1\.3"):
                connector.result()


def test_a_port_in_use_is_named(hosts):
    with socket.create_server(hosts.where), pytest.raises(mpc.LinkError, match=r"cannot listen on .* in use"):
        hosts.listen().result()


@pytest.mark.parametrize(("days", "words"), [((-9, -1), "expired on"), ((1, 9), "not valid before")])
def test_a_certificate_out_of_its_dates_is_refused_on_either_side(hosts, days, words):
    key = Ed25519PrivateKey.generate()
    hosts.write(
        "lender", key, self_sign(key, "lender", *(datetime.now(UTC) + timedelta(day) for day in days))
    )
    for side in (hosts.listen, hosts.connect):
        with pytest.raises(BadIdentity, match=rf"lender\.crt.* {words}"):
            side()


def test_a_certificate_that_expires_during_the_wait_is_refused(hosts):
    key, now = Ed25519PrivateKey.generate(), datetime.now(UTC)
    hosts.write("bank", key, self_sign(key, "bank", now - timedelta(1), now + timedelta(seconds=2)))
    connector = hosts.connect()
    bank = Endpoint(**hosts.files("bank", "lender"), listen=hosts.address)
    time.sleep(3)
    listener = hosts.start(bank.open, 2)
    with pytest.raises(mpc.LinkError, match="has expired"):
        connector.result()
    assert isinstance(listener.exception(), NoPartner)


def test_ones_own_certificate_is_refused(hosts):
    with pytest.raises(BadIdentity, match="your own certificate"):
        hosts.listen("bank", "bank")


@pytest.mark.parametrize("text", ["localhost:7000", "127.0.0.1:1", "[::1]:65535"])
def test_addresses_are_read(text):
    assert str(Address.parse(text)) == text


@pytest.mark.parametrize(
    "text",
    ["", "7000", ":7000", "host", "host:", "host:0", "host:65536", "::1:7000", "tcp://host:1", "a..b:1"],
)
def test_other_text_is_no_address(text):
    with pytest.raises(mpc.LinkError, match="is not HOST:PORT"):
        Address.parse(text)


def run_both(hosts, job, values, indexes=(0, 1), **options):
    options |= {"key_bits": 512, "insecure_keys": True, "wait": WAIT}
    sides = [
        {"connect": hosts.address, **hosts.files("bank", "lender")},
        {"listen": hosts.address, **hosts.files("lender", "bank")},
    ]
    return [
        hosts.start(mpc.run_remote, job, value, index=index, **side, **options)
        for value, index, side in zip(values, indexes, sides, strict=True)
    ]


def overlap(party, vector):
    return reveal(party, scalar_product(party, vector, bits=1))


def test_a_job_for_run_pair_runs_between_hosts(hosts):
    assert [side.result() for side in run_both(hosts, overlap, ([1, 0, 1], [1, 1, 1]))] == [2, 2]


def test_two_parties_in_one_role_disagree(hosts):
    for side in run_both(hosts, overlap, ([1], [1]), indexes=(0, 0)):
        with pytest.raises(mpc.Disagreement, match="first"):
            side.result()


def test_both_may_send_more_than_the_buffers_hold_at_once(hosts):
    def job(party, letter):
        return {party.exchange(letter * 500_000, bytes) for _ in range(40)}

    results = [side.result() for side in run_both(hosts, job, (b"a", b"b"))]
    assert results == [{b"b" * 500_000}, {b"a" * 500_000}]


def test_a_failing_side_tells_only_that_it_stopped(hosts):
    def job(party, secret):
        party.exchange(1, int)
        if secret:
            raise RuntimeError(secret)
        party.exchange(2, int)

    failing, other = run_both(hosts, job, ("row 7 earns 90", None))
    assert isinstance(failing.exception(), RuntimeError)
    assert isinstance(other.exception(), mpc.PartnerStopped)
    assert "earns" not in str(other.exception())


@pytest.mark.skipif(not socket.has_dualstack_ipv6(), reason="needs IPv6")
@pytest.mark.parametrize("host", ["[::]", "localhost"])
def test_an_ipv4_partner_reaches_a_listener_that_has_both_kinds_of_address(hosts, host, monkeypatch):
    def look_up(name, *rest, real=socket.getaddrinfo, **options):
        names = ["::1", "127.0.0.1"] if name == "localhost" else [name]
        return [found for each in names for found in real(each, *rest, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    listener = Endpoint(**hosts.files("bank", "lender"), listen=f"{host}:{hosts.where[1]}")
    with ThreadPoolExecutor(1) as thread:
        listening = thread.submit(listener.open, 5)
        with hosts.connect(wait=5).result() as near, listening.result() as far:
            near.send(b"x")
            assert far.recv(1) == b"x"
