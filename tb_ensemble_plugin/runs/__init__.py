"""Which folders, files and ranks belong together, and what their tags mean."""
