"""The SQL of each workload, and its table from make_data.py."""

from pathlib import Path

DIGEST = (
    "SELECT count(*) AS n, sum(balance) AS b, sum(length(name)) AS l, sum(length(email)) AS e,"
    " max(city) AS c, max(born) AS d FROM "
)
PLACE = "country = 'BR' AND state = 'S07' AND city = 'C036' AND day = DATE '2024-06-01'"
NEWEST = "(PARTITION BY id ORDER BY updated_at DESC)"
MEASURES = [f"m{n}" for n in range(93)]


def ranked(function: str, keep: str, where: str = "", key: str = "id") -> str:
    window = NEWEST.replace("BY id", f"BY {key}")
    return f"{DIGEST}(SELECT *, {function}() OVER {window} AS r FROM {{t}} {where}) x WHERE r {keep}"


WORKLOADS: dict[str, tuple[str, str]] = {
    "count": ("events", "SELECT count(*) AS n FROM {t}"),
    "count_1m": ("events_1m", "SELECT count(*) AS n FROM {t}"),
    "grouped_1m": ("events_1m", "SELECT country, count(*) AS n, count(coupon) AS c, max(amount) AS m"
                   " FROM {t} WHERE day >= DATE '2026-09-17' GROUP BY country"),
    "latest_day_1m": ("events_1m", "SELECT count(*) AS n, sum(amount) AS s FROM {t} WHERE country = 'BR'"
                      " AND day = (SELECT max(day) FROM {t} WHERE country = 'BR')"),
    "range_count": ("history", "SELECT count(*) AS n FROM {t} WHERE updated_at >="
                    " CAST('2024-01-03 12:00:00+00:00' AS {ts})"),
    "latest_hour": ("readings", f"SELECT count(*) AS n, sum(value) AS s FROM {{t}} WHERE {PLACE}"
                    f" AND hour = (SELECT max(hour) FROM {{t}} WHERE {PLACE})"),
    "partitions": ("readings", "SELECT count(*) AS n FROM"
                   " (SELECT DISTINCT country, state, city, day, hour FROM {t}) x"),
    "rank_1": ("history", ranked("rank", "= 1")),
    "row_number_1": ("history", ranked("row_number", "= 1")),
    "last_5": ("history", ranked("row_number", "<= 5")),
    "as_of": ("history", ranked("rank", "= 1",
                                "WHERE updated_at < CAST('2024-01-16 00:00:00+00:00' AS {ts})")),
    "join_max": ("history", DIGEST + "(SELECT a.* FROM {t} a JOIN (SELECT id, max(updated_at) AS m"
                 " FROM {t} GROUP BY id) s ON a.id = s.id AND a.updated_at = s.m) x"),
    "uuid_key": ("history_keys", ranked("rank", "= 1", key="uuid")),
    "two_keys": ("history_keys", ranked("rank", "= 1", key="region, number")),
    "wide": ("history_wide", ranked("rank", "= 1").replace(
        " FROM ", "".join(f", sum({m}) AS {m}" for m in MEASURES) + " FROM ", 1)),
    "few_keys": ("history", ranked("rank", "= 1", key="id % 10")),
    "sparse_keys": ("history", ranked("rank", "= 1", key="id * 1000003")),
    "distinct_keys": ("history", ranked("rank", "= 1", key="email")),
    "merge": ("customers", "MERGE INTO {t} AS t USING (SELECT id, name, email, city, born, balance,"
              f" updated_at FROM (SELECT *, row_number() OVER {NEWEST} AS r FROM {{s}}) x WHERE r = 1)"
              " AS s ON t.id = s.id WHEN MATCHED AND s.updated_at > t.updated_at THEN UPDATE SET *"
              " WHEN NOT MATCHED THEN INSERT *"),
}  # fmt: skip
WORKLOADS["merge_dv"] = WORKLOADS["merge"]  # the same, on a table with deletion vectors enabled


APPLY = "APPLY CHANGES INTO {t} FROM {s} KEYS (id) SEQUENCE BY updated_at"


def spark_sql(name: str, path: Path, engine: str = "") -> str:
    kind = "parquet" if path.name.startswith("readings") else "delta"
    source = f"parquet.`{path.parent / 'increment.parquet'}`"
    text = APPLY if engine == "apply" and name.startswith("merge") else WORKLOADS[name][1]
    return text.format(t=f"{kind}.`{path}`", s=source, ts="TIMESTAMP")
