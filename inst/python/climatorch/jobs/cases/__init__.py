"""What the jobs that give one answer for each case share."""
