"""What each member of an ensemble is worth, from the predictions that our Writer stored."""
