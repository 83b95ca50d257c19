"""Take over the checkpoints that other software left, where they are shown to be these runs'."""

from collections.abc import Callable, Iterator, Mapping

from lfc_jax.errors import count, warn
from lfc_jax.storage.checkpoints import Checkpoints, Foreign
from lfc_jax.training import Data, Run, Trainer, chunk, earlier, replay
from lfc_jax.training.chunk import Member
from lfc_jax.training.run import State

_Replay = Callable[[Trainer, Data, Mapping[str, Member], int, int], list[Run]]


def take_over(
    store: Checkpoints,
    trainer: Trainer,
    data: Data,
    members: Mapping[str, Member],
    size: int,
    *,
    tolerance_is_fixed: bool,
) -> None:
    """Copy each such checkpoint under its member's own name. No foreign file is changed.

    The same traced program is proof. Failing that, the first epochs are trained again, in chunks of
    ``size``, and compared. A file does not say what tolerance chose its epoch, so a trainer that
    has one is compared only if ``tolerance_is_fixed``, which means that no user chose it.
    """
    if not (foreign := store.foreign()):
        return
    like = chunk.state_shapes(trainer, data, next(iter(members.values())), size)

    def read(file: Foreign) -> Run | State | None:
        return store.read(file.path, like.run if file.finished else like)

    def take(name: str, files: list[Foreign]) -> None:
        for file in sorted(files, key=lambda file: not file.finished):
            if (tree := read(file)) is not None:
                store.save(name, tree, finished=file.finished)
                del foreign[name]
                return

    def replayed(first_epochs: _Replay, names: list[str]) -> Iterator[tuple[str, Run]]:
        for start in range(0, len(names), size):
            some = {name: members[name] for name in names[start : start + size]}
            runs = first_epochs(trainer, data, some, size, replay.epochs_to_replay(trainer))
            yield from zip(some, runs, strict=True)

    def agrees(file: Foreign, run: Run) -> bool:
        stored = tree.run if isinstance(tree := read(file), State) else tree
        return stored is not None and replay.agrees(
            trainer, data, stored, run, finished=file.finished, later_ties=not file.is_format_1
        )

    for name, files in list(foreign.items()):
        take(name, [file for file in files if file.program == store.program])
    knows_tolerance = tolerance_is_fixed or not trainer.tolerance or data.valid is None
    if knows_tolerance and replay.has_no_schedule(trainer):
        ways = (False, earlier.format_2), (False, chunk.first_epochs), (True, earlier.format_1)
        for is_format_1, how in ways:
            own = {n: [x for x in foreign[n] if x.is_format_1 == is_format_1] for n in foreign}
            for name, run in replayed(how, [name for name in own if own[name]]):
                files = [file for file in own[name] if agrees(file, run)]
                # Two programs of one software are two experiments, which nothing here tells apart.
                programs = {(file.software, file.program) for file in files}
                if len(programs) == len({software for software, _ in programs}):
                    take(name, files)
    if foreign:
        warn(
            f"{store.folder}: training {count(len(foreign), 'run')} from the start. Other versions "
            "of lfc-jax or JAX, or another kind of device, saved checkpoints with the same "
            "settings, which cannot be shown to be of this experiment. Those files are kept"
        )
