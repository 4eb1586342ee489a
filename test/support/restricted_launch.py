"""Evaluates a launch file with only the standard library and package.xml's packages importable.

`python restricted_launch.py FILE NAME:=VALUE ...` prints the nodes that it would start, as JSON.
`launch` and `launch_ros` have no wheels, so mocks record the calls to them.
"""

import json
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock
from xml.etree import ElementTree

_PACKAGE_XML = Path(__file__).parents[2] / "package.xml"


class DeclaredImportFilter:
    def __init__(self):
        dependencies = ElementTree.parse(_PACKAGE_XML).getroot()
        declared = {
            element.text.removeprefix("python3-")
            for element in dependencies
            if element.tag in ("depend", "exec_depend")
        }
        self._allowed = {"eqa_nav", *declared, *sys.stdlib_module_names}

    def find_spec(self, name, path=None, target=None):
        package = name.partition(".")[0]
        if package not in self._allowed and not package.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"package.xml does not declare {name}", name=name)


def main(launch_path, *arguments):
    for name in ("launch", "launch.actions", "launch_ros", "launch_ros.actions"):
        sys.modules[name] = MagicMock()
    actions = sys.modules["launch.actions"]
    sys.meta_path.insert(0, DeclaredImportFilter())
    runpy.run_path(launch_path)["generate_launch_description"]()
    configurations = {
        call.args[0]: call.kwargs["default_value"]
        for call in actions.DeclareLaunchArgument.call_args_list
    } | dict(argument.split(":=") for argument in arguments)
    start_nodes = actions.OpaqueFunction.call_args.kwargs["function"]
    start_nodes(SimpleNamespace(launch_configurations=configurations))
    node_calls = sys.modules["launch_ros.actions"].Node.call_args_list
    print(json.dumps([call.kwargs["executable"] for call in node_calls]))


if __name__ == "__main__":
    main(*sys.argv[1:])
