"""The Fortran module. test/torch/test_fortran_model.py runs its example."""

import shutil
import subprocess

import pytest

from conftest import BUILD, ROOT

pytestmark = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


def run_linked_to(library, folder):
    module = [ROOT / "api/include/sphere" / name for name in ("sphere_c.f90", "sphere.f90")]
    sources = [*module, ROOT / "test/hosts/module_test.f90"]
    checks = ["-std=f2018", "-O2", "-Wall", "-Werror", "-fcheck=all,no-array-temps"]
    link = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", f"-l{library}"]
    subprocess.check_call(["gfortran", *checks, *sources, *link], cwd=folder)
    return subprocess.run(["./a.out"], cwd=folder, capture_output=True, text=True)


def test_arrays_pass_in_fortrans_order_and_mistakes_are_reported(tmp_path):
    done = run_linked_to("sphere", tmp_path)
    assert [line.strip() for line in done.stdout.splitlines()] == [
        "x 3 2 1 1 1 1 2",
        "6 15 -1 4",
        "1 input 'x' is not contiguous in row-major order",
        "1 input 'x' must be f32[1, 2, 3], but is f32[1, 2, 4]",
        "1 the number must be from 1 to 2, but is 3",
        "1 program is NULL",
        "-7 0 -7 0 1",
        "1 cannot load 'absent.so': No such file or directory",
    ], done.stderr


def test_without_stat_a_failure_stops_the_program(tmp_path):
    done = run_linked_to("sphere-runtime", tmp_path)
    assert done.returncode == 1
    assert "sphere: error: libsphere-runtime has no compiler" in done.stderr
