"""Numbers at many places as a target: their climate, their errors and how those go together."""
