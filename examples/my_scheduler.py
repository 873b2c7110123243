"""A scheduler of your own. Run this file, or pass --test_schemes examples.my_scheduler:SmallestFirst."""

import decima


class SmallestFirst:
    """Serve the job with the least work left, among those that hold less than an equal share."""

    def schedule(self, snapshot: decima.Snapshot) -> decima.Choice:
        share = 1 + snapshot.executors // len(snapshot.jobs)
        waiting = [job for job in snapshot.jobs if job.candidates]
        job = min(waiting, key=lambda job: (job.executors >= share, job.unstarted_work_ms))
        stage = max(job.candidates, key=lambda stage: (stage.ready, stage.uncovered_tasks * stage.task_ms))
        room = share - job.executors
        return stage, min(room, snapshot.offer) if room > 0 else snapshot.offer


if __name__ == "__main__":
    evaluation = decima.compare(
        ["dynamic_partition", SmallestFirst, "learn"], exec_cap=50, num_stream_dags=20, num_exp=3
    )
    print(evaluation)
    decima.plot(evaluation)["jct_cdf"].savefig("my_scheduler.png")
