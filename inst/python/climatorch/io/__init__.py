"""Tables, fields and images as users have them, read into arrays."""
