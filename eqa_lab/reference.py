"""Prints docs/parameters.md from the declarations: `python -m eqa_lab.reference`."""

from dataclasses import fields

from eqa_nav.settings import PARAMETER_GROUPS

_INTRODUCTION = """# Parameters

Set any of these with `NAME:=VALUE` on a launch, `--set NAME=VALUE` on another command, or a line
`NAME: VALUE` in a YAML file given as `robot:=FILE` or `--robot FILE`. They are read-only once the
nodes run. `python -m eqa_lab.reference` prints this page from `eqa_nav/settings.py`.
"""


def render_parameter_reference() -> str:
    """Return the Markdown page, with one table for each parameter group."""
    lines = [_INTRODUCTION]
    for group in PARAMETER_GROUPS:
        title = str(group.__doc__).partition("\n")[0].rstrip(".")
        lines += [
            f"## {title}\n",
            "| Name | Default | Range | Meaning |",
            "| --- | --- | --- | --- |",
        ]
        for field in fields(group):
            metadata = field.metadata
            bounds = "" if metadata["low"] is None else f"{metadata['low']} to {metadata['high']}"
            default = (
                str(field.default).lower() if isinstance(field.default, bool) else field.default
            )
            default_cell = f"`{default}`" if default != "" else ""
            lines.append(
                f"| `{field.name}` | {default_cell} | {bounds} | {metadata['description']} |"
            )
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(render_parameter_reference(), end="")
