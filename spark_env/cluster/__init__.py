"""The cluster that jobs run on: its executors, its rule set and its dynamic allocation."""
