"""Jobs as DAGs of stages, and the places they come from."""
