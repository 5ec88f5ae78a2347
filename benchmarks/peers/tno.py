"""TNO's secure comparison, on a link in memory: the whole protocol, or only the steps on DGK ciphertexts.

The whole protocol compares two Paillier ciphertexts. Our workload is easier, as each input is in the clear at
its owner. "DGK steps only" solves just that, with steps 4b, 4d and 4g to 4j, a plaintext field of 8 bits in
place of 67, and no Paillier. Both run on gmpy2, with no decryption table. Traffic is the bare ciphertexts,
without the library's serialization or HTTP.
"""

import asyncio
import warnings
from collections.abc import Callable
from typing import Any

from tno.mpc.encryption_schemes.dgk import DGK, DGKCiphertext
from tno.mpc.encryption_schemes.paillier import Paillier, PaillierCiphertext
from tno.mpc.encryption_schemes.utils import next_prime
from tno.mpc.protocols.secure_comparison import Initiator, KeyHolder, to_bits

from benchmarks.peers.job import Job, Lap, Meter, laps, serve

_SUBGROUP_BITS = 160  # TNO's default.


class Link:
    """One party's end. A ciphertext arrives under that party's own scheme, and counts as its bare bytes."""

    def __init__(self, meter: Meter, dgk: Any, paillier: Any = None) -> None:
        self.dgk, self.paillier, self._meter = dgk, paillier, meter
        self.inbox: asyncio.Queue[Any] = asyncio.Queue()
        self.partner = self

    def arrive(self, message: Any) -> Any:
        if isinstance(message, list | tuple):
            return [self.arrive(part) for part in message]
        if isinstance(message, DGK | Paillier):  # Sent again in every run, and counted once, at setup.
            return self.dgk if isinstance(message, DGK) else self.paillier
        self._meter.sent += -(-message.peek_value().bit_length() // 8)
        if isinstance(message, DGKCiphertext):
            return DGKCiphertext(message.peek_value(), self.dgk)
        return PaillierCiphertext(message.peek_value(), self.paillier)

    async def send(self, party_id: str, message: Any, msg_id: str) -> None:
        self.partner.inbox.put_nowait(self.partner.arrive(message))

    async def recv(self, party_id: str, msg_id: str) -> Any:
        return await self.inbox.get()


def _dgk(job: Job, meter: Meter, above: int) -> tuple[Any, Any]:
    """The scheme as the initiator and as the key holder have it."""
    private = DGK.from_security_parameter(
        v_bits=_SUBGROUP_BITS, n_bits=job.key_bits, u=next_prime(above), full_decryption=False
    )
    meter.sent += 3 * job.key_bits // 8
    return DGK(private.public_key, None), private


def _whole(job: Job, meter: Meter) -> Callable[[int, int], bool]:
    bits = job.public["bits"]
    public_dgk, dgk = _dgk(job, meter, 1 << bits + 2)
    paillier = Paillier.from_security_parameter(key_length=job.key_bits)
    meter.sent += job.key_bits // 8
    first, second = Link(meter, public_dgk, Paillier(paillier.public_key, None)), Link(meter, dgk, paillier)
    first.partner, second.partner = second, first
    initiator, holder = Initiator(bits, first), KeyHolder(bits, second, "", paillier, dgk)
    # Randomness is made on demand. Pools of processes would add their own cost, and escape the clock.
    initiator._start_randomness_generation = holder._start_randomness_generation = lambda: None

    async def compare(x: int, y: int) -> bool:
        at_most, _ = await asyncio.gather(
            initiator.perform_secure_comparison(x, first.arrive(paillier.encrypt(y))),
            holder.perform_secure_comparison(),
        )
        meter.sent += 1
        return not paillier.decrypt(second.arrive(at_most.randomize()), apply_encoding=False)

    loop = asyncio.new_event_loop()
    return lambda x, y: loop.run_until_complete(compare(x, y))


def _steps(job: Job, meter: Meter) -> Callable[[int, int], bool]:
    """Inputs that the parties hold in the clear need no Paillier, no overflow bit, and only a small field."""
    bits = job.public["bits"]
    first, second = (Link(meter, scheme) for scheme in _dgk(job, meter, 3 * bits + 2))

    def compare(x: int, y: int) -> bool:
        beta = first.arrive([bit.randomize() for bit in KeyHolder.step_4b(y, bits, second.dgk)])
        alpha, zero = to_bits(x, bits), first.dgk.unsafe_encrypt(0, apply_encoding=False)
        sign, flip = Initiator.step_4g()
        terms = Initiator.step_4h(
            sign, alpha, alpha, zero, beta, Initiator.step_4d(alpha, beta), flip, first.dgk
        )
        blinded = second.arrive([term.randomize() for term in Initiator.step_4i(terms, first.dgk)])
        meter.sent += 2
        return bool(flip == KeyHolder.step_4j(blinded, second.dgk))

    return compare


def measure(job: Job) -> list[Lap]:
    warnings.filterwarnings("ignore", "Generated .* randomness on the fly")
    meter = Meter()
    return laps(meter, {"whole": _whole, "steps": _steps}[job.variant](job, meter), job.inputs)


if __name__ == "__main__":
    serve(measure, "tno.mpc.protocols.secure_comparison")
