"""What the experiments share: their jobs, their checkpoints and their size."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from decima import api
from decima.evaluation.evaluating import Evaluation
from decima.policy.checkpoint import find_checkpoint
from decima.schedulers.settings import TUNED_HEURISTIC
from decima.studies.reproduce.settings import ReproduceOptions
from decima.training.runs.folder import BEST, CONFIG, read_saved_settings
from decima.training.runs.recipes import read_model
from decima.training.settings import Recipe
from spark_env.scenario.reading import read_scenario
from spark_env.scenario.scenario import Scenario
from spark_env.simulator.episode import Episode
from spark_env.support.errors import InputError
from spark_env.support.notices import notice
from spark_env.support.raw_settings import section_from
from spark_env.workload.jobs import Workload

EXECUTORS = 50
CLASSES: dict[str, Any] = {"exec_cap": 200, "exec_mems": (0.25, 0.5, 0.75, 1), "num_stream_dags": 200}
_RECIPE_OF_CHECKPOINT = {"default": "general"}
"""As in the paper, the full form trains its policy for TPC-H."""
_TRAINING_SEED = 1
_FULL_SCALE, _QUICK_TUNING_JOBS = 4, 400


class Lab:
    def __init__(self, options: ReproduceOptions) -> None:
        self.options = options
        self.workload = api.load_workload(job_folder=options.job_folder)
        # A bad file is better refused now than after an hour of training.
        self.alibaba, training = map(_checked_for_classes, (options.alibaba, options.alibaba_training))
        if options.full and training and self.alibaba and (shared := _names(training) & _names(self.alibaba)):
            notice(
                f"{len(shared):,} jobs are in both Alibaba files, so not all that are tested on are unseen"
            )
        elif self.alibaba and options.full and not training:
            notice("without --alibaba_training, the policy that is tested on Alibaba jobs trains on none")
        self.scale = _FULL_SCALE if options.full else 1
        self._trained: dict[str, Path] = {}

    def checkpoint(self, name: str) -> Path:
        """The shipped checkpoint or, in the full form, one trained here. A run that was cut short goes on."""
        if not self.options.full:
            return find_checkpoint(name)
        if name not in self._trained:
            self._trained[name] = self._train(name)
        return self._trained[name]

    def _train(self, name: str) -> Path:
        folder, model = Path(self.options.result_folder, "runs", name), _RECIPE_OF_CHECKPOINT.get(name, name)
        settings: dict[str, Any] = {"model": model, "model_folder": folder, "seed": _TRAINING_SEED}
        # Memory requests, and synthetic jobs, come from another seed than the experiments'.
        settings |= {"job_folder": self.options.job_folder, "generator_seed": _TRAINING_SEED}
        is_begun = (folder / CONFIG).exists()
        if name == "multi_resource":
            settings |= {"saved_model": "default", "mix_workload": self.options.alibaba_training}
            if is_begun:
                _check_same_mix(folder, self.options.alibaba_training)
        # Resuming a finished run trains nothing, but checks that it was on these jobs.
        iterations = section_from(Recipe, read_model(model)).lr_decay_iterations
        api.train(num_ep=iterations, resume=is_begun, **settings)
        return folder / BEST

    def compare(
        self, heuristics: Sequence[str], checkpoints: Mapping[str, str], episodes: int, **settings: Any
    ) -> Evaluation:
        """Evaluate in one setting, with the tunable heuristics tuned for it on episodes of their own."""
        schedulers: dict[str, str | Path] = {name: name for name in (*heuristics, TUNED_HEURISTIC)}
        schedulers |= {label: self.checkpoint(name) for label, name in checkpoints.items()}
        given: dict[str, Any] = {
            "workload": self.workload,
            "exec_cap": EXECUTORS,
            "num_init_dags": 1,
        } | settings
        return api.compare(
            schedulers,
            num_exp=episodes * self.scale,
            pictured_episodes=1,
            tune_srpt="srpt" in heuristics,
            tuning_jobs=_QUICK_TUNING_JOBS * self.scale,
            **given,
        )


def _checked_for_classes(path: str | None) -> Workload | None:
    if path is None:
        return None
    return Scenario.of(*read_scenario({"workload": api.load_workload(path), **CLASSES})).workload


def _check_same_mix(folder: Path, alibaba_training: str | None) -> None:
    began_with = read_saved_settings(folder)["settings"].get("mix_workload")
    if (began_with is None) != (alibaba_training is None):
        how = f"with --alibaba_training {began_with}" if began_with else "without --alibaba_training"
        raise InputError(f"{folder}: was begun {how}; go on in the same way, or delete that folder")


def _names(workload: Workload) -> set[str]:
    return {job.name for job in workload.jobs}


def batch_episodes(workload: Workload, jobs: int, count: int, **cluster: int) -> list[Episode]:
    batch = {"workload": workload, "exec_cap": EXECUTORS, "num_init_dags": jobs, "num_stream_dags": 0}
    scenario = Scenario.of(*read_scenario(batch | cluster))
    return scenario.episodes(scenario.arrivals(count))
