"""How a text model wants its input and its pooling, from sentence-transformers' files."""

import re
from typing import NamedTuple

from lfc_jax.backbones.bert import POOLINGS
from lfc_jax.models.pretrained.folder import ModelFiles

_OLD_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
# E5 was trained with a prefix that none of its settings records.
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)", re.I)


class SentenceSettings(NamedTuple):
    """They are hashed in this order."""

    pooling: str
    normalised: bool
    prefix: str
    lower: bool
    longest: int


def read_settings(files: ModelFiles, longest: int) -> SentenceSettings:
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
    prompts = files.json("config_sentence_transformers.json", {})
    if default := prompts.get("default_prompt_name"):
        prefix = prompts["prompts"][default]
    else:
        # The last steps of a path: in the hub's cache, the model's name is two above its files.
        steps = files.folder.parts[-3:] if files.folder.parent.name == "snapshots" else ()
        names = [files.folder.name, *steps, files.json("config.json").get("_name_or_path") or ""]
        prefix = "query: " if any(map(_E5.search, names)) else ""
    if prefix and not pools_prefix:
        raise ValueError("its pooling leaves out the prompt, which is not implemented")
    own = files.json("sentence_bert_config.json", {})
    stated = own.get("max_seq_length") or files.json("tokenizer_config.json", {}).get(
        "model_max_length"
    )
    lower = bool(own.get("do_lower_case"))
    return SentenceSettings(
        pooling, normalised, prefix, lower, int(min(stated or longest, longest))
    )
