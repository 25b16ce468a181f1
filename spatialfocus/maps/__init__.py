"""Pictures of results, drawn offline. Only the modules that draw import matplotlib."""
