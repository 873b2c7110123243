"""The trace command."""

from pathlib import Path

from decima.evaluation.headings import heading, scheme_notes
from decima.evaluation.settings import TraceOptions
from decima.evaluation.tracing.trace import Trace, claim_trace_files
from decima.schedulers.labels import by_label
from decima.schedulers.parameters import unused_by_schemes
from decima.schedulers.schemes import fitted, load_scheme
from decima.schedulers.settings import SchemeOptions
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.support.raw_settings import RawSettings, note_unused, section_from


def run(flags: RawSettings) -> int:
    options, scenario = section_from(TraceOptions, flags), Scenario.of(*read_scenario(flags))
    wanted = section_from(SchemeOptions, {**flags, "test_schemes": [options.scheduler]})
    [(label, name)] = by_label(wanted).items()
    load_scheme(name, wanted)  # A bad name or checkpoint should not wait for the tuning.
    note_unused(flags, scenario.spec.unused(scenario.workload), unused_by_schemes(wanted))
    claim_trace_files(Path(options.result_folder))
    [episode] = scenario.episodes(scenario.arrivals_at(options.episode))
    print(heading(scenario, [episode.arrivals]))
    scheme = load_scheme(name, fitted(wanted, scenario))
    print(scheme_notes({label: scheme}))
    print(trace := Trace(scheme, episode, scenario.workload))
    log, chrome = trace.save(options.result_folder)
    print(f"\nWrote {log} and {chrome}. Open the second at https://ui.perfetto.dev")
    return 0
