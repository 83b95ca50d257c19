"""The training benchmark's other side: Table 1's networks and label selection in plain PyTorch.

It is written to be fair: the data lies in tensors with no loader, the loss is vectorised over the
real annotations only, and Adam is the fused one.
"""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lfc_jax import Annotations


class MLP(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Dropout(0.5))
        self.output = nn.Linear(128, outputs)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(x)
        return self.output(hidden), hidden


class TextCNN(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(0.3 * torch.randn(words, 300))
        self.body = nn.Sequential(
            nn.Conv1d(300, 128, 3),
            nn.MaxPool1d(5),
            nn.ReLU(),
            nn.Dropout(0.5),
            nn.Conv1d(128, 128, 5),
            nn.MaxPool1d(5),
            nn.Flatten(),
            nn.Linear(4992, 32),
            nn.ReLU(),
        )
        self.output = nn.Linear(32, 1)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(self.embedding(tokens).transpose(1, 2))
        return self.output(hidden), hidden


class Tagger(nn.Module):
    def __init__(self, words: int, outputs: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 300, padding_idx=0)
        self.conv = nn.Sequential(nn.Conv1d(300, 512, 5, padding=2), nn.Dropout(0.5))
        self.gru = nn.GRU(512, 50, batch_first=True)
        self.output = nn.Linear(50, outputs)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        hidden, _ = self.gru(self.conv(self.embedding(tokens).transpose(1, 2)).transpose(1, 2))
        return self.output(hidden), hidden


class Group(NamedTuple):
    """Items of one shape, with their answers side by side: ``[items, most answers, ...]``."""

    x: Tensor
    worker: Tensor
    label: Tensor
    weight: Tensor


def group(x: np.ndarray, a: Annotations, mask: np.ndarray | None = None) -> Group:
    """Lay out annotations that are sorted by item."""
    item, worker, label = (np.asarray(part) for part in (a.item, a.worker, a.label))
    slot = np.arange(len(item)) - np.searchsorted(item, item)

    def spread(values: np.ndarray) -> Tensor:
        table = np.zeros((len(x), slot.max() + 1, *values.shape[1:]), values.dtype)
        table[item, slot] = values
        return torch.tensor(table)

    weight = np.ones(len(item), np.float32) if mask is None else np.asarray(mask, np.float32)[item]
    labels = spread(label) if label.dtype.kind == "f" else spread(label).long()
    return Group(torch.tensor(np.array(x)), spread(worker).long(), labels, spread(weight))


def train(
    model: nn.Module,
    groups: list[Group],
    n_workers: int,
    epochs: int,
    batch_size: int,
    valid: tuple[Tensor, Tensor] | None = None,
) -> float:
    """Feature-based selection at coverage .5. Gives the best accuracy, or else the last loss."""
    selector = nn.Linear(model.output.in_features, n_workers)
    trained = [p for p in (*model.parameters(), *selector.parameters()) if p.requires_grad]
    optimizer = torch.optim.Adam(trained, 1e-3, fused=True)
    best, best_weights = 0.0, None
    for _ in range(epochs):
        model.train()
        batches = [(g, rows) for g in groups for rows in torch.randperm(len(g.x)).split(batch_size)]
        losses = []
        for index in torch.randperm(len(batches)):
            g, rows = batches[index]
            loss = _loss(model, selector, Group(*(part[rows] for part in g)))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        if valid is not None:
            model.eval()
            with torch.no_grad():
                accuracy = (model(valid[0])[0].argmax(1) == valid[1]).float().mean().item()
            if accuracy > best:
                best, best_weights = accuracy, copy.deepcopy(model.state_dict())
    if best_weights is None:
        return torch.stack(losses).mean().item()
    model.load_state_dict(best_weights)
    return best


def _loss(model: nn.Module, selector: nn.Linear, batch: Group) -> Tensor:
    outputs, hidden = model(batch.x)
    worker, label, weight = batch[1:]
    if label.ndim == 3:
        worker = worker[:, None].expand(-1, label.shape[2], -1)
        label, weight = label.transpose(1, 2), weight.transpose(1, 2)
    if label.is_floating_point():
        losses = (outputs - label) ** 2
    else:
        losses = -functional.log_softmax(outputs, -1).gather(-1, label)
    gates = selector(hidden).gather(-1, worker).sigmoid() * weight
    shortfall = (0.5 - gates.sum() / weight.sum()).clamp(min=0)
    return (losses * gates).sum() / gates.sum() + 32 * shortfall**2
