//! Hive tables.
