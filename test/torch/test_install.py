"""`install` and `python -m sphere.torch`. Each test starts Python anew, since they are for good."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch
import torch_harmonics as peer
from torch.testing import assert_close

from conftest import ROOT

RELEASES = ROOT / "build" / "releases"
IS_OURS = "import torch_harmonics as th; assert th.RealSHT.__module__.startswith('sphere.')"


def run_python(*arguments, path=(), status=0, **options):
    folders = os.pathsep.join(map(str, [*path, ROOT / "python"]))
    environment = os.environ | {"PYTHONPATH": folders, "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr[-3000:]
    return done


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.8.0", "0.9.0", "0.9.2", "0.9.4"])
def test_it_gives_the_numbers_of_the_installed_release(release, tmp_path):
    """The newest release is in the environment itself."""
    script, results = Path(__file__).with_name("use_a_release.py"), []
    for prefix in ([], ["-m", "sphere.torch", "--report"]):
        done = run_python(*prefix, script, tmp_path / "results", path=[RELEASES / release])
        results.append(torch.load(tmp_path / "results"))
    assert f"sphere stood in for torch-harmonics {release}" in done.stderr
    assert "sphere: RealSHT (SphericalFourierNeuralOperator.trans_down" in done.stderr
    assert_close(results[1], results[0], rtol=1e-4, atol=1e-5)


def test_patches_and_subclasses_work_and_are_reported(tmp_path):
    torch.save(peer.RealSHT(4, 8, 2), tmp_path / "pickled")
    script = """
        import pytest, torch
        import torch_harmonics
        early = torch_harmonics.RealSHT(4, 8, 2)
        import sphere.torch

        with pytest.warns(match="torch_harmonics.* had been imported before"):
            installation = sphere.torch.install()
        assert sphere.torch.install() is sphere.torch.install("0.9.4") is installation
        with pytest.raises(RuntimeError, match="cannot change to 0.8.0"):
            sphere.torch.install("0.8.0")
        with pytest.raises(RuntimeError, match="pickled by torch-harmonics"):
            torch.load("pickled", weights_only=False)
        import torch_harmonics as th
        import torch_harmonics.plotting

        class Kept(th.InverseRealSHT):
            pass

        class ByHand(th.RealSHT):
            def forward(self, x):
                modes = th.fft.rfft(x, self.mmax, norm="forward")
                return torch.einsum("km,mlk->lm", modes, self.weights.to(modes.dtype))

        class Fix(torch.nn.Module):
            pass

        class ResampleS2(torch.nn.Module):
            pass

        x = torch.randn(4, 8)
        torch.testing.assert_close(ByHand(4, 8, 2)(x), th.RealSHT(4, 8, 2)(x))
        th.RealSHT = Fix
        from torch_harmonics import RealSHT
        assert sphere.torch.RealSHT is th.sht.RealSHT is not RealSHT is Fix
        layers = [Kept(4, 8, 2), ByHand(4, 8, 2), Fix(), ResampleS2(), early, torch.nn.GELU()]
        layers += [th.SpectralConvS2((4, 8), (4, 8), 1, 1) for _ in range(5)]
        print(installation.report(torch.nn.Sequential(*layers)))
    """
    assert run_python("-c", textwrap.dedent(script), cwd=tmp_path).stdout.splitlines() == [
        "sphere: Kept (0)",
        "sphere: SpectralConvS2 (6, 7, 8 and 2 more)",
        "not sphere: __main__.ByHand (1): "
        "__main__ replaces its forward, which may or may not call ours",
        "not sphere: torch_harmonics.sht.RealSHT (4): it was imported before sphere was installed",
        "not sphere: __main__.ResampleS2 (3): "
        "its package defines it itself, and only the name is the same",
        "not sphere: __main__.Fix (2): its package put it in the place of torch_harmonics.RealSHT",
    ]


@pytest.mark.parametrize(("named", "version"), [(None, "0.9.4"), ("0.8", "0.8")])
def test_it_stands_in_for_packages_that_are_missing(named, version):
    script = f"""
        import importlib.util, site, sys, pytest, sphere.torch
        sys.path = [each for each in sys.path if each not in site.getsitepackages()]
        assert importlib.util.find_spec("torch_harmonics") is None
        for wrong, message in (("0.7.4", "start at 0.8.0"), ("newest", "expected a version")):
            with pytest.raises(ValueError, match=message):
                sphere.torch.install(wrong)
        sphere.torch.install({named!r})
        {IS_OURS}
        assert th.__version__ == {version!r} and importlib.util.find_spec("torch_harmonics")
        with pytest.raises(AttributeError, match="needs the real package"):
            th.examples
        from torch_harmonics import *
        assert "export" not in dir()
        from torch_harmonics.distributed.primitives import _gather, compute_split_shapes
        from torch_harmonics.distributed.distributed_sht import DistributedRealSHT
        from torch_harmonics.distributed.utils import polar_group_size
        import disco_helpers
        from s2cnn import S2Convolution, s2_mm, so3_integrate, so3_near_identity_grid
        from s2cnn.soft.so3_fft import SO3_fft_real, so3_rifft
        from s2cnn.soft import s2_fft, so3_rotation
        from s2cnn.so3_mm import so3_mm
        assert all(map(callable, [s2_mm, so3_mm, so3_rotation, s2_fft.S2_fft_real.apply]))
        print(compute_split_shapes(10, 4))
    """
    shards = run_python("-c", textwrap.dedent(script)).stdout.strip()
    assert shards == ("[3, 3, 3, 1]" if named else "[3, 3, 2, 2]")


@pytest.mark.slow
def test_a_script_and_its_children(tmp_path):
    write(tmp_path / "site" / "sitecustomize.py", "is_the_users = True")
    write(tmp_path / "my scripts" / "beside.py", IS_OURS)
    script = f"""
        import multiprocessing, subprocess, sys
        import beside

        def work():
            return beside.th.__version__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(work), sys.argv[1:])
            idle = "import sitecustomize, sys; assert sitecustomize.is_the_users"
            idle += "; assert 'torch' not in sys.modules"
            for child in (idle, {IS_OURS!r} + "; import torch_harmonics.convolution"):
                subprocess.run([sys.executable, "-c", child], check=True)
            sys.exit(3)
    """
    path = write(tmp_path / "my scripts" / "train.py", script)
    arguments = ["--as", "0.8.0", path, "--as", "-m", "a b"]
    done = run_python(
        "-m", "sphere.torch", *arguments, path=[tmp_path / "site"], status=3, timeout=300
    )
    assert done.stdout == "0.8.0 ['--as', '-m', 'a b']\n"


@pytest.mark.slow
def test_a_module_under_torchrun(tmp_path):
    script = f"""
        import sys, torch, torch.distributed as dist
        import torch_harmonics.distributed as thd
        {IS_OURS}
        dist.init_process_group("gloo")
        thd.init(dist.group.WORLD, None)
        layer = thd.DistributedQuadratureS2((4, 8), normalize=True)
        sys.stdout.write(f"{{layer(torch.ones(2, 8)).item():.3f}}{{sys.argv[1]}}")
        dist.destroy_process_group()
    """
    write(tmp_path / "trainer.py", script)
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    done = run_python(
        *torchrun, "-m", "sphere.torch", "-m", "trainer", ";", cwd=tmp_path, timeout=300
    )
    assert done.stdout == "1.000;1.000;"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected a script"),
        (["missing.py"], "the script 'missing.py' does not exist"),
        (["-m", "missing"], "the module 'missing' does not exist"),
    ],
)
def test_a_bad_command(arguments, message):
    assert message in run_python("-m", "sphere.torch", *arguments, status=2).stderr
