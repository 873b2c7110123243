"""The compiled cluster simulator. docs/reference/simulator.md states the rules that it follows."""
