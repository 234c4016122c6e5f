"""The `heddle` command: choose a command or open the window, and report as the user asked."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import heddle
from heddle import logfile
from heddle.cli.report import Report
from heddle.errors import Cancelled, HeddleError, InputError, suggestion

# Each is a module in commands/, imported only when it is used.
COMMANDS = {
    "new": "create a project",
    "devices": "list the devices",
    "remote": "add, list, update or remove machines reached over SSH",
    "options": "show the flags of each phase",
    "build": "build a target",
    "show": "list, print and compare a build's intermediates",
    "run": "build, run, check and time",
    "support": "show which device can run each step",
    "cost": "measure what an option costs in time and error",
    "profile": "show where the time goes",
    "tune": "find the fastest correct variant",
    "sessions": "list and compare profiling sessions",
    "maps": "show what each OpenMP directive moves",
    "functions": "list the function library, or copy a function into a project",
    "code": "check, look up, rename or format in a source file",
    "find": "find or replace text across a project",
    "move": "rename or move a file, and make heddle.toml follow",
    "compdb": "import or export compile_commands.json",
    "toolchain": "list, install, add or remove compilers",
    "includes": "show which folders and files include which",
    "doctor": "test the drivers and tools, and say how to mend each gap",
    "inspect": "list and extract the images of a fat binary",
}
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:1].upper()}{message[1:]}. See '{self.prog} --help'.")


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    as_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    if arguments[:1] == ["--json"]:
        arguments = [*arguments[1:2], "--json", *arguments[2:]]
    try:
        if not arguments or arguments[0] not in COMMANDS:
            return _open_window(arguments)
        report = _execute(arguments[0], arguments[1:])
    except HeddleError as error:
        report = Report.of(error)
    except KeyboardInterrupt:
        report = Report(error=Cancelled().message, status=_INTERRUPTED)
    except Exception as error:
        if os.environ.get("HEDDLE_DEBUG"):
            raise
        report = Report.of(logfile.explain(error))
    if report.error and arguments and arguments[0] in COMMANDS:  # not its arguments, which may hold secrets
        logfile.record(f"heddle {arguments[0]}: {report.error}")
    try:
        report.print(as_json=as_json)
    except BrokenPipeError:  # as in `heddle devices | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return report.status if report.error else 0


def _execute(name: str, arguments: list[str]) -> Report:
    command = importlib.import_module(f"heddle.cli.commands.{name}")
    parser = _Parser(prog=f"heddle {name}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that children are stopped too
    args = argparse.Namespace()
    if "--" in arguments and parser.get_default("program_arguments") is not None:
        split = arguments.index("--")
        arguments, args.program_arguments = arguments[:split], arguments[split + 1 :]
    report: Report = command.execute(parser.parse_args(arguments, args))
    return report


def _open_window(arguments: list[str]) -> int:
    listing = "\n".join(f"  {name:<11}{summary}" for name, summary in COMMANDS.items())
    parser = _Parser(
        prog="heddle",
        usage="heddle [PATH]\n       heddle COMMAND [--json] ...",
        description="Open the window, or run a command without it.",
        epilog=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("path", nargs="?", type=Path, metavar="PATH", help="a project or a source file")
    parser.add_argument("--version", action="version", version=f"Heddle {heddle.__version__}")
    if arguments and arguments[0].isalpha() and not os.path.lexists(arguments[0]):
        raise InputError(f"There is no command or file '{arguments[0]}'.{suggestion(arguments[0], COMMANDS)}")
    path = parser.parse_args(arguments).path
    try:
        from heddle.ui.app import launch

        return launch(path)
    except ModuleNotFoundError as error:
        raise HeddleError(
            f"The window needs the Python package {error.name}. The commands work without it."
        ) from None
