"""Walks a file's statements in the order in which they run, and sums the file up."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from tfresolve.graphs import reachable
from tfresolve.scan.facts import Location, PythonClue
from tfresolve.scan.python import guards
from tfresolve.scan.python.expressions import ExpressionWalker, Position
from tfresolve.scan.python.module import DottedName, Module, Reference
from tfresolve.scan.python.parsing import Code, children, first_error, string_value, text_of
from tfresolve.scan.python.scopes import Binding, Scope, targets_of
from tfresolve.scan.python.syntax import future_features, syntax_clues

_MAIN_GUARD = re.compile(
    r"""__name__\s*(==|is|in)\s*\(?['"]__main__|__main__['"]\s*==\s*__name__"""
)
_DEFINES_NAMES = {("globals",), ("locals",), ("vars",), ("exec",), ("execfile",)}

_Options = tuple[tuple[Reference, ...], ...]


def read_module(path: str, pieces: Sequence[Code]) -> Module:
    """Sum up a file, or a notebook whose cells are `pieces`."""
    futures = {feature for code in pieces for feature in future_features(code.text)}
    walker = _StatementWalker(path, lazy_annotations="annotations" in futures)
    for code in pieces:
        walker.walk(code.tree, Position(walker.globals, code.cell))
    while walker.bodies:
        walker.walk(*walker.bodies.popleft())
    walker.handlers.clear()  # They refer to the walker, which would keep the trees in memory.

    clues: dict[str, PythonClue] = {}
    for code in pieces:
        for clue in syntax_clues(path, code, futures):
            clues.setdefault(clue.detail, clue)
    errors = (Location(path, line, code.cell) for code in pieces if (line := first_error(code)))
    error = next(errors, None)
    references = walker.settled_references()
    names = walker.globals.bindings
    return Module(
        path=path,
        references=references,
        names={name: targets_of(walker.globals.reaching(name, ())) for name in names},
        stars=tuple(walker.stars),
        exports=_exports(names.get("__all__", [])),
        fallbacks=tuple(walker.fallbacks),
        assigned=tuple(walker.assigned),
        methods=walker.methods,
        sys_path=tuple(dict.fromkeys(walker.sys_path)),
        variables=tuple(walker.variables),
        programs=walker.programs,
        clues=tuple(clues.values()),
        has_main_guard=walker.has_main_guard,
        has_hidden_names=bool(error)
        or "__getattr__" in names
        or any(r.target.parts in _DEFINES_NAMES for r in references),
        syntax_error=error,
    )


class _StatementWalker(ExpressionWalker):
    def __init__(self, path: str, lazy_annotations: bool) -> None:
        super().__init__(path, lazy_annotations)
        self.globals = Scope("module")
        self.stars: list[DottedName] = []
        self.fallbacks: list[_Options] = []
        self.has_main_guard = False
        self._options: dict[int, _Options] = {}
        self._guards_that_return: set[int] = set()
        self.handlers |= {
            "block": self._block,
            "import_statement": self._import,
            "import_from_statement": self._import_from,
            "future_import_statement": lambda node, at: None,
            "assignment": self._assignment,
            "augmented_assignment": self._augmented_assignment,
            "function_definition": self._function_definition,
            "class_definition": self._class_definition,
            "global_statement": self._declaration,
            "nonlocal_statement": self._declaration,
            "if_statement": self._if,
            "for_statement": self._for,
            "try_statement": self._try,
            "case_clause": self._case,
        }

    def settled_references(self) -> tuple[Reference, ...]:
        """Return the references in the file's order, less those to a variable assigned later."""
        shadowed = {
            index
            for index, scope, name in self.outer_names
            if scope.kind != "class" and name in scope.bindings
        }
        kept = (r for index, r in enumerate(self.references) if index not in shadowed)
        return tuple(sorted(kept, key=lambda r: (r.location.cell, r.location.line)))

    def _block(self, node: Node, at: Position) -> None:
        for statement in node.named_children:
            self.walk(statement, at)
            at = at.guarded(statement.id in self._guards_that_return)

    def _import(self, node: Node, at: Position) -> None:
        for item in node.children_by_field_name("name"):
            module, alias = _name_and_alias(item)
            target = DottedName(module, module, optional=at.optional_imports)
            self.add_import(target, item, at)
            bound = target if alias else target._replace(parts=module[:1])
            at.scope.bind(alias or module[0], Binding((bound,), at.branch))

    def _import_from(self, node: Node, at: Position) -> None:
        source = "".join(text_of(node.child_by_field_name("module_name")).split())
        module = tuple(re.findall(r"\w+", source))
        origin = DottedName(
            module, module, len(source) - len(source.lstrip(".")), at.optional_imports
        )
        if any(child.type == "wildcard_import" for child in node.named_children):
            self.stars.append(origin)
            self.add_import(origin, node, at)
        for item in node.children_by_field_name("name"):
            name, alias = _name_and_alias(item)
            target = origin.extended(name)
            self.add_import(target, item, at)
            at.scope.bind(alias or name[0], Binding((target,), at.branch))

    def _assignment(self, node: Node, at: Position) -> None:
        self.annotation(node.child_by_field_name("type"), at.guarded(at.in_function))
        sides = [node.child_by_field_name("left")]
        value = node.child_by_field_name("right")
        while value and value.type == "assignment":
            sides.append(value.child_by_field_name("left"))
            value = value.child_by_field_name("right")
        before = len(self.references)
        is_guard = self.walk_test(value, at)
        is_alias = value is not None and re.fullmatch(r"[\w.]+", text_of(value)[:200])
        targets = tuple(r.target for r in self.references[before:]) if is_alias else ()
        if value and text_of(sides[0]) == "sys.path":
            self.add_to_sys_path(children(value), at)
        for side in sides:
            self.bind(side, at, Binding(targets, value=value, is_guard=is_guard))

    def _augmented_assignment(self, node: Node, at: Position) -> None:
        left, *_, right = node.named_children
        self.walk(left, at)
        self.walk(right, at)
        if text_of(left) == "sys.path":
            self.add_to_sys_path([right], at)
        elif left.type == "identifier":
            self.bind(left, at)

    def _function_definition(self, node: Node, at: Position) -> None:
        self.function(node, at)
        name = node.child_by_field_name("name")
        is_guard = guards.tells_of_environment(DottedName((text_of(name),)))
        self.bind(name, at, Binding(is_guard=is_guard))

    def _class_definition(self, node: Node, at: Position) -> None:
        self.walk(node.child_by_field_name("superclasses"), at)
        self.walk(node.child_by_field_name("body"), at._replace(scope=Scope("class", at.scope)))
        self.bind(node.child_by_field_name("name"), at)

    def _declaration(self, node: Node, at: Position) -> None:
        for name in map(text_of, children(node)):
            outer = (
                at.scope.parent and node.type == "nonlocal_statement" and at.scope.parent.find(name)
            )
            at.scope.declared[name] = outer or self.globals

    def _if(self, node: Node, at: Position) -> None:
        is_guarded = False
        for number, clause in enumerate([node, *node.children_by_field_name("alternative")]):
            condition = clause.child_by_field_name("condition")
            is_guarded |= self.walk_test(condition, at.guarded(is_guarded))
            text = text_of(condition)
            inside = at.arm(node, number).guarded(is_guarded or text in ("False", "0"))
            if _MAIN_GUARD.search(text):
                self.has_main_guard = True
                inside = inside._replace(in_main_guard=True)
            else:
                inside = inside._replace(is_conditional=True)
            block = clause.child_by_field_name("consequence" if condition else "body")
            self.walk(block, inside)
            if is_guarded and guards.ends_in_return(block):
                self._guards_that_return.add(node.id)

    def _for(self, node: Node, at: Position) -> None:
        self.walk(node.child_by_field_name("right"), at)
        self.bind(node.child_by_field_name("left"), at)
        self.walk(node.child_by_field_name("body"), at)
        self.walk(node.child_by_field_name("alternative"), at)

    def _try(self, node: Node, at: Position) -> None:
        body, *clauses = children(node)
        handlers = {c: guards.protection(body, c) for c in clauses if c.type == "except_clause"}
        tried = at.arm(node, 0)._replace(
            optional_imports=at.optional_imports or any(p.imports for p in handlers.values()),
            optional_names=at.optional_names or any(p.names for p in handlers.values()),
        )
        options = [self._imports_in(body, tried)]
        for number, clause in enumerate(clauses, 1):
            if clause not in handlers:
                is_else = clause.type == "else_clause"
                is_guarded = is_else and tried.optional_imports and bool(options[0])
                self.walk(clause, (at.arm(node, 0) if is_else else at).guarded(is_guarded))
                continue
            imports = self._handler(clause, at.arm(node, number).guarded(any(handlers[clause])))
            if handlers[clause].imports:
                options += imports
        self._options[node.id] = tuple(options)
        if len(options) > 1 and all(options) and not at.optional_imports:
            self.fallbacks.append(tuple(options))

    def _handler(self, clause: Node, at: Position) -> _Options:
        """Walk an `except` clause, and return the groups of imports that it falls back on."""
        *caught, block = children(clause)
        for exception in caught[:1]:
            self.walk(exception, at)
        for old_style_name in caught[1:]:
            self.bind(old_style_name, at)
        imports = self._imports_in(block, at)
        nested = (self._options[s.id] for s in children(block) if s.id in self._options)
        return next(nested, (imports,))

    def _imports_in(self, block: Node, at: Position) -> tuple[Reference, ...]:
        before = len(self.references)
        self.walk(block, at)
        return tuple(reference for reference in self.references[before:] if reference.is_import)

    def _case(self, node: Node, at: Position) -> None:
        at = at.arm(node, 0)
        for child in children(node):
            if child.type != "case_pattern":
                self.walk(child, at)
                continue
            for part in filter(_is_capture, reachable([child], lambda part: part.named_children)):
                for name in part.named_children[-1:]:
                    self.bind(name, at)


def _is_capture(part: Node) -> bool:
    """Return whether a part of a `case` pattern ends in a name that it binds."""
    if part.parent and part.parent.type == "class_pattern":
        return False
    is_plain_name = part.type == "dotted_name" and part.child_count == 1
    return is_plain_name or part.type in ("splat_pattern", "as_pattern")


def _name_and_alias(item: Node) -> tuple[tuple[str, ...], str]:
    name = item.child_by_field_name("name") or item
    return tuple(map(text_of, children(name))), text_of(item.child_by_field_name("alias"))


def _exports(bindings: list[Binding]) -> frozenset[str] | None:
    value = bindings[0].value if len(bindings) == 1 else None
    if not value or value.type not in ("list", "tuple"):
        return None
    return frozenset(filter(None, map(string_value, children(value)))) or None
