"""The compiled heuristic schedulers. `registry` names them, and docs/reference/schedulers.md defines each."""
