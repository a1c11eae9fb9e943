"""A damaged model is refused or harmless. One that may come from anyone gets a good checksum."""

import struct
import zlib

import numpy as np
import pytest

from motewise.core import arrays_plain
from motewise.core.arrays_numpy import Numpy
from motewise.core.errors import InputError
from motewise.core.model import Model
from motewise.stream import HoeffdingTree
from motewise.stream.fusion.models import ZoneModels
from motewise.stream.tree.saving import SEAL
from support.blobs import blobs, with_gaps
from support.fuzzing import fuzz, mutated
from support.scenes import scene, trained

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def zone_file():
    return trained(scene(120, seed=0, nodes=2)).models


@pytest.mark.parametrize("backend", [Numpy("f4"), arrays_plain], ids=["numpy", "plain"])
def test_a_nodes_model(zone_file, backend):
    body = ZoneModels.from_bytes(zone_file).node_models["n0"][:-4]

    def make(rng):
        data = mutated(body, rng, keep_length=rng.random() < 0.8)
        return data + struct.pack("<I", zlib.crc32(data))

    def read(data):
        model = Model(data, backend)
        for readings in ([None, None], [1e38, None], [0.5, -1e38]):
            mass, estimates = model.infer(readings)
            assert min(mass) >= 0 and sum(mass) == pytest.approx(1, abs=1e-4)
            assert np.isfinite(list(estimates.values())).all()

    assert fuzz(read, make, 400) > 50


def test_a_tree_that_then_goes_on_learning():
    x, y = blobs(3000, channels=2, classes=3, gap=1)
    x = with_gaps(np.c_[x, y + np.arange(len(y)) % 2], 0.1)
    y = (y + (x[:, 2] > 1)) % 3
    tree = HoeffdingTree(nominal=[2])
    tree.learn(x, y)
    assert tree.n_leaves > 1
    body = SEAL.unwrap(tree.to_bytes())

    def make(rng):
        return SEAL.wrap(mutated(body, rng, keep_length=rng.random() < 0.9))

    def read(data):
        loaded = HoeffdingTree.from_bytes(data)
        assert loaded.predict_proba(x[:50]).sum(1) == pytest.approx(1)
        assert 1 <= len(loaded.rules()) <= loaded.n_leaves
        loaded.learn(x[:500], y[:500])
        assert loaded.predict_proba(x[:50]).sum(1) == pytest.approx(1)

    read(tree.to_bytes())  # compiling, which is slow while memory is traced
    assert fuzz(read, make, 1000) > 50


@pytest.mark.parametrize("scale", [1e-29, 1e28])
def test_a_tree_of_extreme_readings_is_not_taken_for_damaged(scale):
    x, y = blobs(3000, channels=2)
    tree = HoeffdingTree()
    tree.learn(np.c_[x, y] * scale, y)
    assert HoeffdingTree.from_bytes(tree.to_bytes()).to_bytes() == tree.to_bytes()


def test_a_zones_models(zone_file):
    def read(data):
        ZoneModels.from_bytes(data)
        assert data == zone_file

    fuzz(read, lambda rng: mutated(zone_file, rng, keep_length=rng.random() < 0.8), 300)
    with pytest.raises(InputError, match="format 3; upgrade"):
        ZoneModels.from_bytes(zone_file[:4] + b"\x03" + zone_file[5:])
