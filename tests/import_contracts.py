"""A contract for import-linter, which pyproject.toml names."""

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """`package._module` may be imported only from inside `package`. Others use what `__init__.py` lists."""

    def check(self, graph, verbose):
        reaches = [
            f"{importer} -> {module}"
            for module in graph.modules
            for package, underscore, _ in [module.rpartition("._")]
            if underscore and package.startswith("prompted_agent.")
            for importer in graph.find_modules_that_directly_import(module)
            if not f"{importer}.".startswith(f"{package}.")
        ]
        return ContractCheck(kept=not reaches, metadata={"reaches": sorted(reaches)})

    def render_broken_contract(self, check):
        for reach in check.metadata["reaches"]:
            output.print_error(reach)
