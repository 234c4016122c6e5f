"""An OpenCL target as one recipe, for building many variants of one text without the executor."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from heddle.build.opencl.snapshot import take_snapshot
from heddle.build.request import BuildRequest
from heddle.devices.programs import Compile, Link, Recipe
from heddle.options import inherited_flags


def compile_flags(request: BuildRequest, target: str) -> list[str]:
    flags = request.settings(target).phases["compile"]
    return [f"-I{request.path(flag[2:])}" if flag.startswith("-I") else flag for flag in flags]


def compile_unit(request: BuildRequest, target: str, source: Path, *, link: bool) -> Compile:
    """The source as it is now, with every header that it could include."""
    flags = compile_flags(request, target)
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-I")]
    files = take_snapshot(source, folders, [flag for flag in flags if flag.startswith("-D")])
    return Compile([str(source)], files, flags, link)


def link_of(request: BuildRequest, target: str, inputs: list[Recipe], *, library: bool) -> Link:
    phase, settings = "library" if library else "link", request.settings(target)
    return Link(
        inputs, settings.phases[phase], inherited_flags(settings.table, settings.merged, phase), library
    )


def builds_in_one_step(request: BuildRequest) -> bool:
    target = request.project.targets[request.target]
    return len(request.sources(request.target)) == 1 and not (
        target.libraries or target.separate or target.options.get("link")
    )


def program_recipe(request: BuildRequest) -> Recipe:
    """What the planner's stages would arrive at."""
    name = request.target

    def objects(target: str) -> list[Recipe]:
        return [compile_unit(request, target, source, link=False) for source in request.sources(target)]

    if builds_in_one_step(request):
        return compile_unit(request, name, request.sources(name)[0], link=True)
    libraries: list[Recipe] = [
        link_of(request, each, objects(each), library=True) for each in request.libraries(name)
    ]
    return link_of(request, name, [*objects(name), *libraries], library=False)


def with_flags_of(request: BuildRequest, recipe: Recipe, target: str | None = None) -> Recipe:
    """A recipe from `program_recipe`, with its text kept and this request's flags."""
    target = target or request.target
    if isinstance(recipe, Compile):
        return replace(recipe, flags=compile_flags(request, target))
    assert isinstance(recipe, Link)
    libraries = iter(request.libraries(target))
    inputs = [
        with_flags_of(request, part, next(libraries) if isinstance(part, Link) else target)
        for part in recipe.inputs
    ]
    return link_of(request, target, inputs, library=recipe.library)
