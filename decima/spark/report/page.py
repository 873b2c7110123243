"""Fills in the page's templates, which escape all text."""

import jinja2

from decima.evaluation.replay import POOR_ERROR
from decima.spark.report import answer, causes, charts, recommendation, wording
from decima.spark.report.cautions import cautions
from decima.spark.report.dag_picture import dag_picture
from decima.spark.report.report import WRITER
from decima.spark.report.size_search import usual_sizes
from decima.spark.report.sizing import Sizing
from decima.spark.report.spark_settings import OVERRIDING_FLAGS
from decima.spark.report.study import Group, Study
from decima.spark.report.target import described
from decima.spark.report.what_if import OURS, Curve, SizingOption
from decima.support.version import __version__

_FILTERS = (wording.amount, wording.duration, wording.percent, wording.capital, wording.unbroken)
_HELPERS = (
    answer.application_count,
    answer.group_name,
    answer.has_several_applications,
    answer.needs_pool_file,
    answer.recommendation,
    causes.shares_of,
    cautions,
    charts.replay_chart,
    charts.size_charts,
    charts.usage_charts,
    dag_picture,
    described,
    recommendation.cluster_words,
    recommendation.mixed_size_words,
    wording.change,
    wording.counted,
    wording.ratio,
)


def page_html(study: Study, words: answer.Headline) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("decima.spark.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {helper.__name__: helper for helper in _FILTERS} | {"whole": "{:,}".format}
    environment.globals |= {helper.__name__: helper for helper in (*_HELPERS, size_rows)}
    environment.globals |= {
        "study": study,
        "GROUPS_IN_FULL": answer.GROUPS_IN_FULL,
        "OURS": OURS,
        "OVERRIDING_FLAGS": OVERRIDING_FLAGS,
        "POOR_ERROR": POOR_ERROR,
        "SCHEDULER_IN_PROSE": recommendation.SCHEDULER_IN_PROSE,
        "SCHEDULER_NAMES": recommendation.SCHEDULER_NAMES,
    }
    return environment.get_template("page.html").render(answer=words, writer=WRITER, version=__version__)


def size_rows(group: Group, sizing: Sizing) -> dict[int, tuple[SizingOption | None, ...]]:
    """The fixed and dynamic options of the usual sizes and the advised one, not of all that were tried."""
    choice = sizing.recommended
    fixed, dynamic = (
        {option.executors: option for option in sizing.options_on(Curve(choice.scheduler, is_dynamic))}
        for is_dynamic in (False, True)
    )
    usual = usual_sizes(group.today.executors, max(fixed | dynamic))
    sizes = {*usual, min(fixed | dynamic), choice.executors - 1, choice.executors}
    rows = {size: (fixed.get(size), dynamic.get(size)) for size in sorted(sizes)}
    return {size: row for size, row in rows.items() if any(row)}
