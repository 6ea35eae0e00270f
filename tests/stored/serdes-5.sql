-- What wrote the warehouse serdes-5: the SerDes and SequenceFiles, which need catalog version 5.
CREATE TABLE objects STORED AS JSONFILE AS SELECT 1 AS id;
CREATE TABLE hcatalog ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe' AS SELECT 2 AS id;
CREATE TABLE openx ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe' AS SELECT 3 AS id;
CREATE TABLE records STORED AS SEQUENCEFILE AS SELECT 4 AS id;
CREATE TABLE matched (id INT) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe'
WITH SERDEPROPERTIES ('input.regex' = '.*:(\\d)}');
CREATE TABLE contrib (id STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.contrib.serde2.RegexSerDe'
WITH SERDEPROPERTIES ('input.regex' = '.*:(\\d)}');
LOAD DATA LOCAL INPATH 'serdes-5/objects' INTO TABLE matched;
LOAD DATA LOCAL INPATH 'serdes-5/openx' INTO TABLE contrib;
