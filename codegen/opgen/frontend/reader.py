"""From one spec's tree to an `Op`, key by key."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from opgen.expr.scope import Scope
from opgen.expr.tree import Expression
from opgen.frontend.advice import advise
from opgen.frontend.autocast import read_autocast
from opgen.frontend.backward import BackwardReader
from opgen.frontend.code import read_body
from opgen.frontend.dtypes import DtypeTable, check_let_columns, read_dtype_table
from opgen.frontend.formats import read_formats
from opgen.frontend.functions import read_function
from opgen.frontend.host import check_host, read_host
from opgen.frontend.inputs import Inputs, with_presence_facts
from opgen.frontend.launches import LaunchReader, scratch_names
from opgen.frontend.names import read_lets, read_rules, with_needs_grad
from opgen.frontend.numbers import read_numbers, tensor_entries, without_items
from opgen.frontend.outputs import match_results, out_arguments, read_new_tensors, stand_for
from opgen.frontend.parallel import with_parallel
from opgen.frontend.report import Report, unknown
from opgen.frontend.seeds import check_drawn, for_formulas, read_random, with_drawn
from opgen.frontend.signature import name_problem
from opgen.frontend.structure import Tree, key_of
from opgen.frontend.tests import TestsReader
from opgen.frontend.tolerance import may_ignore, read_tolerances
from opgen.frontend.workspace import returns_workspace, with_workspace, without_workspace
from opgen.model.op import Op, Output, Result
from opgen.model.plan import Planner, Rule
from opgen.model.schema import Schema
from opgen.model.source import Code
from opgen.model.tensor_types import TensorType, is_list


class OpReader:
    def __init__(self, tree: Tree, schema: Schema, report: Report) -> None:
        # The hand-written files that the op names.
        self.sources: set[Path] = set()
        self._whole_schema, schema = schema, without_workspace(schema, tree, report)
        self._tree, self._schema, self._report = tree, schema, report
        self._new_tensors = tensor_entries(tree.get("outputs", {}))
        self._out_arguments = out_arguments(schema, tree["inputs"], self._new_tensors)

    def read(self, callees: Mapping[str, Sequence[Schema]]) -> Op | None:
        """The op, which has no fingerprint yet, or None if its spec has a mistake."""
        tree, schema, report = self._tree, self._schema, self._report
        table = read_dtype_table(tree, schema, report)
        # An entry like `B + 1` binds `B` only where the spec needs it to. Otherwise the tensor that has `B` by itself
        # says what it is, wherever that stands.
        first_try = Report()
        matching, lets, rules, inputs, scope = self._read_inputs(table, first_try, solves=False)
        if first_try.failures:
            matching, lets, rules, inputs, scope = self._read_inputs(table, report, solves=True)
        else:
            report.diagnostics += first_try.diagnostics
        scope = with_presence_facts(scope, inputs)

        names = list(map(str, self._new_tensors))
        types, with_outputs = read_new_tensors(self._new_tensors, scope, report)
        allocated = [*names, *scratch_names(tree.get("npu", []))]
        accepted, produced = read_formats(tree.get("formats", {}), schema, allocated, scope, report)
        outputs, results = self._outputs(types, produced)
        with_outputs = self._with_out_arguments(with_outputs, outputs)
        random = read_random(tree, schema, with_outputs, scope, report)
        numbers = read_numbers(tree.get("outputs", {}), with_drawn(tree, scope), report)
        in_formulas = for_formulas(tree, with_outputs, numbers)
        with_outputs = with_drawn(tree, with_outputs)

        mutated = [a.name for a in schema.arguments if a.type.mutable and a not in self._out_arguments]
        gradients = [f"{argument.name}.grad" for argument in schema.arguments if argument.type.is_tensor]
        subjects = [*names, *mutated, *gradients]
        tolerances = read_tolerances(tree.get("tolerance", {}), subjects, with_needs_grad(scope, schema), report)
        unspecified = [name for name in (*names, *mutated) if may_ignore(tolerances.get(name, tolerances["default"]))]
        launches = LaunchReader(
            with_needs_grad(with_outputs, schema),
            list(types),
            mutated,
            unspecified,
            produced,
            callees,
            self.sources,
            report,
        )
        count = None if len(types) == 1 and is_list(*types.values()) else len(names)
        cpu = None
        if tree.get("cpu"):
            with report.catching():
                cpu = read_function(tree["cpu"], self.sources)

        variables = tuple(map(str, table.variables))
        planner = Planner(variables, list(matching.dims), matching.presence)
        op = Op(
            schema=schema,
            doc="\n".join(line.rstrip() for line in tree.get("doc", "").strip().split("\n")),
            socs=table.socs,
            type_variables=variables,
            row_variables=tuple(matching.unbound_variables),
            dtype_rows=table.rows,
            dims=tuple(matching.dims.values()),
            inputs=inputs,
            lets=lets,
            plan=planner.plan(inputs, rules, has_rows=bool(table.rows)),
            outputs=outputs,
            results=results,
            formats=accepted,
            host=read_host(tree, schema, inputs, report),
            autocast=read_autocast(tree, report),
            golden=self._body("golden", with_drawn(tree, scope), count) or Code("", ()),
            baseline=self._body("baseline", with_drawn(tree, scope), count),
            tolerances=tolerances,
            backward=without_items(
                BackwardReader(schema, in_formulas, names, callees, report).backward(tree.get("backward", {})), results
            ),
            launches=launches.launches(tree.get("npu", [])),
            cpu=cpu,
            tests=TestsReader(schema, scope, names, report).tests(tree.get("tests", {})),
            fingerprint="",
            place=tree["op"].place(),
            random=random,
            numbers=numbers,
        )
        if report.failures:
            return None
        check_host(op, tree, report)
        check_drawn(op, tree, callees, report)
        if report.failures:
            return None
        op = with_parallel(op, tree, report)
        if report.failures:
            return None
        advise(op, tree, report)
        op = with_workspace(op, self._whole_schema, tree, scope, report)
        return None if report.failures else op

    def _read_inputs(
        self, table: DtypeTable, report: Report, *, solves: bool
    ) -> tuple[Inputs, dict[str, Expression], list[Rule], dict[str, TensorType], Scope]:
        """`inputs`, `let` and `requires`, which read each other's names."""
        matching = self._match_inputs(table, report, solves=solves)
        lets, scope = read_lets(self._tree.get("let", {}), self._without_out_arguments(matching.scope()), report)
        check_let_columns(table, scope, self._schema, report)
        rules, scope = read_rules(self._tree.get("requires", []), scope, report)
        return matching, lets, rules, matching.finish(scope), scope

    def _match_inputs(self, table: DtypeTable, report: Report, *, solves: bool) -> Inputs:
        tree = self._tree
        tensors = {a.name: a for a in self._schema.arguments if a.type.is_tensor and a not in self._out_arguments}
        inputs = Inputs(self._schema, list(map(str, table.variables)), tree.get("let", {}), report, solves=solves)
        untyped = [name for name in tensors if name not in tree["inputs"]]
        for name, text in tree["inputs"].items():
            if name in tensors:
                inputs.match(tensors[name], text)
            elif argument := self._schema.argument(name):
                report.error(name, f"`{name}` is `{argument.type}`, and only a tensor has an entry here")
            else:
                report.add(unknown("tensor argument", name, untyped or list(tensors)))
                # Its dims are meant for the one argument that has no type.
                if len(untyped) == 1:
                    inputs.match(tensors[untyped.pop()], text)
        if not tree["inputs"].start.broken:
            for name in untyped:
                report.error(key_of(tree, "inputs"), f"the tensor `{name}` has no type here")
        for variable in table.variables:
            if variable in inputs.unbound_variables and any(len(row.dtypes[variable]) > 1 for row in table.rows):
                problem = f"no input has the type variable `{variable}`, so each row must give it one dtype"
                report.error(variable, "" if untyped else problem)
        return inputs

    def _without_out_arguments(self, scope: Scope) -> Scope:
        reasons = {a.name: f"`{a.name}` stands for an output, and is not read" for a in self._out_arguments}
        names = {name: binding for name, binding in scope.names.items() if name not in reasons}
        return replace(scope, names=names, hidden={**scope.hidden, **reasons})

    def _with_out_arguments(self, scope: Scope, outputs: Sequence[Output]) -> Scope:
        """A launch may call an output by its argument's name."""
        renamed = {
            output.argument: output.name for output in outputs if output.argument and output.argument != output.name
        }
        for argument in renamed.keys() & scope.names.keys():
            self._report.error(self._tree["op"], f"the argument `{argument}` has the name of another output")
        return scope.extended(
            {argument: replace(scope.names[name], same_as=name) for argument, name in renamed.items()}
        )

    def _outputs(
        self, types: Mapping[str, TensorType], formats: Mapping[str, Expression]
    ) -> tuple[tuple[Output, ...], tuple[Result, ...]]:
        written, text = self._tree.get("outputs", {}), self._tree["op"]
        outputs = [Output(name, type, formats.get(name)) for name, type in types.items()]
        if returns_workspace(self._tree):  # these are the outputs of the op that it sizes
            return tuple(outputs), ()
        if len(types) == len(self._new_tensors) and not ("outputs" in self._tree and written.start.broken):
            with self._report.catching():
                if self._out_arguments:
                    outputs = stand_for(self._out_arguments, outputs, text)
                return tuple(outputs), match_results(self._schema, outputs, text, written)
        return tuple(outputs), ()

    def _body(self, key: str, scope: Scope, results: int | None) -> Code | None:
        if key in self._tree:
            with self._report.catching():
                reported = (name for name, reason in scope.hidden.items() if not reason and not name_problem(name))
                names = list(dict.fromkeys([*scope.names, *reported]))
                return read_body(self._tree[key], names, results, self._report)
        return None
