"""The compiled cluster simulator. docs/simulator.md states the rules that it follows."""
