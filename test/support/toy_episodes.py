"""Trivial episodes, for testing the evaluation runner and the reports."""

import json
import os
import signal
import time
from argparse import Namespace

import numpy as np
from PIL import Image

from eqa_lab.evaluation.confidence_intervals import bootstrap_mean
from eqa_lab.evaluation.runner import run_episodes
from eqa_lab.reports.summary import report_evaluation
from eqa_nav.errors import InputError

MARKUP_INJECTION_TEXT = '<img src=x onerror="document.title=1"> & <b>$\\frac$</b>?'


def run_toy_episode(episode_index, evidence_path, extra_path_m=0.0):
    Image.new("RGB", (64, 48), (episode_index, 90, 160)).save(evidence_path)
    return {
        "scene": f"home:{episode_index // 3}",
        "question": MARKUP_INJECTION_TEXT if episode_index == 4 else f"Question {episode_index}?",
        "kind": "=odd" if episode_index % 2 else "even_%",
        "correct": episode_index % 4 != 0,
        "cause": "lost" if episode_index == 0 else "<i>not found</i>",
        "path_m": float(np.random.default_rng(episode_index).uniform(2, 20)) + extra_path_m,
        "d_T": float("nan") if episode_index == 1 else 1.0,
    }


def run_episode_or_hang(marker_path, episode_index, evidence_path):
    """Run an episode. The first worker to get episode 3 writes its PID and waits to be killed."""
    if episode_index == 3 and not marker_path.exists():
        marker_path.with_suffix(".new").write_text(str(os.getpid()))
        marker_path.with_suffix(".new").replace(marker_path)
        time.sleep(600)
    return run_toy_episode(episode_index, evidence_path)


def run_episode_or_raise(episode_index, evidence_path):
    if episode_index == 2:
        raise InputError("Episode 2 cannot be run.")
    return run_toy_episode(episode_index, evidence_path)


def run_toy_evaluation(
    output_directory, run_episode=run_toy_episode, episode_count=12, name="toy", **options
):
    """Return the run's directory, and its summary and records as JSON."""
    defaults = {"workers": 1, "scheduler": None, "shard": (0, 1), "json": True}
    arguments = Namespace(out=output_directory, **defaults | options)
    run = run_episodes(arguments, name, [{}], range(episode_count), run_episode)
    accuracy, interval = bootstrap_mean([record["correct"] for record in run.records])
    summary = {"accuracy": accuracy, "intervals": {"accuracy": interval}}
    report_evaluation(arguments, run, [summary], "")
    return run.directory, json.dumps([summary, run.records])


def run_episode_or_die(episode_index, evidence_path):
    if episode_index == 11:
        os.kill(os.getpid(), signal.SIGKILL)
    return run_toy_episode(episode_index, evidence_path)
