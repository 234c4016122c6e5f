import shlex
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heddle.options import OptionError, inherited_flags, load_table, merge, parse_flags, phase_flags, validate
from heddle.options.table import parse_table

TABLE = load_table("opencl")
OFFLOAD = parse_table("""
title = "Offload"
default_node = "common"
nodes = [
    { id = "common", title = "Common", help = "." },
    { id = "host", parent = "common", phase = "host", title = "Host", help = "." },
    { id = "device", parent = "common", title = "Device", help = "." },
    { id = "device:*", parent = "device", phase = "device:*", title = "Target *", help = "." },
]
options = [
    { name = "-O", node = "common", kind = "integer", range = [0, 3], title = "Level", help = "." },
    { name = "-march=", node = "device:*", kind = "text", title = "Processor", help = "." },
]
""")


def test_a_phase_gets_its_ancestors_flags_and_nothing_implied():
    chosen = {"compile": ["-w"], "program": ["-cl-fast-relaxed-math"], "code": ["-x"]}
    assert phase_flags(TABLE, chosen) == {
        "compile": ["-x", "-cl-fast-relaxed-math", "-w"],
        "link": ["-x", "-cl-fast-relaxed-math"],
        "library": ["-x"],
    }


@pytest.mark.parametrize("model", ["sycl", "openmp", "cuda"])
def test_a_repeated_library_stays_where_it_stands(model):
    table = load_table(model)
    chosen = merge(table, parse_flags(table, "-la -lb -l a"), {"link": ["-lb"]})
    assert phase_flags(table, chosen)["link"] == ["-la", "-lb", "-la", "-lb"]


def test_inherited_flags_leave_out_what_the_node_sets_itself():
    chosen = {
        "program": ["-cl-finite-math-only", "-cl-no-signed-zeros"],
        "link": ["-cl-no-signed-zeros", "-x"],
    }
    assert inherited_flags(TABLE, chosen, "link") == ["-cl-finite-math-only"]


@pytest.mark.parametrize(
    ("entries", "flags"),
    [
        (["-D X=1"], ["-DX=1"]),
        (["-I", "my dir"], ["-Imy dir"]),
        (["-I my dir"], ["-Imy dir"]),
        (['-I "my dir"'], ["-Imy dir"]),
        (['-DS="a b"'], ['-DS="a b"']),
        (["-DF(a, b)=a - b"], ["-DF(a, b)=a - b"]),
        (["-D A -D B=2 -w"], ["-DA", "-DB=2", "-w"]),
        (["-DA=1 -unknown"], ["-DA=1", "-unknown"]),
        (["-DA=1", "-DB", "-DA=2"], ["-DA=2", "-DB"]),
        (["-cl-std", "CL1.2", "-cl-std=CL3.0"], ["-cl-std=CL3.0"]),
        (["-k a", "-k", "b", "", "-Werror=x"], ["-k", "a", "-k", "b", "-Werror=x"]),
        (["-Xclang", "-O9", "-Xclang -w"], ["-Xclang", "-O9", "-Xclang", "-w"]),
    ],
)
def test_entries_as_people_write_them(entries, flags):
    assert phase_flags(TABLE, {"compile": entries})["compile"] == flags


@pytest.mark.parametrize(
    ("node", "flag", "said"),
    [
        ("link", "-D X=1", "Move it to options.compile"),
        ("library", "-cl-finite-math-only", "Move it to options.program"),
        ("compile", "-enable-link-options", "Move it to options.library"),
        ("compile", "-cl-std=CL9", "Choose from: CL1.1"),
        ("compile", "-cl-nv-maxrregcount=0", "from 1 to 255"),
        ("compile", "-D", "needs a value"),
        ("compile", "-D 1X", "NAME or NAME=VALUE"),
        ("compile", "-x 'open", "left open"),
        ("compile", "-x\0", "NUL"),
    ],
)
def test_an_error_names_its_node_and_entry(node, flag, said):
    with pytest.raises(OptionError, match=said) as caught:
        validate(TABLE, {node: ["-unknown", flag]})
    assert (caught.value.node, caught.value.flag) == (node, flag)


def test_an_unknown_node_suggests_the_nearest():
    with pytest.raises(OptionError, match="Did you mean 'compile'"):
        validate(TABLE, {"compiler": []})


def test_merge_lets_later_values_win():
    base = {"compile": ["-cl-std=CL1.2", "-D N=1", "-Ia"]}
    merged = merge(TABLE, base, {"compile": ["-DN=2", "-cl-std=CL3.0", "-Ib"], "link": []})
    assert merged == {"compile": ["-cl-std=CL3.0", "-DN=2", "-Ia", "-Ib"]}
    assert merge(OFFLOAD, {"host": ["-O3"]}, {"common": ["-O0"]}) == {"common": ["-O0"]}


def test_parsing_sorts_flags_into_their_nodes():
    assert parse_flags(TABLE, "-cl-fast-relaxed-math -I 'a b' \\\n -odd 3 -enable-link-options") == {
        "program": ["-cl-fast-relaxed-math"],
        "compile": ["-Ia b", "-odd", "3"],
        "library": ["-enable-link-options"],
    }


def test_each_device_target_is_a_node_and_a_phase():
    chosen = {"common": ["-O2"], "device": ["-O3"], "device:a": ["-march=x"]}
    assert phase_flags(OFFLOAD.with_targets(["b"]), chosen) == {
        "host": ["-O2"],
        "device:a": ["-O3", "-march=x"],
        "device:b": ["-O3"],
    }
    with pytest.raises(OptionError, match=r"options\.device:TARGET"):
        validate(OFFLOAD, {"host": ["-march=x"]})
    with pytest.raises(OptionError, match="there is none"):
        parse_flags(OFFLOAD, "-march=x")


AWKWARD = st.text(alphabet="aw -='\"\\é", max_size=8)


@given(st.lists(st.tuples(st.sampled_from(["-DM{}=", "-Ii{}", "-u{}"]), AWKWARD), max_size=4))
def test_pasted_words_reach_the_compiler_unchanged(parts):
    words = [start.format(index) + rest for index, (start, rest) in enumerate(parts)]
    chosen = parse_flags(TABLE, shlex.join(words))
    assert phase_flags(TABLE, merge(TABLE, chosen, {}))["compile"] == words


@given(
    st.lists(st.one_of(AWKWARD, st.sampled_from(["-D", "-I", "-cl-std", "-Xclang", "-O", "-w"])), max_size=5)
)
def test_any_entries_are_refused_or_survive_rewriting(entries):
    flags = None
    with suppress(OptionError):
        flags = phase_flags(TABLE, {"compile": entries})
    if flags is not None:
        assert phase_flags(TABLE, merge(TABLE, {"compile": entries}, {})) == flags
