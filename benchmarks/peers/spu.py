"""SecretFlow's SPU with the two-party Cheetah protocol: two threads on a link in memory.

It is tuned as follows. Traffic is read from its profiler, with the result's shares added.

- Inputs stay private to their owners, with the colocated optimization, so none is secret-shared first.
- SoftSpoken oblivious transfer starts sooner than the default, Ferret, and is about as fast afterwards.
- `disable_matmul_pack`: packing the replies costs more time than it saves, and needs large keys.
- The scalar product has the smallest ring, of 32 bits. Tables are faster with four 16-bit counts in 64 bits.
- The comparison needs 128 bits: 64 give wrong results for inputs far apart, such as 2⁶⁴ − 5 and 7.
"""

import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import spu
from spu import libspu
from spu.utils import frontend

from benchmarks.peers.job import Job, Lap, Meter, laps, serve

_LOG = Path("spu.log")  # The profiler's log is the only place where SPU tells its bytes.
_NAMES = ["first", "second"]
_SECRET = libspu.Visibility.VIS_SECRET
_COUNT_BITS = 16


class Program(NamedTuple):
    ring: str
    function: Callable[[Any, Any], Any]
    encode: Callable[[int, Any], Any]  # What the party of that index does to its own input.
    decode: Callable[[Any], Any] = lambda result: result.item()


def _scalar_product() -> Program:
    return Program("FM32", lambda x, y: x @ y, lambda _, vector: vector.astype(np.int32))


def _greater() -> Program:
    """SPU compares by the sign of a difference, which overflows a ring of 64 bits."""
    return Program("FM128", lambda x, y: x > y, lambda _, value: value)


def _cross_tabulate(shape: list[int]) -> Program:
    """A product of one-hot matrices, with four counts to a 64-bit word."""
    sizes = min([(1, 4), (2, 2), (4, 1)], key=lambda sizes: np.ceil(np.divide(shape, sizes)).sum())
    shifts = np.arange(0, 64, _COUNT_BITS, dtype=np.uint64).reshape(sizes)

    def encode(index: int, codes: Any) -> Any:
        word, slot = np.divmod(codes, sizes[index])
        matrix = np.zeros((len(codes), -(-shape[index] // sizes[index])), np.uint64)
        matrix[np.arange(len(codes)), word] = 1 << (shifts[0] if index else shifts[:, 0])[slot]
        return matrix if index else np.ascontiguousarray(matrix.T)

    def decode(words: Any) -> Any:
        counts = (words[:, None, :, None] >> shifts[:, None, :]) % (1 << _COUNT_BITS)
        return counts.reshape(len(words) * sizes[0], -1)[: shape[0], : shape[1]].tolist()

    return Program("FM64", lambda x, y: x @ y, encode, decode)


def _configuration(ring: str) -> Any:
    settings = {
        "protocol": "CHEETAH",
        "field": ring,
        "experimental_enable_colocated_optimization": True,
        "max_concurrency": 1,
        "enable_pphlo_profile": True,
        "cheetah_2pc_config": {"ot_kind": "YACL_Softspoken", "disable_matmul_pack": True},
    }
    config = libspu.RuntimeConfig()
    if not config.ParseFromJsonString(json.dumps(settings)):  # Python has no other way to name the OT.
        raise RuntimeError("this version of SPU refuses the configuration")
    return config


def measure(job: Job) -> list[Lap]:
    jax.config.update("jax_enable_x64", True)
    logging = libspu.logging.LogOptions()
    logging.enable_console_logger, logging.system_log_path = False, str(_LOG)
    libspu.logging.setup_logging(logging)
    if job.protocol == "greater":
        program, inputs = _greater(), list(np.array(job.inputs, np.uint64)[..., None])
    else:
        program = _cross_tabulate(**job.public) if job.protocol == "cross_tabulate" else _scalar_product()
        inputs = list(np.array(job.inputs))
    examples = tuple(program.encode(index, value) for index, value in enumerate(inputs[0]))
    executable, _ = frontend.compile(
        frontend.Kind.JAX, program.function, examples, {}, _NAMES, [_SECRET] * 2, lambda _: ["result"]
    )

    meter, config, link = Meter(), _configuration(program.ring), libspu.link.Desc()
    for name in _NAMES:
        link.add_party(name, name)
    link.recv_timeout_ms, io = 300_000, spu.Io(2, config)

    def side(runtime: Any, *shares: Any) -> Any:
        for name, share in zip(_NAMES, shares, strict=True):
            runtime.set_var(name, share)
        runtime.run(executable)
        return runtime.get_var("result")

    def run(*values: Any) -> Any:
        # With an owner, an input stays with it: the other party's "share" is only a placeholder.
        shares = (io.make_shares(program.encode(i, value), _SECRET, i) for i, value in enumerate(values))
        results = list(threads.map(side, runtimes, *shares))
        meter.sent += sum(len(chunk) for result in results for chunk in result.share_chunks)
        return program.decode(io.reconstruct(results))

    with ThreadPoolExecutor(2) as threads:
        runtimes = list(threads.map(lambda i: spu.Runtime(libspu.link.create_mem(link, i), config), (0, 1)))
        setup, *runs = laps(meter, run, inputs)
    sent = np.array(re.findall(r"total send bytes (\d+)", _LOG.read_text("utf-8")), int).reshape(-1, 2).sum(1)
    return [setup, *(lap._replace(sent=lap.sent + int(more)) for lap, more in zip(runs, sent, strict=True))]


if __name__ == "__main__":
    serve(measure, "spu")
