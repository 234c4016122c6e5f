"""Two sessions side by side: whether the time changed, and what else did."""

from __future__ import annotations

import difflib
import json
from itertools import zip_longest

from msgspec import Struct

from heddle.errors import InputError
from heddle.profiling.session import NOISE_ADVICE, Session
from heddle.profiling.statistics import Speedup, speedup

# How far equal code may differ between two sessions. A processor also serves everything else.
GPU_DRIFT = 0.02
CPU_DRIFT = 0.05
SAME_OUTPUT = "Both sessions printed the same."
_QUOTED = 100
_LOAD_GAP = 0.15


class Comparison(Struct, frozen=True):
    """`steps` are a kernel run's steps, or a program's kernels and transfers.

    `same_output` is None if neither session printed anything.
    """

    old: str
    new: str
    speedup: Speedup
    steps: dict[str, Speedup]
    cautions: list[str]
    diff: str
    same_output: bool | None = None

    @property
    def regressed(self) -> bool:
        return self.speedup.change == "slower"


def compare(old: Session, new: Session, drift: float | None = None) -> Comparison:
    if old.kind != new.kind:
        raise InputError("A kernel run and a program are timed differently, so they cannot be compared.")
    if drift is None:
        drift = GPU_DRIFT if old.device_type == new.device_type == "gpu" else CPU_DRIFT
    before, after = _parts(old), _parts(new)
    steps = {name: speedup(blocks, after[name], drift) for name, blocks in before.items() if name in after}
    return Comparison(
        old.id,
        new.id,
        speedup(old.blocks, new.blocks, drift),
        steps,
        _cautions(old, new),
        _diff(old, new),
        old.stdout == new.stdout if old.stdout or new.stdout else None,
    )


def _parts(session: Session) -> dict[str, list[list[float]]]:
    if session.kind == "kernels":
        return {f"{number}. {step.kernel}": step.blocks for number, step in enumerate(session.steps, 1)}
    parts = {
        "Kernels": [[each.kernel_ms] for each in session.runs],
        "Transfers": [[each.transfer_ms] for each in session.runs],
    }
    return {name: blocks for name, blocks in parts.items() if blocks and all(time for (time,) in blocks)}


def _cautions(old: Session, new: Session) -> list[str]:
    sessions = {"old": old, "new": new}
    found = [f"{age.capitalize()} session: {each.failure}" for age, each in sessions.items() if each.failure]
    pairs = zip_longest(old.stdout.splitlines(), new.stdout.splitlines(), fillvalue="")
    if changed := next(((before, after) for before, after in pairs if before != after), None):
        before, after = (f"'{line[:_QUOTED]}'" if line else "nothing" for line in changed)
        found.append(f"The output differs: where the old session printed {before}, the new has {after}.")
    if (
        old.other_load is not None
        and new.other_load is not None
        and abs(old.other_load - new.other_load) > _LOAD_GAP
    ):
        found.append(
            f"Other programs took {old.other_load:.0%} of the processors during the old session and "
            f"{new.other_load:.0%} during the new. The interval does not allow for that."
        )
    estimates = {age: each.estimate for age, each in sessions.items()}
    if noisy := [f"the {age} median to ±{each.margin:.0%}" for age, each in estimates.items() if each.noisy]:
        found.append(f"Noisy samples tell {' and '.join(noisy)}, which the interval includes. {NOISE_ADVICE}")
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
    texts = session.sources | {"(output)": session.stdout}
    return settings | {name: text.splitlines() for name, text in texts.items()}
