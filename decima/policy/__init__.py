"""The policy: its features, its network in TensorFlow, and the same network compiled as an actor."""
