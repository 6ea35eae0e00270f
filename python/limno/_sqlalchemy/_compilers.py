"""Where Spark's SQL differs from what SQLAlchemy writes by default."""

import datetime
import re
from typing import Any

from sqlalchemy import exc, types
from sqlalchemy.sql import compiler

from ._types import quoted

# With SQLAlchemy's own list, the words that cannot be every kind of name.
RESERVED = """anti by cluster distribute div exists ilike interval lateral lines minus of over partition pivot
    qualify regexp rlike semi sort tablesample unpivot values window"""
# A Delta table can have these in a column's name only if it maps its columns.
NEED_MAPPING = set(" ,;{}()\n\t=")


class Preparer(compiler.IdentifierPreparer):
    reserved_words = compiler.RESERVED_WORDS | set(RESERVED.split())
    # A `$` may stand only in quotes.
    legal_characters = re.compile(r"^[A-Z0-9_]+\Z", re.IGNORECASE | re.ASCII)

    def __init__(self, dialect: Any) -> None:
        super().__init__(dialect, initial_quote="`", escape_quote="`")

    def quote_identifier(self, value: str) -> str:
        # No quoting stops a name from being read as a variable, which may hold a secret.
        if "${" in value:
            raise exc.CompileError(f"the name {value!r} would be read as a variable. Take out its `${{`")
        return super().quote_identifier(value)

    def quote_schema(self, schema: str, *_: Any, **__: Any) -> str:
        """A schema may be `catalog.database`."""
        return ".".join(map(self.quote, schema.split("."))) if "." in schema else self.quote(schema)


class StatementCompiler(compiler.SQLCompiler):
    def limit_clause(self, select: Any, **options: Any) -> str:
        clauses = [("LIMIT", select._limit_clause), ("OFFSET", select._offset_clause)]
        return "".join(
            f"\n {word} {self.process(count, **options)}" for word, count in clauses if count is not None
        )

    def render_literal_value(self, value: Any, type_: Any) -> str:
        if isinstance(type_, types.TypeDecorator | types.Enum):
            return self._escaped(super().render_literal_value(value, type_))
        match value:
            case str():
                return quoted(value)
            case bytes():
                return f"X'{value.hex()}'"
            case datetime.datetime():
                return f"{'TIMESTAMP' if value.tzinfo else 'TIMESTAMP_NTZ'} '{value.isoformat(' ')}'"
            case datetime.date():
                return f"DATE '{value.isoformat()}'"
        return self._escaped(super().render_literal_value(value, type_))

    def _escaped(self, literal: str) -> str:
        """SQLAlchemy doubles a string's quotes, but leaves its backslashes."""
        return quoted(literal[1:-1].replace("''", "'")) if literal.startswith("'") else literal

    def visit_empty_set_expr(self, element_types: Any, **_: Any) -> str:
        return f"SELECT {', '.join(['NULL'] * max(len(element_types), 1))} WHERE false"

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return self._matching(binary, "RLIKE", options)

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **options: Any) -> str:
        return self._matching(binary, "NOT RLIKE", options)

    def _matching(self, binary: Any, operator: str, options: dict[str, Any]) -> str:
        if binary.modifiers.get("flags") is not None:
            raise exc.CompileError("a pattern takes no flags. Start it with them, as in (?i)")
        return f"{self.process(binary.left, **options)} {operator} {self.process(binary.right, **options)}"


class DefinitionCompiler(compiler.DDLCompiler):
    """A lake table has no indexes, and nothing upholds its keys, so both are left out."""

    def get_column_specification(self, column: Any, **options: Any) -> str:
        comment = f" COMMENT {quoted(column.comment)}" if column.comment else ""
        return super().get_column_specification(column, **options) + comment

    def post_create_table(self, table: Any) -> str:
        properties = []
        if any(NEED_MAPPING & set(column.name) for column in table.columns):
            properties.append("'delta.columnMapping.mode' = 'name'")
        if any(self.get_column_default_string(column) is not None for column in table.columns):
            properties.append("'delta.feature.allowColumnDefaults' = 'supported'")
        comment = f" COMMENT {quoted(table.comment)}" if table.comment else ""
        return comment + (f" TBLPROPERTIES ({', '.join(properties)})" if properties else "")

    def visit_primary_key_constraint(self, constraint: Any, **_: Any) -> Any:
        return None

    def visit_foreign_key_constraint(self, constraint: Any, **_: Any) -> Any:
        return None

    def visit_unique_constraint(self, constraint: Any, **_: Any) -> str:
        raise exc.CompileError("a lake table cannot keep values unique. Take the constraint out")

    def visit_create_index(self, create: Any, *_: Any, **__: Any) -> str:
        return self.visit_unique_constraint(create.element) if create.element.unique else ""

    def visit_drop_index(self, drop: Any, **_: Any) -> str:
        return ""
