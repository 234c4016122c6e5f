from dataclasses import replace

import pytest

from heddle.options import DeviceTraits, load_table, probe_flags, unsupported_reason

TABLE = load_table("opencl")
OLD = DeviceTraits("pocl", (1, 2), languages=frozenset({"CL1.1", "CL1.2"}))


@pytest.mark.parametrize(
    ("flag", "reason"),
    [
        ("-cl-no-subgroup-ifp", "It needs OpenCL 2.1; the device has 1.2."),
        ("-cl-std=CL2.0", "The device compiles CL1.1, CL1.2, not CL2.0."),
        ("-cl-std=CLC++", "It needs the extension cl_ext_cxx_for_opencl, which the device lacks."),
        ("-cl-nv-opt-level=1", "Only NVIDIA devices take it."),
        ("-cl-std=CL1.2", None),
        ("-cl-std=", None),
        ("-unknown", None),
    ],
)
def test_reasons_from_the_table(flag, reason):
    assert unsupported_reason(TABLE, flag, OLD) == reason


def test_a_capability_is_needed():
    flag = "-cl-fp32-correctly-rounded-divide-sqrt"
    assert "correctly rounded" in unsupported_reason(TABLE, flag, OLD)
    able = replace(OLD, capabilities=frozenset({"correctly-rounded-divide-sqrt"}))
    assert unsupported_reason(TABLE, flag, able) is None


def test_a_probed_number_speaks_for_all_but_a_probed_choice_only_for_itself():
    nvidia = DeviceTraits("nvidia", (3, 0))
    refused = [flag for flag in probe_flags(TABLE, nvidia) if "maxrregcount" in flag or "CL2.0" in flag]
    nvidia = replace(nvidia, rejected=dict.fromkeys(refused, "No\n way"))
    assert unsupported_reason(TABLE, "-cl-nv-maxrregcount=7", nvidia) == "The driver rejects it: No way"
    assert unsupported_reason(TABLE, "-cl-std=CL2.0", nvidia)
    assert unsupported_reason(TABLE, "-cl-std=CL1.2", nvidia) is None


def test_only_open_questions_are_probed():
    flags = set(probe_flags(TABLE, OLD))
    assert {"-cl-fast-relaxed-math", "-cl-std=CL1.2", "-w"} <= flags
    assert not flags & {"-g", "-cl-std=CL2.0", "-cl-nv-verbose", "-enable-link-options", "-D"}
