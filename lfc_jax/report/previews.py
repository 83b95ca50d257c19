"""An item's text or a thumbnail of its image, for a page that was asked to show them."""

import base64
import io

from lfc_jax.data.crowd import Content

MOST_CHARACTERS = 500
MOST_PIXELS = 160
"""Of a thumbnail's longer side."""
_QUALITY = 70


def preview(content: Content, row: int) -> dict[str, str]:
    """``text``, which may be cut, or ``image``, an address that holds the JPEG itself."""
    assert content.raw is not None
    raw = content.raw[row]
    if content.kind != "images":
        return {"text": raw if len(raw) <= MOST_CHARACTERS else f"{raw[:MOST_CHARACTERS]}…"}
    from lfc_jax.io.formats.pictures import read_image

    image, jpeg = read_image(raw), io.BytesIO()
    image.thumbnail((MOST_PIXELS, MOST_PIXELS))
    image.info.clear()  # Pillow would copy a comment of the camera's, or of the owner's.
    image.save(jpeg, "JPEG", quality=_QUALITY, optimize=True)
    return {"image": f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"}
