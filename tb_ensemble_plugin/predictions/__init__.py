"""What each member of an ensemble is worth and how to blend them, from saved files or what our Writer stored."""
