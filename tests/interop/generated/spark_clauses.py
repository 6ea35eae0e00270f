"""Random queries on the clauses that Spark has and DuckDB lacks, nested with the common shapes.

Each clause gives a query and its columns, which another query may then read as a table.
"""

from .queries import SET_OPERATORS, Generator, columns_of, items
from .spark_values import SparkValues, identifier
from .text import DOUBLE, INT, STRING, TYPES, Column, Query, listed, literal, some_value, spelled

JOIN_HINTS = ["BROADCAST", "MERGE", "SHUFFLE_HASH", "SHUFFLE_REPLICATE_NL", "NO_SUCH_HINT"]
LAYOUT_HINTS = [
    "COALESCE(1)",
    "REPARTITION(2)",
    "REPARTITION(2, c0)",
    "REPARTITION_BY_RANGE(c0)",
    "REBALANCE",
]


def names(columns):
    return listed(column.sql for column in columns)


def qualified(alias, columns):
    return [Column(f"{alias}.{column.sql}", column.kind) for column in columns]


class SparkGenerator(Generator):
    """It makes no QUALIFY, which Spark lacks, and no correlated subquery, where Spark has limits and bugs."""

    def __init__(self, rng, tables, is_ansi):
        super().__init__(rng, tables)
        self.is_ansi, self.budget = is_ansi, rng.choice([1, 1, 2, 2, 3])

    def statement(self):
        if self.chance(0.5):
            return super().statement()
        sql, columns = self.clause()
        return Query(sql, [column.kind for column in columns])

    def values(self, columns, outer=()):
        return SparkValues(self.rng, self.is_ansi, columns, self.subquery)

    def subquery(self, kinds, visible, is_scalar):
        return super().subquery(kinds, [], is_scalar)

    def query(self, kinds, outer=()):
        return super().query(kinds, [])

    def windowed(self, kinds, outer):
        return Query(spelled(super().windowed(kinds, outer).sql, "spark").partition(" QUALIFY ")[0], kinds)

    def relation(self, outer=(), is_alone=False):
        if self.budget > 0 and self.chance(0.5):
            (sql, columns), alias = self.clause(), self.alias()
            return f"({sql}) {alias}", qualified(alias, columns)
        if self.chance(0.7):
            return super().relation([], is_alone)
        name, alias = self.rng.choice(list(self.tables)), self.alias()
        whole = self.rng.choice(["100 PERCENT", "BUCKET 1 OUT OF 1", "1000000 ROWS"])
        table = self.rng.choice([identifier(self.rng, name), f"{name} TABLESAMPLE ({whole})"])
        return f"{table} {alias}", qualified(alias, self.tables[name])

    def clause(self):
        self.budget -= 1
        clauses = [self.pivot, self.unpivot, self.pipe, self.generator] * 2
        clauses += [self.struct_star, self.bare_values, self.recursive, self.hinted, self.arranged]
        clauses += [self.counted_sample, self.lateral_aliases, self.map_keys, self.ordinals]
        return self.rng.choice(clauses)()

    def projected(self, kinds):
        """A subquery with the columns c0, c1 and so on."""
        source, values = self.source([])
        selected = items(values.value(kind, self.rng.choice([0, 0, 1])) for kind in kinds)
        return f"(SELECT {selected} {source})", columns_of("", kinds)

    def pivot(self):
        rng = self.rng
        groups, keys = self.some_kinds()[: rng.randint(0, 2)], self.some_kinds()[: rng.choice([1, 1, 2])]
        measured = rng.choice(TYPES)
        rows, columns = self.projected([*groups, *keys, measured])
        kinds = [rng.choice([measured, INT]) for _ in range(rng.choice([1, 1, 2]))]
        calls = items((self.values(columns[-1:]).aggregate(kind) for kind in kinds), "a")
        drawn = [listed(literal(some_value(rng, kind), kind) for kind in keys) for _ in range(3)]
        cases = [f"({case})" for case in dict.fromkeys(drawn)]
        key = names(columns[len(groups) : -1])
        made = [
            Column(f"p{case}" + (f"_a{call}" if len(kinds) > 1 else ""), kind)
            for case in range(len(cases))
            for call, kind in enumerate(kinds)
        ]
        pivot = f"PIVOT ({calls} FOR {f'({key})' if len(keys) > 1 else key} IN ({items(cases, 'p')}))"
        return f"SELECT * FROM {rows} {pivot}", columns[: len(groups)] + made

    def unpivot(self):
        rng = self.rng
        kept, kinds = self.some_kinds()[: rng.randint(0, 1)], self.some_kinds()[: rng.choice([1, 1, 2])]
        count = rng.randint(1, 3)
        given = [rng.choice([INT, kind]) if kind == DOUBLE else kind for kind in kinds * (count - 1)]
        rows, columns = self.projected(kept + kinds + given)
        made, brackets = columns_of("", kinds, "v"), "({})" if len(kinds) > 1 else "{}"
        sets = listed(
            brackets.format(names(columns[start : start + len(kinds)])) + rng.choice(["", f" AS a{start}"])
            for start in range(len(kept), len(columns), len(kinds))
        )
        nulls = rng.choice(["", "INCLUDE NULLS ", "EXCLUDE NULLS "])
        unpivot = f"UNPIVOT {nulls}({brackets.format(names(made))} FOR label IN ({sets}))"
        return f"SELECT * FROM {rows} {unpivot}", [*columns[: len(kept)], Column("label", STRING), *made]

    def pipe(self):
        name = self.rng.choice(list(self.tables))
        starts = [f"FROM {name}", f"TABLE {name}", f"SELECT * FROM {name}"]
        sql, columns = self.rng.choice(starts), self.tables[name]
        if self.chance(0.3):
            sql, columns = self.projected(self.some_kinds())
        for _ in range(self.rng.randint(1, 4)):
            step, columns = self.pipe_step(columns)
            sql += f" |> {step}"
        return sql, columns

    def pipe_step(self, columns):
        rng, values, kinds = self.rng, self.values(columns), self.some_kinds()
        prefix, column = f"{self.alias()}c", rng.choice(columns)
        made = columns_of("", kinds, prefix)
        match rng.choice(["WHERE", "SELECT", "EXTEND", "SET", "DROP", "AGGREGATE", "ORDER", "JOIN", "UNION"]):
            case "SELECT":
                selected = items((values.value(kind, 1) for kind in kinds), prefix)
                return f"SELECT {rng.choice(['', 'DISTINCT '])}{selected}", made
            case "EXTEND":
                added = (values.window(k, False) if self.chance(0.3) else values.value(k, 1) for k in kinds)
                return f"EXTEND {items(added, prefix)}", columns + made
            case "SET":
                return f"SET {column.sql} = {values.value(column.kind)}", columns
            case "DROP" if len(columns) > 1:
                return f"DROP {column.sql}", [other for other in columns if other != column]
            case "AGGREGATE":
                keys = rng.sample(columns, rng.randint(0, min(2, len(columns))))
                grouping = f" GROUP BY {names(keys)}" if keys else ""
                return f"AGGREGATE {items(map(values.aggregate, kinds), prefix)}{grouping}", keys + made
            case "ORDER":
                return f"ORDER BY {values.total_order()} |> LIMIT 3{rng.choice(['', ' OFFSET 1'])}", columns
            case "JOIN":
                kind, alias = rng.choice(["", "LEFT ", "FULL ", "SEMI ", "ANTI "]), self.alias()
                table = f"{self.projected(kinds)[0]} {self.alias()}({names(made)})"
                link = self.values(made).link(qualified(alias, columns))
                kept = columns if kind in ("SEMI ", "ANTI ") else columns + made
                return f"AS {alias} |> {kind}JOIN {table} ON {link}", kept
            case "UNION":
                other, _ = self.projected([column.kind for column in columns])
                return f"{rng.choice(SET_OPERATORS)} {other}", columns
        return f"WHERE {values.condition()}", columns

    def struct_star(self):
        rows, columns = self.projected(self.some_kinds())
        fields = listed(f"'{column.sql}', {column.sql}" for column in columns)
        struct = self.rng.choice(["struct(*)", f"struct({names(columns)})", f"named_struct({fields})"])
        if self.chance(0.4):
            struct = f"CASE WHEN {self.values(columns).condition(0)} THEN {struct} END"
        alias, path = self.alias(), "whole"
        if self.chance(0.3):
            struct, path = f"named_struct('part', {struct})", "whole.part"
        star = f"{self.rng.choice(['', f'{alias}.'])}{path}.*"
        return f"SELECT {star} FROM (SELECT {struct} AS whole FROM {rows}) {alias}", columns

    def bare_values(self):
        kinds, values = self.some_kinds(), self.values([])
        rows = [listed(map(values.constant, kinds)) for _ in range(self.rng.randint(1, 4))]
        rows = listed(f"({row})" if len(kinds) > 1 else row for row in rows)
        if self.chance(0.3):
            return f"VALUES {rows}", [Column(f"col{n}", kind) for n, kind in enumerate(kinds, 1)]
        columns = columns_of("", kinds)
        return f"SELECT * FROM VALUES {rows} AS {self.alias()}({names(columns)})", columns

    def recursive(self):
        kinds, name = self.some_kinds(), self.alias()
        rows, columns = self.projected(kinds)
        source, visible = name, qualified(name, columns)
        if self.chance(0.4):
            alias = self.alias()
            more = qualified(alias, self.tables["few"])
            source += (
                f" {self.rng.choice(['', 'LEFT '])}JOIN few {alias} ON {self.values(more).link(visible)}"
            )
            visible += more
        values = self.values(visible).local()
        first = listed(f"CAST({column.sql} AS {column.kind})" for column in columns)
        following = listed(f"CAST({values.value(kind, 1)} AS {kind})" for kind in kinds)
        goes_on = f"depth < {self.rng.randint(0, 2)}" + self.rng.choice(["", f" AND {values.condition(0)}"])
        columns = [Column("depth", INT), *columns]
        body = f"SELECT 0, {first} FROM {rows} UNION ALL SELECT depth + 1, {following} FROM {source}"
        return f"WITH RECURSIVE {name}({names(columns)}) AS ({body} WHERE {goes_on}) TABLE {name}", columns

    def hinted(self):
        kinds, (source, values) = self.some_kinds(), self.source([])
        table = self.rng.choice(values.columns).sql.partition(".")[0]
        hints = [f"{self.rng.choice(JOIN_HINTS)}({table})", self.rng.choice(LAYOUT_HINTS)]
        hint = listed(self.rng.sample(hints, self.rng.randint(1, 2)))
        selected = items(values.value(kind, 1) for kind in kinds)
        return f"SELECT /*+ {hint} */ {selected} {source}", columns_of("", kinds)

    def arranged(self):
        """These clauses leave the order of the whole result open."""
        rows, columns = self.projected(self.some_kinds())
        key, order = self.rng.choice(columns).sql, f"SORT BY {self.values(columns).total_order()}"
        clauses = [order, f"DISTRIBUTE BY {key}", f"DISTRIBUTE BY {key} {order}", f"CLUSTER BY {key}"]
        return f"SELECT * FROM {rows} {self.rng.choice(clauses)}", columns

    def counted_sample(self):
        table = self.rng.choice([*self.tables, self.projected([INT])[0]])
        size = self.rng.choice(["0 ROWS", "1 ROWS", "3 ROWS", "1 + 1 ROWS", "0 PERCENT", "100 PERCENT"])
        return f"SELECT count(*) AS c0 FROM {table} TABLESAMPLE ({size})", [Column("c0", INT)]

    def lateral_aliases(self):
        (source, values), prefix = self.source([]), f"{self.alias()}c"
        visible, grouping, selected = values.columns, "", []
        if self.chance(0.4):
            key = self.rng.choice(visible)
            totals = [Column(values.aggregate(kind), kind) for kind in self.some_kinds()]
            visible, grouping = [key, *totals], f" GROUP BY {key.sql}"
        made = columns_of("", self.some_kinds() + self.some_kinds(), prefix)
        for n, column in enumerate(made):
            # A window may have an alias that is read, and may not read one.
            if not grouping and self.chance(0.15):
                selected.append(values.window(column.kind, False))
            else:
                selected.append(self.values(visible + made[:n] * 4).local().value(column.kind, 1))
        return f"SELECT {items(selected, prefix)} {source}{grouping}", made

    def generator_call(self, values):
        """A call, and the kinds of its columns."""
        rng, kind, other = self.rng, self.rng.choice(TYPES), self.rng.choice(TYPES)
        outer, entries = rng.choice(["", "_outer"]), values.map(kind)
        entries = rng.choice([entries, f"map_filter({entries}, (key, e) -> e IS NOT NULL)"])
        structs = f"transform({values.array(kind)}, e -> named_struct('a', e, 'b', {values.column(other)}))"
        # Values of one kind may differ in width, and those of one column of `stack` may not.
        cells = [f"CAST({values.column(k)} AS {k})" for k in [kind, other, kind, other][: rng.randint(3, 4)]]
        document = f"to_json(named_struct('a', {values.column(INT)}, 'b', {values.column(STRING)}))"
        return rng.choice(
            [
                (f"explode{outer}({values.array(kind)})", [kind]),
                (f"explode{outer}({entries})", [STRING, kind]),
                (f"posexplode{outer}({values.array(kind)})", [INT, kind]),
                (f"posexplode{outer}({entries})", [INT, STRING, kind]),
                (f"inline{outer}({structs})", [kind, other]),
                (f"stack(2, {listed(cells)})", [kind, other]),
                (f"json_tuple({document}, 'b', 'a', 'c')", [STRING] * 3),
            ]
        )

    def generator(self):
        rng, alias = self.rng, self.alias()
        rows, columns = self.projected(self.some_kinds())
        form = rng.choice(["list", "list", "view", "view", "lateral", "table"])
        call, kinds = self.generator_call(self.values([] if form == "table" else columns).local())
        made = columns_of("", kinds, f"{alias}c")
        if form == "table":
            return f"SELECT * FROM {call} AS {alias}({names(made)})", made
        if form == "lateral":
            return f"SELECT * FROM {rows}, LATERAL {call} AS {alias}({names(made)})", columns + made
        if form == "list":
            aliases = f"({names(made)})" if len(made) > 1 else names(made)
            return f"SELECT {names(columns)}, {call} AS {aliases} FROM {rows}", columns + made
        views = f"LATERAL VIEW {rng.choice(['', 'OUTER '])}{call} {alias} AS {names(made)}"
        if self.chance(0.3):
            call, kinds = self.generator_call(self.values(columns + made).local())
            more = columns_of("", kinds, f"{alias}d")
            views, made = f"{views} LATERAL VIEW {call} {self.alias()} AS {names(more)}", made + more
        return f"SELECT * FROM {rows} {views}", columns + made

    def map_keys(self):
        kind, total = self.rng.choice(TYPES), self.rng.choice(TYPES)
        rows, columns = self.projected([kind, kind, total])
        values = self.values(columns).local()
        entries = f"if({values.condition(0)}, {values.map(kind)}, {values.map(kind)})"
        key, path = self.rng.choice([("{}", "m"), ("array({})", "m[0]"), ("named_struct('f', {})", "m.f")])
        keyed = f"SELECT *, {key.format(entries)} AS m FROM {rows}"
        groups = f"SELECT m, {values.aggregate(total)} AS total FROM ({keyed}) GROUP BY m"
        selected = items([f"{path}['a']", f"{path}['b']", "total"])
        return f"SELECT {selected} FROM ({groups})", columns

    def ordinals(self):
        source, values = self.source([])
        keys, total = [self.rng.choice(values.columns) for _ in range(2)], self.rng.choice(TYPES)
        groupings = ["ROLLUP(1, 2)", "CUBE(2, 1)", "1, 2 WITH ROLLUP", "1, 2 WITH CUBE", "1, ROLLUP(2)"]
        groupings += ["GROUPING SETS ((1, 2), (2), ())", "GROUPING SETS (1, 2)", "ROLLUP((1, 2)), CUBE(1)"]
        selected = items([*(key.sql for key in keys), values.aggregate(total), "grouping_id()"])
        columns = columns_of("", [*(key.kind for key in keys), total, INT])
        return f"SELECT {selected} {source} GROUP BY {self.rng.choice(groupings)}", columns
