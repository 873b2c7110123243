"""The trace command."""

from pathlib import Path

from decima.evaluation.headings import heading, scheme_notes
from decima.evaluation.lineup import Lineup
from decima.evaluation.settings import TraceOptions
from decima.evaluation.tracing.trace import Trace, claiming_trace
from decima.schedulers.settings import SchemeFlags
from spark_env.scenario.reading import read_scenario, with_workloads_objective
from spark_env.scenario.scenario import Scenario
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options, scenario = section_from(TraceOptions, flags), Scenario.of(*read_scenario(flags))
    scheme_flags = {**with_workloads_objective(flags, scenario), "test_schemes": [options.scheduler]}
    lineup = Lineup(section_from(SchemeFlags, scheme_flags), scenario.cluster)
    note_unused(flags, scenario.spec.unused(scenario.workload), lineup.unused())
    scenario.check_figures()
    with claiming_trace(Path(options.result_folder)):
        [episode] = scenario.episodes(scenario.arrivals_at(options.episode))
        print(heading(scenario, [episode.arrivals]))
        label, scheme = lineup.only(scenario)
        print(scheme_notes({label: scheme}))
        print(trace := Trace(scheme, episode, scenario.workload))
        log, chrome = trace.save(options.result_folder)
    print(f"\nWrote {log} and {chrome}. Open the second at https://ui.perfetto.dev")
    return 0
