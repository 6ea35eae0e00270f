-- What wrote notes-1, in /tmp/limno-sample: version 1 of three notes that lie in a table's folder.
-- .limno_clones/*.json
CREATE TABLE original AS SELECT 1 AS id;
CREATE TABLE borrower SHALLOW CLONE original;
-- .limno_swap/*.loaded. The note and rows.txt, which is dated at the epoch, were put back, as if the load had died after its swap.
CREATE TABLE loaded (n INT) STORED AS TEXTFILE;
LOAD DATA INPATH '/tmp/limno-sample/landing/rows.txt' INTO TABLE loaded;
-- .limno_swap/*.unlisting. The note and the file of p=1 were put back, as if a rival had written there and the overwrite had died.
CREATE TABLE refilled USING parquet PARTITIONED BY (p) AS SELECT 7 AS n, 1 AS p;
INSERT OVERWRITE refilled VALUES (8, 2);
