"""The Gymnasium environments (docs/research/gymnasium.md)."""
