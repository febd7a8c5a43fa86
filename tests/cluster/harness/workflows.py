"""Builds workflows as plain data, which is written out as JSON and so as YAML.

Keywords are spelled as Python allows: `if_` is `if`, and `timeout_minutes` is `timeout-minutes`.
"""

import textwrap


def _spelled(keys: dict) -> dict:
    return {key.rstrip("_").replace("_", "-"): value for key, value in keys.items()}


def step(script: str, **keys) -> dict:
    return {"run": textwrap.dedent(script).lstrip("\n")} | _spelled(keys)


def checkout(**inputs) -> dict:
    return {"uses": "actions/checkout@v4"} | ({"with": _spelled(inputs)} if inputs else {})


def job(*steps: str | dict, **keys) -> dict:
    """A step may be given as its script. With no steps, the job succeeds."""
    written = [step(each) if isinstance(each, str) else each for each in steps or ["true"]]
    return {"runs-on": "ubuntu-latest", "steps": written} | _spelled(keys)


def workflow(jobs: dict[str, dict], **keys) -> dict:
    return {"name": "Test", "on": "push", "jobs": jobs} | _spelled(keys)
