import errno

import pytest

from lfc_jax import InputError
from lfc_jax.io.output import replacing


def test_a_failed_write_leaves_the_earlier_file_whole(write, tmp_path):
    path = write("earlier", "out.csv")
    with pytest.raises(InputError, match=r"out\.csv.*No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_written_through(write, tmp_path):
    path, link = write("earlier", "out.csv"), tmp_path / "link.csv"
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("later")
    assert link.is_symlink()
    assert path.read_text() == "later"
