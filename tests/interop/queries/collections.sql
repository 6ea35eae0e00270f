array(1, 2L), array('a', NULL), array(), array(1, 1.5), array(array(1), array()), array(1, 2)[0], get(array(1), 5), get(array(1), -1), element_at(array(1, 2), -1), try_element_at(array(1), 2)
size(a), array_contains(a, 2), array_position(a, 2), array_remove(a, 2), array_compact(a), array_distinct(a), array_append(a, id), array_prepend(a, NULL), reverse(a), get(a, id - 1), concat(a, array(9L)) FROM p ORDER BY id
sort_array(a), sort_array(a, false), array_sort(a), array_min(a), array_max(a), slice(a, 2, 5), slice(a, -1, 1), array_union(a, array(2, 5)), array_intersect(a, array(2, NULL)), array_except(a, array(2)), arrays_overlap(a, array(1)) FROM p ORDER BY id
array_join(array('a', NULL, 'b'), ','), array_join(array('a', NULL), ',', '?'), array_repeat('a', 2), array_repeat(NULL, -1), flatten(array(array(1), array(2, 3))), flatten(array(array(1), NULL)), array_contains(array('a'), 'a'), array_max(array('a', 'b'))
sequence(1, 3), sequence(3, 1), sequence(1L, 10, 4), sequence(DATE '2024-01-30', DATE '2024-02-01'), sequence(DATE '2024-01-31', DATE '2024-04-01', INTERVAL 1 MONTH), sequence(DATE '2024-01-01', DATE '2024-01-15', INTERVAL 7 DAYS), sequence(1, NULL)
transform(a, v -> v * 2 + id), filter(a, v -> v > 1), exists(a, v -> v = 1), forall(a, v -> v > 0), transform(array('a'), V -> upper(v)), transform(a, v -> 1) FROM p ORDER BY id
map('a', 1, 'b', 2.5), map(), map(1, 'a')[1], map('a', 1)['b'], element_at(map('a', 1), 'a'), map_keys(map('a', 1)), map_values(map('a', 1)), map_entries(map('a', 1)), size(map(1, 2)), map_contains_key(map(1, 2), 1L), map('a', 1).a
map_from_arrays(array(1, 2), array('a', NULL)), map_from_entries(array(struct(1, 'a'))), map_concat(map(1, 2), map(3L, 4)), str_to_map('a:1,b:2,c'), str_to_map('a=1; b=2=3', '; *', '='), map(array(1), 2)[array(1)]
map(g, n), map('x', 1, 'y', 2)[g], map(id, a)[1] FROM p ORDER BY id
struct(1, 'a'), struct(Id, name AS Who, p.g), named_struct('a', array(1)).a[0], named_struct('A', named_struct('b', 1)).a.B, array(struct(1 AS k), struct(2 AS k)).k, struct(1 AS k)['k'] FROM p ORDER BY id
SELECT s.k, s.l[0].v, t.s.k FROM (SELECT named_struct('k', 1, 'l', array(named_struct('v', 'x'))) s) t
SELECT id, v FROM p LATERAL VIEW explode(a) e AS v ORDER BY id, v
SELECT p.id, e.v FROM p LATERAL VIEW OUTER explode(a) e AS v WHERE id > 1 ORDER BY id, v
SELECT * FROM (SELECT id, a FROM p) LATERAL VIEW posexplode(a) e AS i, v LATERAL VIEW explode(sequence(0, i)) f WHERE col >= 0 ORDER BY id, i, col
SELECT * FROM (SELECT map('a', 1, 'b', 2) m) LATERAL VIEW explode(m) e
SELECT e.* FROM p LATERAL VIEW inline(array(struct(id, name), NULL)) e AS i, w ORDER BY i
SELECT k, b FROM (SELECT '{"k": 1, "b": {"c": [1, 2]}}' j) LATERAL VIEW json_tuple(j, 'k', 'b') e AS k, b
SELECT id, explode(a) FROM p ORDER BY 1, 2
SELECT posexplode_outer(a), id FROM p ORDER BY id, pos
SELECT explode(map(1, 'a')) AS (k, v)
SELECT g, explode(sort_array(collect_list(id))) AS i FROM p GROUP BY g ORDER BY i
SELECT * FROM explode(array(1, 2)) t(v)
SELECT id, w FROM p, LATERAL explode(split(name, ' ')) s(w) ORDER BY id, w
! array(1)[1]
! array(1)[-1]
! element_at(array(1), 0)
! element_at(array(1), 2)
! map(1, 2, 1, 3)
! map(NULL, 1)
! slice(array(1), 0, 1)
! sequence(1, 3, -1)
! struct(1 AS a).b
! size(1)
