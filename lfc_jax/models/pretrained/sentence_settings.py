"""How a text model wants its input and its pooling, from sentence-transformers' files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lfc_jax.backbones.bert import POOLINGS, Bert
from lfc_jax.models.pretrained.folder import CARD, CONFIG, ModelFiles

_OLD_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
# E5 was trained with a prefix that none of its settings records.
_E5_PREFIX = "query: "
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)", re.I)
_NAME_IN_CARD = re.compile(r"^model-index:\s+- name: (\S+)\s*$", re.M)


class SentenceSettings(NamedTuple):
    """They are hashed in this order."""

    pooling: str
    normalised: bool
    prefix: str
    lower: bool
    longest: int
    truncated: int | None
    """How many of a text's features are kept, if not all."""

    def hashed(self) -> list[object]:
        """Earlier releases had no truncation, and the hashes in their model folders must hold."""
        return [*self[:-1]] if self.truncated is None else [*self]

    def earlier(self) -> Iterator["SentenceSettings"]:
        """Those that a model folder with no record of its prefix may have been trained with.

        Such a folder is from before features were truncated, and its prefix went by a name that
        the encoder may since have lost or gained.
        """
        for prefix in dict.fromkeys([self.prefix, _E5_PREFIX, ""]):
            if (other := self._replace(prefix=prefix, truncated=None)) != self:
                yield other


def read_settings(files: ModelFiles, module: Bert, prefix: str | None) -> SentenceSettings:
    """A model without those files gets the mean of its pieces, as sentence-transformers gives."""
    pooling, normalised, pools_prefix = "mean", False, True
    for step in files.json("modules.json", []):
        kind = step["type"].rpartition(".")[2]
        if kind == "Pooling":
            config = files.json(f"{step['path']}/config.json")
            chosen = [k.removeprefix("pooling_mode_") for k, on in config.items() if on is True]
            modes = [_OLD_NAMES.get(mode, mode) for mode in chosen if mode != "include_prompt"]
            pooling = config.get("pooling_mode") or " and ".join(modes)
            pools_prefix = config.get("include_prompt", True)
        elif kind == "Normalize":
            normalised = True
        elif kind != "Transformer":
            raise ValueError(f"its modules.json has a {kind} step, which is not implemented")
    if pooling not in POOLINGS:
        raise ValueError(f"its pooling is {pooling!r}, and not one of {', '.join(POOLINGS)}")
    whole = files.json("config_sentence_transformers.json", {})
    if prefix is None:
        default = whole.get("default_prompt_name")
        prefix = str(whole["prompts"][default]) if default else _E5_PREFIX * _is_e5(files)
    if prefix and not pools_prefix:
        raise ValueError("its pooling leaves out the prompt, which is not implemented")
    kept = whole.get("truncate_dim")
    if kept is not None and not (isinstance(kept, int) and kept > 0):
        raise ValueError(f"its truncate_dim is {kept!r}, and not a number of features")
    own = files.json("sentence_bert_config.json", {})
    stated = own.get("max_seq_length") or files.json("tokenizer_config.json", {}).get(
        "model_max_length"
    )
    return SentenceSettings(
        pooling,
        normalised,
        prefix,
        lower=bool(own.get("do_lower_case")),
        longest=int(min(stated or module.longest, module.longest)),
        truncated=kept if kept is not None and kept < module.width else None,
    )


def _is_e5(files: ModelFiles) -> bool:
    """By its names. sentence-transformers keeps a model's card when it saves it under another."""
    # The last steps of a path: in the hub's cache, the model's name is two above its files.
    steps = files.folder.parts[-3:] if files.folder.parent.name == "snapshots" else ()
    card = (files.folder / CARD).read_text("utf-8", "replace") if files.has(CARD) else ""
    names = [files.folder.name, *steps, files.json(CONFIG).get("_name_or_path") or ""]
    return any(map(_E5.search, [*names, *_NAME_IN_CARD.findall(card)]))
