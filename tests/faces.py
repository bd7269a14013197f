"""A contract for `import-linter`: from outside a package, only its `__init__` is imported."""

from importlinter import Contract, ContractCheck, output


class Faces(Contract):
    def check(self, graph, verbose):
        past = [
            f"{importer} -> {imported}"
            for importer in sorted(graph.modules)
            for imported in sorted(graph.find_modules_directly_imported_by(importer))
            if _goes_past_a_face(importer.split("."), imported.split("."))
        ]
        return ContractCheck(kept=not past, metadata={"past": past})

    def render_broken_contract(self, check):
        for line in check.metadata["past"]:
            output.print_error(f"{line}: import it from its package's `__init__`.")


def _goes_past_a_face(importer, imported):
    # Shipped recipes can be copied out, so they import only what users can.
    if importer[1:2] == ["recipes"] and imported[1:2] != ["recipes"]:
        return any(part.startswith("_") for part in imported)
    return importer[:2] != imported[:2] and any(part.startswith("_") for part in imported[2:])
