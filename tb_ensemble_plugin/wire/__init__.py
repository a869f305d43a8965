"""The JSON of every route, which the command, the API and the report share. `types/` defines it; the rest builds it."""
