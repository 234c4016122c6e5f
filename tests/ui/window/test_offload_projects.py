from heddle.project.templates import create_project
from heddle.ui.window.panes import OPTIONS
from support.toolchains import needs


@needs("openmp")
def test_an_openmp_project_takes_an_option_and_builds(sit_down, tmp_path):
    user = sit_down(create_project(tmp_path / "heat", example="openmp-heat"))
    user.wait(lambda: user.window.docks.content(OPTIONS))
    user.tick_option("common", "-Wall")
    assert user.project.targets["heat"].options["common"] == ["-O2", "-Wall"]
    user.press("Ctrl+B")
    user.wait(lambda: "stages ran" in user.status)
    assert user.status.endswith("13 of 13 stages ran")
    assert not user.problems()
