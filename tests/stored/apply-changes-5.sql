-- What wrote the warehouse apply-changes-5: format 5 of a target's state, which remembers an erased key.
APPLY CHANGES INTO newest FROM (SELECT * FROM VALUES (1, 'kept', 5), (2, 'erased', 5) c(id, name, seq)) KEYS (id) SEQUENCE BY seq;
ERASE FROM newest WHERE id = 2;
