-- A table is named by its path. A view gives it a shorter name.
CREATE TEMPORARY VIEW orders AS SELECT * FROM delta.`${orders}`;

-- Counts, minimums and maximums come from the log: data_files_read is 0.
SELECT count(*), count(coupon), min(day), max(amount) FROM orders;

-- They still do with filters and groups on partition columns.
SELECT country, count(*) AS orders FROM orders WHERE day >= '2024-06-04' GROUP BY country ORDER BY country;

-- A filter on another column opens only the file that the log cannot decide.
EXPLAIN SELECT count(*) FROM orders WHERE id > 2500;

-- The log cuts timestamps to the millisecond, so the exact maximum takes a look at the data.
SELECT max(placed_at) FROM orders;

-- Partitions are rows, with types.
SELECT * FROM partitions(orders) WHERE day = '2024-06-04';

-- Mexico's last day has a file, but all of its rows are deleted, so it is not the latest partition.
SHOW LATEST PARTITION orders WHERE country = 'MX';

-- The subquery is answered first, from the log, and then only the newest day is read.
SELECT count(*), sum(amount) FROM orders WHERE day = (SELECT max(day) FROM orders);

-- Each country's newest order. The plan has no sort: it reads two columns, then the winners' others.
SELECT country, id, placed_at, amount FROM orders
QUALIFY rank() OVER (PARTITION BY country ORDER BY placed_at DESC) = 1;

-- What changed last, and how many rows there were before it.
SELECT version, timestamp, operation FROM history(orders) LIMIT 3;
SELECT count(*) FROM delta.`${orders}` VERSION AS OF 5;

-- A table in the catalog, from a query. With deletion vectors, changes rewrite no file.
CREATE TABLE totals TBLPROPERTIES (delta.enableDeletionVectors = true)
AS SELECT country, sum(amount) AS amount FROM orders WHERE day < '2024-06-04' GROUP BY country;

-- Later days are merged into it, in one commit.
MERGE INTO totals t
USING (SELECT country, sum(amount) AS amount FROM orders WHERE day >= '2024-06-04' GROUP BY country) s
ON t.country = s.country
WHEN MATCHED THEN UPDATE SET amount = t.amount + s.amount WHEN NOT MATCHED THEN INSERT *;

-- A DELETE that covers whole files reads none.
DELETE FROM orders WHERE day = (SELECT min(day) FROM orders);
