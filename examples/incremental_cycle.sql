-- The classic incremental cycle. It takes the tables' format from a variable:
--   limno -d format='STORED AS PARQUET' -f examples/incremental_cycle.sql
CREATE TABLE IF NOT EXISTS base_table (id INT, city STRING, modified DATE) ${format};
CREATE TABLE IF NOT EXISTS incremental_table (id INT, city STRING, modified DATE) ${format};

-- 1. Load the day's changes. Here, key 1 moves on a day and a new key appears.
INSERT INTO incremental_table
SELECT explode(array(1, int(count(*)) + 1)), 'City ' || count(*), date_add('2024-06-01', int(count(*)))
FROM base_table;

-- 2. Reconcile them with the base table.
CREATE VIEW IF NOT EXISTS reconcile_view AS
SELECT id, city, modified FROM (
  SELECT *, row_number() OVER (PARTITION BY id ORDER BY modified DESC) AS newest
  FROM (SELECT * FROM base_table UNION ALL SELECT * FROM incremental_table) both_tables
) ranked WHERE newest = 1;

-- 3. Compact that into a new table.
CREATE TABLE reporting_table ${format} AS SELECT * FROM reconcile_view;

-- 4. Swap it in, and empty the incremental table.
DROP TABLE base_table;
ALTER TABLE reporting_table RENAME TO base_table;
TRUNCATE TABLE incremental_table;
