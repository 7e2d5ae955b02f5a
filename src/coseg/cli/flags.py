"""Command-line flags, made from the options' one declaration."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_origin

import typer

from coseg.options import Choices, Options, flag


def with_flags[F: Callable[..., None]](choices: type[Choices], without: Collection[str] = ()) -> Callable[[F], F]:
    """Give a command that takes `**options` a flag for each. A flag that is not given arrives as None."""

    def decorate(command: F) -> F:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        flags = [_parameter(choices, name) for name in choices.model_fields if name not in without]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in own + flags}
        return command

    return decorate


def _parameter(choices: type[Choices], name: str) -> inspect.Parameter:
    field = choices.model_fields[name]
    kind: Any = list[str] if name == "classes" and field.default == [] else field.annotation
    text, spelling = field.description or "", flag(name)
    if field.default is True:
        spelling += "/" + flag(f"no_{name}")
    if issubclass(choices, Options) and (methods := choices.methods_of(name)):
        text = f"{', '.join(methods)}: {text}"
    if get_origin(kind) is list:
        text += " May be repeated."
    elif field.default not in (None, False) and not field.is_required():
        text += f" Default: {'on' if field.default is True else field.default}."
    annotation = Annotated[kind | None, typer.Option(spelling, help=text, show_default=False)]
    default = inspect.Parameter.empty if field.is_required() else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
