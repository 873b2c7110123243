"""Schedules and env episodes are exactly the release's."""

import pytest

from tests.release.observed import ENVS, SETTINGS, TUNINGS, env_episode, recorded, schedules, tuned_numbers


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_scheduler_gives_the_same_completion_times(setting):
    released = recorded("schedules", setting)
    del released["learn"]  # It is also recorded under its checkpoint's name.
    assert schedules(setting) == released


@pytest.mark.parametrize("tuning", TUNINGS)
def test_tune_still_prints_its_numbers_as_the_same_flags(tuning):
    found, released = tuned_numbers(tuning), recorded("tuned_numbers", tuning)
    assert {flag: len(found[flag]) for flag in found} == {flag: len(released[flag]) for flag in released}


@pytest.mark.parametrize("case", ENVS)
def test_envs_give_the_same_observations_and_rewards(case):
    assert env_episode(case) == recorded("envs", case)
