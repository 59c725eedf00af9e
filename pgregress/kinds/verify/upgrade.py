"""`--verify upgrade` checks that updating an extension gives the objects of a fresh install."""

from collections import defaultdict

from pgregress.kinds.verify.inspection import Inspection, main_changes
from pgregress.model.errors import harness_error
from pgregress.server.admin import identifier, literal
from pgregress.server.schema import Schema, SchemaChange, read_schema
from pgregress.wire.errors import QueryError, WireError

# Each row is an older version, whether it can be installed, and whether it can be updated to the
# default. A version is newer if the default can be updated to it, and there is no way back.
_VERSIONS = """
WITH paths AS (SELECT * FROM pg_extension_update_paths({name}))
SELECT source, source IN (SELECT version FROM pg_available_extension_versions WHERE name = {name}),
    path IS NOT NULL
FROM paths p
WHERE target = (SELECT default_version FROM pg_available_extensions WHERE name = {name})
  AND (path IS NOT NULL
       OR (SELECT path IS NULL FROM paths WHERE (source, target) = (p.target, p.source)))
ORDER BY string_to_array(substring(source FROM '[0-9]+(?:[.][0-9]+)*'), '.')::numeric[], source
"""
_NO_OLD_SCRIPT = (
    "no older version has an install script; name a folder of them with --extension-dir"
)
_VERBS = {"created": "it is left over", "changed": "it differs", "dropped": "it is missing"}


def verify_upgrade(inspection: Inspection, names: list[str]) -> None:
    """Check these extensions, or with none those that the tests left in their database."""
    with inspection.session() as admin:
        available = {name for (name,) in admin.query("SELECT name FROM pg_available_extensions")}
        created = admin.query("SELECT extname FROM pg_extension WHERE oid >= 16384 ORDER BY 1")
    names = [name for name in names if name in available] if names else [str(n) for (n,) in created]
    if not names:
        fix = "name one with --extension-dir or --load-extension"
        raise harness_error("--verify upgrade found no extension to check", fix)
    for name in names:
        try:
            _verify_extension(inspection, name)
        except WireError as error:
            inspection.error(f"{name}: a fresh install", error)


def _verify_extension(inspection: Inspection, name: str) -> None:
    with inspection.session() as admin:
        rows = admin.query("SET search_path = pg_catalog;" + _VERSIONS.format(name=literal(name)))
    if stranded := [str(version) for version, _, has_path in rows if has_path == "f"]:
        inspection.warnings.append(f"{name} has no update path from {', '.join(stranded)}")
    versions = [str(version) for version, *can in rows if can == ["t", "t"]]
    if not versions:
        why = _NO_OLD_SCRIPT if len(rows) > len(stranded) else "it has none to its default version"
        inspection.warnings.append(f"no update of {name} was checked, as {why}")
    fresh = _installed(inspection, name, None) or {}
    by_change: dict[SchemaChange, list[str]] = defaultdict(list)
    checked = []
    for version in versions:
        try:
            updated = _installed(inspection, name, version)
        except WireError as error:
            inspection.error(f"{name}: the update from {version}", error)
            continue
        if updated:
            checked.append(version)
            for change in main_changes(fresh, updated):
                by_change[change].append(version)
    if checked:
        inspection.notes.append(f"{name}: checked the update from {', '.join(checked)}")
    for change, old in by_change.items():
        label = f"{name}: {change.subject.type} {change.subject.name}"
        message = f"{_VERBS[change.verb]} after an update (+) from {', '.join(old)}"
        inspection.differs(label, f"{message}, beside a fresh install (-)", *change[1:])
    changed = {change.subject[:2] for change in by_change}
    for noun, identity in sorted(fresh.keys() - changed) if checked else ():
        inspection.passed(f"{name}: {noun} {identity}")


def _installed(inspection: Inspection, name: str, old: str | None) -> Schema | None:
    """Return the objects after an install, or after an update from `old` if that can be had."""
    create = f"CREATE EXTENSION {identifier(name)} CASCADE"
    with inspection.scratch_database() as database:
        try:
            with inspection.session(database) as admin:
                admin.query(f"{create} VERSION {literal(old)}" if old else create)
        except QueryError as error:
            if not old:
                raise
            inspection.warnings.append(f"{name} {old} cannot be installed: {error.message}")
            return None
        with inspection.session(database) as admin:
            if old:
                admin.query(f"ALTER EXTENSION {identifier(name)} UPDATE")
            schema = read_schema(admin)
    # An old version may require other extensions, and an update does not drop those.
    return {
        key: each
        for key, each in schema.items()
        if (each.name.strip('"') if each.type == "extension" else each.extension) in ("", name)
    }
