"""A small offline OpenCL project whose code is easy to find in any intermediate."""

from support.projects import write_files

KERNEL = """__kernel void scale(__global float *x, __global int *n) {
    __local float tile[SIZE];
    tile[n[0]] = x[1] * x[2];
    x[0] = tile[n[1]];
    n[2] = n[3] ^ n[4];
}
"""
MULTIPLY, XOR = 3, 5  # their lines


def offline_project(folder, offload, options='["-g"]'):
    project = f"""format = 1
[targets.k]
model = "opencl"
sources = ["k.cl"]
offload = {offload!r}
defines = {{ SIZE = 64 }}
options.compile = {options}
configurations.wide.defines = {{ SIZE = 128 }}
"""
    return write_files(folder, {"k.cl": KERNEL, "heddle.toml": project})
