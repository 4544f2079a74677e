"""`fiedler train`"""

import json
from contextlib import ExitStack
from copy import copy
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import fiedler as fd

from . import ranks
from .data_source import DataSource
from .options import AsJson, Device
from .output import note
from .predict import Attention, Embeddings, exports, imported, prediction_columns
from .progress import counting_epochs, evaluate_with_progress
from .train_checks import check_labels, check_options

FILES = "predictions.csv", "model.fiedler", "report.html"
RECIPE = "Changes to the published recipe"


def train(
    source: DataSource,
    model: Annotated[
        str | None,
        typer.Option(
            help="For nodes: auto, gcn, chebnet, gat, spectral-cnn, gwnn, graphheat, gmnn, polynomial, mlp, "
            "label-propagation or trees. For graphs: eigenpool, gcn, chebnet or mlp. For signals: "
            "chebnet, spectral-cnn or mlp. Or your own, as package.module:Class.",
            show_default="the first",
        ),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, help="How many seeds to train with.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    time_budget: Annotated[float | None, typer.Option(min=0, help="For auto: the seconds for each run.")] = None,
    class_weight: Annotated[
        Literal["balanced"] | None, typer.Option(help="Give every class the same total weight.")
    ] = None,
    refit: Annotated[bool, typer.Option(help="Train the model that --out saves again, on every label.")] = True,
    largest_component: Annotated[bool, typer.Option("--largest-component", help="Leave out all other nodes.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write predictions, the model and a report.")] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save progress here. The same command then resumes from it.")
    ] = None,
    checkpoint_every: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How often to save.")] = 30,
    embeddings: Embeddings = None,
    attention: Attention = None,
    device: Device = "cpu",
    as_json: AsJson = False,
    hidden: Annotated[int | None, typer.Option(help="Hidden channels.", rich_help_panel=RECIPE)] = None,
    dropout: Annotated[float | None, typer.Option(help="Dropout rate.", rich_help_panel=RECIPE)] = None,
    lr: Annotated[float | None, typer.Option(help="Learning rate.", rich_help_panel=RECIPE)] = None,
    max_epochs: Annotated[int | None, typer.Option(help="The most epochs.", rich_help_panel=RECIPE)] = None,
    propagation: Annotated[
        str | None,
        typer.Option(
            help="For gcn: renormalized, first-order, single-parameter or neighbors-only.",
            rich_help_panel=RECIPE,
        ),
    ] = None,
    others: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as K=4.", rich_help_panel=RECIPE),
    ] = None,
) -> None:
    """Train a model, and score it on the test nodes, graphs or samples beside baselines."""
    named = {
        "time_budget": time_budget,
        "hidden": hidden,
        "dropout": dropout,
        "lr": lr,
        "max_epochs": max_epochs,
        "propagation": propagation,
    }
    settings = {name: value for name, value in named.items() if value is not None} | dict(map(_setting, others or []))
    model = model and imported(model)
    if ranks.are_several():  # Reading and partitioning take long, so the model is checked first.
        model = model or fd.models.default_model("node", settings, fd.ranks.SharedNodes.default_model)
        fd.ranks.check_model(model, fd.models.recipe_for(model, None, settings))
    data: Any = ranks.shared(source) if ranks.are_several() else source.store() or source.data()
    model = model or fd.models.default_model(data.unit, settings)
    # Mistakes are reported before any folder is made.
    if time_budget is not None and model != "auto":
        raise typer.BadParameter(f"It is for auto, and the model here is {model}.", param_hint="--time-budget")
    check_options(data, model, largest_component, embeddings, attention)
    check_labels(data)
    options: dict[str, Any] = {"class_weight": class_weight, "device": device}
    fd.Estimator(model, **options).set_params(**settings).check(data)
    wants_files, out = out is not None, out if ranks.is_first() else None
    if out:
        out.mkdir(parents=True, exist_ok=True)
    paths = [out / name for name in FILES] if out else []
    source.check_outputs([*paths, embeddings, attention])
    data, left_out = _largest(data) if largest_component else (data, {})

    if data.unit != "node" and not data.fixed_split:
        note("Each run draws its own split of those sizes, from its seed.")
    saving = {"checkpoint": checkpoint, "checkpoint_every": checkpoint_every}
    evaluation = evaluate_with_progress(data, model, runs, seed, settings, **saving, **options)
    data, best = evaluation.data, evaluation.best
    with counting_epochs("baselines") as on_epoch:
        results = fd.assess(best, data, on_epoch)
    tables, refitted = exports(best, data, embeddings, attention), None
    if refit and wants_files and len(data.train) < data.known.sum():
        with counting_epochs("training again on every label") as on_epoch:
            refitted = copy(best).refit(data, on_epoch)
    for one in (best, refitted or best) if ranks.are_several() else ():
        one.outputs(data)  # This takes every rank. The first then has the outputs to write.
    _write(best, refitted, data, results, paths, tables, source.source)
    if as_json:
        print(json.dumps({"source": source.source, "left_out": left_out, **evaluation.to_dict(), **results.to_dict()}))
        return
    from .scores import print_results

    print_results(evaluation, results, source.source)


def _largest(whole: Any) -> tuple[Any, dict[str, int]]:
    data = fd.largest_component(whole)
    left_out = {"nodes": whole.graph.n_nodes - data.graph.n_nodes}
    left_out |= {name: len(rows) - len(data.splits[name]) for name, rows in whole.splits.items()}
    note(
        "left out {nodes:,} nodes outside the largest component, with {train:,} training, {val:,} validation "
        "and {test:,} test labels".format(**left_out)
    )
    return data, left_out


def _write(
    model: Any, refitted: Any, data: Any, results: Any, paths: list[Path], tables: dict[Any, Any], name: str
) -> None:
    """Everything is drafted first, so that an interrupted run leaves the earlier files whole and in agreement."""
    from ..data.atomic import replacing
    from ..data.files import write_table

    with ExitStack() as drafts:
        if paths:
            predictions, saved, report = (drafts.enter_context(replacing(path)) for path in paths)
            write_table(predictions, prediction_columns(model, data, refitted))
            (refitted or model).save(saved)
            fd.plot.write_report(report, data, results, Path(name).name)
        for path, columns in tables.items():
            write_table(drafts.enter_context(replacing(path)), columns)
    for path in [*paths, *tables]:
        note(f"wrote {path}")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise typer.BadParameter(f"Expected NAME=VALUE, not {text!r}.", param_hint="--set")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value
