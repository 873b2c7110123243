"""The pictures. They use matplotlib's figures directly, and never touch pyplot's global state."""
