import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_matches_the_tables():
    script = runpy.run_path(str(ROOT / "packaging/option_reference.py"))
    page = (ROOT / "docs/options.md").read_text("utf-8")
    assert "`-cl-mad-enable`" in page.partition(script["MARK"])[2]
    assert script["refreshed"](page) == page, "Run packaging/option_reference.py"
