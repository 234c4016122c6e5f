"""Background work of which only the last one started is wanted."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from heddle.cancel import CancelToken
from heddle.errors import HeddleError
from heddle.ui.tasks import Tasks

Value = TypeVar("Value")


class Latest:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._ticket = 0
        self.running = False

    def drop(self) -> None:
        self._ticket += 1
        self.running = False

    def start(
        self,
        work: Callable[[CancelToken], Value],
        done: Callable[[Value], None],
        failed: Callable[[HeddleError], None],
    ) -> None:
        self.drop()
        ticket, self.running = self._ticket, True

        def deliver(call: Callable[[], None]) -> None:
            if ticket == self._ticket:
                self.running = False
                call()

        self._tasks.start(
            work, lambda value: deliver(lambda: done(value)), lambda error: deliver(lambda: failed(error))
        )
