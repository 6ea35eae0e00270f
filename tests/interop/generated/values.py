"""Random expressions, aggregates and windows. Each has one right value, and none can fail."""

from .text import BOOLEAN, DOUBLE, INT, STRING, TYPES, either, listed, literal, newer, some_value

COMPARISONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]


class Values:
    """Expressions on some columns. `nested` makes a subquery that may read the columns it is given."""

    def __init__(self, rng, columns, outer=(), nested=None):
        self.rng, self.columns, self.outer, self.nested = rng, columns, list(outer), nested

    def without_subqueries(self):
        return Values(self.rng, self.columns, self.outer)

    def local(self):
        return Values(self.rng, self.columns)

    def some_kind(self):
        return self.rng.choice([column.kind for column in self.columns] or TYPES)

    def constant(self, kind):
        return literal(some_value(self.rng, kind), kind)

    def column(self, kind):
        pool = self.outer if self.outer and self.rng.random() < 0.15 else self.columns
        fitting = [column.sql for column in pool if column.kind == kind]
        return self.rng.choice(fitting) if fitting else self.constant(kind)

    def subquery(self, kinds, is_scalar=False):
        # A bare name would mean one of the subquery's own columns.
        visible = [column for column in self.columns if "." in column.sql] + self.outer
        return self.nested and self.nested(kinds, visible, is_scalar)

    def value(self, kind, depth=2):
        rng = self.rng
        if depth == 0 or rng.random() < 0.5:
            return self.column(kind) if rng.random() < 0.85 else self.constant(kind)
        if kind == BOOLEAN and rng.random() < 0.7:
            test = self.condition(depth)
            # `= false` around a bare IN would make it a NOT IN.
            return f"CAST(({test}) AS BOOLEAN)" if "SELECT" in test else f"({test})"
        if rng.random() < 0.25 and (query := self.subquery([kind], is_scalar=True)):
            return f"({query})"
        a, b = self.value(kind, depth - 1), self.value(kind, depth - 1)
        forms = [f"coalesce({a}, {b})", f"nullif({a}, {b})", f"greatest({a}, {b})", None, None]
        if kind in (INT, DOUBLE):
            forms += [f"({a} + {b})", f"({a} - {b})", f"(- {a})", f"abs({a})", f"({a} * 2)"]
        if kind == INT:
            divisor = self.column(INT)
            forms += [f"({a} % 2)", f"CASE WHEN {divisor} <> 0 THEN {a} {either('DIV', '//')} {divisor} END"]
        if kind == STRING:
            forms += [f"({a} || {b})", f"upper({a})"]
        otherwise = f" ELSE {b}" if rng.random() < 0.7 else ""
        return rng.choice(forms) or f"CASE WHEN {self.condition(depth - 1)} THEN {a}{otherwise} END"

    def condition(self, depth=2, is_under_not=False):
        rng, kind = self.rng, self.some_kind()
        draw, inner = rng.random(), max(depth - 1, 0)
        negated = rng.choice(["", "NOT "])
        if depth and draw < 0.3:
            form = rng.choice(["AND", "OR", "NOT", "IS"])
            if form == "NOT":
                return f"NOT ({self.condition(inner, not is_under_not)})"
            if form == "IS":
                return f"(({self.condition(inner)}) IS {negated}{rng.choice(['TRUE', 'FALSE', 'NULL'])})"
            return f"({self.condition(inner, is_under_not)} {form} {self.condition(inner, is_under_not)})"
        if draw < 0.5 and (test := self.subquery_test(kind, negated, is_under_not)):
            return test
        a, b, c = self.value(kind, inner), self.value(kind, inner), self.constant(kind)
        return rng.choice(
            [
                f"{a} {rng.choice(COMPARISONS)} {b}",
                f"{a} {rng.choice(COMPARISONS)} {c}",
                f"{c} {rng.choice(COMPARISONS)} {a}",
                f"{a} IS {negated}NULL",
                f"{a} IS {negated}DISTINCT FROM {b}",
                f"{a} {negated}IN ({c}, {rng.choice([b, self.constant(kind)])}, {self.constant(kind)})",
                f"{a} {negated}BETWEEN {c} AND {b}",
                f"{a} {negated}LIKE '{rng.choice(['a%', 'a', '%b'])}'"
                if kind == STRING
                else self.column(BOOLEAN),
            ]
        )

    def subquery_test(self, kind, negated, is_under_not=False):
        query = self.subquery([kind])
        if query and self.rng.random() < 0.5:
            return f"{negated}EXISTS ({query})"
        # Spark has no NULL here: both IN and NOT IN are then false.
        test = f"{self.without_subqueries().value(kind, 1)} {negated}IN ({query})"
        return query and f"{either('', 'coalesce(')}{test}{either('', f', {is_under_not})')}"

    def link(self, others):
        """A condition between these columns and some others: mostly an equality."""
        other = self.rng.choice(others)
        operator = self.rng.choice(
            [*COMPARISONS, "=", "=", "=", "IS NOT DISTINCT FROM", "IS NOT DISTINCT FROM"]
        )
        sides = [self.local().value(other.kind, self.rng.choice([0, 0, 1])), other.sql]
        if other.kind == INT and self.rng.random() < 0.15:
            sides[1] += f" + {self.rng.choice(['1', Values(self.rng, others).column(INT)])}"
        self.rng.shuffle(sides)
        return f"{sides[0]} {operator} {sides[1]}"

    def directed(self, key):
        return f"{key} {self.rng.choice(['ASC', 'DESC'])} NULLS {self.rng.choice(['FIRST', 'LAST'])}"

    def total_order(self):
        """Only rows that are the same tie in it."""
        return listed(
            self.directed(column.sql) for column in self.rng.sample(self.columns, len(self.columns))
        )

    def aggregate(self, kind, over=""):
        rng, local = self.rng, self.local()
        any_value, same = local.value(self.some_kind(), 1), local.value(kind, 1)
        distinct = "DISTINCT " if not over and rng.random() < 0.2 else ""
        calls = [f"min({same})", f"max({same})"] + {
            INT: ["count(*)", "count(*)", f"count({distinct}{any_value})", f"sum({distinct}{same})"],
            DOUBLE: [f"sum({distinct}{same})"],
            STRING: [],
            BOOLEAN: [f"bool_and({same})", f"bool_or({same})"],
        }[kind]
        if rng.random() >= 0.15:
            return rng.choice(calls) + over
        keep, call = local.condition(0), rng.choice(calls)
        filtered = f"{call} FILTER (WHERE {keep})"
        if not over:
            return filtered
        name, argument = call.replace("(*)", "(1)")[:-1].split("(", 1)
        return newer(filtered, f"{name}(CASE WHEN {keep} THEN {argument} END)") + over

    def window(self, kind, is_distinct):
        """Two windows that number equal rows may pair their numbers in any way."""
        rng, local = self.rng, self.local()
        groups = [local.column(self.some_kind()) for _ in range(rng.choice([0, 1, 1, 2]))]
        groups = f"PARTITION BY {listed(groups)}" if groups else ""
        partial = f"{groups} ORDER BY {self.directed(rng.choice(self.columns).sql)}"
        if not is_distinct or rng.random() < 0.3:
            if kind == INT and rng.random() < 0.4:
                return f"{rng.choice(['rank', 'dense_rank'])}() OVER ({partial})"
            return self.aggregate(kind, f" OVER ({rng.choice([groups, partial])})")
        total, same = f"{groups} ORDER BY {self.total_order()}", local.value(kind, 1)
        start = rng.choice(["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"])
        end = rng.choice(["CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING"])
        framed = f" OVER ({total} ROWS BETWEEN {start} AND {end})"
        calls = [
            self.aggregate(kind, framed),
            f"{rng.choice(['lag', 'lead'])}({same}, {rng.choice([1, 2])}) OVER ({total})",
            f"{rng.choice(['first_value', 'last_value'])}({same}){framed}",
            f"nth_value({same}, 2){framed}",
        ]
        if kind == INT:
            calls += [f"row_number() OVER ({total})"] * 2 + [f"ntile(2) OVER ({total})"]
        if kind == STRING:
            calls += [joined(same, over=framed)] * 2
        return rng.choice(calls)


def joined(value, order="", over=""):
    """The strings in order. Spark takes the `order` from its input, and DuckDB must be told."""
    return either(
        f"array_join(collect_list({value}){over}, '|')",
        f"coalesce(string_agg({value}, '|' {order}){over}, '')",
    )
