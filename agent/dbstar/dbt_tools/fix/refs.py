"""Mending a `ref` or a `source` that names nothing, or the wrong thing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from dbstar.core.errors import DbstarError
from dbstar.dbt.profiles import read_yaml
from dbstar.dbt_tools.fix.candidates import Candidate
from dbstar.dbt_tools.fix.names import Evidence
from dbstar.dbt_tools.fix.places import line_with
from dbstar.dbt_tools.fix.repair import Problem, Risk
from dbstar.dbt_tools.fix.result import Diagnosis
from dbstar.dbt_tools.fix.spelling import odd_words
from dbstar.dbt_tools.fix.splice import Splice, spliced
from dbstar.dbt_tools.scratch.build import Build
from dbstar.dbt_tools.scratch.jinja import TAG
from dbstar.dbt_tools.scratch.project_copy import ITSELF, ProjectCopy
from dbstar.dbt_tools.scratch.reading import Reading
from dbstar_profiling.catalog import quote
from dbstar_profiling.naming.similarity import is_slip
from dbstar_profiling.naming.tables import TABLE_PREFIXES
from dbstar_profiling.words import split_name, stem, stems

_MISSING = re.compile(
    r"(?P<kind>\w+) '[^']*?(?P<node>[^'.]+)' \((?P<file>.+?)\) depends on a (?P<what>node|source) named "
    r"'(?P<name>[^']+)' (?P<rest>.*?)which (?P<state>was not found|is disabled)"
)
_BLOCK = re.compile(r"\{%[-+]?\s*(?:(?:if|for|macro|call|filter|raw|with|block)\b|set\b[^=]*%\})")
_LAYER_WORDS = stems(" ".join(TABLE_PREFIXES))


def read_parse_failure(copy: ProjectCopy, error: str) -> tuple[Problem, str | None]:
    """The problem, and the name of a missing model if only the data can tell what was meant by it."""
    missing = _MISSING.search(error)
    if cycle := re.search(r"Found a cycle: (.*)", error):
        return _cycle(copy, [name.split(".")[-1].strip() for name in cycle[1].split("-->")])
    if missing is None:
        return Problem("", [_unparsed(copy, error)]), None
    name, file = missing["name"], missing["file"].replace("\\", "/")
    if missing["state"] == "was not found" and not missing["rest"] and missing["kind"] == "Model":
        return _not_found(copy, file, name, is_model=missing["what"] == "node")
    cause = f"It reads {name}, which {missing['state']}."
    diagnosis = Diagnosis(missing["node"], "wrong_ref", cause, file=file, failures=[missing["node"]])
    return Problem("", [diagnosis]), None


def _unparsed(copy: ProjectCopy, error: str) -> Diagnosis:
    named = re.search(r"Error in \w+ (\S+) \((.+?)\)", error)
    node, file = named.groups() if named else ("project", None)
    file = file or next((name for name in copy.documents() if name in error), None)
    diagnosis = Diagnosis(node, "parse_error", f"dbt can't parse it: {error}", file=file)
    if number := re.search(r"\bline (\d+)", error):
        diagnosis.line = int(number[1])
        # dbt counts from the first line that isn't blank.
        text = copy.texts.get(file or "", "")
        diagnosis.line += text[: len(text) - len(text.lstrip())].count("\n")
    return diagnosis


def foreseen_failure(copy: ProjectCopy, stand_ins: set[str]) -> tuple[Problem, str | None] | None:
    """As `read_parse_failure`, for a ref that is sure to fail. That spares a run of dbt."""
    files, documents = copy.project.files(), copy.documents()
    # A disabled or ignored model may name anything, and a package may provide the name.
    if any(path.name in (".dbtignore", "dependencies.yml", "packages.yml") for path in files):
        return None
    if any("enabled" in text for name, text in documents.items() if not name.endswith(".sql")):
        return None
    models, _, described = _declared(copy)
    known = models | described | stand_ins | {path.name.split(".")[0] for path in files}
    folders = _model_folders(copy)
    for file, text in copy.texts.items():
        own = Path(file).stem
        for name in _sure_refs(text) if file.startswith(folders) and "enabled" not in text else ():
            if name == own and own + ITSELF not in stand_ins:
                return _cycle(copy, [own])
            if name not in known:
                return _not_found(copy, file, name, is_model=True)
    return None


def _sure_refs(text: str) -> Iterator[str]:
    """Those outside any Jinja block."""
    depth = 0
    for tag in TAG.findall(text):
        depth += bool(_BLOCK.match(tag)) - bool(re.match(r"\{%[-+]?\s*end", tag))
        if not depth and (ref := re.fullmatch(r"""\{\{\s*ref\(\s*['"](\w+)['"]\s*\)\s*\}\}""", tag)):
            yield ref[1]


def _not_found(copy: ProjectCopy, file: str, name: str, is_model: bool) -> tuple[Problem, str | None]:
    cause = f"It reads the {'model' if is_model else 'source'} {name}, which was not found."
    diagnosis = Diagnosis(Path(file).stem, "wrong_ref", cause, file=file, failures=[Path(file).stem])
    problem = Problem("", [diagnosis])
    if file not in copy.texts:
        return problem, None
    diagnosis.line = line_with(copy.texts[file], rf"""['"]{re.escape(name.rpartition(".")[2])}['"]""")
    models, sources, described = _declared(copy)
    if name in described:
        diagnosis.cause += " The project's YAML describes it, so its file may have been moved or deleted."
        return problem, None
    known = (models - {Path(file).stem}) if is_model else sources
    near = sorted(other for other in known if _is_near(name, other))
    if len(near) == 1 and (
        calls := find_calls(copy.texts[file], name.split(".") if not is_model else [name])
    ):
        parts = [near[0]] if is_model else near[0].split(".", 1)
        splices = [Splice(*call.span(i), part) for call in calls for i, part in enumerate(parts, 1)]
        problem.files, problem.risk = {file: spliced(copy.texts[file], splices)}, Risk.NONE
        diagnosis.cause = f"There is no {'model' if is_model else 'source'} {name}; it is {near[0]}."
        return problem, None
    diagnosis.cause += f" It may mean {' or '.join(near)}." if near else ""
    return problem, name if is_model and re.fullmatch(r"\w+", name) else None


def _cycle(copy: ProjectCopy, names: list[str]) -> tuple[Problem, str | None]:
    file = next(
        (file for file, text in copy.texts.items() if Path(file).stem == names[0] and "ref" in text), None
    )
    cause = f"Its refs go round in a circle: {' to '.join([*names, names[0]])}."
    problem = Problem("", [Diagnosis(names[0], "wrong_ref", cause, file=file, failures=names)])
    if file:
        problem.diagnoses[0].line = line_with(
            copy.texts[file], *(rf"ref\(\W*{re.escape(name)}\b" for name in names)
        )
    return problem, copy.divert_own_ref(file) if file and len(names) == 1 else None


def find_calls(text: str, names: list[str]) -> list[re.Match[str]]:
    """The calls of `ref` (one name) or `source` (two), with each name as a group."""
    arguments = r"\s*,\s*".join(rf"""['"]({re.escape(name)})['"]""" for name in names)
    return list(re.finditer(rf"\b{'ref' if len(names) == 1 else 'source'}\s*\(\s*{arguments}\s*\)", text))


def for_refs(build: Build, key: str, reading: Reading) -> Iterator[Candidate]:
    """Each way to point one ref at another node. The caller keeps those after which the SQL binds."""
    missing = build.missing_refs(key)
    later = set(build.downstream([key]))
    others = [
        other
        for other in build.nodes
        if other not in later and build.kind(other) in ("model", "seed", "snapshot", "source")
        if build.name(other) not in build.stand_ins
    ]
    for old in missing[:1] or build.parents(key):
        relation = build.nodes[old].get("relation_name")
        places = (
            [m.span() for m in re.finditer(rf"{re.escape(relation)}(?!\w)", reading.sql)] if relation else []
        )
        kin = [other for other in others if other != old and _subject(build, other) & _subject(build, old)]
        namesakes = [other for other in kin if _subject(build, other) == _subject(build, old)]
        # A relative that isn't built can't be tried, and may be the one that was meant.
        all_tried = all(build.table(other) and not build.has_erred(other) for other in kin)
        for other in others:
            table = build.table(other)
            if table is None or other == old or table is build.table(old) or build.owner(table) != other:
                continue
            if missing:
                cause = f"{no_such_model(build, old)}; it is {build.name(other)}."
                is_likely = other in (namesakes or kin) and all_tried
                is_likely &= not names_another_thing(build.name(old), build.nodes[other]["name"])
            else:
                cause = f"It reads {build.name(old)} in place of {build.name(other)}, which has its columns."
                wraps = other in kin and build.parents(other) == [old]
                is_likely = all_tried and (wraps or len(reading.faults()) > 1)
            for group in [places] if missing else [[place] for place in places]:
                yield Candidate(
                    "wrong_ref",
                    build.name(other),
                    cause,
                    Evidence.FAIR if is_likely else Evidence.WEAK,
                    [Splice(*place, ".".join(map(quote, table.parts))) for place in group],
                    new_ref=(old, other),
                    risk=Risk.LOW
                    if missing and is_likely and _is_same_layer(build, old, other)
                    else Risk.HIGH,
                )


def _is_same_layer(build: Build, missing: str, other: str) -> bool:
    """A source can't stand in for a model that has gone, as it lacks that model's conversions."""
    return not build.is_data(other) or build.name(missing).endswith(ITSELF)


def no_such_model(build: Build, stand_in: str) -> str:
    name = build.name(stand_in)
    return "Its ref names the model itself" if name.endswith(ITSELF) else f"There is no model {name}"


def repoint(build: Build, key: str, candidate: Candidate, files: dict[str, str]) -> bool:
    """Write a candidate's new ref into `files`. False if the call isn't there to be changed."""
    assert candidate.new_ref
    old, new = (_arguments(build, node) for node in candidate.new_ref)
    found = [(file, call) for file in build.source_files(key) for call in find_calls(files[file], old)]
    if not build.missing_refs(key) and len(found) > 1:
        relation, compiled = build.nodes[candidate.new_ref[0]]["relation_name"], build.compiled[key]
        places = [match.start() for match in re.finditer(rf"{re.escape(relation)}(?!\w)", compiled)]
        is_aligned = len(places) == len(found) and len({file for file, _ in found}) == 1
        found = [found[places.index(candidate.edits[0].start)]] if is_aligned else []
    for file, call in reversed(found):
        mark = call.string[call.start(1) - 1]
        text = f"{'ref' if len(new) == 1 else 'source'}({', '.join(mark + name + mark for name in new)})"
        files[file] = spliced(files[file], [Splice(*call.span(), text)])
    return bool(found)


def _arguments(build: Build, key: str) -> list[str]:
    node = build.nodes[key]
    return (
        [node["source_name"], node["name"]]
        if build.kind(key) == "source"
        else [node["name"].removesuffix(ITSELF)]
    )


def _subject(build: Build, key: str) -> frozenset[str]:
    return stems(build.nodes[key]["name"]) - _LAYER_WORDS


def names_another_thing(written: str, real: str) -> bool:
    """`payment_refunds` isn't `payments`, though `payments_v2` may be."""
    known = stems(real) | _LAYER_WORDS | stems(f"new final latest {ITSELF}")
    return any(
        stem(word) not in known and not odd_words(word) for word in split_name(written) if word.isalpha()
    )


def _is_near(written: str, real: str) -> bool:
    first, second = written.split(".", 1), real.split(".", 1)
    different = [pair for pair in zip(first, second, strict=False) if pair[0] != pair[1]]
    return len(first) == len(second) and len(different) == 1 and is_slip(*different[0])


def _model_folders(copy: ProjectCopy) -> tuple[str, ...]:
    folders = copy.project.config().get("model-paths") or ["models"]
    return tuple(f"{Path(folder).as_posix()}/" for folder in folders)


def _declared(copy: ProjectCopy) -> tuple[set[str], set[str], set[str]]:
    """Without a manifest: the names that `ref` and `source` accept, and the models that YAML describes."""
    models, sources, described = set(), set(), set()
    documents = copy.documents()
    for path in copy.project.files():
        if path.suffix in (".csv", ".py"):
            models.add(path.stem)
        elif path.suffix in (".yml", ".yaml") and path.name != "dbt_project.yml":
            try:
                content = read_yaml(path)
                for source in content.get("sources") or []:
                    sources |= {f"{source['name']}.{table['name']}" for table in source.get("tables") or []}
                described |= {model["name"] for model in content.get("models") or []}
                models |= {snapshot["name"] for snapshot in content.get("snapshots") or []}
            except (DbstarError, AttributeError, KeyError, TypeError):
                continue
    folders = _model_folders(copy)
    for name, text in documents.items():
        models |= set(re.findall(r"\{%-?\s*snapshot\s+(\w+)", text))
        if name.endswith(".sql") and (name.startswith(folders) or "/models/" in name):
            models.add(Path(name).stem)
    return models, sources, described
