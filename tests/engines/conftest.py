import pytest


@pytest.fixture(scope="module", autouse=True)
def engines_environment():
    with pytest.MonkeyPatch.context() as patch:
        # PyPI's ONNX Runtime would report to its makers, from a thread that also hangs a forked child's exit.
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        # Or compiling the engines' source would be most of each run.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield
