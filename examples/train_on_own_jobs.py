"""Builds jobs from networkx graphs, fine-tunes on them with a callback, and compares the result."""

from pathlib import Path

import networkx

import decima


def fan_in(name: str, scans: int) -> decima.Job:
    graph = networkx.DiGraph()
    graph.add_node("join", tasks=40, task_ms=300)
    for scan in range(scans):
        graph.add_node(scan, tasks=20, task_ms=[1500, 2000, 2500])
        graph.add_edge(scan, "join")
    return decima.Job.from_graph(graph, name)


def stop_after_two_validations(event: decima.Event) -> object:
    if isinstance(event, decima.IterationDone) and event.validation:
        print(f"iteration {event.iteration}: {event.validation.relative_cost:.3f} of dynamic_partition")
        return decima.STOP if event.iteration >= 20 else None
    return None


workload = decima.Workload([fan_in("small", 1), fan_in("medium", 3), fan_in("large", 12)])
run = decima.train(
    workload,
    saved_model="default",
    exec_cap=20,
    num_init_dags=8,
    num_stream_dags=0,
    validation_interval=10,
    validation_jobs=200,
    callbacks=[stop_after_two_validations],
)
print(f"Stopped by {run.stop_reason} after {run.iterations} iterations")
schedulers: dict[str, str | Path] = {"fair": "fair", "pretrained": "learn", "fine-tuned": run.checkpoint}
print(decima.compare(schedulers, workload, exec_cap=20, num_init_dags=8, num_stream_dags=0))
decima.plot(run)["learning_curves"].savefig("learning_curves.png")
