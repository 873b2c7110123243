"""Puts the data folders inside the `decima` package of the wheel."""

from setuptools import find_packages, setup

SHIPPED = {
    f"decima.shipped.{folder.replace('/', '.')}": folder
    for folder in ("models", "pretrained", "pretrained/reproduce", "benchmark")
}

setup(
    packages=[*find_packages(include=["decima*", "spark_env*"]), *SHIPPED],
    package_dir=SHIPPED,
    package_data={
        "": ["py.typed", "*.toml", "*.npz", "*.md", "*.csv", "*.json", "templates/*", "scala/**/*.scala"]
    },
)
