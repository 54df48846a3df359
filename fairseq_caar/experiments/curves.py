"""The picture of a comparison's learning curves: a row of panels for each table."""

from itertools import product
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fairseq_caar.experiments.results import Report

_PANELS = {
    "train_nll_loss": "Training loss, bits a token",
    "valid_nll_loss": "Validation loss, bits a token",
    "valid_bleu": "Validation BLEU",
}
_LOOKS = list(product(("-", "--", ":", "-."), matplotlib.colormaps["tab10"](range(10))))


def draw_curves(report: Report, path: Path) -> None:
    """Each seed is a line in its system's colour. Without any curve, nothing is written."""
    curves = {
        name: [run["curves"] for run in runs if "curves" in run]
        for name, runs in report.runs.items()
    }
    rows = {title: [n for n in names if curves[n]] for title, names in report.systems.items()}
    rows = {title: names for title, names in rows.items() if names}
    panels = [key for key in _PANELS if any(run[key] for runs in curves.values() for run in runs)]
    if not panels:
        return
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        figure = Figure((4.5 * len(panels) + 2, 3.6 * len(rows)), layout="constrained")
        grid = figure.subplots(len(rows), len(panels), squeeze=False)
        for axes, (title, names) in zip(grid, rows.items(), strict=True):
            handles = []
            for number, name in enumerate(names):
                style, colour = _LOOKS[number % len(_LOOKS)]
                look = {"linestyle": style, "color": colour, "marker": ".", "linewidth": 1}
                handles.append(Line2D([], [], **look))
                for run, (panel, key) in product(curves[name], zip(axes, panels, strict=True)):
                    panel.plot(*zip(*run[key], strict=True), **look, markersize=3)
            for panel, key in zip(axes, panels, strict=True):
                panel.set(xlabel="Updates", title=_PANELS[key])
                panel.grid(alpha=0.3)
            axes[-1].legend(handles, names, title=title, loc="upper left", bbox_to_anchor=(1, 1))
        figure.savefig(path, dpi=110)
