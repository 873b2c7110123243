import numpy as np
import pytest

from spark_env.support.errors import InputError
from spark_env.workload.trace_folder import read_trace_folder

SCAN = {
    "first_wave": {10: [30, 30, 50], 2: [20, 60], 5: [70], 12: [90]},
    "fresh_durations": {10: [30], 2: [60], 5: [70], 12: []},
    "rest_wave": {10: [8], 2: [4, 6], 5: [5, 5, 5], 12: []},
}


def write_folder(folder, durations, matrix=((0, 0), (1, 0))):
    (folder / "2g").mkdir()
    np.save(folder / "2g" / "adj_mat_1.npy", np.array(matrix, float))
    np.save(folder / "2g" / "task_duration_1.npy", np.array(durations, object), allow_pickle=True)
    return folder


def read(folder):
    return read_trace_folder(folder, ["2g"], [1])


def test_a_trace_is_read_by_the_rules(tmp_path):
    [job] = read(write_folder(tmp_path, {0: SCAN, 1: SCAN})).jobs
    stage = job.stages[0]
    assert (job.name, stage.parents, stage.tasks) == ("tpch-2g-1", (1,), 4)
    first = {level: samples.tolist() for level, samples in stage.first_task_ms.items()}
    # Level 5 was all cold and takes level 2's. Level 10 loses one 30. The others take the highest, 12.
    assert first == {5: [20], 10: [30, 50]} | {level: [90] for level in (20, 40, 50, 60, 80, 100)}
    assert stage.nominal_task_ms == pytest.approx(np.mean([20, 20, 30, 50, 90, 30, 60, 70, 8, 4, 6, 5, 5, 5]))


def test_pickled_code_is_never_run(tmp_path):
    class TouchesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match=r"task_duration_1\.npy: its pickle names '_?io\.open'"):
        read(write_folder(tmp_path, {0: TouchesAFile()}))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["adj_mat_1.npy", "task_duration_1.npy"])
def test_truncated_and_missing_files_are_named(tmp_path, name):
    path = write_folder(tmp_path, {0: SCAN, 1: SCAN}) / "2g" / name
    content = path.read_bytes()
    for size in (0, 5, 60, len(content) - 9):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match=f"{name}: .*cut short"):
            read(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match=f"{name}: No such file"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("durations", "matrix", "message"),
    [
        ({0: SCAN, 1: SCAN}, ((0, 1), (1, 0)), "adj_mat_1.npy: .*cycle"),
        ({0: SCAN}, ((0, 1), (0, 0)), "adj_mat_1.npy has 2"),
        ({0: SCAN | {"rest_wave": {10: [-1]}}}, ((0,),), "stage 0: rest_wave .* not -1"),
        ({0: SCAN | {"first_wave": {}, "fresh_durations": {}}}, ((0,),), "stage 0: has neither"),
    ],
)
def test_bad_traces_are_named(tmp_path, durations, matrix, message):
    with pytest.raises(InputError, match=message):
        read(write_folder(tmp_path, durations, matrix))
