"""A class or a number, by lead, from a gridded field."""
