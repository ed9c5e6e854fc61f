"""What users install works outside the checkout."""

import os
import subprocess
import sys
import zipfile

import pytest

from conftest import BUILD, ROOT, STAND_INS

PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(Host C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(Sphere 0.1 REQUIRED)
add_executable(mean {ROOT}/examples/mean.c)
add_executable(layer {ROOT}/examples/layer.cpp)
target_link_libraries(mean Sphere::sphere m)
target_link_libraries(layer Sphere::sphere)
"""
NOTICES = {
    "cereal": b"Redistribution and use",
    "dlpack": b"Apache License",
    "gcc-runtime": b"RUNTIME LIBRARY EXCEPTION",
    "libpng": b"PNG Reference Library",
    "llvm": b"LLVM Exceptions",
    "mlir": b"LLVM Exceptions",
    "xxhash": b"Redistribution and use",
    "zstd": b"Redistribution and use",
}


@pytest.mark.slow
def test_c_and_cpp_hosts_find_the_installed_package(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    for command in [
        ["--install", BUILD, "--prefix", "installed"],
        ["-G", "Ninja", "-B", "out", f"-DCMAKE_PREFIX_PATH={tmp_path}/installed"],
        ["--build", "out"],
    ]:
        compilers = {"CC": "clang-22", "CXX": "clang++-22"}
        subprocess.check_call(["cmake", *command], cwd=tmp_path, env=os.environ | compilers)
    for command, expected in [
        (["out/mean"], "mean 0.333333333"),
        (["out/layer"], "tanh(0.5) = 0.462117"),
        (["installed/bin/sphere-run", "--info"], "cpu"),
    ]:
        assert expected in subprocess.check_output(command, cwd=tmp_path, text=True, env={})


@pytest.mark.skipif(BUILD != ROOT / "build", reason="the wheel takes the release build")
@pytest.mark.slow
def test_the_wheel_runs_an_example_in_a_clean_environment(tmp_path):
    subprocess.check_call(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT]
    )
    (wheel,) = tmp_path.glob("sphere_mlir-*-py3-none-linux_*.whl")
    assert wheel.stat().st_size < 40e6
    with zipfile.ZipFile(wheel) as archive:
        for part, words in NOTICES.items():
            names = [name for name in archive.namelist() if f"sphere/licenses/{part}/" in name]
            assert words in b"".join(map(archive.read, names)), part
    subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"])
    python = tmp_path / "venv" / "bin" / "python"
    subprocess.check_call(
        [sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-compile", wheel]
    )

    def run(*command, given=None):
        clean = {"PATH": str(python.parent), "HOME": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, input=given, text=True, env=clean)

    assert "[90.   78.75 67.5 ]" in run("python", ROOT / "examples" / "refine.py")
    assert run("python", ROOT / "test" / "hosts" / "installed.py").count("site-packages") == 2
    graph = run(
        "sphere-opt", "--sphere-pipeline", given=(ROOT / "examples" / "difference.mlir").read_text()
    )
    assert "sphere.kernel" in graph
    assert "step 0" in run("sphere-run", "-", "--explain", given=graph)
    if STAND_INS.is_dir():
        machine = {"SPHERE_CUDA_LIBRARY_PATH": str(STAND_INS), "SPHERE_STAND_IN_REAL_NVRTC": "0"}
        command = [python.with_name("sphere-gpu-check"), "--small", "--part", "smoke"]
        settings = machine | {"PATH": os.environ["PATH"], "TMPDIR": os.environ["TMPDIR"]}
        subprocess.check_call(command, cwd=tmp_path, env=settings | {"HOME": str(tmp_path)})
        assert '"verdict": "ok"' in (tmp_path / "gpu-check.json").read_text()
