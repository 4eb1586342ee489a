#!/usr/bin/env bash
# Locks every package at its latest release that resolves. Needs uv on the path.
set -euo pipefail
cd "$(dirname "$0")"
lock() {
  echo "# Written by bootstrap/update_pins.sh, for Python $1. ./run uses it as constraints."
  uv pip compile --quiet --no-header --no-annotate --python-version "$1" \
    --python-platform x86_64-manylinux_2_35 \
    --extra dev --excludes excludes.txt --no-emit-package eqa-nav -c <(echo "$2") \
    ../pyproject.toml ros.txt build.txt
}
lock "$(cat ../.python-version)" "" >pins.txt
lock 3.12 "numpy==1.26.4" >pins-jazzy.txt # the versions of Ubuntu 24.04
