"""The decisions. Routes and jobs call in here; nothing here knows about HTTP."""
