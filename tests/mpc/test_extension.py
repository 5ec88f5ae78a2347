"""The extension alone, against its definition written bit by bit."""

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from mpc.extension import BATCH, SEEDS, Chooser, Offerer, message_bytes

RANDOM = np.random.default_rng(0)
KEYS = [[RANDOM.bytes(16) for _ in range(SEEDS)] for _ in range(2)]
SECRET, HASH_KEY = RANDOM.integers(0, 2, SEEDS, np.uint8), RANDOM.bytes(16)


def sides():
    return Chooser(*KEYS, HASH_KEY), Offerer(SECRET, [KEYS[s][i] for i, s in enumerate(SECRET)], HASH_KEY)


def run(chooser, offerer, bits, words):
    chosen, zeros, ones = np.empty((3, words, len(bits)), np.uint64)
    message = chooser.choose(bits, chosen).tobytes()
    offerer.offer(message, zeros, ones)
    assert len(message) == message_bytes(len(bits))
    return message, chosen, zeros, ones


@pytest.mark.parametrize("words", [1, 2, 3])
def test_the_chooser_gets_its_pad_and_nothing_is_used_twice(words):
    both, seen = sides(), []
    for count in (1, 63, 64, 65, BATCH, BATCH - 1, 1000, BATCH):
        bits = RANDOM.integers(0, 2, count, np.uint8)
        message, chosen, zeros, ones = run(*both, bits, words)
        assert np.array_equal(chosen, np.where(bits, ones, zeros))
        seen += [zeros.ravel(), ones.ravel(), np.frombuffer(message, np.uint64)]
    assert len(np.unique(np.concatenate(seen))) == sum(map(len, seen))


def test_pads_are_the_tweakable_hash_of_the_transposed_streams():
    def aes(key, mode, data):
        return Cipher(algorithms.AES(key), mode).encryptor().update(data)

    def permuted(number):
        key = aes(HASH_KEY, modes.CTR(bytes(16)), bytes(32))[start // 8 :][:16]
        return int.from_bytes(aes(key, modes.ECB(), number.to_bytes(16, "little")), "little")

    streams = [int.from_bytes(aes(key, modes.CTR(bytes(16)), bytes(32)), "little") for key in KEYS[0]]
    both = sides()
    for start in (0, 128):
        tweaks = iter(range(0, 512, 2))
        _, chosen, _, _ = run(*both, RANDOM.integers(0, 2, 128, np.uint8), 4)
        for low, high in (chosen[:2], chosen[2:]):
            for j in range(128):
                once = permuted(sum((stream >> start + j & 1) << i for i, stream in enumerate(streams)))
                tweak = next(tweaks)
                assert int(low[j]) | int(high[j]) << 64 == permuted(once ^ tweak ^ (tweak + 1) << 64) ^ once
