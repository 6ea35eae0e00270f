from_json('{"a": 1, "B": [1, null], "c": {"d": "x"}, "m": {"k": 1.5}}', 'a INT, B ARRAY<BIGINT>, c STRUCT<d: STRING, e: INT>, m MAP<STRING, DOUBLE>')
from_json('{"a": "1", "b": 1.5, "c": 2, "A": 5}', 'a INT, b INT, c STRING'), from_json('junk', 'a INT'), from_json('', 'a INT'), from_json(NULL, 'a INT'), from_json('[1]', 'a INT'), from_json('{"a": 1', 'a INT')
from_json('[1, 2]', 'array<int>'), from_json('{"a": 1}', 'array<struct<a:int>>'), from_json('{"a": {"b":[1]}}', 'map<string,string>'), from_json('junk', 'array<int>'), from_json("{'a': 'b'}", 'struct<a:string>'), from_json('{"a b": 1}', '`a b` INT')
from_json('{"d": "2024-01-02", "t": "2024-01-02T03:04:05Z", "u": 60, "m": 1.255, "x": "NaN", "y": "1.5", "b": true, "r": "aGk="}', 'd DATE, t TIMESTAMP, u TIMESTAMP, m DECIMAL(5,2), x DOUBLE, y DOUBLE, b BOOLEAN, r BINARY')
get_json_object(j, '$.a'), get_json_object(j, '$.b'), get_json_object(j, '$.b[0].c'), get_json_object(j, '$.b[*].c'), get_json_object(j, '$.n'), get_json_object(j, "$['x y']"), get_json_object(j, '$.no'), get_json_object(j, 'a'), get_json_object(j, '$') FROM (SELECT '{"a": "q\\"", "b": [{"c": 1}, {"c": "two"}], "n": null, "x y": true}' j)
get_json_object('junk', '$.a'), get_json_object('[1, 2]', '$[5]'), get_json_object('[{"a": "x"}]', '$[*].a'), json_array_length('[1, [2]]'), json_array_length('{}'), json_object_keys('{"b": 1, "a": 2}')
to_json(struct(id, name, m, x, d, ts, a)), to_json(map('k', n)), to_json(array(X'6869')) FROM p ORDER BY id
! from_json('{}', 'a NOPE')
! to_json(1)
