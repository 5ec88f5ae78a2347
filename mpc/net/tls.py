"""A connection to one partner and nobody else: mutual TLS 1.3, with both certificates pinned."""

import contextlib
import errno
import logging
import os
import selectors
import socket
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from mpc.errors import LinkError, PartnerStopped
from mpc.net.identity import BadIdentity, Certificate, Identity

HANDSHAKE_SECONDS = 10.0  # A handshake takes two round trips, so this is ample on any link.
RETRY_SECONDS = (0.02, 1.0)  # The connector's pause grows from the first to the second.
REDIAL_SECONDS = 15.0  # A partner that proved itself and then hung up has probably died.
MAX_CALLERS = 128  # Handshakes in progress. One more drops the oldest, so idlers cannot keep the partner out.
MAX_NOTICES = 20  # A port scan must not fill the log.
# In TLS 1.3 a client finishes its handshake before the server has judged it, so the server says when it has.
WELCOME = b"+"

log = logging.getLogger(__name__)


class BadAddress(LinkError, ValueError):
    """Text that is not HOST:PORT."""


class NoPartner(LinkError):
    """The partner did not come in time."""


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """HOST:PORT, with an IPv6 address in brackets."""
        with contextlib.suppress(ValueError):
            parts = urlsplit(f"//{text}")
            if parts.hostname and parts.port and parts.netloc == text and "@" not in text:
                parts.hostname.encode("idna")
                return cls(parts.hostname, parts.port)
        raise BadAddress(f"{text!r} is not HOST:PORT, such as bank.example:7000, 0.0.0.0:7000 or [::1]:7000")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Endpoint:
    """One end of the link. Making it checks the identities; `open` waits for the partner."""

    def __init__(
        self,
        identity: str | os.PathLike[str],
        partner: str | os.PathLike[str],
        *,
        listen: str | None = None,
        connect: str | None = None,
    ) -> None:
        if (listen is None) == (connect is None):
            raise ValueError("give either an address to listen on or one to connect to")
        self.listens = listens = listen is not None
        self.address = Address.parse(listen or connect or "")
        self.identity, self.partner = Identity.load(identity), Certificate.load(partner)
        if self.partner.der == self.identity.certificate.der:
            raise BadIdentity(f"{partner} is your own certificate: name the one that your partner sent")
        self._notices: set[str] = set()
        # Not ssl.create_default_context, which trusts the system's authorities and obeys SSLKEYLOGFILE.
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if listens else ssl.PROTOCOL_TLS_CLIENT)
        self._context.minimum_version = ssl.TLSVersion.TLSv1_3
        self._context.check_hostname = False  # The certificate itself is pinned, wherever its owner is.
        self._context.verify_mode = ssl.CERT_REQUIRED
        self._context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if listens:
            self._context.num_tickets = 0
        try:
            self._context.load_cert_chain(self.identity.certificate.path, identity)
            self._context.load_verify_locations(cadata=self.partner.der)
        except ssl.SSLError as error:
            raise BadIdentity(f"TLS cannot use {identity} and {partner}: {_reason(error)}") from None

    def open(self, wait: float) -> ssl.SSLSocket:
        """A connection on which each side has accepted the other, or `NoPartner` after `wait` seconds."""
        deadline = time.monotonic() + wait
        link = self._listen(deadline) if self.listens else self._connect(deadline)
        if link is None:
            place = "came to" if self.listens else "answered at"
            raise NoPartner(
                f"no partner {place} {self.address} in {wait:g} s: check the address and any firewall, "
                "and that one side listens while the other connects"
            )
        link.settimeout(None)
        return link

    def _listen(self, deadline: float) -> ssl.SSLSocket | None:
        """Shake hands with all callers at once, so that a silent one delays nobody."""
        callers: dict[ssl.SSLSocket, tuple[str, float]] = {}  # Each one's host and time limit, oldest first.

        def drop(caller: ssl.SSLSocket, why: str) -> None:
            selector.unregister(caller)
            caller.close()
            self._notice(f"Dropped a caller from {callers.pop(caller)[0]}: {why}. Still waiting.")

        with contextlib.ExitStack() as servers, selectors.DefaultSelector() as selector:
            for server in self._bind():
                selector.register(servers.enter_context(server), selectors.EVENT_READ, server)
            try:
                while (now := time.monotonic()) < deadline:
                    for caller, (_, limit) in list(callers.items()):
                        if now > limit or len(callers) > MAX_CALLERS:
                            drop(caller, "it did not say who it is")
                    for key, _ in selector.select(min(deadline - now, 1.0)):
                        if not isinstance(key.fileobj, ssl.SSLSocket):
                            for caller, host in self._accept(key.data):
                                selector.register(caller, selectors.EVENT_READ)
                                callers[caller] = host, time.monotonic() + HANDSHAKE_SECONDS
                            continue
                        caller = key.fileobj
                        try:
                            self._shake_hands(caller)
                            caller.send(WELCOME)
                        except ssl.SSLWantReadError:
                            selector.modify(caller, selectors.EVENT_READ)
                        except ssl.SSLWantWriteError:
                            selector.modify(caller, selectors.EVENT_WRITE)
                        except OSError as error:
                            drop(caller, self._explain(error))
                        else:
                            del callers[caller]
                            return caller
            finally:
                for caller in callers:
                    caller.close()
        return None

    def _bind(self) -> Iterator[socket.socket]:
        """A socket for each address that the host stands for, as the partner may use either version of IP."""
        try:
            found = socket.getaddrinfo(self.address.host, self.address.port, 0, socket.SOCK_STREAM)
            places = {where: family for family, *_, where in found}
            if self.address.host == "::":
                places["0.0.0.0", self.address.port] = socket.AF_INET
            missing = 0
            for where, family in places.items():
                try:
                    server = socket.create_server(where, family=family, backlog=MAX_CALLERS)
                except OSError as error:
                    missing += 1
                    if error.errno not in (errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT) or missing == len(places):
                        raise
                else:
                    server.setblocking(False)
                    yield server
        except OSError as error:
            raise LinkError(f"cannot listen on {self.address}: {_reason(error)}") from None

    def _accept(self, server: socket.socket) -> Iterator[tuple[ssl.SSLSocket, str]]:
        """The next caller and its host, unless it has already gone."""
        with contextlib.suppress(OSError):
            raw, (host, *_) = server.accept()
            with raw:
                raw.setblocking(False)
                caller = self._wrap(raw)
            yield caller, host

    def _connect(self, deadline: float) -> ssl.SSLSocket | None:
        """Retry while nobody is there. A relay with nobody behind it accepts, and then hangs up."""
        pause, longest = RETRY_SECONDS
        has_met = False
        while (left := deadline - time.monotonic()) > 0:
            try:
                with contextlib.ExitStack() as undo:
                    link = undo.enter_context(self._dial(min(HANDSHAKE_SECONDS, max(left, longest))))
                    self._shake_hands(link)
                    deadline, has_met = min(deadline, time.monotonic() + REDIAL_SECONDS), True
                    if link.recv(len(WELCOME)) != WELCOME:
                        raise ConnectionResetError("it hung up")
                    undo.pop_all()
                    return link
            except OSError as error:
                if not _is_absence(error):
                    raise LinkError(
                        f"cannot use the host at {self.address}: {self._explain(error)}"
                    ) from None
                self._notice(f"No answer from {self.address} yet ({_reason(error)}). Still trying.")
            time.sleep(min(pause, left))
            pause = min(pause * 1.2, longest)
        if has_met:
            raise PartnerStopped("the connection to the partner was lost")
        return None

    def _dial(self, timeout: float) -> ssl.SSLSocket:
        with socket.create_connection((self.address.host, self.address.port), timeout) as raw:
            if raw.getsockname() == raw.getpeername():  # TCP lets a socket reach itself on a free local port.
                raise ConnectionRefusedError("connection refused")
            return self._wrap(raw)

    def _wrap(self, raw: socket.socket) -> ssl.SSLSocket:
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._context.wrap_socket(raw, server_side=self.listens, do_handshake_on_connect=False)

    def _shake_hands(self, link: ssl.SSLSocket) -> None:
        link.do_handshake()
        # OpenSSL would also pass a certificate that the pinned one has signed.
        if link.getpeercert(binary_form=True) != self.partner.der:
            raise ssl.SSLCertVerificationError("not the pinned certificate")

    def _explain(self, error: OSError) -> str:
        reason = _reason(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            if getattr(error, "verify_code", None) in _OUT_OF_DATE:
                return "its certificate has expired, or is not valid yet"
            return f"its certificate is not {self.partner.path} (compare fingerprints)"
        if "alert" in reason and any(word in reason for word in ("certificate", "unknown ca", "decrypt")):
            return f"it refuses your certificate, {self.identity.certificate.path} (compare fingerprints)"
        return "it hung up" if _is_absence(error) else f"it does not speak mutual TLS 1.3 ({reason})"

    def _notice(self, text: str) -> None:
        if text not in self._notices and len(self._notices) < MAX_NOTICES:
            self._notices.add(text)
            log.warning("%s", text)


_OUT_OF_DATE = (9, 10)  # OpenSSL's X509_V_ERR_CERT_NOT_YET_VALID and X509_V_ERR_CERT_HAS_EXPIRED.


def _is_absence(error: OSError) -> bool:
    """True if nobody answered, and False if somebody did who is not the partner."""
    gone = ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError
    return isinstance(error, gone) or not isinstance(error, ssl.SSLError)


def _reason(error: OSError) -> str:
    if isinstance(error, TimeoutError):
        return "timed out"
    text: str = getattr(error, "reason", None) or error.strerror or str(error)
    return text.replace("_", " ").lower().partition(" (while")[0]
