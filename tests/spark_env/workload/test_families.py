import numpy as np
import pytest

import decima
from spark_env.cluster.settings import Cluster
from spark_env.simulator.catalogue import pack
from spark_env.support.errors import InputError
from spark_env.workload.families import FAMILIES, JOB_SHOP, generate_family
from spark_env.workload.shapes import LEFT_OUT, SHAPES


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != JOB_SHOP])
def test_a_family_follows_from_its_seed_and_runs_under_both_rule_sets(name):
    first, again, other = (pack(generate_family(name, seed), Cluster()).fingerprint() for seed in (1, 1, 2))
    assert first == again != other
    for rules in ("decima", "spark"):
        schedule = decima.simulate("srpt", family=name, generator_seed=1, rules=rules, num_stream_dags=5)
        assert np.all(schedule.completion_ms > schedule.arrival_ms)


def test_a_random_job_shop_follows_from_its_seed_and_each_job_visits_every_machine_once():
    first, again, other = (generate_family(JOB_SHOP, seed) for seed in (0, 0, 4))
    cluster = Cluster(**first.cluster)
    fingerprints = [pack(shop, cluster).fingerprint() for shop in (first, again, other)]
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]
    assert cluster.is_job_shop
    machines = [(cpu, memory) for _, cpu, memory in cluster.classes]
    assert all(sorted((stage.cpu, stage.memory) for stage in job.stages) == machines for job in first.jobs)


def test_the_seeds_span_clusters_time_scales_and_travel():
    families = [generate_family("chain", seed) for seed in range(40)]
    sizes, delays = ([family.cluster[name] for family in families] for name in ("exec_cap", "moving_delay"))
    task_ms = [
        np.median([stage.nominal_task_ms for job in family.jobs for stage in job.stages])
        for family in families
    ]
    assert 4 <= min(sizes) < 10 < 500 < max(sizes) <= 1000
    assert min(task_ms) < 20 < 3_600_000 < max(task_ms)
    assert 10 < delays.count(0) < 30


def test_tiny_jobs_lie_beside_huge_ones():
    work_ms = [job.work_ms for job in generate_family("tiny_and_huge", 1).jobs]
    assert max(work_ms) > 1000 * np.median(work_ms)


def test_only_in_slow_start_do_first_tasks_and_wide_jobs_take_longer():
    def stages(name):
        packed = (pack(generate_family(name, seed), Cluster(warmup_delay=0)) for seed in range(4))
        return np.concatenate([catalogue.stages for catalogue in packed])

    slow, plain = stages("slow_start"), stages("short")
    cold, first, steady = slow["mean_ms"].sum(axis=0)
    assert cold > first > steady and slow["slowdown"].max() > 1.1
    assert np.ptp(plain["mean_ms"], axis=1).max() == 0 and plain["slowdown"].max() == 1


@pytest.mark.parametrize("name", ["critical_path", "gates"])
def test_where_shape_matters_a_job_alone_gains_from_following_its_dag(name):
    def total_s(scheme):
        alone = {"num_init_dags": 1, "num_stream_dags": 0, "num_exp": 20, "rules": "spark"}
        figures = (
            decima.compare([scheme], family=name, generator_seed=seed, **alone).figures for seed in range(6)
        )
        return np.array([by_scheme[scheme].mean_jct_s for by_scheme in figures])

    assert np.mean(total_s("sjf_cp") / total_s("fair")) < 0.95


def test_a_family_is_named_rightly_and_stands_alone():
    with pytest.raises(InputError, match="unknown family 'fans'; the families are chain, fan"):
        decima.load_workload(family="fans")
    with pytest.raises(InputError, match="give workload or family, not both"):
        decima.load_workload("tpch-local", family="fan")


@pytest.mark.parametrize("name", ["mixed", "tiny_and_huge"])
def test_the_shapes_that_are_kept_for_tests_are_in_no_mixture(name):
    shapes = {job.name.split("-")[0] for seed in range(4) for job in generate_family(name, seed).jobs}
    assert shapes == set(SHAPES) - set(LEFT_OUT)
