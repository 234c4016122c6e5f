"""Where Graphviz put things, in Qt's terms. Safe to compute in any thread."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainterPath, QPolygonF

from heddle.build import graphviz
from heddle.cancel import CancelToken


@dataclass(frozen=True)
class Route:
    line: QPainterPath
    arrow: QPolygonF
    bounds: QRectF
    label_centre: QPointF | None


@dataclass(frozen=True)
class Layout:
    """Keyed by position in the drawing, so that it serves every drawing of the same shape."""

    bounds: QRectF = field(default_factory=QRectF)
    nodes: dict[int, QRectF] = field(default_factory=dict)
    clusters: dict[int, QRectF] = field(default_factory=dict)
    edges: dict[int, Route] = field(default_factory=dict)


def lay_out(dot: str, cancel: CancelToken | None = None) -> Layout:
    data = json.loads(graphviz.render(dot, "json0", cancel))
    layout = Layout(_box(data["bb"]))
    for item in data.get("objects", ()):
        name = item["name"]
        if name.startswith("cluster") and "bb" in item:
            layout.clusters[int(name.removeprefix("cluster"))] = _box(item["bb"])
        elif name.startswith("n"):
            box = QRectF(0, 0, float(item["width"]) * 72, float(item["height"]) * 72)
            box.moveCenter(_point(item["pos"]))
            layout.nodes[int(name[1:])] = box
    for item in data.get("edges", ()):
        if "pos" in item and "id" in item:
            layout.edges[int(item["id"][1:])] = _route(item["pos"], item.get("lp"))
    return layout


def _point(text: str) -> QPointF:
    x, y = text.split(",")[-2:]
    return QPointF(float(x), -float(y))  # Graphviz's y points up


def _box(text: str) -> QRectF:
    left, bottom, right, top = map(float, text.split(","))
    return QRectF(left, -top, right - left, top - bottom)


def _route(spline: str, label: str | None) -> Route:
    words = spline.split(";")[0].split()
    points = [_point(word) for word in words if word[0] not in "se"]
    tip = next((_point(word) for word in words if word[0] == "e"), points[-1])
    line = QPainterPath(points[0])
    for index in range(1, len(points) - 2, 3):
        line.cubicTo(points[index], points[index + 1], points[index + 2])
    across = QLineF(points[-1], tip).normalVector()
    wing = QPointF(across.dx(), across.dy()) * 0.45
    arrow = QPolygonF([tip, points[-1] + wing, points[-1] - wing])
    bounds = line.controlPointRect().adjusted(-20, -20, 20, 20)
    return Route(line, arrow, bounds, _point(label) if label else None)
