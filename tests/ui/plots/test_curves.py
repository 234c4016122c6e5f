import math

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from heddle.ui import theme
from heddle.ui.plots.axes import Axis, time_label
from heddle.ui.plots.curves import Curve, CurvePlot

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def plot(qtbot):
    qtbot.addWidget(plot := CurvePlot("Curves"))
    plot.resize(500, 200)
    return plot


def test_ticks_are_round_and_differ_however_close_the_view():
    assert [text for _, text in Axis(0.3, 2000, log=True).ticks(5)] == ["1", "10", "100", "1,000"]
    close = Axis(2500.0001, 2500.0035, label=time_label).ticks(4)
    assert [text for _, text in close] == ["2.500001 s", "2.500002 s", "2.500003 s"]


@pytest.mark.parametrize(
    "values",
    [[0.0], [7.0, 7.0], [-1e150, 1e150], [5e-324, 0.0], [1.0, 1 + 2**-52], [math.nan, 3e-9, math.nan, 4e-9]],
)
def test_values_of_any_size_are_drawn_on_a_readable_scale(plot, values):
    plot.set_length(len(values))
    plot.show_curves([Curve("accent", list(range(len(values))), values)])
    picture = plot.grab().toImage()
    last = plot.frame.at(len(values) - 1, values[-1]).toPoint()
    assert picture.pixelColor(last) == theme.current().color("accent")
    labels = [text for _, text in plot.frame.y.ticks(6)]
    assert len(set(labels)) == len(labels) > 1 and max(map(len, labels)) < 24


def test_the_mouse_and_the_keys_move_the_view_within_the_array(plot, qtbot):
    def under(point):
        area, across = plot.frame.area, plot.across
        return across.low + (point.x() - area.left()) / area.width() * (across.high - across.low)

    plot.set_length(1000)
    plot.grab()
    start, end = QPoint(300, 90), QPoint(340, 90)
    index, at = under(start), QPointF(start)
    none = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(plot, QWheelEvent(at, at, QPoint(), QPoint(0, 480), *none))
    assert plot.across.high - plot.across.low < 200 and under(start) == pytest.approx(index)
    qtbot.mousePress(plot, LEFT, pos=start)
    qtbot.mouseMove(plot, end)
    qtbot.mouseRelease(plot, LEFT, pos=end)
    assert under(end) == pytest.approx(index)
    for _ in range(50):
        qtbot.keyClick(plot, Qt.Key.Key_Right)
    assert plot.across.high == pytest.approx(999.5)
    qtbot.keyClick(plot, Qt.Key.Key_0)
    assert plot.accessibleDescription().startswith("Elements 0 to 999,")
