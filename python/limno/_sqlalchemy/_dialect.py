"""Connects SQLAlchemy to a session, and tells it what the catalog has."""

import itertools
import warnings
import weakref
from types import ModuleType
from typing import Any

from sqlalchemy import exc
from sqlalchemy.engine import default

import limno

from ._compilers import DefinitionCompiler, Preparer, StatementCompiler
from ._types import TypeCompiler, described

ARGUMENTS = ("metastore", "database", "memory_limit")
USUAL_ISOLATION, AUTOCOMMIT = "READ COMMITTED", "AUTOCOMMIT"


class LimnoDialect(default.DefaultDialect):
    name = "limno"
    driver = "limno"

    preparer: Any = Preparer
    statement_compiler = StatementCompiler
    ddl_compiler = DefinitionCompiler
    type_compiler = type_compiler_cls = TypeCompiler

    supports_statement_cache = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_multivalues_insert = True
    supports_comments = inline_comments = True
    supports_alter = False
    supports_empty_insert = False
    postfetch_lastrowid = False
    div_is_floordiv = False
    max_identifier_length = 255

    # Their programs know that nothing can be rolled back.
    _autocommitting: "weakref.WeakSet[limno.Connection]" = weakref.WeakSet()

    def __init__(self, isolation_level: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._is_autocommit = isolation_level == AUTOCOMMIT

    @classmethod
    def import_dbapi(cls) -> ModuleType:
        return limno

    # What SQLAlchemy 1.4 calls it, which Superset has.
    dbapi: Any = import_dbapi

    def create_connect_args(self, url: Any) -> tuple[list[Any], dict[str, Any]]:
        if url.host or url.username or url.port:
            raise exc.ArgumentError(
                "a limno URL has no host. Write limno:///relative/folder, limno:////absolute/folder "
                "or limno://?metastore=thrift://host:9083"
            )
        settings = {key: value if isinstance(value, str) else value[-1] for key, value in url.query.items()}
        arguments: dict[str, Any] = {name: settings.pop(name) for name in ARGUMENTS if name in settings}
        if unknown := [key for key in settings if "." not in key]:
            raise exc.ArgumentError(
                f"a limno URL has no `{unknown[0]}`. It takes {', '.join(ARGUMENTS)} and the keys of SET"
            )
        return [], {"warehouse": url.database or None, "settings": settings, **arguments}

    def do_rollback(self, dbapi_connection: Any) -> None:
        """An error here would hide the one that led to the rollback."""
        try:
            dbapi_connection.rollback()
        except limno.NotSupportedError as refusal:
            if self.get_isolation_level(dbapi_connection) != AUTOCOMMIT:
                warnings.warn(f"nothing was rolled back: {refusal}", limno.Warning, stacklevel=2)

    def get_isolation_level_values(self, dbapi_conn: Any) -> Any:
        return [USUAL_ISOLATION, AUTOCOMMIT]

    def get_isolation_level(self, dbapi_connection: Any) -> Any:
        is_known = self._is_autocommit or unwrapped(dbapi_connection) in self._autocommitting
        return AUTOCOMMIT if is_known else USUAL_ISOLATION

    def set_isolation_level(self, dbapi_connection: Any, level: str) -> None:
        dbapi_connection.commit()
        change = self._autocommitting.add if level == AUTOCOMMIT else self._autocommitting.discard
        change(unwrapped(dbapi_connection))

    def is_disconnect(self, e: Any, connection: Any, cursor: Any) -> bool:
        return connection is not None and not unwrapped(connection)._is_usable()

    def _get_server_version_info(self, connection: Any) -> tuple[int, ...]:
        return tuple(map(int, itertools.takewhile(str.isdigit, limno.__version__.split("."))))

    def _get_default_schema_name(self, connection: Any) -> str:
        return connection.exec_driver_sql("SELECT current_database()").scalar()

    def get_schema_names(self, connection: Any, **_: Any) -> list[str]:
        return [row[0] for row in connection.exec_driver_sql("SHOW DATABASES")]

    def get_table_names(self, connection: Any, schema: str | None = None, **_: Any) -> list[str]:
        views = set(self.get_view_names(connection, schema))
        return [name for name in self._listed(connection, "TABLES", schema) if name not in views]

    def get_view_names(self, connection: Any, schema: str | None = None, **_: Any) -> list[str]:
        return self._listed(connection, "VIEWS", schema)

    def get_temp_view_names(self, connection: Any, schema: str | None = None, **_: Any) -> list[str]:
        return self._listed(connection, "VIEWS", schema, is_temporary=True)

    def get_temp_table_names(self, connection: Any, schema: str | None = None, **_: Any) -> list[str]:
        return []

    def has_table(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> bool:
        try:
            self._ask(connection, "DESCRIBE TABLE", table_name, schema)
        except exc.NoSuchTableError:
            return False
        return True

    def get_columns(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> Any:
        rows = self._ask(connection, "DESCRIBE TABLE", table_name, schema)
        # The headings that follow the columns have no type.
        return [
            {"name": name, "type": described(kind), "nullable": True, "default": None, "comment": comment}
            for name, kind, comment in itertools.takewhile(lambda row: row[1], rows)
        ]

    def get_view_definition(
        self, connection: Any, view_name: str, schema: str | None = None, **_: Any
    ) -> str:
        return self._ask(connection, "SHOW CREATE TABLE", view_name, schema)[0][0]

    def get_table_comment(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> Any:
        if table_name.lower() not in self.get_table_names(connection, schema):
            return {"text": None}
        return {"text": self._ask(connection, "DESCRIBE DETAIL", table_name, schema)[0].description}

    def get_pk_constraint(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> Any:
        return {"constrained_columns": [], "name": None}

    def get_foreign_keys(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> Any:
        return []

    def get_indexes(self, connection: Any, table_name: str, schema: str | None = None, **_: Any) -> Any:
        return []

    def get_unique_constraints(
        self, connection: Any, table_name: str, schema: str | None = None, **_: Any
    ) -> Any:
        return []

    def _listed(
        self, connection: Any, kind: str, schema: str | None, is_temporary: bool = False
    ) -> list[str]:
        place = f" IN {self._quoted(schema.split('.'))}" if schema else ""
        return [row[1] for row in connection.exec_driver_sql(f"SHOW {kind}{place}") if row[2] == is_temporary]

    def _quoted(self, parts: list[str]) -> str:
        return ".".join(map(self.identifier_preparer.quote_identifier, parts))

    def _ask(self, connection: Any, question: str, table: str, schema: str | None) -> list[Any]:
        name = self._quoted([*(schema.split(".") if schema else []), table])
        try:
            return connection.exec_driver_sql(f"{question} {name}").fetchall()
        except exc.ProgrammingError as error:
            if isinstance(error.orig, limno.NotFoundError):
                raise exc.NoSuchTableError(f"{schema}.{table}" if schema else table) from error
            raise


def unwrapped(connection: Any) -> limno.Connection:
    """SQLAlchemy sometimes gives its pool's wrapper in place of the connection."""
    return getattr(connection, "dbapi_connection", connection)
