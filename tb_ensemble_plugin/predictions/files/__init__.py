"""Members' predictions as people save them: `finding` the files, their `columns`, the `labels`, and `assembly`."""
