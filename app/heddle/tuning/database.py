"""Tuning results and winners in SQLite. Each is committed as it comes, so that a kill loses none."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from heddle.errors import HeddleError, os_reason
from heddle.project.model import Define
from heddle.running.variants import Variant
from heddle.tuning.results import Outcome, Result

FORMAT = 1

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (key TEXT, variant TEXT, result TEXT, PRIMARY KEY (key, variant));
CREATE TABLE IF NOT EXISTS winners (key TEXT PRIMARY KEY, parameters TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# Format 1 may lack this table, so it is made at the first write.
_OUTCOMES = "CREATE TABLE IF NOT EXISTS outcomes (key TEXT PRIMARY KEY, outcome TEXT)"


def variant_key(variant: Variant) -> str:
    return msgspec.json.encode(dict(variant), order="sorted").decode()


class Database:
    """For one thread. Close it when done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._blamed():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        try:
            self._check_format()
        except HeddleError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def results(self, key: str) -> dict[str, Result]:
        """By `variant_key`, in the order stored."""
        rows = self._query("SELECT variant, result FROM results WHERE key = ? ORDER BY rowid", key)
        with self._blamed():
            return {
                variant: msgspec.structs.replace(msgspec.json.decode(text, type=Result), stored=True)
                for variant, text in rows
            }

    def add(self, key: str, result: Result) -> None:
        statement = (
            "INSERT INTO results VALUES (?, ?, ?) ON CONFLICT (key, "
            "variant) DO UPDATE SET result = excluded.result"
        )
        self._query(statement, key, variant_key(result.parameters), msgspec.json.encode(result).decode())

    def forget_results(self, key: str) -> None:
        self._query("DELETE FROM results WHERE key = ?", key)

    def winner(self, key: str) -> dict[str, Define] | None:
        rows = self._query("SELECT parameters FROM winners WHERE key = ?", key)
        with self._blamed():
            return msgspec.json.decode(rows[0][0], type=dict[str, Define]) if rows else None

    def set_winner(self, key: str, variant: Variant | None) -> None:
        if variant is None:
            self._query("DELETE FROM winners WHERE key = ?", key)
        else:
            self._query(
                "REPLACE INTO winners VALUES (?, ?)", key, msgspec.json.encode(dict(variant)).decode()
            )

    def outcome(self, key: str) -> Outcome | None:
        if not self._query("SELECT 1 FROM sqlite_master WHERE name = 'outcomes'"):
            return None
        rows = self._query("SELECT outcome FROM outcomes WHERE key = ?", key)
        with self._blamed():
            return msgspec.json.decode(rows[0][0], type=Outcome) if rows else None

    def set_outcome(self, key: str, outcome: Outcome) -> None:
        self._query(_OUTCOMES)
        self._query("REPLACE INTO outcomes VALUES (?, ?)", key, msgspec.json.encode(outcome).decode())

    def _check_format(self) -> None:
        ((version,),) = self._query("PRAGMA user_version")
        if version > FORMAT:
            message = (
                f"The tuning results have format {version}, and this Heddle reads up to {FORMAT}. "
                "Update Heddle."
            )
            raise HeddleError(message, file=self.path)
        if version == 0:
            with self._blamed():
                self._connection.executescript(_SCHEMA)

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._blamed():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HeddleError(f"Could not keep tuning results: {os_reason(error)}.", file=self.path) from None
        except sqlite3.OperationalError as error:
            raise HeddleError(f"Could not keep tuning results: {error}.", file=self.path) from None
        except (sqlite3.DatabaseError, msgspec.DecodeError):
            raise HeddleError(
                "The tuning results are damaged. Move this file away to start afresh.", file=self.path
            ) from None
