"""Makes the models and the C program in tests/engines/onnx."""

from support.tracing import BUILD, ENGINES_PYTHON, ROOT, succeed

HERE = ROOT / "tests/engines/onnx"
PYTHON = ENGINES_PYTHON  # which has the package
RUNTIME = BUILD / "onnxruntime"
HEADERS = RUNTIME / "include/onnxruntime/core/session"


def compile_driver(output, *flags):
    link = [f"-L{RUNTIME}/lib", f"-Wl,-rpath,{RUNTIME}/lib", "-lonnxruntime", "-pthread"]
    succeed("cc", "-O1", f"-I{HEADERS}", *flags, "-o", output, HERE / "driver.c", *link)


def make_models_and_driver(folder):
    succeed(PYTHON, HERE / "models.py", folder)
    compile_driver(folder / "driver")
    return folder
