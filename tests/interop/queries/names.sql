* FROM p WHERE id = 1
ID, p.NAME, (g), n AS Total, 1, 'a', 1.5, NULL, true, -1, DATE '2024-01-01', 1L FROM p WHERE id = 1
n + 1, n / 2, -n, n div 2, n % 2, n = 1, n <> 1, n > 1 AND n < 5, NOT n > 1, n IS NULL, n IN (1, 2), name LIKE 'a%', name || g, n BETWEEN 1 AND 2, n <=> 1 FROM p WHERE id = 1
CAST(n AS STRING), CAST(n + 1 AS BIGINT), try_cast(name AS INT), CASE WHEN n > 1 THEN 'a' ELSE 'b' END, coalesce(n, 0), if(n > 1, 1, 2), a[0], nvl(n, 0) FROM p WHERE id = 1
UPPER(name), substring(name, 1, 2), substr(name, 2), trim(name), year(d), date_add(d, 1), round(m, 1), round(m), size(a), split(name, ','), to_date(ts), date_format(ts, 'yyyy'), name RLIKE 'a' FROM p WHERE id = 1
COUNT(*), count(DISTINCT g), sum(n), max(Id), avg(m), min(n + 1), max_by(name, n), first(g), count(*) FILTER (WHERE n > 0) FROM p
row_number() OVER w, sum(n) OVER (PARTITION BY g), rank() OVER (ORDER BY n DESC), lag(n) OVER w FROM p WINDOW w AS (PARTITION BY g ORDER BY id) ORDER BY id
s.K, named_struct('a', 1).a, (SELECT 1) FROM (SELECT struct(1 AS k) s)
SELECT * FROM VALUES (1, 2)
SELECT id, explode(a) FROM p WHERE id = 1 ORDER BY 2
SELECT * FROM (SELECT Id FROM p WHERE id = 1) LATERAL VIEW explode(array(1)) e AS Item
SELECT * FROM (SELECT g AS Grp, count(*) FROM p GROUP BY g) ORDER BY 1
SELECT id AS A FROM p UNION SELECT 1 AS b ORDER BY 1
SELECT a.id, b.id FROM p a JOIN p b ON a.id = b.id ORDER BY 1
