"""Random whole queries, nested, each with one right answer."""

from .text import INT, STRING, TYPES, Column, Query, either, listed, newer
from .values import Values, joined

JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI", "ANTI", ",", ","]
SET_OPERATORS = ["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL"]


def items(values, prefix="c"):
    return listed(f"{value} AS {prefix}{n}" for n, value in enumerate(values))


def columns_of(alias, kinds, prefix="c"):
    return [Column(f"{alias}.{prefix}{n}".lstrip("."), kind) for n, kind in enumerate(kinds)]


class Generator:
    def __init__(self, rng, tables):
        """`tables` has the columns of each table, by its name."""
        self.rng, self.tables, self.aliases = rng, dict(tables), 0
        # How many more queries may be nested in this one.
        self.budget = rng.choice([1, 2, 2, 3, 3, 4, 5])

    def statement(self):
        prefix = ""
        if self.rng.random() < 0.1:
            shared = self.query(self.some_kinds(), [])
            self.tables["w"], prefix = columns_of("", shared.kinds), f"WITH w AS ({shared.sql}) "
        query = self.query(self.some_kinds(), [])
        if not query.is_sorted and self.rng.random() < 0.3:
            query = self.sorted(query, may_limit=False)
        return Query(prefix + query.sql, query.kinds, query.is_sorted)

    def delete_condition(self, table):
        columns = [Column(f"{table}.{column.sql}", column.kind) for column in self.tables[table]]
        values = self.values(columns, [])
        return values.subquery_test(values.some_kind(), self.rng.choice(["", "NOT "])) + self.rng.choice(
            ["", f" AND {values.condition()}", f" OR {values.condition()}"]
        )

    def chance(self, share):
        return self.rng.random() < share

    def alias(self):
        self.aliases += 1
        return f"t{self.aliases}"

    def some_kinds(self):
        return [self.rng.choice([INT, INT, INT, *TYPES]) for _ in range(self.rng.randint(1, 3))]

    def values(self, columns, outer):
        return Values(self.rng, columns, outer, self.subquery)

    def subquery(self, kinds, visible, is_scalar):
        if self.budget <= 0:
            return None
        self.budget -= 1
        outer = visible if self.chance(0.75) else []
        if not is_scalar:
            return self.query(kinds, outer).sql
        if self.chance(0.7):
            return self.grouped(kinds, outer, has_keys=False).sql
        order = Values(self.rng, columns_of("", kinds)).total_order()
        offset = self.rng.choice(["", "", " OFFSET 1"])
        return (
            f"SELECT * FROM ({self.query(kinds, outer).sql}) {self.alias()} ORDER BY {order} LIMIT 1{offset}"
        )

    def query(self, kinds, outer):
        shapes = [self.plain] * 4 + [self.grouped] * 3 + [self.windowed] * 2 + [self.generated]
        if self.budget > 0:
            shapes += [self.set_operation, self.set_operation, self.in_order]
        query = self.rng.choice(shapes)(kinds, outer)
        return self.sorted(query) if not query.is_sorted and self.chance(0.2) else query

    def sorted(self, query, may_limit=True):
        order = Values(self.rng, columns_of("", query.kinds)).total_order()
        return Query(f"{query.sql} ORDER BY {order}{self.limit() if may_limit else ''}", query.kinds, True)

    def limit(self):
        return self.rng.choice(["", " LIMIT 1", " LIMIT 3", " LIMIT 2 OFFSET 1", " OFFSET 2", " LIMIT 4"])

    def relation(self, outer, is_alone=False):
        alias = self.alias()
        if self.budget <= 0 or self.chance(0.5):
            name = self.rng.choice(list(self.tables))
            return f"{name} {alias}", [Column(f"{alias}.{c.sql}", c.kind) for c in self.tables[name]]
        self.budget -= 1
        query = self.query(self.some_kinds(), outer if self.chance(0.5) else [])
        alias = "" if is_alone and self.chance(0.25) else alias
        return f"({query.sql}) {alias}", columns_of(alias, query.kinds)

    def source(self, outer):
        """FROM and WHERE, and the columns that they give."""
        count = self.rng.choice([0, 0, 0, 0, 1, 1, 2] + ([] if outer else [1, 3]))
        (sql, columns), conditions = self.relation(outer, is_alone=count == 0), []
        for _ in range(count):
            kind = self.rng.choice(JOINS)
            if self.budget > 0 and self.chance(0.1):
                self.budget -= 1
                alias, query = self.alias(), self.query(self.some_kinds(), columns + outer)
                sql += f" {self.rng.choice(['LEFT ', ''])}JOIN LATERAL ({query.sql}) {alias} ON true"
                columns = columns + columns_of(alias, query.kinds)
                continue
            table, more = self.relation(outer)
            links = [Values(self.rng, more).link(columns) for _ in range(self.rng.choice([1, 1, 2]))]
            if self.chance(0.3):
                both = self.values(columns + more, outer)
                links.append((both if kind in ("JOIN", ",") else both.without_subqueries()).condition(1))
            if kind == ",":
                sql += f" CROSS JOIN {table}"
                conditions += links if self.chance(0.7) else []
            elif kind in ("SEMI", "ANTI"):
                sql, more = f"{sql} {either('LEFT ', '')}{kind} JOIN {table} ON {' AND '.join(links)}", []
            else:
                sql += f" {kind} {table} ON {' AND '.join(links)}"
            columns = columns + more
        values = self.values(columns, outer)
        if outer and self.chance(0.85):
            conditions += [values.link(outer) for _ in range(self.rng.choice([1, 1, 2]))]
        if self.chance(0.45):
            conditions.append(values.condition())
        return f"FROM {sql}" + (f" WHERE {' AND '.join(conditions)}" if conditions else ""), values

    def plain(self, kinds, outer):
        source, values = self.source(outer)
        distinct = "DISTINCT " if self.chance(0.25) else ""
        return Query(f"SELECT {distinct}{items(values.value(kind) for kind in kinds)} {source}", kinds)

    def grouped(self, kinds, outer, has_keys=True):
        source, values = self.source(outer)
        count = self.rng.choice([0, 1, 1, 2, 2]) if has_keys else 0
        keys = self.rng.sample(values.columns, min(count, len(values.columns)))
        totals = [Column(values.aggregate(kind), kind) for kind in [*kinds, INT]]
        names = listed(key.sql for key in keys)
        grouping = f" GROUP BY {names}" if keys else ""
        has_sets = keys and not outer and self.chance(0.35)
        if has_sets:
            sets = (
                f"GROUPING SETS (({keys[0].sql}), ({names}), {self.rng.choice(['()', f'({keys[-1].sql})'])})"
            )
            grouping = f" GROUP BY {self.rng.choice([f'ROLLUP({names})', f'CUBE({names})', sets])}"
            totals.append(Column(f"grouping({keys[0].sql}) + 0", INT))
        totals = [Column(f"({total.sql})", total.kind) for total in totals]
        # A subquery may read the keys, and no aggregate.
        results = Values(
            self.rng,
            keys + totals,
            outer,
            lambda kinds, _, is_scalar: self.subquery(kinds, [k for k in keys if "." in k.sql], is_scalar),
        )
        selected = [results.value(kind, self.rng.choice([0, 0, 1, 2])) for kind in kinds]
        if not keys:
            selected[0] = self.rng.choice([totals[0].sql, f"coalesce({totals[0].sql}, {selected[0]})"])
        having = f" HAVING {results.condition(1)}" if self.chance(0.3) else ""
        if has_sets:
            # In Spark, no rows give no grand total.
            having += either("", f" {'AND' if having else 'HAVING'} count(*) > 0")
        return Query(f"SELECT {items(selected)} {source}{grouping}{having}", kinds)

    def windowed(self, kinds, outer):
        is_distinct = self.chance(0.6)
        if is_distinct:
            inner_kinds, alias = self.some_kinds(), self.alias()
            inner, values = self.source(outer)
            rows = f"SELECT DISTINCT {items(values.value(kind, 0) for kind in inner_kinds)} {inner}"
            source, values = f"FROM ({rows}) {alias}", self.values(columns_of(alias, inner_kinds), [])
        else:
            source, values = self.source(outer)
        selected = [values.window(k, is_distinct) if self.chance(0.65) else values.value(k, 1) for k in kinds]
        cap = self.rng.choice(["= 1", "<= 2", "> 1"])
        if not self.chance(0.3):
            return Query(f"SELECT {items(selected)} {source}", kinds)
        window, names = values.window(INT, is_distinct), listed(c.sql for c in columns_of("", kinds))
        start, more = newer("", f"SELECT {names} FROM ("), newer("", f", {window} AS q")
        qualify = newer(f" QUALIFY {window}", ") WHERE q")
        return Query(f"{start}SELECT {items(selected)}{more} {source}{qualify} {cap}", kinds)

    def generated(self, kinds, outer):
        source, values = self.source(outer)
        plain, alias = values.without_subqueries(), self.alias()
        kind, size = self.rng.choice(kinds), plain.column(INT)
        pair = f"{plain.value(kind, 1)}, {plain.value(kind, 1)}"
        array = either(f"array({pair})", f"[{pair}]")
        if self.chance(0.5):
            array = f"CASE WHEN {size} > 0 THEN {array} END"
        row = self.rng.choice(
            [
                either(f"explode({array})", f"unnest({array})"),
                either(f"explode_outer({array})", f"unnest(coalesce({array}, [NULL]))"),
            ]
        )
        rows = f"SELECT {items([*(plain.value(kind, 0) for kind in kinds), row], 'g')} {source}"
        results = Values(self.rng, columns_of(alias, [*kinds, kind], "g"))
        distinct = "DISTINCT " if self.chance(0.4) else ""
        return Query(f"SELECT {distinct}{items(map(results.column, kinds))} FROM ({rows}) {alias}", kinds)

    def set_operation(self, kinds, outer):
        self.budget -= 1
        left, right = self.query(kinds, outer), self.query(kinds, outer)
        return Query(f"({left.sql}) {self.rng.choice(SET_OPERATORS)} ({right.sql})", kinds)

    def in_order(self, kinds, outer):
        """A query that relies on the order of its subquery."""
        self.budget -= 1
        inner, alias = self.query(self.some_kinds(), outer), self.alias()
        order = f"ORDER BY {Values(self.rng, columns_of('', inner.kinds)).total_order()}"
        restated = order.replace("BY c", f"BY {alias}.c").replace(", c", f", {alias}.c")
        values = self.values(columns_of(alias, inner.kinds), [])
        source = f"FROM (SELECT * FROM ({inner.sql}) {self.alias()} {order}{self.limit()}) {alias}"
        source += f" WHERE {values.condition(1)}" if self.chance(0.4) else ""
        if self.chance(0.5):
            selected = items(values.value(kind, 1) for kind in kinds)
            return Query(f"SELECT {selected} {source} {either('', restated)}{self.limit()}", kinds, True)
        selected = []
        for kind in kinds:
            value, end = values.local().value(kind, 1), self.rng.choice(["first", "last"])
            ends = f"{end}({value}{either('', ' ' + restated)})"
            selected.append(joined(value, restated) if kind == STRING and self.chance(0.7) else ends)
        grouping = f" GROUP BY {self.rng.choice(values.columns).sql}" if self.chance(0.5) else ""
        return Query(f"SELECT {items(selected)} {source}{grouping}", kinds)
