"""The Writer and the framework callbacks: the only code that writes logs. None of it imports a framework."""
