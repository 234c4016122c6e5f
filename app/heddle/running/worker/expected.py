"""The right answer, from an expression, a file or the user's Python function."""

from __future__ import annotations

import inspect
import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from heddle.errors import InputError, suggestion
from heddle.project.expressions import evaluate
from heddle.project.model import Expectation
from heddle.running.datafiles import read_array
from heddle.running.datafiles.fitting import Array, fit_type
from heddle.running.plan import BufferSpec
from heddle.running.worker.inputs import blank, paired_leaves


def expected_bytes(spec: BufferSpec, expectation: Expectation, names: Mapping[str, Any]) -> Array:
    """In the buffer's own type: floats are rounded to it, and integers must fit it."""
    raw, array = blank(spec)
    if expectation.file:
        array[...] = read_array(Path(expectation.file), array.dtype, array.shape, expectation.decimal)
        return raw
    if expectation.python:
        answer = _call(expectation.python, names)
        answer = answer.get(spec.name) if isinstance(answer, dict) else answer
        if answer is None:
            raise InputError(f"{Path(expectation.python).name} returned nothing for '{spec.name}'.")
    else:
        assert expectation.value is not None
        answer = evaluate(expectation.value, names)
    try:
        values = np.asarray(answer)
    except ValueError:
        raise InputError("The result's rows differ in length.") from None
    for target, source in paired_leaves(array, values):
        with np.errstate(all="ignore"):
            if target.dtype.kind == "f":
                target[...] = source
            else:
                # Where some error is allowed, a reference may well be computed in floats.
                loose = source.dtype.kind == "f" and (expectation.atol or expectation.rtol)
                target[...] = fit_type(np.rint(source) if loose else source, target.dtype)
    return raw


def _call(reference: str, names: Mapping[str, Any]) -> Any:
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"The file {Path(file).name} does not exist.")
    with _user_code(Path(file)):
        module = runpy.run_path(file, run_name="heddle_reference")
    if not callable(function := module.get(name)):
        known = [key for key, value in module.items() if inspect.isfunction(value)]
        raise InputError(f"There is no function '{name}'.{suggestion(name, known)}", file=file)
    wanted: list[str] = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind == parameter.VAR_KEYWORD:
            wanted += names
        elif parameter.name in names:
            wanted.append(parameter.name)
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            message = f"The run has no input or value for the parameter '{parameter.name}' of {name}()."
            line = getattr(getattr(function, "__code__", None), "co_firstlineno", None)
            raise InputError(message + suggestion(parameter.name, names), file=file, line=line)
    # Copies, so that a reference that works in place cannot change what the kernel gets.
    arguments = {key: names[key].copy() if hasattr(names[key], "copy") else names[key] for key in wanted}
    with _user_code(Path(file)):
        return function(**arguments)


@contextmanager
def _user_code(file: Path) -> Iterator[None]:
    """Lets it import its neighbours, afresh each time, and turns its exceptions into errors with a line."""
    folder, loaded = str(file.parent), set(sys.modules)
    sys.dont_write_bytecode = True
    sys.path.insert(0, folder)
    try:
        with chdir(folder):
            yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        lines = [
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(file)
        ]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise InputError(
            f"The reference raised {type(error).__name__}: {error}", file=file, line=line
        ) from None
    finally:
        sys.path.remove(folder)
        for name in set(sys.modules) - loaded:
            origin = str(getattr(sys.modules[name], "__file__", ""))
            if origin.startswith(folder) and "site-packages" not in origin:
                del sys.modules[name]
