-- What wrote the warehouse views-1, in /tmp/limno-sample/warehouse: version 1 of a materialized view's record and of its totals.
CREATE TABLE sales AS SELECT * FROM VALUES (1, 'a', 2.50), (2, 'a', 1.00), (3, 'b', 4.00) t(id, shop, total);
CREATE MATERIALIZED VIEW by_shop AS
SELECT shop, count(*) AS n, sum(total) AS total, avg(id) AS middle, min(id) AS first, max(id) AS last FROM sales GROUP BY shop;
CREATE MATERIALIZED VIEW newest AS SELECT * FROM sales QUALIFY row_number() OVER (PARTITION BY shop ORDER BY id DESC) = 1;
