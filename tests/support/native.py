"""Builds the C programs that need an engine's own headers or libraries, which the project's build does not."""

from support.tracing import BUILD, ROOT, succeed

SOURCES = ROOT / "tests/engines/programs"


def build(output, source, *options):
    command = ["cc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}/tests/programs", "-o", output, SOURCES / source]
    succeed(*command, "-Wl,--no-as-needed,--allow-shlib-undefined", *options)
    return output


def linking(engine, *libraries):
    folder = BUILD / engine
    return [f"-I{folder}/include", f"-L{folder}/lib", f"-Wl,-rpath,{folder}/lib", *(f"-l{name}" for name in libraries)]
