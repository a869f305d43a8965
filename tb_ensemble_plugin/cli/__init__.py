"""The `tb-ensemble` command: one module for each subcommand. None imports anything heavy until it runs."""
