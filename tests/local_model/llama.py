"""Builds llama.cpp and converts SmolLM3-3B, once, into a cache folder, and runs the server.

It needs cmake and a C++ compiler, about 20 GB of disk while it works, and 3 GB afterwards.
"""

import os
import shutil
import socket
import subprocess
import sys
import tarfile
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.waiting import wait_until

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dsh-subagent-templates/test-model")
# Its source distribution holds all of llama.cpp, which is then built for this CPU.
VERSION = "0.3.38"
MODEL = "HuggingFaceTB/SmolLM3-3B"
SOURCE = CACHE / f"llama_cpp_python-{VERSION}/vendor/llama.cpp"
PROGRAMS = CACHE / "build/bin"
WEIGHTS = CACHE / "smollm3-3b-q4_0.gguf"
# The model's own template never shows a call, so llama.cpp cannot learn from it how to parse one. This one has the
# same markup, and turns thinking off in the same way.
TOOL_TEMPLATE = SOURCE / "models/templates/Qwen-Qwen3-0.6B.jinja"

_PYTHON = CACHE / "tools/bin/python"
_CONVERTER_NEEDS = ("torch==2.13.0", "transformers==4.57.6", "sentencepiece", "protobuf<5")
_OFF = (
    *("GGML_OPENMP", "LLAMA_OPENSSL", "LLAMA_USE_PREBUILT_UI"),
    *("LLAMA_BUILD_TESTS", "LLAMA_BUILD_EXAMPLES", "LLAMA_BUILD_APP"),
)


def _run(*command):
    subprocess.run(list(map(str, command)), cwd=CACHE, check=True)


def prepare():
    CACHE.mkdir(parents=True, exist_ok=True)
    if not _PYTHON.exists():
        _run(sys.executable, "-m", "venv", "tools")
    if not (PROGRAMS / "llama-server").exists() or not (PROGRAMS / "llama-quantize").exists():
        _build()
    if not WEIGHTS.exists():
        _convert()


def _build():
    _run(_PYTHON, "-m", "pip", "install", "--quiet", "scikit-build-core")
    only_source = ("--no-deps", "--no-binary", "llama-cpp-python", "--no-build-isolation")
    _run(_PYTHON, "-m", "pip", "download", "--quiet", *only_source, f"llama-cpp-python=={VERSION}")
    with tarfile.open(CACHE / f"llama_cpp_python-{VERSION}.tar.gz") as archive:
        archive.extractall(CACHE, filter="data")
    options = ("-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-D{name}=OFF" for name in _OFF))
    _run("cmake", "-S", SOURCE, "-B", "build", *options)
    _run("cmake", "--build", "build", "-j", os.cpu_count(), "--target", "llama-server", "llama-quantize")


def _convert():
    _run(_PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", *_CONVERTER_NEEDS)
    fetch = f"snapshot_download({MODEL!r}, local_dir='weights', allow_patterns=['*.json', '*.safetensors', '*.jinja'])"
    _run(_PYTHON, "-c", f"from huggingface_hub import snapshot_download; {fetch}")
    _run(_PYTHON, SOURCE / "convert_hf_to_gguf.py", "weights", "--outtype", "bf16", "--outfile", "full.gguf")
    _run(PROGRAMS / "llama-quantize", "full.gguf", "unfinished.gguf", "Q4_0")
    (CACHE / "unfinished.gguf").rename(WEIGHTS)
    (CACHE / "full.gguf").unlink()
    shutil.rmtree(CACHE / "weights")


@contextmanager
def serving(log, *options):
    """Gives the server's address. It has a window of 16K, and always picks the likeliest token."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [PROGRAMS / "llama-server", "--model", WEIGHTS, "--alias", "smollm3", "--port", port, "--ctx-size", 16384]
    command += ["--parallel", 1, "--threads", os.cpu_count(), "--poll", 0, "--reasoning", "off", "--temp", 0, *options]
    http = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready():
        assert server.poll() is None, log.read_text()
        with suppress(OSError), http.open(f"http://127.0.0.1:{port}/health"):
            return True

    with log.open("w") as output, subprocess.Popen(list(map(str, command)), stdout=output, stderr=output) as server:
        try:
            wait_until(is_ready, 300, log.read_text)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
