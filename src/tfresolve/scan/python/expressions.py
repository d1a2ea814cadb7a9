"""Walks expressions, and records each use of a name that comes from an import."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tree_sitter import Node

from tfresolve.knowledge.system_packages import known_programs
from tfresolve.scan.facts import Call, Location
from tfresolve.scan.python import guards
from tfresolve.scan.python.module import DottedName, Reference, VariableSetting
from tfresolve.scan.python.parsing import children, line_of, string_value, text_of
from tfresolve.scan.python.scopes import Binding, Branch, Scope, targets_of
from tfresolve.scan.python.sys_path import folders_meant

_LITERALS = {"integer", "float", "comment", "true", "false", "none"}
_IMPORTERS = {("importlib", "import_module"), ("__import__",)}
_MODULE_NAME = re.compile(r"\.*[A-Za-z_]\w*(\.\w+)*")


class Position(NamedTuple):
    """Where in a file the walk is."""

    scope: Scope
    cell: int = 0
    branch: Branch = ()
    optional_imports: bool = False
    optional_names: bool = False
    in_function: bool = False
    in_main_guard: bool = False
    is_conditional: bool = False

    def guarded(self, is_guarded: bool = True) -> "Position":
        return self._replace(optional_imports=True, optional_names=True) if is_guarded else self

    def arm(self, statement: Node, number: int) -> "Position":
        return self._replace(branch=(*self.branch, (statement.id, number)))


class ExpressionWalker:
    def __init__(self, path: str, lazy_annotations: bool) -> None:
        self.path = path
        self._lazy_annotations = lazy_annotations
        self.references: list[Reference] = []
        self.assigned: list[DottedName] = []
        self.methods: dict[str, Reference | None] = {}
        self.sys_path: list[str] = []
        self.variables: list[VariableSetting] = []
        self.programs: dict[str, Location] = {}
        self.outer_names: list[tuple[int, Scope, str]] = []
        """Each reference whose name its own scope had not bound yet, by its index."""
        self.bodies: deque[tuple[Node, Position]] = deque()
        """The functions to walk once the scope around them is complete."""
        self._tests_seen = 0
        self.handlers: dict[str, Callable[[Node, Position], object]] = {
            "identifier": self.use,
            "attribute": self.use,
            "call": self._call,
            "string_content": self._string,
            "keyword_argument": lambda node, at: self.walk(node.child_by_field_name("value"), at),
            "lambda": self.function,
            "named_expression": self._named_expression,
            "as_pattern_target": self.bind,
            "conditional_expression": self._conditional,
            "boolean_operator": self._boolean,
            "list_comprehension": self._comprehension,
            "set_comprehension": self._comprehension,
            "dictionary_comprehension": self._comprehension,
            "generator_expression": self._comprehension,
        }

    def walk(self, node: Node | None, at: Position) -> None:
        """Visit `node`, with a stack, since a long sum is deeper than Python's recursion limit."""
        pending = [node] if node else []
        while pending:
            node = pending.pop()
            if handler := self.handlers.get(kind := node.type):
                handler(node, at)
            elif kind not in _LITERALS:
                pending += node.named_children[::-1]

    def walk_test(self, node: Node | None, at: Position) -> bool:
        """Visit `node`, and return whether its value depends on the environment."""
        before = self._tests_seen
        self.walk(node, at)
        return self._tests_seen > before

    def use(self, node: Node, at: Position, call: Call | None = None) -> tuple[DottedName, ...]:
        """Record a use of the dotted name `node`, and return what it stands for."""
        start, attributes = _split(node)
        if start.type != "identifier":
            self.walk(start, at)
            return ()
        name = text_of(start)
        scope = at.scope.find(name)
        bindings = scope.reaching(name, at.branch) if scope else [Binding((DottedName((name,)),))]
        targets = _best_imports(bindings, scope, name, attributes)
        if any(b.is_guard for b in bindings) or any(map(guards.tells_of_environment, targets)):
            self._tests_seen += 1
        for target in targets:
            if scope is not at.scope:
                self.outer_names.append((len(self.references), at.scope, name))
            self.references.append(
                self._reference(target.extended((), at.optional_names), node, at, call)
            )
        return targets

    def add_import(self, target: DottedName, node: Node, at: Position) -> None:
        self.references.append(self._reference(target, node, at)._replace(is_import=True))

    def bind(self, node: Node | None, at: Position, binding: Binding | None = None) -> None:
        """Record an assignment to `node`, which may be a name, an attribute or a tuple of them."""
        if node is None:
            return
        binding = binding or Binding()
        if node.type == "identifier":
            is_guard = binding.is_guard or _records_outcome(text_of(node), binding.value, at)
            at.scope.bind(
                text_of(node), Binding(binding.targets, at.branch, binding.value, is_guard)
            )
        elif node.type == "attribute":
            owner, *_, attribute = node.named_children
            self.assigned += (t.extended((text_of(attribute),)) for t in self.use(owner, at))
        elif node.type == "subscript":
            self.walk(node, at)
            owner, *_, key = node.named_children
            if text_of(owner).endswith("environ") and binding.value:
                self._set_variable(key, binding.value, at)
        else:
            for child in node.named_children:
                self.bind(child, at, Binding(is_guard=binding.is_guard))

    def function(self, node: Node, at: Position) -> None:
        """Visit a function's signature now, and queue its body."""
        inside = at._replace(scope=Scope("function", at.scope), in_function=True)
        inside = inside.arm(node, 0)
        for parameter in children(node.child_by_field_name("parameters")):
            self.annotation(parameter.child_by_field_name("type"), at)
            self.walk(parameter.child_by_field_name("value"), at)
            has_parts = parameter.type.startswith(("typed_", "default_"))
            self.bind(parameter.named_children[0] if has_parts else parameter, inside)
        self.annotation(node.child_by_field_name("return_type"), at)
        if body := node.child_by_field_name("body"):
            # A function that imports into a global name is walked before those that use the name.
            is_first = b"global " in (body.text or b"")
            (self.bodies.appendleft if is_first else self.bodies.append)((body, inside))

    def annotation(self, node: Node | None, at: Position) -> None:
        self.walk(node, at.guarded(self._lazy_annotations))

    def add_to_sys_path(self, nodes: Iterable[Node], at: Position) -> None:
        def value_of(name: str) -> Node | None:
            return next((binding.value for binding in at.scope.lookup(name, at.branch)), None)

        for node in nodes:
            if node.type == "list":
                self.add_to_sys_path(children(node), at)
            else:
                self.sys_path += folders_meant(self.path, node, value_of)

    def _reference(
        self, target: DottedName, node: Node, at: Position, call: Call | None = None
    ) -> Reference:
        location = Location(self.path, line_of(node), at.cell)
        return Reference(
            target, location, not at.in_function, at.in_main_guard, at.is_conditional, call
        )

    def _call(self, node: Node, at: Position) -> None:
        function, *_, argument_list = node.named_children
        is_generator = argument_list.type != "argument_list"
        arguments = [argument_list] if is_generator else children(argument_list)
        targets = self.use(function, at, _shape(arguments))
        if function.type == "attribute" and all(target.is_unbound for target in targets):
            name = text_of(function.named_children[-1])
            if self.methods.get(name) is None:
                place = self._reference(DottedName((name,)), function, at)
                self.methods[name] = None if at.optional_names else place
        before = len(self.references)
        self.walk(argument_list, at)
        for target in targets if arguments else ():
            if target.parts in _IMPORTERS:
                self._import_by_name(arguments[0], at)
            elif target.parts[:-1] == ("sys", "path") or target.parts == ("site", "addsitedir"):
                self.add_to_sys_path(arguments[-1:], at)
            elif target.parts == ("os", "environ", "setdefault"):
                self._set_variable(arguments[0], arguments[-1], at)
            elif target.parts == ("os", "environ", "update"):
                self._update_variables(arguments, at)
            elif target.parts in (("hasattr",), ("dir",)):
                self._tests_seen += any(not r.target.is_unbound for r in self.references[before:])

    def _string(self, node: Node, at: Position) -> None:
        if (program := text_of(node)[:40].partition(" ")[0]) in known_programs():
            self.programs.setdefault(program, Location(self.path, line_of(node), at.cell))

    def _update_variables(self, arguments: list[Node], at: Position) -> None:
        for argument in arguments:
            for entry in children(argument) if argument.type == "dictionary" else [argument]:
                if entry.type in ("pair", "keyword_argument"):
                    self._set_variable(entry.named_children[0], entry.named_children[-1], at)

    def _set_variable(self, key: Node, value: Node, at: Position) -> None:
        is_keyword = key.parent is not None and key.parent.type == "keyword_argument"
        name, text = text_of(key) if is_keyword else string_value(key), string_value(value)
        if name and text is not None and key != value:
            location = Location(self.path, line_of(key), at.cell)
            self.variables.append(VariableSetting(name, text, location))

    def _import_by_name(self, argument: Node, at: Position) -> None:
        if _MODULE_NAME.fullmatch(name := string_value(argument) or "") and name[0] != ".":
            parts = tuple(name.split("."))
            self.add_import(DottedName(parts, parts, optional=at.optional_imports), argument, at)

    def _named_expression(self, node: Node, at: Position) -> None:
        self.walk(node.child_by_field_name("value"), at)
        while at.scope.kind == "comprehension" and at.scope.parent:
            at = at._replace(scope=at.scope.parent)
        self.bind(node.child_by_field_name("name"), at)

    def _conditional(self, node: Node, at: Position) -> None:
        first, *rest = children(node)
        at = at.guarded(self.walk_test(rest[0] if rest else None, at))
        for option in (first, *rest[1:]):
            self.walk(option, at)

    def _boolean(self, node: Node, at: Position) -> None:
        at = at.guarded(self.walk_test(node.child_by_field_name("left"), at))
        self.walk(node.child_by_field_name("right"), at)

    def _comprehension(self, node: Node, at: Position) -> None:
        body, *clauses = children(node)
        inside = at._replace(scope=Scope("comprehension", at.scope))
        for clause in clauses:
            if clause.type == "for_in_clause":
                for iterable in clause.children_by_field_name("right"):
                    self.walk(iterable, at if clause is clauses[0] else inside)
                self.bind(clause.child_by_field_name("left"), inside)
            else:
                self.walk(clause, inside)
        self.walk(body, inside)


def _split(node: Node) -> tuple[Node, tuple[str, ...]]:
    """Return the start of `a.b.c`, and the attributes that follow it."""
    attributes: tuple[str, ...] = ()
    while node.type == "attribute":
        node, *_, attribute = node.named_children
        attributes = (text_of(attribute), *attributes)
    return node, attributes


def _best_imports(
    bindings: list[Binding], scope: Scope | None, name: str, attributes: tuple[str, ...]
) -> tuple[DottedName, ...]:
    """Return the targets of `name.attributes`.

    After `import a.b` and `import a.c`, the name `a.b.x` belongs to the first statement.
    """
    targets = tuple(target.extended(attributes) for target in targets_of(bindings))
    if scope and len(targets) == 1 and targets[0].parts == (name, *attributes):
        full = targets[0].parts
        fitting = [
            target
            for binding in scope.bindings[name][-32:]
            for target in binding.targets
            if target.parts == (name,) and full[: len(target.module)] == target.module
        ]
        if fitting:
            best = max(fitting, key=lambda target: (len(target.module), not target.optional))
            return (best.extended(attributes, len(bindings) > 1 and targets[0].optional),)
    return targets


def _shape(arguments: list[Node]) -> Call:
    kinds = [argument.type for argument in arguments]
    keywords = tuple(
        text_of(a.named_children[0]) for a in arguments if a.type == "keyword_argument"
    )
    splats = kinds.count("list_splat") + kinds.count("dictionary_splat")
    return Call(len(arguments) - len(keywords) - splats, keywords, splats > 0)


def _records_outcome(name: str, value: Node | None, at: Position) -> bool:
    """Return whether an assignment notes how an import went: `HAVE_IT = True`, or `cv2 = None`."""
    if value is None or not at.optional_imports:
        return False
    is_imported = any(binding.targets for binding in at.scope.bindings.get(name, ())[-2:])
    return value.type in ("true", "false") or (value.type == "none" and is_imported)
