import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QListWidget, QRadioButton, QSpinBox

from heddle.ui import theme


def checkable_list():
    rows = QListWidget(frameShape=QListWidget.Shape.NoFrame)
    rows.addItem("")
    rows.item(0).setCheckState(Qt.CheckState.Unchecked)
    return rows


@pytest.mark.parametrize("make", [QCheckBox, QRadioButton, QLineEdit, QSpinBox, QComboBox, checkable_list])
def test_dark_controls_have_a_visible_left_edge(qtbot, make):
    theme.apply("dark")
    control = make()
    qtbot.addWidget(control)
    control.resize(80, 22)
    image = control.grab().toImage()
    theme.apply("light")
    edge = max(image.pixelColor(x, 9).lightness() for x in range(6))
    assert edge > theme.load("dark").color("window").lightness() + 30
