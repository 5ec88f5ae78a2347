"""Random oblivious transfers between the parties, in both directions, and their seeding on Paillier.

Seeding takes place once a connection. The first party encrypts its 128 secret bits sᵢ. The second answers
each with kᵢ⁰ + sᵢ·(kᵢ¹ − kᵢ⁰ + 2**128). That is the key which sᵢ names, with sᵢ itself as a top bit. It is
exactly what the first party is to learn, so the answer is re-randomized and takes no mask. Those keys seed
the transfers in which the second party chooses, and 128 of those seed the other direction.
"""

import hashlib
import math
import secrets

import gmpy2
import numpy as np

from mpc import work
from mpc.extension import BATCH, SEEDS, Bits, Chooser, Offerer, Words, keep_freed_memory, message_bytes
from mpc.packed import messages
from mpc.paillier.keyspec import KeySpec
from mpc.party import Party
from mpc.work import POWER_PRICE

_KEY_BITS = 128
_ANSWER_BITS = _KEY_BITS + 1


def random_bits(*shape: int, each: int = 1) -> Bits:
    """Fresh numbers of `each` bits, from the operating system."""
    data = secrets.token_bytes(math.prod(shape))
    return np.frombuffer(data, np.uint8).reshape(shape) & np.uint8((1 << each) - 1)


def transfer(party: Party, choices: Bits, offered: int, words: int) -> tuple[Words, Words, Words]:
    """The pads that this party chose, and then both pads of the `offered` transfers that the partner chose.

    Each is an array with a column of `words` words for each transfer.
    """
    assert party.extension is not None
    chooser, offerer = party.extension
    return _choose(party, chooser, choices, words), *_offer(party, offerer, offered, words)


def transfer_bytes(count: int) -> int:
    full, rest = divmod(count, BATCH)
    return work.frames(full, 1, message_bytes(BATCH)) + work.frames(bool(rest), 1, message_bytes(rest))


def seed(party: Party) -> None:
    """Part of a call. It does nothing if the transfers are seeded already."""
    if party.extension is None:
        keep_freed_memory()
        party.extension = _seed_as_second(party) if party.index else _seed_as_first(party)


def seeding_work(key: KeySpec) -> work.Work:
    question = work.ask(key, SEEDS, using=SEEDS * _KEY_BITS * POWER_PRICE) + work.Work(exponentiations=SEEDS)
    back = work.Work("1", transfer_bytes(SEEDS), transfers=SEEDS)
    return question + work.answer(messages.Packing(key, SEEDS, _ANSWER_BITS)) + back


def _seed_as_first(party: Party) -> tuple[Chooser, Offerer]:
    secret = random_bits(SEEDS)
    messages.ask(party, secret.tolist(), SEEDS)
    keys = [_key(number) for number in messages.answers(party, SEEDS, _ANSWER_BITS)]
    offerer = Offerer(secret, keys, _hash_key(party, chooser=1))
    zeros, ones = map(_keys, _offer(party, offerer, SEEDS, _KEY_BITS // 64))
    return Chooser(zeros, ones, _hash_key(party, chooser=0)), offerer


def _seed_as_second(party: Party) -> tuple[Chooser, Offerer]:
    zeros, ones = ([secrets.randbits(_KEY_BITS) for _ in range(SEEDS)] for _ in range(2))
    answers = [
        (gmpy2.powmod(bit, one - zero + (1 << _KEY_BITS), party.partner_key.n2), zero)
        for bit, zero, one in zip(messages.questions(party, SEEDS), zeros, ones, strict=True)
    ]
    party.meter.now.exponentiations += SEEDS
    messages.answer(party, answers, SEEDS, _ANSWER_BITS)
    chooser = Chooser(list(map(_key, zeros)), list(map(_key, ones)), _hash_key(party, chooser=1))
    secret = random_bits(SEEDS)
    keys = _keys(_choose(party, chooser, secret, _KEY_BITS // 64))
    return chooser, Offerer(secret, keys, _hash_key(party, chooser=0))


def _choose(party: Party, chooser: Chooser, choices: Bits, words: int) -> Words:
    pads = np.empty((words, len(choices)), "<u8")
    for start in range(0, len(choices), BATCH):
        batch = slice(start, start + BATCH)
        party.channel.send(chooser.choose(choices[batch], pads[:, batch]).data, continued=start > 0)
    party.meter.now.transfers += len(choices)
    return pads


def _offer(party: Party, offerer: Offerer, count: int, words: int) -> tuple[Words, Words]:
    zeros, ones = np.empty((2, words, count), "<u8")
    for start in range(0, count, BATCH):
        batch = slice(start, min(start + BATCH, count))
        message = messages.receive_frame(party, message_bytes(batch.stop - start), continued=start > 0)
        offerer.offer(message, zeros[:, batch], ones[:, batch])
    return zeros, ones


def _key(number: int) -> bytes:
    return int(number % (1 << _KEY_BITS)).to_bytes(_KEY_BITS // 8, "little")


def _keys(pads: Words) -> list[bytes]:
    return [column.tobytes() for column in pads.T]


def _hash_key(party: Party, chooser: int) -> bytes:
    """Public, but new for each connection and direction, so that no attack is shared among many of them."""
    moduli = party.key.public.n ^ party.partner_key.n
    return hashlib.sha256(f"transfers {chooser} {moduli:x}".encode()).digest()[: _KEY_BITS // 8]
