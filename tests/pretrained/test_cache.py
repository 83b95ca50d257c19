import shutil
import sqlite3
from contextlib import closing

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfc_jax import InputError, load_encoder
from lfc_jax.models.pretrained import cache, images, texts
from tests.pretrained import tiny


def test_only_new_texts_are_encoded(bert, text_folder, monkeypatch):
    first, windows, pack = bert.pooled(["good", "bad"]), [], texts.pack
    monkeypatch.setattr(texts, "pack", lambda new, size: windows.extend(new) or pack(new, size))
    again = load_encoder(text_folder).pooled(["dull", "bad", "dull", "good"])
    assert len(windows) == 1
    assert_array_equal(again[[3, 1, 0]], [*first, again[2]])


def test_an_image_is_known_by_its_bytes(image_folder, photos, monkeypatch):
    encoder = load_encoder(image_folder)
    first = encoder.pooled(photos)
    shutil.copy(photos / "1.png", photos / "0.png")
    monkeypatch.delattr(images, "image_features")
    assert_array_equal(encoder.pooled(photos), first[[1, *range(1, 11)]])


def test_other_weights_share_nothing(bert, tmp_path):
    other = load_encoder(tiny.text_encoder(tmp_path / "other", seed=1))
    assert abs(other.pooled(["good"]) - bert.pooled(["good"])).max() > 0.1


def test_a_full_cache_drops_the_oldest(bert, monkeypatch, tmp_path):
    monkeypatch.setenv(cache.SIZE_VARIABLE, "1e-4")
    vector, keys = bert.pooled(["good"])[0], [b"%d" % i for i in range(3000)]
    with cache.FeatureCache() as kept:
        kept.write(dict.fromkeys(keys, vector))
        assert list(kept.read([keys[0], keys[-1]])) == keys[-1:]
    assert next(tmp_path.rglob("*.sqlite")).stat().st_size <= 1e5


def test_a_damaged_cache_is_done_without(bert, tmp_path):
    first = bert.pooled(["good"])
    next(tmp_path.rglob("*.sqlite")).write_bytes(b"damaged" * 1000)
    with pytest.warns(UserWarning, match=r"not cached, as .*sqlite cannot be used"):
        assert_allclose(bert.pooled(["good"]), first)


@pytest.mark.parametrize(
    "damage",
    [lambda x: x[:-2] + bytes([x[-2] ^ 64]) + x[-1:], lambda x: x[:-3], lambda x: None, len],
    ids=["bit", "cut", "null", "number"],
)
def test_a_damaged_entry_is_computed_again_and_replaced(bert, tmp_path, monkeypatch, damage):
    first = bert.pooled(["good"])
    with closing(sqlite3.connect(next(tmp_path.rglob("*.sqlite")))) as database, database:
        database.create_function("damage", 1, damage)
        database.execute("UPDATE features SET value = damage(value)")
    assert_array_equal(bert.pooled(["good"]), first)
    monkeypatch.delattr(texts, "pack")
    assert_array_equal(bert.pooled(["good"]), first)


def test_the_cache_can_be_turned_off(bert, monkeypatch, tmp_path):
    monkeypatch.setenv(cache.SIZE_VARIABLE, "0")
    assert bert.pooled(["good"]).shape == (1, tiny.WIDTH)
    assert not (tmp_path / "cache").exists()
    monkeypatch.setenv(cache.SIZE_VARIABLE, "lots")
    with pytest.raises(InputError, match="must be a number of gigabytes"):
        bert.pooled(["good"])
