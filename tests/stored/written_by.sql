-- What wrote the warehouses in this folder. A release that changes a stored format adds a warehouse,
-- and never writes an old one again.
CREATE DATABASE sales COMMENT 'kept';
CREATE TABLE sales.orders (id INT NOT NULL, total DECIMAL(9, 2), day DATE) PARTITIONED BY (day)
TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '2');
INSERT INTO sales.orders VALUES (1, 1.5, '2024-06-01'), (2, 2.5, '2024-06-01'), (3, 3.5, '2024-06-02');
DELETE FROM sales.orders WHERE id = 1;
CREATE VIEW sales.totals (day, total) AS SELECT day, sum(total) FROM sales.orders GROUP BY day;

CREATE TABLE clicks (n INT) PARTITIONED BY (city STRING) STORED AS PARQUET;
INSERT INTO clicks VALUES (1, 'a/b'), (2, NULL);
CREATE TABLE notes ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' AS SELECT 1 AS n, 'x' AS body;

CREATE TEMPORARY VIEW changes AS
SELECT * FROM VALUES (1, 'old', 1, 'I'), (1, 'new', 3, 'U'), (2, 'gone', 5, 'D') t(id, name, seq, op);
APPLY CHANGES INTO newest FROM changes KEYS (id) APPLY AS DELETE WHEN op = 'D'
SEQUENCE BY seq COLUMNS * EXCEPT (op);
APPLY CHANGES INTO versions FROM changes KEYS (id) APPLY AS DELETE WHEN op = 'D'
SEQUENCE BY seq COLUMNS * EXCEPT (op) STORED AS SCD TYPE 2;
