"""Source trees for the include graph, and what a compiler says that they include."""

import os
import random
import re
import subprocess
from collections import Counter

from support.projects import write_files

HEADERS_A_FOLDER, SOURCES_A_FOLDER = 15, 10


def generate(root, count, seed=1):
    """Modules of 25 files, ten to a group. Each uses its group's earlier modules and the first group."""
    chance, files = random.Random(seed), {}
    modules = [f"group{number // 10}/module{number % 10}" for number in range(count // 25)]
    for number, module in enumerate(modules):
        below = [*modules[: min(number, 3)], *modules[number - number % 10 : number]]

        def includes(own, module=module, below=below):
            names = [f"{module}/h{index}.h" for index in chance.sample(range(own), min(own, 2))]
            names += [f"{chance.choice(below)}/h{chance.randrange(HEADERS_A_FOLDER)}.h" for _ in below[:2]]
            lines = [f'#include "{name}"' for name in dict.fromkeys(names)]
            dead = (
                f'#if defined(LEGACY) && LEVEL > 2\n#include "{module}/h14.h"\n#endif\n// #include "gone.h"\n'
            )
            return "\n".join([*lines, dead])

        code = "".join(f"int f{index}(int x); /* what it's for */\n" for index in range(40))
        for index in range(HEADERS_A_FOLDER):
            guard = f"GUARD_{number}_{index}"
            body = f"#include <stddef.h>\n{includes(index)}{code}"
            text = (
                f"#pragma once\n{body}int {guard};\n"
                if index % 2
                else f"#ifndef {guard}\n#define {guard}\n{body}#endif\n"
            )
            files[f"{module}/h{index}.h"] = text
        for index in range(SOURCES_A_FOLDER):
            files[f"{module}/s{index}.c"] = (
                f'#include <stdio.h>\n#include "{module}/h14.h"\n{includes(HEADERS_A_FOLDER)}{code}'
            )
    return write_files(root, files)


def listed_by(command, source):
    """The (includer, header) pairs in a compiler's -H listing."""
    said = subprocess.run(
        [*command, "-E", "-H", "-o", os.devnull, source], capture_output=True, text=True, check=True
    )
    stack, pairs = [os.path.realpath(source)], set()
    for dots, name in re.findall(r"^(\.+) (.+)$", said.stderr, re.MULTILINE):
        stack[len(dots) :] = [os.path.realpath(name)]
        pairs.add((stack[-2], stack[-1]))
    return pairs


def folder_counts(pairs, root):
    own = (pair for pair in pairs if all(path.startswith(f"{root}/") for path in pair))
    folders = (tuple(map(os.path.dirname, pair)) for pair in own)
    return Counter(pair for pair in folders if pair[0] != pair[1])


def places(graph, includes):
    return [
        f"{graph.shown(each.file)}:{each.line} {graph.shown(each.header) or each.spelling}"
        for each in includes
    ]
