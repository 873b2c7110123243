"""The settings that say where work is computed."""

from dataclasses import dataclass

from spark_env.support.settings import Settings, setting


@dataclass(frozen=True)
class AgentOptions(Settings):
    """Agents and Dask"""

    dask_address: str | None = setting(
        None, "send the work to this Dask scheduler: an address such as tcp://host:8786, or a scheduler file"
    )
    agent_timeout: float = setting(
        60.0,
        "seconds to wait for an agent that uses no CPU, a Dask cluster with no workers or a scheduler file",
        minimum=0.1,
    )
