"""Rules for all that the two libraries expose."""

import ast
import inspect
import re

import typer
from support import ROOT

import oc.cli
import ocdata
import ocmodels

SOURCES = sorted(
    path for package in ("ocdata", "ocmodels") for path in ROOT.glob(f"{package}/**/*.py")
)


def public_callables():
    for library in (ocdata, ocmodels):
        for name in library.__all__:
            thing = getattr(library, name)
            if not getattr(thing, "__module__", "").startswith(library.__name__):
                continue  # a constant or a type alias
            if inspect.isclass(thing) or inspect.isfunction(thing):
                yield name, thing
            if inspect.isclass(thing):
                for method, function in vars(thing).items():
                    is_method = inspect.isfunction(function) and function.__name__ == method
                    if is_method and not method.startswith("_"):
                        yield f"{name}.{method}", function


def flags_of(command):
    for parameter in command.params:
        yield from parameter.opts
    for inner in getattr(command, "commands", {}).values():
        yield from flags_of(inner)


def test_every_public_name_has_a_docstring_with_its_parameters():
    lacking = []
    for name, thing in public_callables():
        text = thing.__doc__ or ""
        if not text:
            lacking.append(name)
        elif inspect.isfunction(thing):
            parameters = set(inspect.signature(thing).parameters) - {"self"}
            described = set(re.findall(r"^ +\**(\w+): ", text, re.MULTILINE))
            lacking += [f"{name}({parameter})" for parameter in sorted(parameters - described)]
    assert lacking == []


def test_the_libraries_never_print_or_name_a_flag():
    flags = set(flags_of(typer.main.get_command(oc.cli.app)))
    found = []
    for path in SOURCES:
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            prints = isinstance(node, ast.Name) and node.id == "print"
            is_text = isinstance(node, ast.Constant) and node not in docstrings
            if prints or (is_text and flags & set(re.findall(r"--[\w-]+", str(node.value)))):
                found.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert found == []
