"""Write docs/api.md from the signatures and docstrings of the public names. `make docs` runs it."""

import inspect
import re
from pathlib import Path

import fiedler as fd

PAGE = Path(__file__).with_name("api.md")
HEAD = """# API reference

`make docs` writes this page from the docstrings. `fd` is `import fiedler as fd`."""
SECTION = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)


def public_names():
    """For `fd` and each of its modules, the classes and functions by their full names."""
    modules = {f"fd.{name}": getattr(fd, name) for name in fd.__all__ if inspect.ismodule(getattr(fd, name))}
    return {
        prefix: {f"{prefix}.{name}": one for name in module.__all__ if callable(one := getattr(module, name))}
        for prefix, module in {"fd": fd, **modules}.items()
    }


def call(name, one):
    """How it is called, without annotations, whose text varies with the versions of other packages."""
    if not callable(one) or (inspect.isclass(one) and issubclass(one, Exception)):
        return name
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(one).parameters.values() if p.name != "self"]
    return f"{name}{inspect.Signature(parameters)}"


def markdown(docstring):
    """From NumPy's style. Other marks than code are escaped, because the formulas are plain text."""
    text, *sections = SECTION.split(inspect.cleandoc(docstring or ""))
    parts = [escaped(text)]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```python\n{body.strip()}\n```")
            continue
        entries = re.split(r"\n(?=\S)", escaped(body))
        parts += [f"{title}:", "\n".join("- " + entry.replace("\n    ", "<br>", 1) for entry in entries)]
    return "\n\n".join(filter(None, parts))


def escaped(text):
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or "\\" + found[2], text.strip())


def members(name, cls, described):
    """The documented methods and properties. An inherited one is described under the first class that has it."""
    own, shared = {}, {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("fiedler."):
            own |= {key: one for key, one in vars(base).items() if inspect.isroutine(one) or isinstance(one, property)}
    for key, member in own.items():
        if key.startswith("_") or not (member.__doc__ or key == "forward"):
            continue
        if (owner := described.setdefault(member, name)) != name:
            shared.setdefault(owner, []).append(f"`{key}`")
        else:
            yield f"**`{call('.' + key, getattr(cls, key))}`** {markdown(member.__doc__)}".strip()
    for owner, keys in shared.items():
        yield f"As for {link(owner)}: {', '.join(keys)}."


def link(name):
    return f"[`{name}`](#{name.replace('.', '').lower()})"


def page():
    groups, described = public_names(), {}
    parts = [HEAD, "\n".join(f"- {', '.join(map(link, names))}" for names in groups.values())]
    for prefix, names in groups.items():
        parts.append(f"## In `{prefix}`")
        for name, one in names.items():
            parts += [f"### `{name}`", f"`{call(name, one)}`", markdown(one.__doc__)]
            if inspect.isclass(one):
                parts += members(name, one, described)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
