"""python-paillier on gmpy2, through its raw calls: no encoding, and no second obfuscation.

"A row at a time" puts one row in each ciphertext. It runs on 200 rows: their cost is scaled to the whole
table, and that of the replies is counted once. "Packed" runs in full. `phe` keeps no tables, so its one run
without the making of keys is its warm figure.
"""

from typing import Any

import gmpy2
import numpy as np
import phe

from benchmarks.peers import packed
from benchmarks.peers.job import Job, Lap, Meter, serve


class Phe:
    reply_price = 1.3

    def __init__(self, key_bits: int, meter: Meter) -> None:
        self._public, self._private = phe.generate_paillier_keypair(n_length=key_bits)
        self._modulus, self._size = gmpy2.mpz(self._public.nsquare), key_bits // 4
        self.plaintext_bits = key_bits - 1
        meter.sent += key_bits // 8

    def encrypt(self, plaintexts: list[int]) -> bytes:
        return self._dump([self._public.raw_encrypt(plaintext) for plaintext in plaintexts])

    def sums(self, ciphertexts: bytes, selections: list[list[int]]) -> list[Any]:
        loaded, sums = self._load(ciphertexts), []
        for selection in selections:
            total = gmpy2.mpz(1)
            for index in selection:
                total = total * loaded[index] % self._modulus
            sums.append(total)
        return sums

    def mask(self, sums: list[Any], masks: list[int]) -> bytes:
        pairs = zip(sums, masks, strict=True)
        return self._dump([total * self._public.raw_encrypt(mask) % self._modulus for total, mask in pairs])

    def decrypt(self, ciphertexts: bytes) -> list[int]:
        return [self._private.raw_decrypt(int(ciphertext)) for ciphertext in self._load(ciphertexts)]

    def _dump(self, ciphertexts: list[Any]) -> bytes:
        return b"".join(ciphertext.to_bytes(self._size, "big") for ciphertext in ciphertexts)

    def _load(self, data: bytes) -> list[Any]:
        return [
            gmpy2.mpz.from_bytes(data[i : i + self._size], "big") for i in range(0, len(data), self._size)
        ]


def measure(job: Job) -> list[Lap]:
    inputs, meter = list(np.array(job.inputs)), Meter()
    return packed.measure(job, Phe(job.key_bits, meter), meter, inputs, 1 if job.variant == "rows" else 64)


if __name__ == "__main__":
    serve(measure, "phe")
