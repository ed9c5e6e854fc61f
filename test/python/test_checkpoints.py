"""Checkpoints, with the safetensors package as the other side."""

import json
import resource
import struct
import zlib

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save, save_file

import sphere
from graphs import assert_close
from models import (
    CLASSIFIER,
    advance_forecast,
    draw_classifier_weights,
    draw_examples,
    read_all,
    run_forecast,
)


def train(steps, seed=0, **options):
    trainer = sphere.Trainer(CLASSIFIER, draw_classifier_weights(seed), **options)
    for step in range(steps):
        trainer.step(*draw_examples(step))
    return trainer


def pack(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def test_the_file_is_as_documented(tmp_path):
    trainer = train(3, learning_rate=0.25)
    trainer.save(path := tmp_path / "model.safetensors")
    stored = load_file(path)
    progress = {"sphere.steps": np.int64(3), "sphere.learning_rate": 0.25}
    np.testing.assert_equal(stored, read_all(trainer) | progress)
    assert {"sphere.first_moment.w", "sphere.second_moment.b"} < set(stored)
    checksum = zlib.crc32(b"".join(stored[name].tobytes() for name in sorted(stored)))
    with safe_open(path, "numpy") as file:
        assert file.metadata() == {"sphere.checkpoint_version": "1", "sphere.crc32": str(checksum)}
    assert [file.name for file in tmp_path.iterdir()] == [path.name]


@pytest.mark.parametrize(
    ("first", "second", "target"), [((3, 2), (1, 2), "cpu"), ((1, 1), (1, 1), "cuda")]
)
def test_training_resumes_on_another_mesh(first, second, target, tmp_path):
    def begin(trainer):
        trainer.learning_rate = 0.05
        advance_forecast(trainer, 2)
        trainer.save(tmp_path / "half")

    def resume(trainer):
        trainer.load(tmp_path / "half")
        return advance_forecast(trainer, 2)

    (losses,), expected = run_forecast((1, 1), lambda t: advance_forecast(t, 4), learning_rate=0.05)
    run_forecast(first, begin, target=target)
    resumed, got = run_forecast(second, resume, target=target)
    assert_close(np.array(resumed[0]), losses[2:], 1e-12)
    for name, values in expected.items():
        assert_close(got[name], values, 1e-10, name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_weights_alone_start_anew(dtype, tmp_path):
    weights = {name: w.astype(dtype) for name, w in draw_classifier_weights(1).items()}
    save_file(weights, tmp_path / "weights", {"format": "pt"})
    trainer = train(2, learning_rate=0.5)
    trainer.load(tmp_path / "weights")
    zeros = {info.name: np.zeros(info.shape) for info in trainer.state}
    np.testing.assert_equal(read_all(trainer), weights | zeros)
    assert (trainer.steps, trainer.learning_rate) == (0, 0.5)


def test_bfloat16_and_complex_weights_from_elsewhere(tmp_path):
    w, b, values = np.ones((2, 2, 4)), np.float32([1.5, -3]), np.full((7, 9), 1 + 2j, np.complex64)
    header = {"w": entry("F64", w.shape, 0, 128), "map": entry("C64", (7, 9), 128, 632)}
    data = w.tobytes() + values.tobytes() + b.view(np.uint16)[1::2].tobytes()
    (tmp_path / "weights").write_bytes(pack(header | {"b": entry("BF16", [2], 632, 636)}, data))
    _, got = run_forecast((1, 1), lambda trainer: trainer.load(tmp_path / "weights"))
    np.testing.assert_equal([got["w"], got["b"], got["map"]], [w, b, values])


def test_a_refused_file_changes_nothing(tmp_path):
    path = tmp_path / "file"
    train(1, optimiser="sgd", momentum=0.5).save(path)
    of_sgd = path.read_bytes()
    train(1).save(path)
    good, weights = path.read_bytes(), draw_classifier_weights()
    data_start = 8 + struct.unpack_from("<Q", good)[0]
    cases = [
        *((good[:length], "cut short") for length in range(len(good))),
        *(
            (good[:i] + bytes([good[i] ^ 4]) + good[i + 1 :], "checksum" if i >= data_start else "")
            for i in range(len(good))
        ),
        (good + b"\0", "goes on after its last tensor"),
        (good.replace(b'version":"1"', b'version":"2"'), "version 1, but it has version '2'"),
        (of_sgd, "it has no tensor 'sphere.first_moment.w'"),
        (save(load_file(path)), "not a checkpoint of sphere may hold only weights"),
        (save({"w": weights["w"]}), "it has no tensor 'b'"),
        (save(weights | {"b": np.ones(4)}), r"'b' must be F64\[3\], but is F64\[4\]"),
        (save(weights | {"b": np.ones(3, int)}), r"but is I64\[3\]"),
        (save(weights | {'"\n': np.ones(1)}), r"also has a tensor '\\22\\0A'"),
        (b"PK\x03\x04" + bytes(range(1, 99)), "no safetensors file"),
        (pack(b"[" * 10**6), "nests too deeply"),
        (pack(b'{"\xff": 1}'), "not JSON"),
        (pack([]), "not a JSON object"),
        (pack({"__metadata__": {"a": 1}}), "not a map of strings"),
        (pack({"w": 1}), "lacks a dtype"),
        (pack({"w": entry("F5", [1], 0, 5)}), "unknown type 'F5'"),
        (pack({"w": entry("F64", [2**40, 2**40], 0, 0)}), "impossible shape"),
        (pack({"w": entry("F64", [2**40], 0, 2**43)}), "cut short"),
        (pack({"w": entry("F64", [1], 0, 4)}), "do not match its shape"),
        (pack({"w": entry("F64", [1], 8, 16)}, bytes(16)), "overlap or leave a gap"),
    ]
    trainer = train(2, seed=1, learning_rate=0.5)
    before = read_all(trainer)
    for content, message in cases:
        path.unlink()  # Truncating it would wait for the disk.
        path.write_bytes(content)
        with pytest.raises(sphere.Error, match=f"cannot load '{path}': .*{message}"):
            trainer.load(path)
    for other, message in [(tmp_path / "absent", "No such file"), (tmp_path, "Is a directory")]:
        with pytest.raises(sphere.Error, match=message):
            trainer.load(other)
    np.testing.assert_equal(read_all(trainer), before)
    assert (trainer.steps, trainer.learning_rate) == (2, 0.5)


def test_all_ranks_refuse_and_go_on(tmp_path):
    path = tmp_path / "file"
    run_forecast((1, 1), lambda trainer: trainer.save(path))
    path.write_bytes(path.read_bytes()[:-1])

    def interrupt(trainer):
        losses = advance_forecast(trainer, 1)
        with pytest.raises(sphere.Error, match="cut short"):
            trainer.load(path)
        with pytest.raises(sphere.Error, match="cannot write"):
            trainer.save(tmp_path / "absent" / "file")
        return losses + advance_forecast(trainer, 1)

    expected = run_forecast((1, 2), lambda trainer: advance_forecast(trainer, 2))
    np.testing.assert_equal(run_forecast((1, 2), interrupt), expected)


def test_a_failed_write_leaves_the_old_checkpoint(tmp_path):
    trainer = train(1)
    (path := tmp_path / "file").write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(sphere.Error, match="File too large"):
            trainer.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
