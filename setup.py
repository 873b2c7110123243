"""Puts `models/` and `pretrained/` inside the `decima` package of the wheel."""

from setuptools import find_packages, setup

SHIPPED = {"decima.shipped.models": "models", "decima.shipped.pretrained": "pretrained"}

setup(
    packages=[*find_packages(include=["decima*", "spark_env*"]), *SHIPPED],
    package_dir=SHIPPED,
    package_data={"": ["py.typed", "*.toml", "*.npz", "*.md"]},
)
