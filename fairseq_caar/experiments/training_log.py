"""What the log of `fairseq-train --log-format json` says, over all of a run's restarts."""

import json
import math
import re
from collections import defaultdict
from pathlib import Path
from statistics import median

_STATISTICS = re.compile(r'\| (\S+) \| (\{"epoch".*\})$', re.MULTILINE)
_END = re.compile(r"\| done training in ")

Curve = list[tuple[int, float]]  # updates, and the value after them


class TrainingLog:
    def __init__(self, path: Path) -> None:
        text = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
        self.is_complete = bool(_END.search(text))
        # Updates since the last checkpoint are made again after a restart, and the later count.
        self._rows: defaultdict[str, dict[int, dict[str, str]]] = defaultdict(dict)
        for tag, row in _STATISTICS.findall(text):
            values = {name.removeprefix(f"{tag}_"): v for name, v in json.loads(row).items()}
            if "num_updates" in values:
                self._rows[tag][int(float(values["num_updates"]))] = values

    def curve(self, tag: str, name: str) -> Curve:
        """
        Args:
            tag: `train_inner`, `train` for whole epochs, or a validation split.
        """
        rows = sorted(self._rows[tag].items())
        points = [(updates, float(row[name])) for updates, row in rows if row.get(name)]
        return [point for point in points if math.isfinite(point[1])]

    def training_curve(self, name: str) -> Curve:
        return self.curve("train_inner", name) or self.curve("train", name)

    def speed(self) -> float | None:
        """Target tokens a second. The median leaves out the intervals that held a validation."""
        speeds = [speed for _, speed in self.training_curve("wps") if speed]
        return median(speeds) if speeds else None
