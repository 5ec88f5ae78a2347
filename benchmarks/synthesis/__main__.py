"""Score synthetic rows on Adult and on the accuracy suite's tables, and time the commands that make them.

Scores come from simulated releases, which are the secure run's under the same seeds. Central AIM takes about
half an hour a run on Adult, so it runs only with --aim. It needs an environment of its own, on Python 3.11:

  python3.11 -m venv .peers/aim && .peers/aim/bin/pip install -r benchmarks/synthesis/aim.txt
  python -m benchmarks.synthesis --aim .peers/aim/bin/python --epsilon 1

That adds AIM's scores to a file in --out. Later runs on the same data put them on the page.
"""

import statistics
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from benchmarks import adult, report
from benchmarks.suite import EPSILONS
from benchmarks.suite_tables import DEVELOPMENT, HELD_OUT, Problem, from_folder
from benchmarks.synthesis import curator, makers, timing
from release import load_spec
from release.published.synthetic.fidelity import Rows

OURS, INDEPENDENT, AIM = "Synthetic rows", "Independent noisy columns", "Central AIM"
RESAMPLED = "Real rows resampled, no privacy"
STYLES: dict[str, dict[str, Any]] = {
    OURS: {"color": "#0072B2", "marker": "o"},
    AIM: {"color": "#009E73", "marker": "D"},
    INDEPENDENT: {"color": "#E69F00", "marker": "^"},
}
MEASURES = ("pairs", "triples", "Kolmogorov", "boosting")
PAGES = {
    "data": ("synthesis", "Synthetic rows"),
    "suite": ("synthesis-suite", "Synthetic rows on varied tables"),
    "times": ("synthesis-times", "The time to make synthetic rows"),
}
STEADY = 10_000  # Rows. A longer table of the suite varies little between runs, and gets one.
Maker = Callable[[Problem, float, int], Rows]


def averaged(name: str, epsilon: float | None, runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    means = {measure: round(statistics.fmean(run[measure] for run in runs), 2) for measure in MEASURES}
    return {"rows": name, "ε": epsilon, "runs": len(runs)} | means


def on_data(
    page: report.Report, name: str, problem: Problem, epsilons: Sequence[float], runs: int, out: Path
) -> None:
    def scored(label: str, make: Maker, epsilon: float | None, count: int) -> dict[str, Any]:
        made = (make(problem, epsilon or 0, number) for number in range(count))
        return averaged(label, epsilon, [makers.scores(problem, each) for each in made])

    rows = [scored(OURS, makers.synthetic, each, runs) for each in tqdm(epsilons, name, disable=None)]
    aim = {each: found for each in epsilons if (found := curator.stored(problem, each, out))}
    rows += [averaged(AIM, epsilon, found) for epsilon, found in aim.items()]
    rows += [scored(INDEPENDENT, makers.independent, each, 1) for each in epsilons]
    rows.append(best := scored(RESAMPLED, makers.resampled, None, 1))
    settings = ", ".join(f"{key} = {value}" for key, value in makers.AIM_SETTINGS.items())
    about_aim = (
        f"AIM is dpmm's `AIMGM` with {settings}, and its other defaults. It sees ranges in the 32 bins that "
        "pairs and triples are scored on, so its Kolmogorov distance says nothing of its method. It is told "
        f"the true number of rows. [Its runs]({curator.FILE}) are kept from a command with `--aim`."
        if aim
        else "Central AIM was not run: `--aim` adds it."
    )
    page.table(name, rows, f"In percent, with the measures of `distdiffgen evaluate`. {about_aim}")
    conditions = (
        f"{name}, {len(problem.first):,} rows, simulated. Distances are better low, and boosting high."
    )
    with page.plot("measures", "Synthetic rows against the real ones", conditions, 2, 2) as panels:
        for axes, measure in zip(panels, MEASURES, strict=True):
            for label, style in STYLES.items():
                if (label, measure) == (AIM, "Kolmogorov"):
                    continue  # It sees only bins, and a plot gets copied without that caveat.
                if points := [(row["ε"], row[measure]) for row in rows if row["rows"] == label]:
                    axes.plot(*zip(*points, strict=True), label=label, **style)
            axes.axhline(best[measure], color="grey", linestyle=":", label=RESAMPLED)
            axes.set(
                xlabel="ε",
                ylabel=f"{measure} (%)",
                xticks=epsilons,
                ylim=(None if measure == "boosting" else 0, None),
            )
        panels[0].legend(fontsize=8)


def on_suite(page: report.Report, names: Sequence[str], epsilons: Sequence[float], runs: int) -> None:
    rows: list[dict[str, Any]] = []
    for name in tqdm(names, "suite", disable=None):
        problem = (DEVELOPMENT | HELD_OUT)[name]()
        numbers = range(1 if len(problem.first) > STEADY else runs)
        for epsilon in epsilons:
            ours, alone = (
                statistics.fmean(makers.pairs(problem, make(problem, epsilon, number)) for number in numbers)
                for make in (makers.synthetic, makers.independent)
            )
            about = {
                "table": name,
                "held out": "yes" * (name in HELD_OUT),
                "ε": epsilon,
                "runs": len(numbers),
            }
            rows.append(about | {"pairs": ours, "independent": alone, "ratio": round(ours / alone, 2)})
    conditions = "Each point is one table at one ε, simulated. Left of the line, synthetic rows are closer."
    with page.plot("pairs", "Distance on pairs, beside independent noisy columns", conditions) as (axes,):
        axes.figure.figure.set_size_inches(7, 6)
        for epsilon in epsilons:
            axes.plot(
                [row["ratio"] for row in rows if row["ε"] == epsilon], names, "o", label=f"ε = {epsilon:g}"
            )
        axes.axvline(1, color="black", linewidth=1)
        axes.set(xlabel="ours ÷ independent", xlim=(0, None), ylim=(len(names), -1))
        axes.legend()
    page.table(
        "Varied tables",
        rows,
        "The total variation distance on pairs of columns, in percent. For “independent” columns, all of the "
        "budget goes to histograms, and each column is drawn alone. No setting was chosen on the "
        "held-out tables.",
    )


def times(
    page: report.Report, name: str, data: Path, runs: int, more_rows: Sequence[int], quick: bool
) -> None:
    bits = load_spec(data / "spec.toml").key_bits
    e = report.encryption_seconds(bits)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        given = timing.as_synthetic(data, scratch / "given")
        rows = [timing.local(name, given, runs, e)]
        if not quick:
            wide = timing.as_synthetic(timing.wide(scratch / "made"), scratch / "wide")
            rows.append(
                timing.local(f"{timing.WIDE_COLUMNS} columns of {timing.WIDE_ROWS:,} rows", wide, 1, e)
            )
            rows += timing.two_hosts(name, given, scratch, e)
        for count in more_rows:
            longer = timing.longer(data, count, scratch / str(count))
            rows.append(timing.local(f"{name} repeated to {count:,} rows", longer, 1, e))
    page.table(
        "Whole commands",
        rows,
        f"Median wall time with both parties on this machine, and the memory of a party with its workers. "
        f"Keys have {bits} bits, and E = {e * 1000:.1f} ms.",
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.parser(__doc__)
    parser.prog = "python -m benchmarks.synthesis"
    adult.add_data_arguments(parser)
    parser.add_argument("--only", nargs="+", choices=PAGES, default=PAGES, help="write only these pages")
    parser.add_argument("--epsilon", nargs="+", type=float, help=f"default: {EPSILONS}, or 1 with --quick")
    parser.add_argument("--runs", type=int, help="for each mean (default: 5, or 1 with --quick)")
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[], help="also time the rows repeated to these"
    )
    parser.add_argument(
        "--aim", type=Path, metavar="PYTHON", help="only run central AIM once at each ε, with this"
    )
    args = parser.parse_args(argv)
    runs = args.runs if args.runs is not None else 1 if args.quick else 5
    epsilons = args.epsilon or ([1.0] if args.quick else EPSILONS)
    if min(runs, *epsilons, *args.rows) <= 0:
        parser.error("--runs, --epsilon and --rows must be above 0")
    if args.aim and not args.aim.is_file():
        parser.error(f"--aim needs the Python of an environment with dpmm, and there is no {args.aim}")
    if args.aim:
        for epsilon in tqdm(epsilons, AIM, disable=None):
            curator.run(args.aim, from_folder(adult.data_folder(args)), epsilon, args.out)
        print(f"AIM's scores are in {args.out / curator.FILE}. Run again without --aim for the page.")
        return

    def page(part: str) -> report.Report:
        return report.Report(args.out, *PAGES[part], quick=args.quick, command=f"synthesis --only {part}")

    if "data" in args.only:
        on_data(
            page("data"),
            adult.data_name(args),
            from_folder(adult.data_folder(args)),
            epsilons,
            runs,
            args.out,
        )
    if "suite" in args.only:
        on_suite(
            page("suite"), ["spam", "small"] if args.quick else [*DEVELOPMENT, *HELD_OUT], epsilons, runs
        )
    if "times" in args.only:
        times(page("times"), adult.data_name(args), adult.data_folder(args), runs, args.rows, args.quick)


if __name__ == "__main__":
    report.run(main)
