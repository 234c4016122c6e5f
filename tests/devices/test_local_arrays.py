import pytest

from heddle.devices.local_arrays import declared_local_bytes


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("local volatile float big[1 << 26];", 2**28),
        ("__local real a[16][(16 + 1)], b[0x10u]; unsigned int local count;", 8 * (16 * 17 + 16) + 4),
        ("local float3 v[4 >= 2 ? 8 : 1] __attribute__((aligned(16)));", 128),
        ("local float *p = given + 2; local int *q[64]; f((local int *)given, x[9]);", 0),
        ("local Body bodies[100]; local int n[sizeof(Body)], z[1 / 0];", 100 + 4 + 4),
    ],
)
def test_local_arrays_are_counted_and_never_overestimated(body, size):
    other = "kernel void other() { local int elsewhere[64]; }"
    source = f"typedef double real; {other} kernel void k(local float *given) {{ {body} }}"
    assert declared_local_bytes(source, "k") == size
