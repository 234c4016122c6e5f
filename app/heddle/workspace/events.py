"""What long work reports while it goes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from heddle.build.graph import Graph
from heddle.build.results import BuildResult, StageResult


@dataclass(frozen=True)
class Progress:
    text: str


Event = Graph | StageResult | BuildResult | Progress
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    pass
