"""What `lfc_jax.aggregate` returns: the tables, and all that can be made of them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from lfc_jax.api.answers_needed import answers_needed
from lfc_jax.api.audit import check_max_error, draw, judge
from lfc_jax.api.estimates import THESE, Asked, estimate, warned
from lfc_jax.api.next_round import NextRound, next_round
from lfc_jax.api.prior import Prior
from lfc_jax.io.gold.audit import write_sheet
from lfc_jax.io.gold.classes import GoldSource
from lfc_jax.io.groups import GroupSource
from lfc_jax.io.sources.files import PathLike
from lfc_jax.tasks import find_task, view_of
from lfc_jax.tasks.result import Aggregation, Audit, job_of
from lfc_jax.tasks.task import Audits


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AggregateResult(Aggregation):
    """What `aggregate` found, under the table's own ids and class names.

    For sequences, ``items`` and ``probabilities`` have a row for each item and position. For
    pairwise votes, ``items`` has ``score``, ``lower``, ``upper`` and ``rank``, the best first, and
    there are no labels: see docs/pairwise.md.

    Attributes:
        task: As it was given.
        method: The method that ran; never ``"auto"``.
        items: By item: ``label``, ``confidence``, ``annotations`` and ``tie``. For numbers,
            ``confidence`` is that of the interval from ``lower`` to ``upper``. GLAD adds
            ``difficulty``. ``features=`` adds ``content_label``, which is what the content says
            without the item's own answers; its ``content_confidence``, but not for numbers;
            ``disagrees``, where content that helps clearly contradicts the answers; and
            ``answered``, which is false for an item whose label comes from its content alone.
        probabilities: Item × class. It has no columns for numbers.
        workers: By worker: ``annotations``, ``accuracy`` with a 90% interval, ``mean_set_size``
            and ``flag``. For numbers, ``bias``, ``scale``, ``deviation`` and, to rank by, ``error``
            with a 90% interval. GLAD adds ``ability``, and ``trusted=`` the columns ``trusted``,
            ``match``, ``match_gap`` with a 90% interval, and ``matches``.
        class_prior: The estimated share of each class.
        restarts: By restart of the main EM model: ``converged``, ``iterations``,
            ``log_likelihood``, ``expected_log_likelihood`` and ``chosen``.
        convergence: Each ``model``'s largest ``change`` in each of its first 200 iterations.
        summary: What was read, what was left out and how the fit ended, in words.
        findings: The same as data: an object for each line, whose ``str`` is that line.
        audited: The `Audit` that ``aggregate(audit=...)`` made, or None.
        questions: With ``question="all"`` or a pattern, each question's own result. This one's
            tables then have ``question`` as their last index, and ``workers`` pools them all.
        prior: The earlier batches, which `save_fit` writes beside this one.
    """

    questions: Mapping[str, "AggregateResult"] = field(default_factory=dict)
    prior: Prior = field(default_factory=Prior)

    def write(self, path: PathLike) -> None:
        """Write `to_frame` as CSV, TSV, Parquet or a workbook, or boxes as COCO's ``.json``."""
        find_task(self.task).check_output(path, self.crowd.files)
        find_task(self.task).write(self, path)

    def to_frame(self) -> pd.DataFrame:
        """The table that ``lfc aggregate`` writes. For boxes it has a row for each box."""
        return find_task(self.task).output(self)

    def report(
        self,
        path: PathLike,
        *,
        answers_needed: pd.DataFrame | None = None,
        show_content: bool = False,
    ) -> None:
        """Write one self-contained HTML page on the labels, the workers and the doubts.

        Given the table of `answers_needed`, the page draws its curve. With ``show_content``, it
        holds the texts, or thumbnails of the images, of up to 100 doubtful items and up to 100
        where content and crowd disagree.
        """
        from lfc_jax.report import write_report

        write_report(self, path, answers_needed=answers_needed, show_content=show_content)

    def suggest(self, n: int | None = None) -> pd.DataFrame:
        """The ``n`` items, or all, in order of ``gain`` from one more answer by a typical worker.

        The gain is the expected fall in squared error: of the class probabilities (the Brier
        score), of a number, or of all the tokens of a sentence together. A gold item gains nothing.
        A share of the votes is no probability, so voting adds one imagined vote to each item.
        """
        if not self.questions:
            return view_of(self).suggest(n)
        each = {name: result.suggest(n) for name, result in self.questions.items()}
        table = pd.concat(each, names=["question"]).swaplevel()
        return table.sort_values("gain", ascending=False, kind="stable").iloc[:n]

    def next_round(self, target: float | None = None, budget: int | None = None) -> NextRound:
        """The items that are worth one more answer now, whom not to ask, and whether to stop.

        It says to stop once the target is met, the budget is spent, or no answer should help.

        Args:
            target: The accuracy that would do, or for numbers the RMSE. It is held against the
                result's audit, if it has one, and otherwise against the model's own confidence.
            budget: How many more answers you can pay for, in this round and the later ones.
        """
        return next_round(self, target, budget)

    def draw_audit(
        self,
        size: int = 200,
        *,
        seed: int = 0,
        out: PathLike | None = None,
        favour: Hashable = None,
    ) -> pd.DataFrame:
        """Random items for somebody to check, each with an empty ``label`` to fill in.

        They come in a random order, and are never gold items or already audited. For tags they are
        whole sentences, with a row for each token. ``out`` is a file to write them to; one that
        has been filled in is refused. With a rare class as ``favour``, half of the items come from
        those likeliest to have it. The sheet then has ``stratum`` and ``stratum_size`` too, by
        which `audit` and `estimate` allow for that.
        """
        find_task(self.task).require(Audits)
        sheet = draw(self, size, seed, favour)
        if out is not None:
            write_sheet(sheet, job_of(self).crowd.items, out, self.crowd.files)
        return sheet

    def audit(self, gold: GoldSource, max_error: float | None = None) -> Audit:
        """How accurate the labels are, by the true labels of a random sample of the items.

        Args:
            gold: The sample, such as `draw_audit`'s once it is filled in: a file or frame with
                ``item`` and ``label``, or a Series or dict by item. The result is not changed.
                Kolmogorov-Smirnov tests on the confidences, the labels and the ids, each at 0.03%,
                warn of a sample that was not drawn at random.
            max_error: Also find items of which at most this share are wrong, with 90% confidence.

        >>> import pandas as pd, lfc_jax
        >>> frame = pd.DataFrame({"item": range(4), "worker": "a", "label": list("xxyy")})
        >>> lfc_jax.aggregate(frame, "vote").audit({0: "x", 1: "y", 2: "y", 3: "y"}).accuracy
        0.75
        """
        task = find_task(self.task).require(Audits)
        max_error = None if max_error is None else check_max_error(task, max_error)
        return judge(self, gold, max_error)

    def estimate(
        self,
        checked: GoldSource | None = None,
        by: GroupSource = None,
        *,
        cluster: GroupSource = None,
        scope: str = THESE,
        width: float | None = None,
    ) -> pd.DataFrame:
        """Each class's share, or the mean rating, with an interval that holds despite any bias.

        Args:
            checked: The true labels of random items, as `audit` takes them. By default they are the
                result's own audit, or else its trusted workers' labels. With none of these, the
                figure is only the crowd's opinion: it has no interval, and a warning says so.
            by: Groups of items: a column of the annotations, or a Series or dict by item.
            cluster: Likewise, the document that several items share. It matters if whole documents
                were checked, or if the scope is ``"more"``.
            scope: ``"these"`` items, or ``"more"`` like them.
            width: Add ``more_checks``: how many more random items to check, in all the groups
                together, for this row's interval to be so wide.

        Returns:
            By group and then by class: ``estimate``, its 90% interval from ``lower`` to ``upper``,
            and how many ``items`` the group has, and how many ``checked``. ``attrs["summary"]``
            says what they hold for.

        >>> import pandas as pd, lfc_jax
        >>> frame = pd.DataFrame({"item": range(4), "worker": "a", "label": list("xxyy")})
        >>> checked = {0: "x", 1: "y", 2: "y", 3: "y"}
        >>> lfc_jax.aggregate(frame, "vote").estimate(checked)["estimate"].round(2).to_dict()
        {'x': 0.25, 'y': 0.75}
        """
        return warned(estimate(self, Asked(checked, by, cluster, scope, width, gaps=False)))

    def differences(
        self,
        checked: GoldSource | None = None,
        by: GroupSource = None,
        *,
        cluster: GroupSource = None,
        scope: str = THESE,
        width: float | None = None,
    ) -> pd.DataFrame:
        """As `estimate`, for each pair of groups: the ``left`` one's figure less the ``right``'s.

        Each pair stands once, in sorted order. Each interval holds on its own, so among many pairs
        of equal groups about a tenth seem to differ.
        """
        return warned(estimate(self, Asked(checked, by, cluster, scope, width, gaps=True)))

    def answers_needed(self) -> pd.DataFrame:
        """How good the labels would be with 1, 2, ... answers an item, by refits on subsamples.

        Every row scores the same ``items``: those with as many ``answers`` as the last row.
        ``expected_accuracy`` is the mean probability of the subsample's labels, as the default
        method sees it from all the answers. It cannot see mistakes that the workers share, so its
        shape is more reliable than its level. ``accuracy`` is the true one on the ``checked`` gold
        and audited items, which the refits are not told, and NaN without any. Numbers have
        ``expected_rmse`` and ``rmse``. ``attrs["summary"]`` reads the curve in one sentence.
        The rows run to the median number of answers, and past 20 they grow by a quarter.
        """
        return answers_needed(self)

    def verdicts(self) -> pd.DataFrame:
        """For pairwise votes, the ``winner`` of each pair on each prompt, over both orders.

        Each worker has one vote, shared between the orders that they saw. ``share`` is the winner's
        part of those, and ``flips`` counts the workers whose choice changed with the order.
        """
        from lfc_jax.tasks.pairs.verdicts import verdicts_of

        return verdicts_of(self.crowd)

    def save_fit(self, path: PathLike) -> None:
        """Write what is known of the workers, earlier batches included, for a later ``prior``.

        A batch that the prior holds already is replaced. If ``path`` is the prior's own file, the
        batches that other runs have saved there in the meantime are kept.
        """
        self.prior.save_with(self, path)

    def _repr_html_(self) -> str:
        from lfc_jax.report.page import notebook_html

        return notebook_html(self)
