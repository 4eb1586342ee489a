"""Puts config/ inside the wheel's package. Everything else is in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["eqa_nav*", "sim_bridge*", "eqa_lab*"]),
        *("eqa_nav.weights", "eqa_nav.config", "eqa_nav.config.cameras"),
    ],
    package_dir={"eqa_nav.config": "config"},
    package_data={"": ["*.yaml", "*.xml", "*.rviz", "*.safetensors", "*.html", "*.css", "*.json"]},
)
