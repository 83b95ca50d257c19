"""Which key gives which answer."""

import re
from collections.abc import Sequence

_DIGITS = "1234567890"
_LETTERS = "abcdefghijklmnopqrtvwxyz"  # The page keeps s for skip and u for undo.


def keys_for(names: Sequence[str]) -> list[str]:
    """A key for each name, or a blank once they run out. No key looks like another of the names.

    >>> keys_for(["cat", "dog"]), keys_for(["0", "1", "10"]), keys_for(["B", "A", "other"])
    (['1', '2'], ['0', '1', 'a'], ['b', 'a', '1'])
    """
    plain = [name.lower().removesuffix(".0") for name in names]
    has_numbers = any(re.match(r"[-+]?\d", name) for name in plain)
    free = iter([key for key in _DIGITS * (not has_numbers) + _LETTERS if key not in plain])
    own = {key for key in _DIGITS + _LETTERS if plain.count(key) == 1}
    return [name if name in own else next(free, "") for name in plain]
