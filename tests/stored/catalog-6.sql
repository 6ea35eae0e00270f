-- What wrote the warehouse catalog-6: catalogs beside the default one, which need catalog version 6.
CREATE CATALOG dev COMMENT 'for trials';
CREATE SCHEMA dev.bronze;
CREATE TABLE dev.bronze.t AS SELECT 1 AS n;
CREATE TABLE main.default.t USING parquet PARTITIONED BY (p) AS SELECT 2 AS n, 'a' AS p;
USE dev.bronze;
CREATE VIEW spark_catalog.default.v AS SELECT n FROM t;
CREATE FUNCTION main.default.total() RETURN SELECT sum(n) FROM t;
