"""Named models: their refits, which fit answers, and what goes back to the CRM."""
