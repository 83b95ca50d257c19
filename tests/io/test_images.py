"""Finding the items' images and texts, and opening an image."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from lfc_jax import InputError
from lfc_jax.io.content import features
from lfc_jax.io.content.features import read_features
from lfc_jax.io.formats import pictures
from lfc_jax.io.formats.pictures import read_image


@pytest.fixture
def draw(tmp_path):
    def draw(*names):
        for path in (tmp_path / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (4, 3), "red").save(path)
        return [str(tmp_path / name) for name in names]

    return draw


def test_a_folders_images_are_named_by_item(draw, write, tmp_path):
    paths = draw("p/2.JPG", "p/10.png", "p/.thumbs/2.png")
    write("", "p/notes.txt")
    inputs = read_features(tmp_path / "p")
    assert (inputs.kind, inputs.items.tolist(), inputs.raw) == ("images", ["2", "10"], paths[:2])
    assert "Passed over 1 file" in inputs.notes[0]
    chosen = inputs.select(pd.Index([10]), "the crowd")
    assert (chosen.kind, chosen.raw, chosen.is_text) == ("images", paths[1:2], False)
    with pytest.raises(InputError, match="no image for 1 item of the crowd: '3'"):
        inputs.rows_of(pd.Index([2, 3]), "the crowd")


@pytest.mark.parametrize(
    ("items", "rows"),
    [
        (["cats/a", "dogs/a.png", "b"], [0, 2, 1]),
        (["p\\cats\\a.png", "b.png"], [0, 1]),
        (["a", "a.png", "c"], [-1, -1, -1]),
        (["cats/b", "b.jpg"], [1, -1]),
    ],
)
def test_an_item_names_its_image_in_any_way_that_fits_only_one(draw, tmp_path, items, rows):
    draw("p/cats/a.png", "p/cats/b.png", "p/dogs/a.png")
    assert read_features(tmp_path / "p").find(pd.Index(items)).tolist() == rows


def test_a_folder_of_tables_with_a_plot_is_still_tables(draw, write, tmp_path):
    draw("p/plot.png")
    write("item,x\na,1\n", "p/features.csv")
    assert read_features(tmp_path / "p").values.tolist() == [[1]]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("item,photo\n0,p/a.png\n1, p\\b b.jpg\n", "t.csv"),
        ("item,text\n0,p/a.png\n1,p/b b.jpg\n", "t.csv"),
        ("item,file,by\n0,p/a.png,Ann\n1,p/b b.jpg,Bo\n", "t.csv"),
        ("image,label\np/a.png,x\np/b b.jpg,y\n", "t.csv"),
        ("p/a.png\r\np/b b.jpg\r\n", "t.txt"),
    ],
)
def test_paths_start_from_their_tables_folder(draw, write, content, name):
    paths, inputs = draw("p/a.png", "p/b b.jpg"), read_features(write(content, name))
    assert (inputs.kind, inputs.raw) == ("images", paths)


def test_an_accent_may_be_stored_either_way(draw, write):
    draw("caf\xe9.png", "cre\u0300me.png")
    inputs = read_features(write("cafe\u0301.png\ncr\xe8me.png\n", "t.txt"))
    assert [Path(path).is_file() for path in inputs.raw] == [True, True]


def test_paths_in_memory_and_a_single_image(draw):
    paths = draw("a.png", "b.png")
    for source in (paths, [Path(path) for path in paths], np.array(paths), pd.Series(paths)):
        assert read_features(source).raw == paths
    assert read_features(paths[1]).items.tolist() == ["b"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("gone.png", r"t\.csv, row 4: there is no image 'gone.png' in "),
        ("", r"t\.csv, row 4: the image's path is blank"),
        ("https://example.com/c.jpg?size=2", r"row 4: .* is the URL of an image"),
    ],
)
def test_paths_are_never_taken_for_prose(draw, write, cell, cause):
    draw("a.png")
    with pytest.raises(InputError, match=cause):
        read_features(write(f"item,text\n1,a.png\n2,a.png\n3,{cell}\n", "t.csv"))


def test_texts_keep_their_spelling_and_are_cut_only_on_use(write, monkeypatch):
    path = write("item,review\na,See cat.jpg\nb,So GOOD!\nc,~\n", "t.csv")
    with monkeypatch.context() as patch:
        patch.delattr(features, "tokenize")
        inputs = read_features(path).select(pd.Index(["b", "a"]), "the crowd")
    assert (inputs.kind, inputs.raw) == ("texts", ["So GOOD!", "See cat.jpg"])
    assert inputs.values == [["so", "good", "!"], ["see", "cat", ".", "jpg"]]


def test_a_column_of_words_is_not_guessed_among_others(write):
    assert read_features(write("item,x,note\na,1,fine\n", "t.csv")).kind == "numbers"
    with pytest.raises(InputError, match=r"'title', 'body'\); call a column of texts 'text'"):
        read_features(write("item,title,body\na,One,Two\n", "t.csv"))


@pytest.mark.parametrize(
    ("image", "name", "colour"),
    [
        (Image.new("L", (2, 2), 7), "grey.png", (7, 7, 7)),
        (Image.new("RGBA", (2, 2), (9, 9, 9, 0)), "clear.png", (255, 255, 255)),
        (Image.new("I;16", (2, 2), 257 * 100), "deep.png", (100, 100, 100)),
        (Image.new("I;16", (2, 2), 100), "eight.png", (100, 100, 100)),
        (Image.new("I;16", (2, 2), 1606), "twelve.png", (100, 100, 100)),
        (Image.new("I", (2, 2), 100), "eight.tiff", (100, 100, 100)),
        (Image.new("F", (2, 2), 0.2), "float.tiff", (51, 51, 51)),
        (Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "print.tiff", (0, 255, 255)),
        (Image.new("RGB", (2, 2), "red"), "palette.gif", (255, 0, 0)),
    ],
)
def test_any_mode_becomes_rgb(tmp_path, image, name, colour):
    image.save(tmp_path / name)
    assert read_image(str(tmp_path / name)).getpixel((1, 1)) == colour


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (4, 2)).save(path := str(tmp_path / "a.jpg"), exif=exif)
    assert read_image(path).size == (2, 4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"P5 9000 9000 255\n", "has 81,000,000 pixels, and the most is 80,000,000"),
        (b"P5 90000 90000 255\n", "has more than 80,000,000 pixels"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "is broken, or is no JPEG"),
    ],
)
def test_the_header_alone_refuses_an_image(write, content, cause):
    with pytest.raises(InputError, match=f"a.png: {cause}"):
        pictures.check_image(str(write(content, "a.png")))
