"""What one call of `lfc_jax.aggregate` asks for, carried out on each crowd that it reads."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from lfc_jax.api.audit import judge
from lfc_jax.api.content import fit_with_content, tabulate_with_content
from lfc_jax.api.methods import Configured
from lfc_jax.api.prior import Prior
from lfc_jax.api.result import AggregateResult
from lfc_jax.data.crowd import Crowd
from lfc_jax.data.estimate import Estimate, Finding
from lfc_jax.data.files_read import files_so_far
from lfc_jax.io.content.features import FeatureSource
from lfc_jax.io.formats.tables import Source
from lfc_jax.io.gold.classes import CORRECTED, GoldSource
from lfc_jax.io.reading import Reading
from lfc_jax.models.representations import EncoderSource
from lfc_jax.registry import Method
from lfc_jax.tasks.call import Call
from lfc_jax.tasks.result import Job, Tables, later
from lfc_jax.tasks.running import aggregator_of
from lfc_jax.tasks.stale import without_stale
from lfc_jax.tasks.task import SavesFits, ShowsContent, TakesContent, TakesCorrections, Task
from lfc_jax.tasks.trusted import with_trusted

_Finish = Callable[[Estimate], Estimate]
_Tabulate = Callable[[Job, _Finish], tuple[Job, Estimate, Tables]]
"""One fit's tables, for a job whose crowd may have corrections, once the estimate is finished."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked arguments. Those that are not described here are `lfc_jax.aggregate`'s.

    Attributes:
        asked: The method as the user named it, which may be ``auto``.
        shows: The task, if the features are only for the report.
        informed: The task, if they are evidence.
    """

    task: Task
    method: Method
    asked: str
    configured: Configured
    source: Source
    features: FeatureSource | None
    encoder: EncoderSource
    shows: ShowsContent | None
    informed: TakesContent | None
    prior: Prior
    trusted: str | Iterable[Hashable] | None
    margin: float | None
    audit: GoldSource | None
    max_error: float | None
    progress: bool
    call: Call

    def fit(
        self, crowd: Crowd, reading: Reading, corrections: GoldSource | None
    ) -> AggregateResult:
        """The result for one question."""
        if self.shows is not None and self.features is not None:
            crowd = self.shows.with_shown(crowd, self.source, self.features, reading)
        method, (settings, unused) = self._method_for(crowd), self.configured
        crowd, earlier = self.prior.for_batch(crowd)
        if self.trusted is not None:
            crowd = with_trusted(crowd, self.trusted, self.margin)
        # The fit never sees the corrections, so they cannot move another item.
        if corrections is not None:
            fixing = self.task.require(TakesCorrections)
            corrected = fixing.with_gold(crowd, corrections, reading, CORRECTED)
        changed: list[Finding] = []
        if earlier is not None and method.name == self.task.default_method:
            saving = self.task.require(SavesFits)
            earlier, changed = without_stale(saving, crowd, method, earlier, settings)

        def noted(found: Estimate) -> Estimate:
            return replace(found, findings=[*changed, *found.findings, *unused])

        job = Job(crowd, settings, reading, earlier, self.source)
        tabulate = self._estimated(job, method)
        result = self._result(*tabulate(job, noted))
        if corrections is not None:
            fixed = tabulate(
                job._replace(crowd=corrected), lambda x: fixing.fixed(corrected, noted(x))
            )
            result = self._result(*fixed).amended(uncorrected=result)
        return self._audited(result)

    def _method_for(self, crowd: Crowd) -> Method:
        if not crowd.anonymous:
            return self.method
        if not aggregator_of(self.method).is_ours:
            crowd.check_has_workers("your own method")
        return self.task.anonymous_method(self.asked, crowd)

    def _estimated(self, job: Job, method: Method) -> _Tabulate:
        if (informed := self.informed) is not None:
            inputs = informed.read_content(self.source, self.features, job.reading, job.crowd)
            fit = fit_with_content(informed, job, inputs, method, self.encoder, self.progress)
            return partial(tabulate_with_content, informed, fit)
        plain = self.task.estimate(job.crowd, method, job.earlier, job.options)

        def tabulate(job: Job, finish: _Finish) -> tuple[Job, Estimate, Tables]:
            found = finish(plain)
            return job, found, self.task.tabulate(job.crowd, found, job.earlier)

        return tabulate

    def _result(self, job: Job, found: Estimate, tables: Tables) -> AggregateResult:
        tables = tables.amended(crowd=replace(tables.crowd, files=files_so_far()))
        result = AggregateResult.of(self.task.name, job, found, tables)
        return result.amended(prior=self.prior, call=self.call)

    def _audited(self, result: AggregateResult) -> AggregateResult:
        if self.audit is None:
            return result
        audited = judge(result, self.audit, self.max_error)
        return result.amended(
            crowd=replace(result.crowd, files=files_so_far()),
            audited=audited,
            findings=later(lambda: result.findings + audited.findings),
        )
