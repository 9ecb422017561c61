"""pandas values as headers and plain columns. docs/schema-tables.md defines the headers."""
