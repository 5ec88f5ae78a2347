"""SecretFlow's HEU: ZPaillier and Okamoto-Uchiyama, with every loop over ciphertexts inside the library.

ZPaillier is the fastest of its Paillier schemes at encrypting and adding, ahead of IPCL, FPaillier and
IcPaillier. `batch_select_sum` adds faster than `feature_wise_bucket_sum`. Each party builds its own tables,
which counts as cold. HEU's random exponents are left as they are, in replies too: they have half the key's
length in ZPaillier, and 110 bits in Okamoto-Uchiyama.
"""

from typing import Any

import numpy as np
from heu import numpy as hnp
from heu import phe

from benchmarks.peers import packed
from benchmarks.peers.job import Job, Lap, Meter, serve

_REPLY_PRICES = {"ZPaillier": 6.3, "OU": 11.0}


class Heu:
    def __init__(self, name: str, key_bits: int, meter: Meter) -> None:
        self._asker = hnp.setup(getattr(phe.SchemaType, name), key_bits)
        public = phe.PublicKey.load_from(meter.carry(self._asker.public_key().serialize()))
        self._answerer = hnp.setup(public)
        self.plaintext_bits: int = public.plaintext_bound().bit_count() - 1
        self.reply_price = _REPLY_PRICES[name]

    def encrypt(self, plaintexts: list[int]) -> bytes:
        return bytes(self._asker.encryptor().encrypt(self._asker.array(plaintexts)).serialize())

    def sums(self, ciphertexts: bytes, selections: list[list[int]]) -> Any:
        loaded = hnp.CiphertextArray.load_from(ciphertexts)
        return self._answerer.evaluator().batch_select_sum(loaded, selections)

    def mask(self, sums: Any, masks: list[int]) -> bytes:
        fresh = self._answerer.encryptor().encrypt(self._answerer.array([[mask] for mask in masks]))
        return bytes(self._answerer.evaluator().add(sums, fresh).serialize())

    def decrypt(self, ciphertexts: bytes) -> list[int]:
        plaintexts = self._asker.decryptor().decrypt(hnp.CiphertextArray.load_from(ciphertexts))
        return list(plaintexts.to_numpy().flat)


def measure(job: Job) -> list[Lap]:
    inputs, meter = list(np.array(job.inputs)), Meter()
    return packed.measure(job, Heu(job.variant, job.key_bits, meter), meter, inputs)


if __name__ == "__main__":
    serve(measure, "sf-heu")
