"""`asr info` and `asr bundled-model`: what a model is, and where the bundled one lies."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from asr.cli.commands import command
from asr.cli.options import Json, ModelPath, show


@command("Models", rank=10)
def info(
    model: ModelPath,
    tree: Annotated[
        str | None, typer.Option(metavar="PHONE", help="Show this phone's tying tree.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show a model's sizes, front end, recipe, language, training data and weights."""
    from asr.recognize.model import load_model
    from asr.recognize.model.summary import describe_model, describe_tree

    loaded = load_model(model)
    lines = describe_tree(loaded.acoustics.model, tree) if tree else []
    if as_json:
        show(describe_model(loaded) | ({"tree": lines} if tree else {}), as_json)
    elif tree:
        print(*lines, sep="\n")
    else:
        facts = describe_model(loaded)
        stages = [str(stage.get("name")) for stage in facts["recipe"].get("stage", ())]
        show(dict(_flattened(facts | {"recipe": stages})), as_json)


@command("Models", rank=90)
def bundled_model() -> None:
    """Print the bundled model's folder."""
    from asr.recognize.model import bundle

    print(bundle.bundled_model())


def _flattened(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in facts.items():
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{name}: ")
        elif isinstance(value, list | tuple | Mapping):
            yield prefix + name, " ".join(map(str, value)) or None
        else:
            yield prefix + name, value
