"""What `lfc_jax.aggregate` returns: the tables, and all that can be made of them."""

import pandas as pd

from lfc_jax.fitting import history
from lfc_jax.io.files import PathLike
from lfc_jax.io.output import check_output, write_results
from lfc_jax.result import Aggregation
from lfc_jax.storage.saved_fit import SavedFit, write_fit
from lfc_jax.tasks import find_task, view_of


class AggregateResult(Aggregation):
    """What `aggregate` found, under the table's own ids and class names.

    For sequences, ``items`` and ``probabilities`` have a row for each item and position.

    Attributes:
        task: ``"classification"``, ``"regression"`` or ``"sequence"``.
        method: The method that ran; never ``"auto"``.
        items: By item: ``label``, ``confidence``, ``annotations`` and ``tie``. For numbers,
            ``confidence`` is that of the interval from ``lower`` to ``upper``. GLAD adds
            ``difficulty``.
        probabilities: Item × class. It has no columns for numbers.
        workers: By worker: ``annotations``, ``accuracy`` with a 90% interval, ``mean_set_size``
            and ``flag``. For numbers, ``bias``, ``scale`` and ``deviation``. GLAD adds ``ability``.
        class_prior: The estimated share of each class.
        restarts: By restart of the main EM model: ``converged``, ``iterations``,
            ``log_likelihood``, ``expected_log_likelihood`` and ``chosen``.
        convergence: Each ``model``'s largest ``change`` in each of its first 200 iterations.
        summary: What was read, what was left out and how the fit ended, in words.
    """

    def write(self, path: PathLike) -> None:
        """Write `to_frame` as CSV, TSV, Parquet or a workbook, by the extension."""
        check_output(path)
        write_results(self.to_frame(), path)

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page on the labels, the workers and the doubts."""
        from lfc_jax.report import write_report

        write_report(self, path)

    def suggest(self, n: int | None = None) -> pd.DataFrame:
        """The ``n`` items, or all, in order of ``gain`` from one more answer by a typical worker.

        The gain is the expected fall in squared error: of the class probabilities (the Brier
        score), of a number, or of all the tokens of a sentence together. A gold item gains nothing.
        """
        return view_of(self).suggest(n)

    def save_fit(self, path: PathLike) -> None:
        """Write what is known of the workers, earlier batches included, for a later ``prior``."""
        write_fit(self._saved_fit(), path)

    def _saved_fit(self) -> SavedFit:
        find_task(self.task).check_saves_fits()
        return history.learned(self._crowd, self._truth, self._earlier)

    def _repr_html_(self) -> str:
        from lfc_jax.report.page import notebook_html

        return notebook_html(self)
