"""Tables, fields and images to arrays; gaps, scaling, windows and splits."""
