"""What the protocols and a release cost, for the paper's construction and for ours, beside the cost model.

Measures whole releases, estimates them on four links, sweeps each parameter, and follows run time up to a
million rows. What is too slow to run is extrapolated, and marked.
docs/research/benchmarks.md has the method. A full run takes about five minutes on two cores.
"""

from collections.abc import Sequence

from tqdm import tqdm

from benchmarks import adult, report
from benchmarks.efficiency import cluster, headline, rounding, scalability, sweeps
from benchmarks.efficiency.bench import FULL, QUICK, Bench, Sizes
from release.spec import load_spec

KEY = """\
A figure marked * is extrapolated, as is a hollow point in a plot: its counts and bytes come from the cost
model, and its time from the model at the speed of a measured run. CPU time and bytes are for both parties
together, and each party has one core. Exponentiations are those of ciphertexts, apart from the ones inside
encryption and decryption. The paper's method is our reading and implementation of it: no figure here is the
paper's own. It uses the default method's count step, unless
it is marked "one scalar product a cell"."""


def main(argv: Sequence[str] | None = None, sizes: Sizes | None = None) -> None:
    parser = report.parser(__doc__)
    adult.add_data_arguments(parser)
    args = parser.parse_args(argv)
    folder = adult.data_folder(args)
    spec = load_spec(folder / "spec.toml")
    if not all(map(spec.holds_class, (0, 1))) or spec.join == "hidden":
        raise ValueError(
            "this benchmark compares with the paper's method, which needs a class that both files have, and "
            "no hidden join. To time another kind of release, use `distdiffgen local`"
        )
    page = report.Report(args.out, "efficiency", "Efficiency", quick=args.quick)
    page.note(KEY)
    bench = Bench(page, sizes or (QUICK if args.quick else FULL), spec, folder, adult.data_name(args))
    sections = [
        headline.against_the_paper,
        headline.on_links,
        *sweeps.ALL,
        rounding.error_against_cost,
        scalability.against_rows,
        cluster.hundred_million,
    ]
    for section in tqdm(sections, unit="section", disable=None):
        section(bench)


if __name__ == "__main__":
    report.run(main)
