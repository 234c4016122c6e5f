"""Show where the time goes in a run, or in any executable. The session is saved."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from heddle.cancel import CancelToken
from heddle.cli.common import add_selection, is_executable, opened, progress, selection_from
from heddle.cli.output import profile as output
from heddle.cli.report import Report, print_table
from heddle.errors import InputError
from heddle.profiling.comparison import compare
from heddle.profiling.sampling import Sampling
from heddle.profiling.session import Profile
from heddle.units import format_ms
from heddle.workspace import profiles
from heddle.workspace.selection import Selection

if TYPE_CHECKING:
    from rich.console import Console

ALWAYS: dict[str, object] = {"events": []}


def configure(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.epilog = "PATH may also be an executable. Its arguments follow --."
    parser.add_argument("--kernel", metavar="NAME", help="profile this kernel with default arguments")
    parser.add_argument("--name", help="the session's name")
    parser.add_argument(
        "--seconds", type=float, default=Sampling().seconds, help="the time limit (default: %(default)g)"
    )
    parser.add_argument("--repeats", type=int, metavar="N", help="take exactly this many samples")
    parser.add_argument("--cold", action="store_true", help="empty the device's caches before each pass")
    parser.add_argument("--baseline", metavar="SESSION", help="an id, name or file; exit 1 if slower than it")
    parser.add_argument("--across", choices=("devices", "configurations"), help="compare the run on each")
    output.add_output_arguments(parser)
    parser.set_defaults(passes_on=True)


def execute(args: argparse.Namespace) -> Report:
    if args.passed_on and not is_executable(args.path):
        raise InputError(f"A project's run has its own argv, so it cannot take: {shlex.join(args.passed_on)}")
    sampling = Sampling(args.seconds, args.repeats, args.cold)
    return _survey(args, sampling) if args.across else _one_session(args, sampling)


def _one_session(args: argparse.Namespace, sampling: Sampling) -> Report:
    drift, (profile, baseline) = output.drift_from(args), _measure(args, sampling)
    output.export(args, profile)
    comparison = compare(baseline.session, profile.session, drift) if baseline else None
    error = profile.session.failure
    if comparison and comparison.regressed:
        error = error or f"This is a regression: {comparison.speedup}."
    elif comparison and comparison.speedup.change == "unknown":
        error = error or "One run cannot show a regression. Profile both sides with --repeats 5."

    def show(console: Console) -> None:
        output.print_profile(console, profile)
        if comparison:
            output.print_comparison(console, comparison)

    return Report(
        output.profile_fields(profile) | {"comparison": comparison} if args.json else {}, show, error
    )


def _measure(args: argparse.Namespace, sampling: Sampling) -> tuple[Profile, Profile | None]:
    """The new session and its baseline, which is read first, or it could name the new session."""
    cancel = CancelToken()
    if is_executable(args.path):
        selection = selection_from(args)
        if selection != Selection(variant=selection.variant):
            raise InputError(
                "An executable that is not a project's takes no --target, --run, --configuration, "
                "--device, --kernel or --set."
            )
        store = profiles.sessions(None)
        baseline = store.load(args.baseline) if args.baseline else None
        with progress(args, echo=False) as listener:
            made = profiles.profile_file(
                args.path,
                args.passed_on or [],
                cancel,
                listener,
                store=store,
                cwd=Path.cwd(),
                sampling=sampling,
                name=args.name,
            )
        return made, baseline
    with opened(args) as workspace, progress(args, echo=False) as listener:
        baseline = profiles.sessions(workspace).load(args.baseline) if args.baseline else None
        made = profiles.profile(
            workspace, selection_from(args), cancel, listener, sampling=sampling, name=args.name
        )
    return made, baseline


def _survey(args: argparse.Namespace, sampling: Sampling) -> Report:
    if args.baseline or output.wants_export(args) or is_executable(args.path):
        raise InputError(
            "--across takes a project, and no baseline or export. Use 'heddle sessions' on its sessions."
        )
    with opened(args) as workspace, progress(args, echo=False) as listener:
        survey = profiles.profile_across(
            workspace, selection_from(args), args.across, CancelToken(), listener, sampling=sampling
        )
    listed, cells = [], []
    for row in survey.rows:
        session = row.profile.session if row.profile else None
        error = row.error or (session and session.failure)
        listed.append(
            {
                "label": row.label,
                "session": session and session.id,
                "time": session and session.estimate,
                "speedup": row.speedup,
                "error": error,
            }
        )
        figures = (session.id, format_ms(session.estimate.median_ms)) if session else ("", "")
        cells.append((row.label, *figures, error or row.speedup or ""))
    failure = None if any(each["error"] is None for each in listed) else str(listed[0]["error"])
    headings = (args.across.capitalize().removesuffix("s"), "Session", "Median", "Against the first")
    return Report(
        {"across": listed, "events": []}, lambda console: print_table(console, headings, cells), failure
    )
