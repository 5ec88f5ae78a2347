"""Write UCI Adult as a spec, the two parties' files and test rows, and print their folder.

Adult is by Barry Becker and Ronny Kohavi (UCI Machine Learning Repository, 1996). Rows with a missing value
are left out, as in the paper. The other benchmarks take their data through this module.
"""

import argparse
import csv
import hashlib
import io
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pooch

from benchmarks import report
from release.cli import demo
from release.spec import load_spec

URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult/"
SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
}
SPEC = Path(__file__).with_name("adult.toml")  # Its columns are in the order of UCI's.
FILES = ("spec.toml", "first.csv", "second.csv", "test.csv")


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    _add_adult_argument(source)
    source.add_argument(
        "--data", type=Path, metavar="FOLDER", help=f"other data than Adult: a folder with {', '.join(FILES)}"
    )


def data_folder(args: argparse.Namespace) -> Path:
    """The folder of FILES that the arguments ask for. --quick alone gives generated data."""
    if args.data is None:
        return generated() if args.quick and args.adult is None else prepare(args.adult)
    if missing := [name for name in FILES if not (args.data / name).is_file()]:
        raise ValueError(f"{args.data} lacks {', '.join(missing)}: --data needs {', '.join(FILES)}")
    return Path(args.data)


def data_name(args: argparse.Namespace) -> str:
    """What a report calls that data. It holds no path."""
    if args.data is not None:
        return str(args.data.resolve().name)
    return "generated loan data" if args.quick and args.adult is None else "Adult"


def prepare(folder: Path | None = None) -> Path:
    """Adult as a folder of FILES, from a folder with UCI's two files or else from UCI."""
    spec = load_spec(SPEC)
    assert isinstance(spec.id, str) and spec.class_column
    header = [column.name for column in spec.columns] + [spec.class_column]
    train, test = (_complete_rows(_uci_file(name, folder), header) for name in SHA256)
    train = [{spec.id: str(number), **row} for number, row in enumerate(train, 1)]
    halves = [
        _csv(train, [spec.id, *(column.name for column in spec.owned_by(owner)), spec.class_column])
        for owner in (0, 1)
    ]
    return _store("adult", [SPEC.read_bytes(), *halves, _csv(test, header)])


def generated() -> Path:
    """The demo's made-up people, as a folder of FILES."""
    files = demo.files()
    return _store("generated", [files[name] for name in (demo.SPEC, demo.BANK, demo.LENDER, demo.TEST)])


def cache() -> Path:
    return Path(pooch.os_cache("distdiffgen"))


def _uci_file(name: str, folder: Path | None) -> str:
    if folder is None:
        try:
            path = Path(pooch.retrieve(URL + name, f"sha256:{SHA256[name]}", name, cache()))
        except OSError as error:
            raise OSError(
                f"could not download {URL}{name} ({type(error).__name__}): "
                f"put {' and '.join(SHA256)} in a folder, and name it with --adult"
            ) from None
    elif not (path := folder / name).is_file():
        raise ValueError(f"{folder} has no {name}: --adult needs UCI's {' and '.join(SHA256)}")
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise ValueError(f"{path} is not UCI's {name}: its SHA-256 differs. For other data, use --data")
    return content.decode("ascii")


def _complete_rows(text: str, header: list[str]) -> list[dict[str, str]]:
    """UCI marks a missing value with "?". Its test file has a title, and a full stop after each row."""
    rows = (line.removesuffix(".").split(", ") for line in text.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows if len(row) > 1 and "?" not in row]


def _csv(rows: Iterable[Mapping[str, str]], header: Sequence[str]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, header, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _store(name: str, contents: Sequence[bytes]) -> Path:
    """Each file appears whole, so several benchmarks may start at once."""
    folder = cache() / name
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache()) as scratch:
        for file, content in zip(FILES, contents, strict=True):
            Path(scratch, file).write_bytes(content)
            Path(scratch, file).replace(folder / file)
    return folder


def _add_adult_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--adult",
        type=Path,
        metavar="FOLDER",
        help="a folder with UCI's adult.data and adult.test (default: download them once, and cache them)",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    _add_adult_argument(parser)
    print(prepare(parser.parse_args().adult))


if __name__ == "__main__":
    report.run(main)
