-- What wrote the warehouse apply-changes-4: format 4 of a target's state, whose files have a sequence that the target lacks.
APPLY CHANGES INTO newest
FROM (SELECT id, name, TIMESTAMP '2024-06-01 10:00:00Z' at, n
      FROM VALUES (NULL, NULL, 2), (1, 'a', 5), (2, NULL, 5), (3, 'c', 5) c(id, name, n))
KEYS (id) APPLY AS TRUNCATE WHEN id IS NULL APPLY AS DELETE WHEN name IS NULL SEQUENCE BY (at, n) COLUMNS id, name;
