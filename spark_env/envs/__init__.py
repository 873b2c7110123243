"""The Gymnasium environments (docs/gymnasium.md)."""
