from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from heddle.project.changes import save_target
from heddle.project.document import ProjectDocument
from heddle.project.model import Buffer, Configuration, Run, Step, Target, Tuning

SAMPLE = (Path(__file__).parents[1] / "fixtures" / "project-format-1" / "heddle.toml").read_text()
SPREAD_OUT = """format = 1
[runs.saxpy.values]
n = 4  # count
a = 2.5  # factor
[targets.saxpy]
model = 'opencl'
sources = [
    "a.cl",  # first
    "b.cl",  # second
]
[runs.saxpy]
target = \"""saxpy\"""
steps = [
  { kernel = "k", global = [1] }, # only
]
[runs.saxpy.buffers."x"]
type = "float"
seed = 0"""
INLINE = """format = 1
targets = { saxpy = { model = "opencl", sources = [], defines.A = 1, options.compile = ["-w"] } }
runs.saxpy.target = "saxpy"
runs.saxpy.values.n = 1
"""


def opened(folder, text):
    (folder / "heddle.toml").write_text(text)
    return ProjectDocument.open(folder)


def test_a_whole_run_changes_only_the_line_that_differs(tmp_path):
    document = opened(tmp_path, SAMPLE)
    run = document.project.runs["saxpy"]
    document.edit({("runs", "saxpy"): replace(run, steps=[replace(run.steps[0], local_size=[64])])})
    assert document.file.read_text() == SAMPLE.replace('local = ["WG"]', "local = [64]")


def test_renaming_keeps_comments_and_references(tmp_path):
    document = opened(tmp_path, SAMPLE)
    save_target(document, "mathlib", "maths", {})
    assert document.file.read_text() == SAMPLE.replace("mathlib", "maths")


def test_new_tables_follow_their_kind_in_the_usual_style(tmp_path):
    document = opened(tmp_path, SAMPLE)
    document.edit(
        {("targets", "new"): Target("opencl", ["n.cl"], defines={"A": 1}, options={"compile": ["-w"]})}
    )
    added = (
        '[targets.new]\nmodel = "opencl"\nsources = ["n.cl"]\ndefines = { A = 1 }\noptions.compile = ["-w"]\n'
    )
    assert document.file.read_text() == SAMPLE.replace("[runs.saxpy]\n", f"{added}\n[runs.saxpy]\n")
    document.edit({("targets", "new"): None})
    assert document.file.read_text() == SAMPLE


def test_other_layouts_keep_their_comments_and_spelled_out_defaults(tmp_path):
    document = opened(tmp_path, SPREAD_OUT)
    document.edit(
        {
            ("targets", "saxpy", "sources"): ["b.cl", "c.cl", "d.cl"],
            ("runs", "saxpy", "values"): {"a": 2.5, "n": 4},
            ("runs", "saxpy", "buffers", "x"): Buffer("int"),
        }
    )
    text = document.file.read_text()
    assert '"b.cl",  # second' in text
    assert "a = 2.5  # factor\nn = 4  # count\n" in text
    assert text.endswith('type = "int"\nseed = 0\n')


names = st.sampled_from(["a", "n", "x", "B_2"])
numbers = st.sampled_from([1, 1.0, 2.5, 1e-7, "n + 1"])
defines = st.dictionaries(names, st.booleans() | st.integers(0, 2) | st.text(max_size=4), max_size=2)
options = st.dictionaries(
    st.just("compile"), st.lists(st.sampled_from(["-w", "-cl-mad-enable"]), unique=True)
)
targets = st.builds(
    Target,
    st.just("opencl"),
    st.lists(st.sampled_from(["a.cl", "b.cl", 'é "c".cl'])),
    defines=defines,
    options=options,
    configurations=st.dictionaries(
        st.sampled_from(["debug", "a.b"]), st.builds(Configuration, options=options, defines=defines)
    ),
)
steps = st.builds(
    Step, names, st.lists(numbers, min_size=1, max_size=3), args=st.dictionaries(names, numbers)
)
runs = st.builds(
    Run,
    st.just("saxpy"),
    values=st.dictionaries(st.sampled_from("anm"), numbers | st.dictionaries(names, numbers)),
    buffers=st.dictionaries(
        st.sampled_from("xyz"), st.builds(Buffer, st.just("float"), seed=st.integers(0, 1))
    ),
    steps=st.lists(steps, max_size=3),
    tune=st.none() | st.builds(Tuning, st.dictionaries(names, st.just([1, 2]))),
)


@pytest.mark.parametrize("text", [SAMPLE, SPREAD_OUT, INLINE], ids=["usual", "spread out", "inline"])
@settings(max_examples=40)
@given(edits=st.lists(st.tuples(targets, runs, st.sampled_from(["saxpy", "other"])), min_size=1, max_size=2))
def test_any_edit_reads_back(tmp_path, text, edits):
    document = opened(tmp_path, text)
    for target, run, name in edits:
        document.edit({("targets", name): target, ("runs", name): run})
        project = ProjectDocument.open(tmp_path).project
        assert (project.targets[name], project.runs[name]) == (target, run)
        assert list(project.runs[name].values) == list(run.values)
