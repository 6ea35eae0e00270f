SELECT a.id, b.id FROM p a JOIN p b ON a.n = b.id * 10 OR a.id = b.id + 3 ORDER BY 1, 2
SELECT * FROM (SELECT id, g FROM p) LEFT JOIN (SELECT 1L id, 'one' w) USING (id) ORDER BY id
SELECT id, w FROM (SELECT id FROM p WHERE id < 3) a FULL JOIN (SELECT 9 id, 'nine' w) b USING (id) ORDER BY id
SELECT * FROM (SELECT id FROM p WHERE id < 2) a RIGHT JOIN (SELECT 9 id, 'nine' w) b USING (id)
SELECT * FROM (SELECT g, id FROM p) NATURAL JOIN (SELECT 1 id, 'one' w)
SELECT id FROM p LEFT SEMI JOIN (SELECT '7' v) ON name = v
SELECT id FROM p ANTI JOIN (SELECT 10 v) ON n = v ORDER BY id
SELECT id, (SELECT count(*) FROM p q WHERE q.n > 0 AND q.g = p.g) FROM p ORDER BY id
SELECT id, (SELECT sum(m) FROM p q WHERE q.id = p.id + 1), (SELECT max(n) FROM p) FROM p ORDER BY id
SELECT id FROM p WHERE EXISTS (SELECT 1 FROM p q WHERE q.id = p.id + 1 AND q.g = p.g) ORDER BY id
SELECT id FROM p WHERE id IN (SELECT n + 11 FROM p) OR n NOT IN (SELECT id FROM p) ORDER BY id
SELECT id FROM p WHERE (g, id) NOT IN (SELECT g, n + 1 FROM p WHERE n IS NOT NULL) ORDER BY id
WITH a AS (SELECT id FROM p), b (k) AS (SELECT id + 1 FROM a) SELECT * FROM a EXCEPT SELECT * FROM b
SELECT g FROM p INTERSECT SELECT 'x'
SELECT g FROM p EXCEPT ALL SELECT 'x' ORDER BY g
SELECT g FROM p INTERSECT ALL SELECT 'x'
SELECT g FROM p MINUS SELECT 'x'
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3) SELECT * FROM r ORDER BY i
SELECT DISTINCT g FROM p ORDER BY g DESC LIMIT 1 OFFSET 1
SELECT id FROM p ORDER BY x DESC, n NULLS LAST LIMIT 3
SELECT name FROM p ORDER BY length(name), -id
SELECT -id AS id FROM p ORDER BY id
SELECT /*+ BROADCAST(p) */ * EXCEPT (ts, a) FROM p WHERE id = 1
SELECT id * 2 FROM range(1, 10, 4)
SELECT add, remove.path FROM (SELECT 1 AS add, named_struct('path', 'p') AS remove)
SELECT count(*) FROM (SELECT id % 2 k, row_number() OVER (PARTITION BY id % 2 ORDER BY id) r, id FROM range(2000)) WHERE r = 1 AND id > 1 AND rand() < 0.5
! SELECT nope FROM p
! SELECT id FROM p a, p b
! SELECT (SELECT id FROM p)
! SELECT 1 UNION SELECT 1, 2
SELECT * FROM (SELECT g, id FROM p) a FULL JOIN (SELECT 9 ID, 1 k) b USING (id) LEFT JOIN (SELECT 9 id, 2 z) c USING (id) WHERE id > 3 ORDER BY -id
SELECT a.*, b.*, id + 1 FROM (SELECT g, id FROM p) a RIGHT JOIN (SELECT 9 id, 1 k) b USING (id)
SELECT g, count(*) FROM p FULL JOIN (SELECT 'z' g) USING (g) GROUP BY g HAVING g > 'x' ORDER BY g
SELECT name FROM p LEFT ANTI JOIN (SELECT 'x' g) USING (g) ORDER BY g, id
SELECT id FROM p WHERE id IN (SELECT id FROM (SELECT 9 id) FULL JOIN (SELECT 2 id) USING (id))
SELECT id, id IN (SELECT n + 11 FROM p WHERE n < 5), id NOT IN (SELECT 2), EXISTS (SELECT 1 FROM p q WHERE q.id = p.id + 3) FROM p ORDER BY id
SELECT id FROM p WHERE NOT (n IN (SELECT id FROM p)) ORDER BY id
SELECT id FROM p WHERE id NOT IN (SELECT n FROM p q WHERE q.g = p.g) ORDER BY id
SELECT id FROM p WHERE n NOT IN (SELECT id FROM p q WHERE q.g = p.g) ORDER BY id
SELECT id FROM p WHERE n NOT IN (SELECT id FROM p WHERE id > 9) ORDER BY id
SELECT id FROM p WHERE m IN (SELECT id * 25 FROM p) OR string(id) IN (SELECT 2)
SELECT id, (SELECT count(*) FROM p q WHERE q.id = p.id + 3), (SELECT collect_list(name) FROM p q WHERE q.id = p.id + 3) FROM p ORDER BY id
SELECT a.id, b.id FROM p a JOIN p b ON a.x = -b.x ORDER BY 1
SELECT * FROM (SELECT n FROM p UNION ALL SELECT n FROM p) INTERSECT ALL SELECT * FROM VALUES (NULL), (NULL), (0), (NULL) ORDER BY 1
SELECT id + 1 AS k FROM p WHERE id < 3 ORDER BY id + 1 DESC
SELECT id FROM p LIMIT 1 + 1
SELECT 1 HAVING count(*) > 0
SELECT id FROM p WHERE NOT (n IN (10, 2) AND n IN (3, 4)) ORDER BY id
SELECT id FROM p WHERE n NOT IN (1, 2, 3, 4) OR n NOT IN (5, 6, 7, 8) ORDER BY id
SELECT id FROM p WHERE id IN (1, 2, 3, 4) AND g > '' AND id NOT IN (1, NULL, 7, 8)
SELECT n = 1 AND n = 2, (n = 1 OR n = 2) AND (n = 3 OR n = 4), n <> 1 OR n <> 2, n = 0 AND n <> 0, n IN (0, NULL), n = n, n > 5 AND n < 1 FROM p ORDER BY id
SELECT id FROM p WHERE EXISTS (SELECT count(*) FROM p q WHERE q.id = p.id + 3) AND 0 IN (SELECT count(*) FROM p q WHERE q.id = p.id + 2) ORDER BY id
SELECT id FROM p WHERE id = (SELECT max(id) FROM p q WHERE upper(q.g) = upper(p.g)) ORDER BY id
SELECT id FROM p WHERE id = (SELECT min(id) FROM p q WHERE q.name <=> p.name) ORDER BY id
SELECT decode(n, 10, 'ten', NULL, 'none', 'other'), decode(g, 'x', 'ex') FROM p ORDER BY id
! SELECT id FROM p LIMIT CAST(NULL AS INT)
SELECT id, (SELECT upper(v) FROM VALUES (1, 'a'), (9, 'b'), (9, 'c') s(k, v) WHERE s.k = t.id) FROM range(3) t ORDER BY id
