"""What experiment trackers keep on disk, read without their clients."""
