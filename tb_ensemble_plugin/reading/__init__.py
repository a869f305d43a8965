"""Where trainings and epochs begin and end: facts, then proposals, then checks, and then a `Reading`."""
