"""HTTP: a module of routes for each resource, and the plumbing that they share."""
