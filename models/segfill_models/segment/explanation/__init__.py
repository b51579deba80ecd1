"""Why a record got its label, in terms that a person can check."""
