"""What each method is called and how it is drawn, in every table and plot."""

from release.methods.paper import MAX_CELLS

DEFAULT = "Default method"
PAPER = "Paper's method"  # `method = "paper"`, which counts as the default method does.
PER_CELL = "Paper's method, one scalar product a cell"  # With the count step as the paper has it.
DIFFGEN = "DiffGen"
K_ANONYMOUS = "k-anonymous specialization"

# Okabe and Ito's colours, which readers with colour blindness can tell apart. What is no method is grey.
STYLES = {
    DEFAULT: {"color": "#0072B2", "marker": "o"},
    PAPER: {"color": "#E69F00", "marker": "^"},
    PER_CELL: {"color": "#CC79A7", "marker": "s"},
    DIFFGEN: {"color": "#009E73", "marker": "D"},
    K_ANONYMOUS: {"color": "#D55E00", "marker": "v"},
}
OUR_OWN = "Every method is our own implementation: no figure is the paper's."


def cap(max_cells: int | None) -> str:
    """A spec's cap on the size of its table, in words."""
    if max_cells:
        return f"Tables are capped at {max_cells:,} cells."
    return f"The paper's method is capped at {MAX_CELLS:,} cells, and the default method sets its own cap."
