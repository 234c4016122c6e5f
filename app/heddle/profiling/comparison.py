"""Two sessions side by side: whether the time changed, and what else did."""

from __future__ import annotations

import difflib
import json

from msgspec import Struct

from heddle.errors import InputError
from heddle.profiling.session import Session
from heddle.profiling.statistics import Speedup, speedup

# How far equal code may differ between two sessions. A processor also serves everything else.
GPU_DRIFT = 0.02
CPU_DRIFT = 0.05


class Comparison(Struct, frozen=True):
    old: str
    new: str
    speedup: Speedup
    steps: dict[str, Speedup]
    cautions: list[str]
    diff: str

    @property
    def regressed(self) -> bool:
        return self.speedup.change == "slower"


def compare(old: Session, new: Session, drift: float | None = None) -> Comparison:
    if old.kind != new.kind:
        raise InputError("A kernel run and a program are timed differently, so they cannot be compared.")
    if drift is None:
        drift = GPU_DRIFT if old.device_type == new.device_type == "gpu" else CPU_DRIFT
    pairs = enumerate(zip(old.steps, new.steps, strict=False), 1)
    steps = {
        f"{number}. {a.kernel}": speedup(a.blocks, b.blocks, drift)
        for number, (a, b) in pairs
        if a.kernel == b.kernel
    }
    return Comparison(
        old.id, new.id, speedup(old.blocks, new.blocks, drift), steps, _cautions(old, new), _diff(old, new)
    )


def _cautions(old: Session, new: Session) -> list[str]:
    found = [
        f"{age} session: {warning}" for age, each in (("Old", old), ("New", new)) for warning in each.warnings
    ]
    if old.run != new.run:
        found.append(f"The sessions are of different runs, '{old.run}' and '{new.run}'.")
    elif old.values != new.values:
        found.append("The runs' values differ, so they may not do the same work.")
    if old.cold != new.cold:
        found.append("One session has a cold cache and the other a warm one.")
    return found


def _diff(old: Session, new: Session) -> str:
    before, after = _texts(old), _texts(new)
    lines = (
        line
        for name in before | after
        for line in difflib.unified_diff(
            before.get(name, []), after.get(name, []), f"old {name}", f"new {name}", lineterm=""
        )
    )
    return "\n".join(lines)


def _texts(session: Session) -> dict[str, list[str]]:
    settings = {
        "(device)": [session.device, session.driver],
        "(options)": [f"{phase}: {flag}" for phase, flags in session.options.items() for flag in flags],
        "(values)": [f"{name} = {json.dumps(value)}" for name, value in session.values.items()],
        "(sizes)": [
            f"{step.kernel}: global {step.global_size}, local {step.local_size}" for step in session.steps
        ],
    }
    return settings | {name: text.splitlines() for name, text in session.sources.items()}
