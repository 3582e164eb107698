"""The size limit of the feature cache."""

import os

import numpy as np
import pytest

from arrowts import InputError
from arrowts.classification.models import feature_cache
from arrowts.io.archive import write_archive

ENTRY_BYTES = 400_000  # two entries fit in 1 MiB


@pytest.fixture
def load_entry(tmp_path, monkeypatch):
    """A function that loads entry `name` through a cache of 1 MiB, and returns whether it was computed."""
    monkeypatch.setenv("ARROWTS_CACHE_MIB", "1")
    (clip := tmp_path / "clip.mp4").write_bytes(b"content")
    arrays = {"values": np.random.default_rng(0).integers(256, size=ENTRY_BYTES, dtype=np.uint8)}

    def load(name):
        for file in tmp_path.glob("*.npz"):  # a file system's timestamps may be coarse
            os.utime(file, (file.stat().st_mtime - 10,) * 2)
        calls = []
        feature_cache._load_or_compute(clip, tmp_path, [(name, 0)], lambda _: calls.append(name) or [arrays])
        return bool(calls)

    return load


def test_the_least_recently_used_entry_is_evicted(load_entry, tmp_path):
    assert [load_entry(name) for name in "abacab"] == [True, True, False, True, False, True]
    assert sorted(file.name[0] for file in tmp_path.glob("*.npz")) == ["a", "b"]


def test_eviction_keeps_files_that_the_cache_did_not_write(load_entry, tmp_path, monkeypatch):
    monkeypatch.setenv("ARROWTS_CACHE_MIB", "0")
    write_archive(tmp_path / "copy.npz", {"version": 3}, {})
    write_archive(tmp_path / f"model-{'0' * 32}.npz", {"format": "model", "version": 3}, {})
    (tmp_path / f"notes-{'0' * 32}.npz").write_text("not an archive")
    (tmp_path / f"link-{'0' * 32}.npz").symlink_to("copy.npz")
    expected = set(tmp_path.iterdir())
    assert load_entry("a")
    assert set(tmp_path.iterdir()) == expected


def test_an_invalid_limit_is_an_input_error(load_entry, monkeypatch):
    monkeypatch.setenv("ARROWTS_CACHE_MIB", "2 GiB")
    with pytest.raises(InputError, match="ARROWTS_CACHE_MIB must be a non-negative integer; got '2 GiB'"):
        load_entry("a")
