"""A scheduler that looks ahead. Run this file, or pass --test_schemes examples.look_ahead:TryEachJob."""

import decima


class TryEachJob:
    """Play out a few counts for each of the smallest jobs, and give the answer that costs least."""

    def schedule(self, snapshot: decima.Snapshot) -> decima.Choice:
        waiting = sorted(
            (job for job in snapshot.jobs if job.candidates), key=lambda job: job.unstarted_work_ms
        )
        stages = [
            max(job.candidates, key=lambda stage: (stage.ready, stage.tasks * stage.task_ms))
            for job in waiting[:3]
        ]
        counts = sorted({snapshot.offer, (snapshot.offer + 1) // 2})
        choices: list[decima.Choice] = [(stage, count) for stage in stages for count in counts]
        costs = decima.play_out(snapshot, choices, "srpt", futures=16)
        return choices[costs.mean(axis=1).argmin()]


if __name__ == "__main__":
    print(decima.compare(["srpt", TryEachJob], exec_cap=20, num_init_dags=8, num_stream_dags=0, num_exp=10))
