"""The stated size limits. Within them, no counter or clock of the simulator can overflow."""

MAX_EXECUTORS = 1_000_000
MAX_CLASSES = 32
MAX_STAGE_TASKS = 100_000_000
MAX_DURATION_MS = 1_000_000_000
MAX_ARRIVAL_MS = 10**15
MAX_WEIGHT = 1e12
MAX_EPISODE_JOBS = 1_000_000
MAX_EPISODE_STAGES = 20_000_000
MAX_EVALUATION_JOBS = 10_000_000
MAX_EPISODE_TASKS = 2_000_000_000
MAX_SPANS = 1_000_000
"""The most spans that one episode records for its Gantt chart: enough for about 10,000 TPC-H jobs."""
