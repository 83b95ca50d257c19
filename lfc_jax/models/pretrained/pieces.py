"""From texts to a model's own pieces, in windows that it can read."""

import hashlib
import json
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from lfc_jax.models.pretrained.folder import CONFIG, ModelFiles

_WHOLE = "tokenizer.json"
_BERT_MARKS = {"cls": "[CLS]", "sep": "[SEP]", "unk": "[UNK]", "pad": "[PAD]", "mask": "[MASK]"}
_MPNET_MARKS = _BERT_MARKS | {"cls": "<s>", "sep": "</s>", "pad": "<pad>", "mask": "<mask>"}


class Cut(NamedTuple):
    """A text's pieces, and those that come before them in its first window."""

    head: np.ndarray
    ids: np.ndarray


class Pieces:
    """A window is the opening mark and the prefix (``head``), a text's pieces, and the ``tail``."""

    def __init__(self, files: ModelFiles, prefix: str, lower: bool, longest: int) -> None:
        self._tokenizer, marks = _tokenizer(files)
        self._files, self._prefix, self._lower = files, prefix, lower
        if len(marks) != 2:
            raise ValueError("its tokeniser does not put one mark before a text and one after")
        self._prefix_ids = self._encode([prefix.rstrip()])[0].ids
        self.head = np.array([marks[0], *self._prefix_ids], np.int32)
        self.tail = np.array(marks[1:], np.int32)
        self.room = longest - len(self.head) - len(self.tail)
        if self.room < 1:
            crowded = f", and the prefix has {len(self._prefix_ids)}" if prefix else ""
            raise ValueError(f"it reads only {longest} pieces at once" + crowded)

    @property
    def size(self) -> int:
        # From tokenizers 1.0 on, get_vocab_size counts some of ModernBERT's pieces twice.
        return len(self._tokenizer.get_vocab())

    def digest(self) -> str:
        """Of the vocabulary, and of how cases and accents are cut, whatever the file's layout."""
        vocabulary = sorted(self._tokenizer.get_vocab().items())
        if self._files.json(CONFIG)["model_type"] == "modernbert" and self._files.has(_WHOLE):
            # Versions of tokenizers spell its runs of spaces differently, so the file decides.
            stored = self._files.json(_WHOLE)
            added = [(piece["content"], piece["id"]) for piece in stored["added_tokens"]]
            vocabulary = sorted({*dict(stored["model"]["vocab"]).items(), *added})
        sample = self._encode(["The Café 北京"])[0].ids
        return hashlib.sha256(json.dumps([vocabulary, sample]).encode()).hexdigest()

    def of_texts(self, texts: Sequence[str]) -> list[Cut]:
        """Each text is cut with the prefix, whose last piece may merge with the text's first."""
        cut = self._encode([self._prefix + text for text in texts])
        whole = (np.array([self.head[0], *one.ids], np.int32) for one in cut)
        return [Cut(ids[: len(self.head)], ids[len(self.head) :]) for ids in whole]

    def of_sentences(
        self, sentences: Sequence[Sequence[str]]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each sentence's ids, and the number of the word that each belongs to."""
        # A byte-level vocabulary knows a word by the space before it.
        distinct = list(dict.fromkeys(chain.from_iterable(sentences)))
        cut = self._encode([f" {word}" for word in distinct])
        pieces = {word: one.ids for word, one in zip(distinct, cut, strict=True)}
        found = []
        for words in sentences:
            own = [pieces[word] for word in words]
            word = np.repeat(np.arange(len(own)), np.array([len(ids) for ids in own], int))
            found.append((np.fromiter(chain.from_iterable(own), np.int32), word))
        return found

    def window(self, text: Cut, start: int, stop: int) -> np.ndarray:
        """These pieces of the text, between the marks."""
        return np.concatenate([self.head if start else text.head, text.ids[start:stop], self.tail])

    def spans(self, length: int, overlap: bool) -> list[tuple[int, int, int, int]]:
        """Windows of like size, as ``(start, first, last, stop)``.

        The parts from ``first`` to ``last`` tile the text. With ``overlap`` each also sees an
        eighth of a window on either side, so that no word is left without its neighbours.
        """
        if length <= self.room:
            return [(0, 0, length, length)]
        margin = self.room // 8 if overlap else 0
        n = -(-length // (self.room - 2 * margin))
        cuts = [length * i // n for i in range(n + 1)]
        return [(max(a - margin, 0), a, b, min(b + margin, length)) for a, b in pairwise(cuts)]

    def _cased(self, text: str) -> str:
        return text.lower() if self._lower else text

    def _encode(self, texts: list[str]) -> list[Any]:
        # Half of a surrogate pair, as in a tweet that was cut short, is no UTF-8.
        whole = [self._cased(text).encode(errors="replace").decode() for text in texts]
        return self._tokenizer.encode_batch(whole, add_special_tokens=False)


def _tokenizer(files: ModelFiles) -> tuple[Any, list[int]]:
    """The tokeniser, which neither pads nor cuts, and the marks that it puts around a text."""
    config = files.json("tokenizer_config.json", {})
    if "Japanese" in (kind := config.get("tokenizer_class") or ""):
        raise ValueError(f"its {kind} needs a dictionary that is not among its files")
    if not files.has(_WHOLE) and not files.has("vocab.txt"):
        raise ValueError("it has neither tokenizer.json nor vocab.txt")
    try:
        if not files.has(_WHOLE):
            is_mpnet = (kind or files.json(CONFIG)["model_type"]).lower().startswith("mpnet")
            lines = (files.folder / "vocab.txt").read_text("utf-8")
            return _word_pieces(lines, config, _MPNET_MARKS if is_mpnet else _BERT_MARKS)
        whole = files.json(_WHOLE) | {"padding": None, "truncation": None}
        tokenizer = _ready(Tokenizer.from_str(json.dumps(whole)))
        return tokenizer, tokenizer.encode("").ids
    except Exception as error:  # The library raises nothing narrower.
        raise ValueError(f"its tokeniser cannot be read ({error})") from error


def _word_pieces(
    lines: str, config: dict[str, Any], usual: dict[str, str]
) -> tuple[Any, list[int]]:
    """BERT's own tokeniser, which older models describe by their vocabulary alone."""
    given = {role: config.get(f"{role}_token") or mark for role, mark in usual.items()}
    marks = {role: x["content"] if isinstance(x, dict) else x for role, x in given.items()}
    ids = {piece: i for i, piece in enumerate(lines.removesuffix("\n").split("\n"))}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token=marks["unk"]))
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=config.get("tokenize_chinese_chars", True),
        strip_accents=config.get("strip_accents"),
        lowercase=config.get("do_lower_case", True),
    )
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens([piece for piece in marks.values() if piece in ids])
    return _ready(tokenizer), [ids[marks["cls"]], ids[marks["sep"]]]


def _ready(tokenizer: Any) -> Any:
    """From tokenizers 1.0 on it must be compiled. transformers may hold a user to an older one."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
